#include "core/analysis/changes/rewrites.h"
#include "core/analysis/trace/statistics.h"

#include <algorithm>

namespace hw {

bool savesUntil(std::span<Tensor> layer, Tick tick) {
    const Tensor* result = resultOf(layer);
    return result != nullptr && std::ranges::any_of(layer, [&](const Tensor& tensor) {
               return &tensor != result && tensor.isForward() && tensor.dies >= tick &&
                      tensor.size * threshold::resultOverStatistics > result->size;
           });
}

bool isCheckpointed(const Program& program, std::span<const Tensor> layer) {
    return 2 * std::ranges::count_if(
                   layer,
                   [&](const Tensor& tensor) { return program.traitsOf(tensor).roles.has(FrameRole::Checkpoint); }) >
           std::ssize(layer);
}

Bytes hiddenOf(const Program& program, std::span<Tensor> layer) {
    if (!program.isCompiled(layer.back())) return resultOf(layer) != nullptr ? resultOf(layer)->size : Bytes();
    std::vector<Bytes> sizes;
    for (const Tensor& tensor : layer)
        if (tensor.use == Use::Batch) sizes.push_back(tensor.size);
    return commonestLargeSize(sizes) * (std::ranges::count(layer, Use::WeightCopy, &Tensor::use) > 0 ? 2 : 1);
}

bool isCompiledWhole(Program& program, const BatchPass& pass) {
    const std::span<Tensor> forward = program.forwardOf(pass);
    const auto first = std::ranges::find_if(forward, [](const Tensor& tensor) { return tensor.isForward(); });
    return first != forward.end() && program.isCompiled(*first);
}

void forgetSaved(std::span<Tensor> layer, Tick tick) {
    const Tensor* result = resultOf(layer);
    const Tick end = layer.back().born + 1;
    const auto unitOf = [](const Tensor& tensor) {
        return tensor.part == ModelPart::AttentionScores ? ModelPart::Attention : tensor.part;
    };
    for (auto first = layer.begin(); first != layer.end();) {
        const auto limit =
            std::find_if(first, layer.end(), [&](const Tensor& each) { return unitOf(each) != unitOf(*first); });
        const std::span<Tensor> unit(first, limit);
        const Tensor* handedOn = resultOf(unit);
        for (Tensor& tensor : unit)
            if (tensor.isForward() && tensor.dies >= tick && &tensor != result)
                tensor.dies = &tensor == handedOn ? end : unit.back().born + 1;
        first = limit;
    }
}

} // namespace hw
