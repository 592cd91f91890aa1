#include "core/analysis/changes/rewrites.h"

namespace hw {

bool fuseOptimizer(Program& program, std::int64_t /*amount*/) {
    bool changed = false;
    for (Tensor& tensor : program.tensors) {
        if (tensor.use != Use::Scratch || tensor.size < threshold::smallestTensor.bytes()) continue;
        program.needless.push_back(tensor);
        tensor.size = {};
        changed = true;
    }
    if (changed) program.settle();
    return changed;
}

bool offloadOptimizer(Program& program, std::int64_t /*amount*/) {
    if (!program.has(Use::State)) return false;
    const Tick last = program.passes.empty() ? 0 : program.passes.back().limit;
    for (Tensor& tensor : program.tensors) {
        if (tensor.use == Use::State || tensor.use == Use::Scratch) tensor.size = {};
        // The gradients go to the host, and the new weights come back. The host's step is taken to last as long again.
        if (tensor.use == Use::Gradient && tensor.born < last) program.transferred += tensor.size * 4;
    }
    program.segments.clear();
    program.settle();
    return true;
}

bool zeroGradEarly(Program& program, std::int64_t /*amount*/) {
    bool changed = false;
    for (const BatchPass& pass : program.passes)
        for (Tensor& tensor : program.between(0, pass.kind == PassKind::Training ? pass.first : 0)) {
            if (tensor.use != Use::Gradient || tensor.dies <= pass.first || tensor.dies > pass.backward + 1) continue;
            program.needless.push_back(tensor);
            tensor.dies = pass.first;
            changed = true;
        }
    return changed;
}

} // namespace hw
