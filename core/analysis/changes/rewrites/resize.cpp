#include "core/analysis/changes/rewrites.h"

#include <algorithm>
#include <cmath>

namespace hw {

bool isLeftover(const Program& program, const Tensor& tensor) {
    return tensor.use == Use::Batch && program.isInherited(tensor) && tensor.dies != endless;
}

void resizeRows(Program& program, BatchPass& pass, double ratio) {
    for (Tensor& tensor : program.of(pass)) {
        if (tensor.use != Use::Batch) continue;
        // One recording cannot tell how a workspace follows the rows, so a promise allows for the worse way.
        if (tensor.workspace == (ratio < 1 ? KernelScratch::OfBatch : KernelScratch::OfSample))
            program.atRisk = std::max(program.atRisk, tensor.size.times(std::abs(ratio - 1)));
        if (tensor.workspace != KernelScratch::OfSample) tensor.resize(ratio);
    }
    pass.scale *= ratio;
    if (pass.tokens) pass.tokens = Tokens::from(pass.tokens->real() * ratio);
}

void resizeLength(Program& program, BatchPass& pass, double ratio) {
    for (Tensor& tensor : program.of(pass)) {
        if (tensor.use != Use::Batch || tensor.power == 0) continue;
        const double growing = (tensor.size.real() - tensor.fixedBytes) * (tensor.power == 1 ? ratio : ratio * ratio);
        tensor.size = std::max(Bytes(1), Bytes::from(std::max(0.0, growing + tensor.fixedBytes)).value_or(tensor.size));
    }
    pass.scale *= ratio;
    if (pass.tokens) pass.tokens = Tokens::from(pass.tokens->real() * ratio);
}

double largestPartOf(const BatchPass& pass, std::int64_t parts) {
    if (!pass.samples) return pass.largestSample + (1 - pass.largestSample) / static_cast<double>(parts);
    const auto all = static_cast<double>(*pass.samples);
    const double some = std::ceil(all / static_cast<double>(parts));
    if (pass.largestSample == 0 || all <= 1) return some / all;
    return pass.largestSample + (1 - pass.largestSample) * (some - 1) / (all - 1);
}

/// The amount is the scale of the failing batch, and of any that is larger.
bool rescaleBatch(Program& program, std::int64_t amount) {
    const BatchPass* failing = program.failingPass();
    const double least = failing != nullptr ? failing->scale : 0;
    for (BatchPass& pass : least > 0 ? std::span(program.passes) : std::span<BatchPass>())
        if (pass.scale >= least) resizeLength(program, pass, static_cast<double>(amount) / pass.scale);
    return least > 0;
}

bool dropSurplus(Program& program, std::int64_t /*amount*/) {
    if (std::ranges::none_of(program.tensors, [](const Tensor& tensor) { return tensor.surplus > Bytes(); }))
        return false;
    for (Tensor& tensor : program.tensors) tensor.size -= std::exchange(tensor.surplus, {});
    program.settle();
    return true;
}

} // namespace hw
