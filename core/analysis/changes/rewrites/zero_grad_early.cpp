#include "core/analysis/changes/rewrites.h"

namespace hw {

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
