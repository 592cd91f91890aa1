#include "core/analysis/table/pass.h"

#include "core/analysis/trace/thresholds.h"

#include <algorithm>

namespace hw {

const Layer* Pass::layerOf(AllocId block) const {
    const auto layer = std::ranges::upper_bound(layers, block, {}, [](const Layer& each) { return each.blocks.limit; });
    return layer != layers.end() && layer->blocks.contains(block) ? &*layer : nullptr;
}

std::optional<std::int64_t> Pass::numberOfLayer(AllocId block) const {
    const Layer* layer = layerOf(block);
    return layer != nullptr ? layer->number : std::nullopt;
}

std::int64_t Pass::layerCount() const {
    return std::ranges::count_if(layers, [](const Layer& layer) { return layer.number.has_value(); });
}

bool isKeptAt(const History& history, AllocId block, EventId moment) {
    const Category category = history.categories[block];
    return (category == Category::Activations || category == Category::LogitsAndLoss) &&
           history.blocks().allocatedAtMoment(block, moment);
}

std::size_t keptIn(const History& history, AllocRange blocks, EventId moment) {
    std::size_t kept = 0;
    for (const AllocId block : blocks)
        if (isKeptAt(history, block, moment) && history.sizeOf(block) >= threshold::smallestTensor.bytes()) ++kept;
    return kept;
}

bool buildsGraph(const History& history, const Pass& pass) {
    const auto keepsMuch = [&](const Layer& layer) {
        std::size_t results = 0;
        for (const AllocId block : layer.blocks)
            if (history.sizeOf(block) >= threshold::smallestTensor.bytes()) ++results;
        return static_cast<double>(keptIn(history, layer.blocks, pass.end)) > results * threshold::savedInGraph;
    };
    // The lines of one layer that a failure cuts short can look like two layers, and all that they made is still there.
    if (pass.kind == PassKind::Generation && pass.cutShort && pass.layers.size() <= 2) return false;
    return pass.layers.size() > 1 && 2 * std::ranges::count_if(pass.layers, keepsMuch) > std::ssize(pass.layers);
}

bool isTraining(const History& history, const Pass& pass) {
    if (!pass.trains() && pass.cutShort && pass.meansToTrain.isKnown()) return *pass.meansToTrain.value();
    return pass.trains() || (pass.kind != PassKind::Evaluation && buildsGraph(history, pass));
}

} // namespace hw
