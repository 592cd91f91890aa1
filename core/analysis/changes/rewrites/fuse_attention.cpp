#include "core/analysis/changes/rewrites.h"

namespace hw {

bool fuseAttention(Program& program, std::int64_t /*amount*/) {
    bool changed = false;
    for (const BatchPass& pass : program.passes) {
        std::set<Bytes> scores;
        std::set<Bytes> others;
        for (Tensor& tensor : program.forwardOf(pass)) {
            if (!tensor.isForward()) continue;
            const bool inAttention = tensor.part == ModelPart::Attention ||
                                     (tensor.part == ModelPart::Other && tensor.layer != Tensor::none) ||
                                     program.traitsOf(tensor).roles.has(FrameRole::Attention);
            const bool isScores = tensor.part == ModelPart::AttentionScores || (tensor.power == 2 && inAttention);
            (isScores ? scores : others).insert(tensor.size);
            if (isScores) program.needless.push_back(tensor);
            if (isScores) tensor.size = {};
        }
        changed = changed || !scores.empty();
        // Their gradients have their size, as do those that checkpointing makes again.
        for (Tensor& tensor : program.backwardOf(pass))
            if (tensor.use == Use::Batch && scores.contains(tensor.size) &&
                (!others.contains(tensor.size) || tensor.power == 2))
                tensor.size = {};
    }
    if (changed) program.settle();
    return changed;
}

} // namespace hw
