#include "core/analysis/changes/rewrites.h"

#include <algorithm>
#include <cmath>

namespace hw {

/// The amount is the rank. An adapter saves its input, as the linear map did before, so the activations stay.
bool useLora(Program& program, std::int64_t amount) {
    const SizeCounts weights = program.countOf(Use::Weights);
    const auto isAdapter = [&](const Tensor& tensor) { return program.traitsOf(tensor).roles.has(FrameRole::Adapter); };
    const auto isMatrix = [](const auto& entry) { return isMatrixOfLayers(entry.first, entry.second); };
    if (!program.has(Use::Gradient) || onlyConvolves(program) || std::ranges::none_of(weights, isMatrix) ||
        std::ranges::any_of(program.tensors, isAdapter))
        return false;

    // Two matrices in float32. The weight's shape is unknown, so it is taken to be square.
    const auto adapterOf = [&, elementBytes = program.halfPrecision == true ? 2.0 : 4.0](Bytes weight) {
        const auto found = weights.find(weight);
        if (found == weights.end() || !isMatrix(*found)) return Bytes();
        return Bytes(std::llround(std::sqrt(weight.real() / elementBytes))) * amount * 2 * 4;
    };
    std::vector<Tensor> added;
    for (Tensor& tensor : program.tensors) {
        using enum Use;
        if (tensor.use == Weights) added.emplace_back(tensor).size = adapterOf(tensor.size);
        if (tensor.use == Gradient || tensor.use == GradientPiece || tensor.use == State || tensor.use == Scratch)
            tensor.size = adapterOf(tensor.size);
    }
    program.segments.clear();
    program.settle(added);
    return true;
}

} // namespace hw
