#include "core/analysis/changes/rewrites.h"

#include <algorithm>

namespace hw {

namespace {

/// SDPA needs a mask over the whole pack where it has a sliding window, or keeps the samples apart. Each layer then
/// saves one, and its keys and values for every head.
Bytes masksOf(Program& program, const BatchPass& pass) {
    const auto isFlash = [&](const Tensor& tensor) {
        return program.traitsOf(tensor).roles.has(FrameRole::FlashAttention);
    };
    if (std::ranges::any_of(program.forwardOf(pass), isFlash)) return {};
    const double tokens = pass.tokens.value_or(Tokens()).real();
    const Bytes mask = Bytes::from(tokens * tokens * 2).value_or(Bytes());
    Bytes total = mask;
    for (const std::span<Tensor> layer : program.layersOf(pass))
        if (pass.kind == PassKind::Training && savesUntil(layer, pass.backward + 1))
            total += mask + resultOf(layer)->size * 2;
    return total;
}

} // namespace

bool pack(Program& program, std::int64_t /*amount*/) {
    // Attention that stores its scores would span the whole pack, and an encoder has lengths of its own.
    if (std::ranges::count(program.tensors, ModelPart::AttentionScores, &Tensor::part) > 0) return false;
    for (const BatchPass& pass : program.passes)
        for (const std::span<Tensor> layer : program.layersOf(pass))
            if (const Tensor* result = resultOf(layer); result != nullptr && result->power == 0) return false;
    bool changed = false;
    for (BatchPass& pass : program.passes) {
        if (pass.unpadded >= 1 || !pass.samples) continue;
        // A mask of the padding goes with the padding.
        for (Tensor& tensor : program.of(pass)) tensor.power = std::min<std::uint8_t>(tensor.power, 1);
        resizeLength(program, pass, pass.unpadded);
        program.atRisk = std::max(program.atRisk, masksOf(program, pass));
        pass.largestSample = 1 / (pass.unpadded * static_cast<double>(*pass.samples));
        pass.unpadded = 1;
        pass.rows.reset();
        changed = true;
    }
    return changed;
}

} // namespace hw
