#include "core/analysis/steps/step_summary.h"

#include "core/allocator/workload.h"
#include "core/analysis/steps/markers.h"

namespace hw {
namespace {

/// The loop caught a failure and began its work again, and no backward pass has run since.
bool isRetry(const History& history, EventId first, EventId later) {
    if (!isGivenUp(history, first)) return false;
    for (const AllocId block : history.blocks().madeIn({first, later}))
        if (history.categories[block] == Category::Gradients) return false;
    return true;
}

} // namespace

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
        if (events.action[event] == Action::OutOfMemory && !(step.failedAt && isRetry(history, *step.failedAt, event)))
            step.failedAt = event;
        if (endsRetry(events, event)) ++step.retries;
    }
    return step;
}

std::vector<StepSpan> spansOf(std::span<const StepSummary> steps) {
    std::vector<StepSpan> spans;
    spans.reserve(steps.size());
    for (const StepSummary& step : steps) spans.push_back({step.events, step.complete, step.annotated});
    return spans;
}

std::optional<EventId> decidingFailureOf(const History& history, std::span<const StepSummary> steps) {
    const std::vector<EventId> failures = history.events().failures();
    if (failures.empty()) return std::nullopt;
    const std::optional<std::size_t> step = stepHolding(steps, failures.back());
    return step ? steps[*step].failedAt.value_or(failures.back()) : failures.back();
}

} // namespace hw
