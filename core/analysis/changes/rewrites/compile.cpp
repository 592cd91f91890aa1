#include "core/analysis/changes/rewrites.h"

#include <algorithm>

namespace hw {
namespace {

/// One kernel computes the loss from the logits as the head made them, and another turns them into their gradient.
void fuseLoss(Program& program, const BatchPass& pass) {
    Bytes largest;
    for (const Tensor& tensor : program.forwardOf(pass))
        if (tensor.part == ModelPart::LogitsAndLoss && tensor.use == Use::Batch)
            largest = std::max(largest, tensor.size);
    Tensor* logits = nullptr;
    bool needsGradient = false;
    for (Tensor& tensor : program.of(pass)) {
        if (tensor.part != ModelPart::LogitsAndLoss || tensor.use != Use::Batch ||
            tensor.size <= largest * threshold::narrowestLogits)
            continue;
        if (logits == nullptr) {
            logits = &tensor;
            continue;
        }
        logits->dies = std::max(logits->dies, tensor.dies);
        // A model that returns its logits, as Hugging Face's do, cannot write over them.
        needsGradient = needsGradient || program.traitsOf(tensor).roles.has(FrameRole::UpcastsLogits);
        const bool stays = tensor.work == Work::Backward && std::exchange(needsGradient, false);
        tensor.size = stays ? logits->size : Bytes();
    }
}

/// Of element-wise operations that follow each other, only the last result is kept. The backward pass computes the
/// others again within its own kernels.
void fuseChains(Program& program, const BatchPass& pass) {
    const auto isElementWise = [&](const Tensor& tensor) {
        const FrameRoles roles = program.traitsOf(tensor).innerRoles;
        return !roles.has(FrameRole::Linear) && !roles.has(FrameRole::Convolution) &&
               (tensor.part == ModelPart::Norm || tensor.part == ModelPart::Mlp ||
                tensor.part == ModelPart::AttentionScores);
    };
    Tensor* previous = nullptr;
    for (Tensor& tensor : program.forwardOf(pass)) {
        if (!tensor.isForward() || tensor.layer == Tensor::none || tensor.dies <= pass.backward) continue;
        if (previous != nullptr && tensor.size * threshold::resultOverStatistics < previous->size) continue;
        if (!isElementWise(tensor)) {
            if (previous != nullptr && previous->part != tensor.part) previous = nullptr;
            continue;
        }
        if (previous != nullptr && previous->part == tensor.part) previous->size = {};
        previous = &tensor;
    }
}

} // namespace

bool compile(Program& program, std::int64_t /*amount*/) {
    if (std::ranges::any_of(program.tensors, [&](const Tensor& tensor) { return program.isCompiled(tensor); }))
        return false;
    bool changed = false;
    for (const BatchPass& pass : program.passes) {
        if (pass.kind != PassKind::Training) continue;
        fuseLoss(program, pass);
        fuseChains(program, pass);
        changed = true;
    }
    program.settle();
    return changed;
}

} // namespace hw
