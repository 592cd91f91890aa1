#include "core/analysis/trace/categories.h"

#include <algorithm>

namespace hw {
namespace {

/// What is known of one stack's requests so far.
struct CacheLine {
    AllocId firstOfPass = noAllocation;
    std::size_t layers = 0; ///< requests of the latest size
    Bytes step;
    int evenSteps = 0;
};

} // namespace

void markGrowingCaches(const History& history, Categories& result) {
    constexpr int fewestSteps = 2;
    constexpr std::size_t mostLines = 8; // more than these are a graph that is kept
    const Allocations& blocks = history.blocks();
    const AllocRange traced = history.tracedBlocks();
    Column<StackId, CacheLine> lines;
    lines.values.resize(history.recording.stacks->stackIds().size());
    for (const AllocId block : traced) {
        CacheLine& line = lines[blocks.stack[block]];
        if (result[block] != Category::Activations || line.evenSteps >= fewestSteps ||
            blocks.stack[block] == emptyStack)
            continue;
        const AllocId first = line.firstOfPass;
        if (first != noAllocation && blocks.requested[block] == blocks.requested[first]) {
            ++line.layers;
            continue;
        }
        const Bytes step = first == noAllocation ? Bytes() : blocks.requested[block] - blocks.requested[first];
        const bool extends = step > Bytes() && line.layers > 1 && blocks.freedAt[first] > blocks.allocatedAt[block] &&
                             blocks.requested[block].count % step.count == 0;
        line = {block, 1, step, !extends ? 0 : step == line.step ? line.evenSteps + 1 : 1};
    }
    const auto isCache = [](const CacheLine& line) { return line.evenSteps >= fewestSteps; };
    const auto found = static_cast<std::size_t>(std::ranges::count_if(lines.values, isCache));
    for (const AllocId block : found > 0 && found <= mostLines ? traced : AllocRange())
        if (result[block] == Category::Activations && isCache(lines[blocks.stack[block]]))
            result.infer(block, Category::KvCache);
}

} // namespace hw
