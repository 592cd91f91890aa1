#include "core/analysis/changes/rewrites.h"

#include <algorithm>

namespace hw {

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
