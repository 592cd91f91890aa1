#include "core/analysis/changes/rewrites.h"

#include <algorithm>

namespace hw {

/// A saved tensor goes when its own code is done with it, and comes back for the operation that undoes it.
bool offloadActivations(Program& program, std::int64_t /*amount*/) {
    constexpr Tick operation = 2; // its gradients, of the input and of a weight
    // Inductor's backward pass refuses the strides of what comes back.
    if (std::ranges::any_of(program.tensors, [&](const Tensor& tensor) { return program.isCompiled(tensor); }))
        return false;
    std::vector<Tensor> added;
    for (const BatchPass& pass : program.passes) {
        if (pass.kind != PassKind::Training) continue;
        std::vector<Tensor*> saved;
        for (Tensor& tensor : program.forwardOf(pass)) {
            if ((!tensor.isForward() && tensor.use != Use::WeightCopy) || tensor.dies <= pass.backward ||
                tensor.dies > pass.limit || tensor.size < threshold::smallestTensor.bytes())
                continue;
            saved.push_back(&tensor);
            program.transferred += tensor.size.times(2 * tensor.times);
        }
        std::ranges::stable_sort(saved, {}, &Tensor::dies);
        Tick undone = pass.backward + 0.5; // the operation before is done by then
        for (std::size_t i = 0; i < saved.size(); ++i) {
            if (i > 0 && saved[i - 1]->dies < saved[i]->dies) undone = saved[i - 1]->dies;
            Tensor& copy = added.emplace_back(
                saved[i]->during(std::max(undone, saved[i]->dies - operation - 0.5), saved[i]->dies));
            copy.work = Work::Backward;
            copy.layer = Tensor::none;
            copy.times = 0; // its time is that of the transfer
        }
        // A layer's result lasts through the next layer. Autocast keeps its copies until the forward pass ends.
        const std::vector<std::span<Tensor>> layers = program.layersOf(pass);
        for (std::size_t i = 0; i < layers.size(); ++i) {
            Tensor* result = resultOf(layers[i]);
            forgetSaved(layers[i], pass.backward);
            if (result != nullptr && result->dies <= pass.limit)
                result->dies =
                    std::min(result->dies, i + 1 < layers.size() ? layers[i + 1].back().born + 1 : pass.backward);
        }
        for (Tensor* tensor : saved) {
            const bool passesOn =
                tensor->isForward() && tensor->layer == Tensor::none && tensor->part != ModelPart::LogitsAndLoss;
            tensor->dies = std::min({tensor->dies, pass.backward, passesOn ? tensor->born + 2 * operation : endless});
        }
    }
    if (added.empty()) return false;
    program.settle(added);
    return true;
}

} // namespace hw
