#include "core/analysis/changes/rewrites.h"

namespace hw {

/// The amount is the number of parts. What the loop keeps of its batches stays as large.
bool splitEvaluation(Program& program, std::int64_t amount) {
    bool changed = false;
    for (BatchPass& pass : program.passes) {
        const double share = largestPartOf(pass, amount);
        if (pass.kind != PassKind::Evaluation || share >= 1) continue;
        const Tick next = &pass == &program.passes.back() ? endless : (&pass + 1)->limit;
        for (Tensor& tensor : program.of(pass)) {
            if (tensor.use != Use::Batch || tensor.dies > next) continue;
            tensor.resize(share);
            tensor.times *= static_cast<float>(amount);
        }
        changed = true;
    }
    return changed;
}

} // namespace hw
