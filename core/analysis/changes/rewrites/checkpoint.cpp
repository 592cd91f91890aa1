#include "core/analysis/changes/rewrites.h"
#include "core/analysis/trace/statistics.h"

#include <algorithm>
#include <ranges>

namespace hw {
namespace {

/// Runs a layer again before the backward pass frees the first of its tensors. Returns when it frees the last.
Tick recompute(std::span<Tensor> layer, const BatchPass& pass, std::vector<Tensor>& added) {
    const Tensor* result = resultOf(layer);
    const auto isSaved = [&](const Tensor& tensor) {
        return (tensor.isForward() || tensor.use == Use::WeightCopy) && tensor.dies > pass.backward &&
               tensor.dies <= pass.limit && &tensor != result;
    };
    // What all layers share, such as a mask, is freed with the first layer, and so makes no difference here.
    Tick firstFree = pass.limit;
    Tick lastFree = pass.backward;
    std::size_t needed = 0;
    for (const Tensor& tensor : layer) {
        if (!isSaved(tensor)) continue;
        firstFree = std::min(firstFree, tensor.dies);
        lastFree = std::max(lastFree, tensor.dies);
        needed = static_cast<std::size_t>(&tensor - layer.data()) + 1;
    }
    // PyTorch stops a recomputation at the last tensor that is saved.
    std::vector<Tensor> again = repeatedBefore(layer.first(needed), firstFree);
    for (std::size_t i = 0; i < again.size(); ++i) {
        Tensor& copy = again[i];
        if (!isSaved(layer[i])) copy.dies = std::min(copy.dies, firstFree);
        copy.work = Work::Recompute;
        copy.layer = Tensor::none;
        if (copy.use == Use::Batch || copy.use == Use::WeightCopy) added.push_back(copy);
    }
    for (Tensor& tensor : layer)
        if (tensor.use == Use::WeightCopy) tensor.dies = std::min(tensor.dies, pass.backward);
    std::vector<std::pair<Tensor*, Tick>> outliving;
    for (Tensor& tensor : layer)
        if (tensor.dies > pass.limit) outliving.emplace_back(&tensor, tensor.dies);
    forgetSaved(layer, pass.backward);
    for (const auto& [tensor, dies] : outliving) tensor->dies = dies;
    return lastFree;
}

/// A checkpoint wraps the layer's module. What the loop makes around that call, as a UNet does its inputs, stays.
std::span<Tensor> moduleOf(const Program& program, std::span<Tensor> layer) {
    std::span<const FrameId> shared = program.traitsOf(layer.front()).calls;
    for (const Tensor& tensor : layer)
        shared = {shared.begin(), std::ranges::mismatch(shared, program.traitsOf(tensor).calls).in1};
    const auto isWithin = [&](const Tensor& tensor) {
        return std::ranges::any_of(
            std::span(program.traitsOf(tensor).calls).subspan(shared.size()),
            [&](FrameId frame) { return program.history->stacks[frame].has(FrameRole::Forward); });
    };
    const auto first = std::ranges::find_if(layer, isWithin);
    return first == layer.end() ? layer : std::span(first, std::find_if(layer.rbegin(), layer.rend(), isWithin).base());
}

/// The latest result that is as large as the layer's own, else the latest of any size.
Tensor* inputOf(Program& program, const BatchPass& pass, std::span<Tensor> layer) {
    const std::span<Tensor> earlier = program.between(pass.first, layer.front().born);
    const Bytes size = resultOf(layer)->size;
    const bool follows = !earlier.empty() && earlier.back().layer != Tensor::none;
    const auto alike = std::find_if(earlier.rbegin(), earlier.rend(), [&](const Tensor& tensor) {
        return tensor.size == size && tensor.dies > layer.front().born;
    });
    return follows || alike == earlier.rend() ? resultOf(earlier) : &*alike;
}

/// Compiled code passes its buffers from layer to layer, so some that a layer makes are not its own to recompute.
/// The backward pass frees those before it has come to the later layer's middle.
void checkpointCompiled(Program& program, const BatchPass& pass, std::span<Tensor> layer, Tick& laterMiddle,
                        std::vector<Tensor>& added) {
    const Bytes hidden = hiddenOf(program, layer);
    std::vector<Tick> ends;
    for (const Tensor& tensor : layer)
        if (tensor.isForward() && tensor.dies > laterMiddle && tensor.dies <= pass.limit) ends.push_back(tensor.dies);
    if (ends.empty()) return;
    const Tick first = std::ranges::min(ends);
    for (Tensor& tensor : layer) {
        if ((!tensor.isForward() && tensor.use != Use::WeightCopy) || tensor.dies < first || tensor.dies > pass.limit)
            continue;
        Tensor& copy = added.emplace_back(tensor.during(first - 0.5, tensor.dies));
        copy.work = Work::Recompute;
        copy.layer = Tensor::none;
        // The layer's input stands for one tensor of its size.
        if (tensor.size == hidden &&
            std::ranges::none_of(layer.first(static_cast<std::size_t>(&tensor - layer.data())),
                                 [&](const Tensor& each) { return each.size == hidden && each.dies >= first; }))
            copy.size = {};
        else
            tensor.dies = std::min(tensor.born + 3, layer.back().born + 1);
    }
    laterMiddle = median(std::move(ends));
}

} // namespace

/// The amount is a number of layers, from the first, or 0 for all.
bool checkpoint(Program& program, std::int64_t amount) {
    std::vector<Tensor> added;
    for (const BatchPass& pass : program.passes) {
        if (pass.kind != PassKind::Training) continue;
        std::vector<std::span<Tensor>> layers = program.layersOf(pass);
        std::erase_if(layers, [&](std::span<Tensor> layer) {
            return isCheckpointed(program, layer) || !savesUntil(layer, pass.backward + 1) ||
                   (amount > 0 && layer.front().layer >= amount);
        });
        if (isCompiledWhole(program, pass)) {
            Tick laterMiddle = pass.backward;
            for (const std::span<Tensor> layer : layers | std::views::reverse)
                checkpointCompiled(program, pass, layer, laterMiddle, added);
            continue;
        }
        for (const std::span<Tensor> whole : layers) {
            const std::span<Tensor> layer = moduleOf(program, whole);
            if (resultOf(layer) == nullptr) continue;
            Tensor* input = inputOf(program, pass, layer);
            const Tick lastFree = recompute(layer, pass, added);
            if (input != nullptr) input->dies = std::max(input->dies, lastFree);
        }
    }
    if (added.empty()) return false;
    program.settle(added);
    return true;
}

} // namespace hw
