#include "core/analysis/trace/categories.h"

#include <algorithm>
#include <deque>

namespace hw {
namespace {

/// FSDP drops a layer's reduction buffer once the next layer has its own, and keeps the result for the optimizer.
void markReducedGradients(const History& history, std::span<const AllocId> reducing, Categories& result) {
    const Allocations& blocks = history.blocks();
    struct Maker {
        std::deque<AllocId> latest;
        bool keeps = false;
    };
    std::map<StackId, Maker> makers;
    for (const AllocId block : reducing) {
        Maker& maker = makers[blocks.stack[block]];
        const EventRange* call = history.optimizer.next(blocks.allocatedAt[block]);
        if (call != nullptr && blocks.freedAt[block] >= call->first) maker.keeps = true;
        maker.latest.push_back(block);
        if (maker.latest.size() < 3) continue;
        if (blocks.freedAt[maker.latest.front()] > blocks.allocatedAt[block]) maker.keeps = true;
        maker.latest.pop_front();
    }
    for (const AllocId block : reducing)
        if (makers[blocks.stack[block]].keeps) result.infer(block, Category::Gradients);
}

/// With its distributed optimizer, Megatron makes a buffer for the parameters a few lines before that for the
/// gradients, which have as many elements of the same or twice the width.
void markParameterBuffers(const History& history, std::span<const AllocId> buffers, Categories& result) {
    std::map<int, std::vector<AllocId>> byLine;
    for (const AllocId block : buffers)
        for (const FrameId frame : history.traitsOf(block).path)
            if (history.stacks[frame].has(FrameRole::GradientBuffer))
                byLine[history.frame(frame).line].push_back(block);
    if (byLine.size() < 2) return;

    const auto& requested = history.blocks().requested;
    std::vector<Bytes> gradientSizes;
    for (const AllocId block : std::next(byLine.begin())->second) gradientSizes.push_back(requested[block]);
    std::ranges::sort(gradientSizes);
    for (const AllocId block : byLine.begin()->second)
        if (std::ranges::binary_search(gradientSizes, requested[block]) ||
            std::ranges::binary_search(gradientSizes, requested[block] * 2))
            result.infer(block, Category::Parameters);
}

} // namespace

void sortOutParallelBuffers(const History& history, Categories& result) {
    std::vector<AllocId> reducing;
    std::vector<AllocId> buffers;
    for (const AllocId block : result.ids()) {
        if (result[block] != Category::Communication && result[block] != Category::Gradients) continue;
        const FrameRoles roles = history.traitsOf(block).innerRoles;
        if (roles.has(FrameRole::GradientReduction)) reducing.push_back(block);
        if (roles.has(FrameRole::GradientBuffer)) buffers.push_back(block);
    }
    markReducedGradients(history, reducing, result);
    markParameterBuffers(history, buffers, result);
}

} // namespace hw
