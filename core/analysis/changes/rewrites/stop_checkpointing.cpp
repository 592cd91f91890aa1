#include "core/analysis/changes/rewrites.h"

#include <algorithm>

namespace hw {
namespace {

/// One layer's recomputation after another, the last layer's first.
std::vector<std::span<Tensor>> recomputationsOf(Program& program, const BatchPass& pass) {
    std::vector<std::span<Tensor>> runs;
    for (Tensor& tensor : program.backwardOf(pass)) {
        if (tensor.work != Work::Recompute || tensor.part == ModelPart::LogitsAndLoss) continue;
        if (runs.empty() || &runs.back().back() + 1 != &tensor) runs.emplace_back(&tensor, 1);
        runs.back() = {runs.back().data(), &tensor + 1};
    }
    return runs;
}

} // namespace

/// The amount is a number of layers, from the last, or 0 for all.
bool stopCheckpointing(Program& program, std::int64_t amount) {
    bool changed = false;
    for (const BatchPass& pass : program.passes) {
        std::vector<std::span<Tensor>> layers = program.layersOf(pass);
        std::erase_if(layers, [&](std::span<Tensor> layer) { return !isCheckpointed(program, layer); });
        const std::vector<std::span<Tensor>> runs = recomputationsOf(program, pass);
        if (runs.empty() || layers.empty()) continue;
        // A layer may have several checkpointed parts, and frozen layers are not run again.
        const std::size_t each = (runs.size() + layers.size() - 1) / layers.size();
        const std::size_t count =
            amount == 0 ? runs.size() : std::min(runs.size(), static_cast<std::size_t>(amount) * each);
        for (std::size_t i = 0; i < count; ++i) {
            const Tensor& last = layers[layers.size() - 1 - i / each].back();
            const Tick end = runs[i].back().born + 1;
            for (Tensor& tensor : runs[i]) {
                if (tensor.dies <= end) tensor.size = {};
                // Autocast holds its copies through the forward pass already.
                tensor.born = tensor.use == Use::WeightCopy ? pass.backward - 0.5 : last.born + 0.5;
                tensor.work = Work::Forward;
            }
        }
        for (std::size_t i = 0; i * each < count; ++i)
            for (Tensor& tensor : layers[layers.size() - 1 - i])
                if (tensor.use == Use::WeightCopy) tensor.dies = std::min(tensor.dies, pass.backward - 0.75);
        changed = true;
    }
    if (changed) program.settle();
    return changed;
}

} // namespace hw
