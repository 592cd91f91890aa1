#include "core/analysis/changes/rewrites.h"

#include <algorithm>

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

} // namespace

/// The amount is a number of layers, from the first, or 0 for all.
bool checkpoint(Program& program, std::int64_t amount) {
    std::vector<Tensor> added;
    for (const BatchPass& pass : program.passes) {
        for (const std::span<Tensor> layer : program.layersOf(pass)) {
            if (pass.kind != PassKind::Training || isCheckpointed(program, layer) ||
                !savesUntil(layer, pass.backward + 1))
                continue;
            if (amount > 0 && layer.front().layer >= amount) continue;
            // Its input is the latest result that is as large as its own, else the latest of any size.
            const std::span<Tensor> earlier = program.between(pass.first, layer.front().born);
            const Bytes size = resultOf(layer)->size;
            const bool follows = !earlier.empty() && earlier.back().layer != Tensor::none;
            const auto alike = std::find_if(earlier.rbegin(), earlier.rend(), [&](const Tensor& tensor) {
                return tensor.size == size && tensor.dies > layer.front().born;
            });
            Tensor* input = follows || alike == earlier.rend() ? resultOf(earlier) : &*alike;
            const Tick lastFree = recompute(layer, pass, added);
            if (input != nullptr) input->dies = std::max(input->dies, lastFree);
        }
    }
    if (added.empty()) return false;
    program.settle(added);
    return true;
}

} // namespace hw
