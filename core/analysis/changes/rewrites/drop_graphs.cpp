#include "core/analysis/changes/rewrites.h"

#include <algorithm>

namespace hw {
namespace {

bool dropGraph(Program& program, const BatchPass& pass) {
    const std::vector<std::span<Tensor>> layers = program.layersOf(pass);
    if (layers.size() < 2) return false;
    const Tick end = layers.back().back().born + 1;
    if (2 * std::ranges::count_if(layers, [&](std::span<Tensor> layer) { return savesUntil(layer, end); }) <=
        std::ssize(layers) + 1)
        return false;
    program.needless.push_back(layers.front().front());
    for (std::size_t i = 0; i < layers.size(); ++i) {
        Tensor* result = resultOf(layers[i]);
        forgetSaved(layers[i], end);
        if (result != nullptr)
            result->dies = std::min(result->dies, i + 1 < layers.size() ? layers[i + 1].back().born + 1 : pass.limit);
    }
    // The graph holds no logits, so if they last, the caller keeps them.
    bool sawLogits = false;
    for (Tensor& tensor : program.of(pass)) {
        const bool isLogits = tensor.part == ModelPart::LogitsAndLoss && !std::exchange(sawLogits, true);
        if (!isLogits && (tensor.use == Use::Batch || tensor.use == Use::WeightCopy))
            tensor.dies = std::min(tensor.dies, pass.limit);
    }
    return true;
}

/// A failure or the end of the trace may have come between a pass and its backward pass, unless the pass
/// before had none either.
bool mayAwaitBackward(const Program& program, const BatchPass& pass) {
    if (pass.kind != PassKind::Scoring) return false;
    if (pass.step != nullptr && pass.step->failedAt) return pass.cutShort || !program.hasWholeSteps;
    const auto isOfEarlierPass = [&](const Tensor& tensor) { return isLeftover(program, tensor); };
    return &pass == &program.passes.back() && (pass.step == nullptr || !pass.step->complete) &&
           std::ranges::count_if(program.tensors, isOfEarlierPass) < pass.layers;
}

} // namespace

/// torch.no_grad() around each pass that no backward pass follows.
bool dropGraphs(Program& program, std::int64_t /*amount*/) {
    bool changed = false;
    for (const BatchPass& pass : program.passes) {
        if (pass.kind == PassKind::Training || mayAwaitBackward(program, pass) || !dropGraph(program, pass)) continue;
        for (Tensor& tensor : program.between(0, &pass == program.passes.data() ? pass.first : 0))
            if (isLeftover(program, tensor)) tensor.size = {};
        changed = true;
    }
    if (changed) program.settle();
    return changed;
}

} // namespace hw
