#include "core/analysis/steps/markers.h"

namespace hw {

std::optional<StepStarts> startsByGeneration(const History& history, const TrainingLog& /*log*/) {
    const AllocRange traced = history.tracedBlocks();
    const auto generates = [&](AllocId block) { return history.traitsOf(block).roles.has(FrameRole::Generation); };
    if (!history.startsLate() || traced.empty() || !generates(traced.first)) return std::nullopt;
    StepStarts result{
        {{startOfRecording, std::nullopt}}, history.events().failures().empty(), StepEvidence::RepeatedStacks};
    bool generated = true; // since the last start
    for (const AllocId block : AllocRange{after(traced.first), traced.limit}) {
        // The inputs may be moved to the GPU on the very line that calls it.
        using enum SourceOrder::Kind;
        const bool leaves = generates(before(block)) && !generates(block);
        const SourceOrder::Kind order =
            generates(block) && generates(before(block))
                ? Same
                : history.stacks.order(history.stackOf(before(block)), history.stackOf(block)).kind;
        if (generated && (order == Earlier || (leaves && order != Later))) {
            result.starts.push_back({history.blocks().allocatedAt[block], std::nullopt});
            generated = false;
        }
        generated = generated || generates(block);
    }
    return result.starts.size() > 1 ? std::optional(result) : std::nullopt;
}

} // namespace hw
