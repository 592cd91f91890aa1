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

} // namespace hw
