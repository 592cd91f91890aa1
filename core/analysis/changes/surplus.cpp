#include "core/analysis/changes/predictor.h"
#include "core/analysis/changes/trials.h"
#include "core/analysis/trace/thresholds.h"

#include <algorithm>
#include <utility>

namespace hw {
namespace {

/// Code whose sizes follow the data, as a router's choices do: many in one pass, and others in the next.
bool followsRouting(const SizeModel& sizes, const Batch* failing, StackId stack) {
    std::vector<std::pair<double, std::set<Bytes>>> passes;
    const Allocations& blocks = sizes.history.blocks();
    for (const Batch* batch = failing; batch != nullptr && batch != sizes.batches.all().data() && passes.size() < 2;) {
        if ((--batch)->kind != failing->kind) continue;
        passes.emplace_back(batch->scale, std::set<Bytes>());
        for (const AllocId block : batch->blocks)
            if (blocks.stack[block] == stack) passes.back().second.insert(blocks.requested[block]);
    }
    if (passes.size() < 2 || passes[0].second.size() < threshold::sizesOfRouting) return false;
    const auto recurs = [&](Bytes size) {
        const Bytes scaled = size.times(passes[1].first / passes[0].first);
        return passes[1].second.contains(size) || passes[1].second.contains(scaled);
    };
    return 2 * std::ranges::count_if(passes[0].second, recurs) < std::ssize(passes[0].second);
}

} // namespace

std::optional<Surplus> findSurplus(const Predictor& predictor) {
    const History& history = predictor.table.history;
    const Batch* failing = predictor.table.sizes.batchAt(*predictor.table.failure);
    const Tensor* failed = predictor.recordedStep().failedRequest();
    Surplus result;
    Bytes largest;
    Bytes stackless;
    std::map<StackId, bool> isRouted;
    for (const Tensor& tensor : predictor.recordedStep().tensors) {
        if (tensor.surplus == Bytes() || failed == nullptr || !tensor.aliveAt(failed->born)) continue;
        const StackTraits& traits = history.stacks[tensor.stack];
        result.bytes += tensor.surplus;
        if (traits.path.empty()) stackless += tensor.surplus;
        const auto [routed, isNew] = isRouted.try_emplace(tensor.stack, traits.roles.has(FrameRole::Experts));
        if (isNew) result.namedExperts = result.namedExperts || routed->second;
        if (isNew && !routed->second && traits.roles.has(FrameRole::Forward))
            routed->second = followsRouting(predictor.table.sizes, failing, tensor.stack);
        if (routed->second) result.inExperts += tensor.surplus;
        if (tensor.surplus <= largest) continue;
        largest = tensor.surplus;
        result.site = history.siteAt(tensor.request.event, tensor.stack);
        result.ratio = tensor.size > tensor.surplus ? tensor.size / (tensor.size - tensor.surplus) : 1;
    }
    if (result.bytes == Bytes()) return std::nullopt;
    // The backward pass has no stacks, and is taken to have grown where the forward pass did.
    if (result.inExperts * 2 > result.bytes - stackless) result.inExperts += stackless;
    return result;
}

} // namespace hw
