#include "core/analysis/steps/markers.h"

namespace hw {
namespace {

/// The stack of the last allocation that the training thread made before an event.
StackId positionBefore(const History& history, EventId event) {
    if (!history.recording.has.stacks) return emptyStack;
    const AllocRange earlier = history.blocks().madeIn({startOfRecording, event});
    for (AllocId block = earlier.limit; block != earlier.first;) {
        block = before(block);
        const StackTraits& traits = history.traitsOf(block);
        if (!traits.path.empty() && traits.phase != Phase::Backward) return history.stackOf(block);
    }
    return emptyStack;
}

} // namespace

std::optional<StepStarts> startsByOptimizer(const History& history, const TrainingLog& /*log*/) {
    const OptimizerCalls& calls = history.optimizer;
    if (calls.source == OptimizerCalls::Source::None) return std::nullopt;
    const EventId end = history.events().ids().limit;
    const bool annotated = calls.source == OptimizerCalls::Source::Annotations;
    // A fused optimizer allocates in its first step only, so its frames do not mark the others.
    if (!annotated && calls.spans.size() == 1 && indexOf(end) > 3 * indexOf(calls.spans.front().limit))
        return std::nullopt;

    StepStarts result{.starts = {},
                      .lastIsWhole = false,
                      .evidence = annotated ? StepEvidence::OptimizerAnnotations : StepEvidence::OptimizerFrames};
    for (std::size_t i = 0; i < calls.spans.size(); ++i) {
        const bool isLast = i + 1 == calls.spans.size();
        const EventRange following{calls.spans[i].limit, isLast ? end : calls.spans[i + 1].limit};
        const AllocRange made = history.blocks().madeIn(following);
        if (isLast) result.lastIsWhole = true;
        if (made.empty()) continue;

        const StackId position = positionBefore(history, following.first);
        std::optional<EventId> start = nextTurnOfLoop(history, position, following);
        // The same call reached from a later line, as after a warm-up loop, is a new step. A second optimizer is not.
        if (!start && !isLast &&
            history.stacks[position].site == history.stacks[positionBefore(history, following.limit)].site &&
            made.size() > history.blocks().madeIn(calls.spans[i + 1]).size())
            start = history.blocks().allocatedAt[made.first];
        // Where all the work is on one line, no line is earlier, but the step opens as the one before did.
        if (!start && !result.starts.empty() &&
            history.stackOf(made.first) == history.events().stack[result.starts.back().event])
            start = history.blocks().allocatedAt[made.first];
        if (!start) continue;
        result.starts.push_back({*start, std::nullopt});
        if (isLast) result.lastIsWhole = false;
    }
    addFirstStart(history, calls.spans.empty() ? end : calls.spans.front().limit, result.starts);
    return result;
}

} // namespace hw
