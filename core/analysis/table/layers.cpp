#include "core/analysis/table/recognisers.h"
#include "core/analysis/trace/model_calls.h"
#include "core/analysis/trace/thresholds.h"

#include <algorithm>

namespace hw {
namespace {

/// The runs of requests outside the layers that one line makes, of the function that calls those.
std::vector<AllocRange> visitsBeside(const History& history, const Pass& call, std::size_t depth) {
    const auto lineOf = [&](AllocId block) {
        return callsOf(history, block).first(std::min(depth + 1, callsOf(history, block).size()));
    };
    std::vector<AllocRange> visits;
    for (const AllocId block : call.blocks) {
        if (call.layerOf(block) != nullptr) continue;
        if (visits.empty() || visits.back().limit != block ||
            !std::ranges::equal(lineOf(block), lineOf(visits.back().first)))
            visits.push_back({block, block});
        visits.back().limit = after(block);
    }
    std::erase_if(visits, [](AllocRange visit) { return visit.size() < threshold::requestsOfLoneLayer; });
    return visits;
}

/// A loop may call some of its layers from another line, as a UNet does those without attention.
void addLoneLayers(const History& history, Pass& call) {
    const std::size_t depth = std::ranges::min(call.layers, {}, &Layer::depth).depth;
    const std::vector<AllocRange> visits = visitsBeside(history, call, depth);
    if (visits.empty()) return;
    const auto callerOf = [&](AllocId block) {
        const std::span<const FrameId> calls = callsOf(history, block);
        return calls.size() > depth + 3 ? std::optional(calls.end()[-2]) : std::nullopt;
    };
    std::set<std::optional<FrameId>> known;
    for (const Layer& layer : call.layers)
        for (const AllocId block : layer.blocks) known.insert(callerOf(block));
    known.erase(std::nullopt);
    for (const AllocRange visit : visits) {
        std::size_t alike = 0;
        for (const AllocId block : visit) alike += known.count(callerOf(block));
        if (2 * alike > visit.size()) call.layers.push_back({visit, depth});
    }
    std::ranges::sort(call.layers, {}, [](const Layer& layer) { return layer.blocks.first; });
}

/// The layer of the request that follows a pass's last one: the last layer, or the next if it opens one.
std::optional<std::int64_t> failedLayerOf(const History& history, const Pass& pass) {
    if (!pass.cutShort || pass.layers.empty() || pass.layers.back().blocks.limit != pass.forward.limit)
        return std::nullopt;
    const Layer& last = pass.layers.back();
    const auto lineOf = [&](std::span<const FrameId> calls) {
        return calls.first(std::min(calls.size(), last.depth + 1));
    };
    const std::span<const FrameId> failing = lineOf(history.stacks[history.events().stack[pass.end]].calls);
    const auto runsThatLine = [&](AllocId block) {
        return std::ranges::equal(lineOf(callsOf(history, block)), failing);
    };
    if (runsThatLine(last.blocks.first) && !runsThatLine(last.blocks.last())) return pass.layerCount() + 1;
    for (const Layer& layer : pass.layers)
        for (const AllocId block : layer.blocks)
            if (runsThatLine(block)) return pass.layerCount();
    return std::nullopt;
}

} // namespace

std::vector<Layer> layersOf(const History& history, AllocRange call) {
    Pass found{.blocks = call};
    for (const Loop& loop : layerLoopsOf(history, call))
        for (const AllocRange turn : loop.turns)
            if (const StackTraits& last = history.traitsOf(turn.last()); // a chunk of the loss is no layer
                !last.computesLoss && !last.innerRoles.has(FrameRole::Embedding))
                found.layers.push_back({turn, loop.depth, turn == loop.turns.front()});
    if (!found.layers.empty()) addLoneLayers(history, found);
    return std::move(found.layers);
}

/// A reference model or a teacher runs without gradients. Frozen layers before the first trained one do too, but they
/// are of the same loop. Where only a head is trained, the first call's layers are the model's.
void numberLayers(const StepTable& table, StepFacts& facts) {
    for (Pass& pass : facts.passes) {
        std::vector<std::span<Layer>> loops;
        for (auto first = pass.layers.begin(); first != pass.layers.end(); first += std::ssize(loops.back()))
            loops.emplace_back(first, std::ranges::find_if(first + 1, pass.layers.end(), &Layer::opensLoop));
        // The last layer's result is kept with or without gradients.
        const auto saves = [&](std::span<const Layer> layers) {
            return keptIn(table.history, {layers.front().blocks.first, layers.back().blocks.first}, pass.end) > 0;
        };
        const auto ofFirstCall = [&](std::span<const Layer> layers) {
            return modelCallOf(table.history, layers.front().blocks.first).contains(pass.layers.front().blocks.first);
        };
        const bool someSave = std::ranges::any_of(loops, saves);
        std::erase_if(loops, [&](std::span<const Layer> layers) {
            return !(someSave ? layers.size() == 1 || saves(layers) : ofFirstCall(layers));
        });
        std::int64_t number = 0;
        for (const std::span<Layer> layers : loops)
            for (Layer& layer : layers) layer.number = ++number;
        pass.failedLayer = failedLayerOf(table.history, pass);
    }
}

} // namespace hw
