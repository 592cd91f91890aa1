#include "core/analysis/table/recognisers.h"
#include "core/analysis/trace/thresholds.h"

#include <algorithm>

namespace hw {
namespace {

/// Its result is the request before it. Its input is a cast on the same line, or else the latest result of another.
Bytes operandsOf(const History& history, const StepFacts& facts, AllocId workspace) {
    constexpr std::size_t reach = 8;
    AllocId block = before(workspace);
    const Bytes result = history.sizeOf(block);
    for (std::size_t back = 0; back < reach && block != facts.blocks.first; ++back)
        if (block = before(block); facts[block].use == Use::Batch && facts[block].workspace == KernelScratch::None &&
                                   !history.isTrial(block) &&
                                   history.sizeOf(block) * threshold::resultOverStatistics > result)
            return history.sizeOf(block) + result;
    return result * 2;
}

} // namespace

void findWorkspaces(const StepTable& table, StepFacts& facts) {
    const History& history = table.history;
    std::map<Bytes, KernelScratch> ofForward;
    for (const AllocId block : facts.blocks) {
        BlockFacts& row = facts[block];
        if (row.use != Use::Batch || block == facts.blocks.first) continue;
        const FrameRoles roles = history.traitsOf(block).innerRoles;
        const Bytes size = history.sizeOf(block);
        if (row.work == Work::Backward) {
            // No frame names it there, but the columns that a convolution unfolds are the same in both passes.
            if (const auto like = ofForward.find(size); like != ofForward.end()) row.workspace = like->second;
        } else if ((roles.has(FrameRole::Convolution) || roles.has(FrameRole::Recurrent)) &&
                   history.isScratchOfItsLine(block)) {
            const bool unfolds = roles.has(FrameRole::Convolution) &&
                                 size > operandsOf(history, facts, block) * threshold::workspaceOverOperands;
            row.workspace = unfolds ? KernelScratch::OfSample : KernelScratch::OfBatch;
            if (unfolds) ofForward[size] = row.workspace;
        }
    }
}

} // namespace hw
