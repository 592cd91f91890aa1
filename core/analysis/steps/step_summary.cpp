#include "core/analysis/steps/step_summary.h"

#include "core/allocator/workload.h"

namespace hw {

Peaks peaksIn(const Replay& replay, EventRange range) {
    // PyTorch's own peaks start from the state at the reset, which is the one before the first event.
    if (range.first != startOfRecording) range.first = before(range.first);
    return {replay.requested.peak(range), replay.allocated.peak(range), replay.reserved.peak(range)};
}

StepSummary summarize(const History& history, const StepSpan& span) {
    const Events& events = history.events();
    StepSummary step;
    step.complete = span.complete;
    step.annotated = span.annotated;
    step.events = span.events;
    step.peakAt = history.replay.allocated.peakAt(span.events);
    step.peaks = peaksIn(history.replay, span.events);
    step.heldAtStart =
        history.replay.requested[span.events.first == startOfRecording ? startOfRecording : before(span.events.first)];
    if (history.recording.has.times) {
        step.start = events.time[span.events.first];
        step.end = events.time[span.events.last()];
    }
    for (const EventId event : events.rareIn(span.events)) {
        if (events.action[event] == Action::OutOfMemory) step.failedAt = event;
        if (endsRetry(events, event)) ++step.retries;
    }
    return step;
}

} // namespace hw
