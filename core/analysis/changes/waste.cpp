#include "core/analysis/changes/rewrites.h"
#include "core/analysis/changes/search.h"
#include "core/analysis/trace/model_calls.h"
#include "core/analysis/trace/statistics.h"
#include "core/analysis/trace/thresholds.h"

#include <algorithm>

namespace hw {
namespace {

Frame makerOf(const History& history, std::span<const Tensor> tensors) {
    std::map<Frame, Bytes> sites;
    for (const Tensor& tensor : tensors) sites[history.siteAt(tensor.request.event, tensor.stack)] += tensor.size;
    return keyOfLargest(sites);
}

/// The line that frees the largest of them, which is the one to move.
std::optional<FrameId> releaseOf(const History& history, std::span<const Tensor> tensors) {
    const AllocId largest = std::ranges::max(tensors, {}, &Tensor::size).request.origin;
    const EventId freedAt = largest == noAllocation ? never : history.blocks().freedAt[largest];
    return freedAt == never ? std::nullopt : history.stacks[history.events().stack[freedAt]].site;
}

/// The line that calls the model.
std::optional<FrameId> callerOf(const History& history, const Tensor& tensor) {
    std::optional<FrameId> caller;
    for (const FrameId frame : callersOfModel(history, tensor.stack))
        if (history.stacks[frame].isUserCode()) caller = frame;
    return caller;
}

Frame siteOf(const History& history, WasteKind kind, std::span<const Tensor> tensors) {
    std::optional<FrameId> line;
    if (kind == WasteKind::HeldOutput || kind == WasteKind::LateZeroGrad) line = releaseOf(history, tensors);
    if (kind == WasteKind::UnusedGraph) line = callerOf(history, tensors.front());
    return line ? history.frame(*line) : makerOf(history, tensors);
}

/// What the model adds to a failed step is only assumed, so it is no evidence of waste.
std::vector<Tensor> seenWaste(const Predictor& predictor, WasteKind kind) {
    std::vector<Tensor> seen;
    for (const Program& step : predictor.steps()) {
        if (!seen.empty()) break;
        seen = rewritten(step, {{cureOf(kind)}}).needless;
        std::erase_if(
            seen, [](const Tensor& each) { return each.request.origin == noAllocation && each.stack == emptyStack; });
    }
    return seen;
}

} // namespace

std::vector<Waste> findWaste(const Predictor& predictor) {
    using enum WasteKind;
    const History& history = predictor.table.history;
    const Bytes demand = predictor.predict({}).demand;
    const Bytes counted = predictor.estimate({}).demand;
    std::vector<Waste> found;
    for (const WasteKind kind : {UnfusedAttention, UnusedGraph, HeldOutput, LateZeroGrad, OptimizerScratch}) {
        const std::vector<Tensor> tensors = seenWaste(predictor, kind);
        if (tensors.empty()) continue;
        const Bytes cured = predictor.predict({{cureOf(kind)}}).demand;
        const auto fallsBack = [&](const Tensor& each) { return history.stacks[each.stack].fallsBack(); };
        if (counted - cured > demand * threshold::leastWaste)
            found.push_back({kind, demand - cured, siteOf(history, kind, tensors),
                             kind == UnfusedAttention && std::ranges::any_of(tensors, fallsBack)});
    }
    std::ranges::stable_sort(found, std::greater(), &Waste::bytes);
    return found;
}

} // namespace hw
