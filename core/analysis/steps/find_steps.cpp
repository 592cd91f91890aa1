#include "core/analysis/steps/markers.h"

#include <algorithm>
#include <array>

namespace hw {
namespace {

/// Best evidence first, under the names by which the user can choose one.
constexpr std::array<std::pair<std::string_view, StepMarker>, 6> markers{{{"annotations", startsByAnnotations},
                                                                          {"optimizer", startsByOptimizer},
                                                                          {"log", startsByLogClock},
                                                                          {"generation", startsByGeneration},
                                                                          {"passes", startsByPasses},
                                                                          {"repetition", startsByRepetition}}};

StepStarts bestStarts(const History& history, const StepContext& context) {
    const std::string& chosen = context.options.marker;
    for (const auto& [name, marker] : markers) {
        if (!chosen.empty() && chosen != name) continue;
        std::optional<StepStarts> found = marker(history, context.log);
        if (found || !chosen.empty()) return found.value_or(StepStarts());
    }
    if (!chosen.empty()) return startsByName(history, chosen);
    // With nothing to divide it, a trace that ends in a failure is one step, or a part of one.
    StepStarts whole;
    if (const std::vector<EventId> failures = history.events().failures(); !failures.empty())
        addFirstStart(history, failures.front(), whole.starts);
    return whole;
}

/// The segment events that serve a request come before it, and belong to its step.
EventId withItsSegments(const Events& events, EventId start) {
    if (start == startOfRecording || !grows(events.action[before(start)])) return start;
    while (grows(events.action[before(start)]) || shrinks(events.action[before(start)])) start = before(start);
    return start;
}

/// A loop that catches a failure starts over, and never reaches the optimizer that would mark the step's end.
void addSplitAtFailures(const History& history, StepSpan step, std::vector<StepSpan>& steps) {
    const Events& events = history.events();
    const bool endsWhole = step.complete;
    for (const EventId event : events.rareIn(step.events)) {
        if (events.action[event] != Action::OutOfMemory) continue;
        step.complete = false;
        if (step.annotated) continue;
        const std::optional<EventId> next = startsOver(history, event, step.events.limit);
        if (!next) continue;
        const EventId start = std::max(after(event), withItsSegments(events, *next));
        if (start <= step.events.first) continue;
        steps.push_back({{step.events.first, start}, false, std::nullopt});
        step = {{start, step.events.limit}, endsWhole, std::nullopt};
    }
    steps.push_back(step);
}

} // namespace

StepSplit findSteps(const History& history, const StepContext& context) {
    const Events& events = history.events();
    if (events.recordedCount() == 0) return {};
    const StepStarts found = bestStarts(history, context);
    StepSplit split{.steps = {}, .evidence = found.evidence, .guessed = found.guessed};
    for (std::size_t i = 0; i < found.starts.size(); ++i) {
        const bool isLast = i + 1 == found.starts.size();
        const EventRange range{withItsSegments(events, found.starts[i].event),
                               isLast ? events.ids().limit : withItsSegments(events, found.starts[i + 1].event)};
        const bool whole =
            range.first != startOfRecording && (!isLast || (found.lastIsWhole && history.recording.has.end));
        if (!range.empty()) addSplitAtFailures(history, {range, whole, found.starts[i].number}, split.steps);
    }
    return split;
}

} // namespace hw
