#include "core/analysis/changes/rewrites.h"

#include <algorithm>

namespace hw {
namespace {

/// In a transformer, the sum that runs through the layers begins in float32 and stays so, as does a norm that is
/// written in Python. What a product makes or saves is bfloat16. In other networks, all follows the first product.
bool staysWide(const Program& program, const Tensor& tensor, bool attends) {
    if (tensor.part == ModelPart::LogitsAndLoss || tensor.part == ModelPart::Embedding ||
        tensor.part == ModelPart::AttentionScores)
        return true;
    const StackTraits& traits = program.traitsOf(tensor);
    const bool onUsersLine = !traits.calls.empty() && traits.calls.back() == traits.site;
    return attends && onUsersLine && tensor.part != ModelPart::Attention && tensor.part != ModelPart::Mlp;
}

void narrow(Program& program, const BatchPass& pass) {
    const std::span<Tensor> forward = program.forwardOf(pass);
    const bool attends = std::ranges::count(forward, ModelPart::Attention, &Tensor::part) > 0;
    // A gradient has its tensor's type, which is told by its size.
    std::map<Bytes, int> votes;
    for (Tensor& tensor : program.of(pass)) {
        if (tensor.use != Use::Batch || tensor.work == Work::Other) continue;
        const bool halves = tensor.work == Work::Backward
                                ? votes[tensor.size] >= 0 && tensor.part != ModelPart::LogitsAndLoss
                                : !staysWide(program, tensor, attends);
        if (tensor.work == Work::Forward) votes[tensor.size] += halves ? 1 : -1;
        // Layer and group norms save a float32 copy of a product, where a transformer's find their sum.
        const bool widensInput =
            !attends && tensor.work == Work::Forward && program.traitsOf(tensor).innerRoles.has(FrameRole::WideNorm);
        if (halves && !widensInput) tensor.resize(0.5);
    }
}

/// Each matrix's copy is saved until the backward pass has made its gradient.
void addWeightCopies(Program& program, const BatchPass& pass, SizeCounts weights, std::vector<Tensor>& added) {
    for (const Tensor& gradient : program.backwardOf(pass)) {
        if ((gradient.use != Use::Gradient && gradient.use != Use::GradientPiece) ||
            gradient.size < threshold::smallestMatrix.bytes() || weights[gradient.size]-- <= 0)
            continue;
        Tensor& copy = added.emplace_back(gradient.during(pass.first + 0.5, gradient.born + 1));
        copy.resize(0.5);
        copy.use = Use::WeightCopy;
        copy.work = Work::Forward;
    }
}

} // namespace

bool useAutocast(Program& program, std::int64_t /*amount*/) {
    if (program.halfPrecision == true || program.has(Use::WeightCopy) || program.has(Use::GatheredWeights) ||
        program.passes.empty())
        return false;
    std::vector<Tensor> added;
    const SizeCounts weights = program.countOf(Use::Weights);
    for (const BatchPass& pass : program.passes) {
        narrow(program, pass);
        addWeightCopies(program, pass, weights, added);
    }
    program.settle(added);
    return true;
}

} // namespace hw
