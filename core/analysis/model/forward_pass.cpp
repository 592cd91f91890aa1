#include "core/analysis/model/forward_pass.h"

#include "core/analysis/trace/thresholds.h"

#include <algorithm>

namespace hw {
namespace {

std::size_t keptIn(const History& history, AllocRange blocks, EventId moment) {
    std::size_t kept = 0;
    for (const AllocId block : blocks)
        if (isKeptAt(history, block, moment) && history.blocks().requested[block] >= threshold::smallestTensor.bytes())
            ++kept;
    return kept;
}

void addCall(const History& history, AllocRange call, ForwardPass& pass) {
    std::vector<ForwardPass::Layer> layers;
    for (const Loop& loop : layerLoopsOf(history, call)) {
        const auto saves = [&](AllocRange turn) { return keptIn(history, turn, pass.end) > 0; };
        // A reference model or a teacher runs without gradients. Frozen layers before the first trained one do too,
        // but they are of the same model.
        if (pass.trains && std::ranges::none_of(std::span(loop.turns).first(loop.turns.size() - 1), saves) &&
            loop.turns.size() > 1)
            continue;
        for (const AllocRange turn : loop.turns) layers.push_back({turn, loop.depth});
    }
    if (layers.empty() && !pass.calls.empty() && keptIn(history, call, pass.end) == 0) return;
    pass.layers.insert(pass.layers.begin(), layers.begin(), layers.end());
    pass.calls.insert(pass.calls.begin(), call);
    pass.blocks.first = call.first;
}

bool endsPass(const History& history, AllocId block) {
    const Phase phase = history.phaseOfBlock(block);
    return phase == Phase::Backward || phase == Phase::Optimizer ||
           history.blocks().allocatedAt[block] == startOfRecording;
}

/// The calls that lead up to a backward pass and have left something for it.
void addCallsBefore(const History& history, AllocId limit, ForwardPass& pass) {
    const EventRange* update = history.optimizer.next(pass.end);
    for (AllocId block = limit; block != AllocId{} && !endsPass(history, before(block));) {
        block = before(block);
        if (!isOfModelCall(history, block) || !isKeptAt(history, block, pass.end)) continue;
        // What outlasts the optimizer's step was not saved for this backward pass.
        if (update != nullptr && history.blocks().freedAt[block] > update->limit && !pass.calls.empty()) continue;
        const std::span<const AllocRange> calls = modelCallsAround(history, block);
        for (auto call = calls.rbegin(); call != calls.rend(); ++call)
            if (keptIn(history, *call, pass.end) > 0) addCall(history, *call, pass);
        block = calls.front().first;
    }
    // Where only a head is trained, the frozen layers are the model's.
    for (const Loop& loop :
         pass.layers.empty() && !pass.calls.empty() ? layerLoopsOf(history, pass.calls.front()) : std::vector<Loop>())
        for (const AllocRange turn : loop.turns) pass.layers.push_back({turn, loop.depth});
}

} // namespace

bool isKeptAt(const History& history, AllocId block, EventId moment) {
    const Category category = history.categories[block];
    return (category == Category::Activations || category == Category::LogitsAndLoss) &&
           history.blocks().allocatedAtMoment(block, moment);
}

std::optional<std::int64_t> ForwardPass::layerOf(AllocId block) const {
    const auto layer = std::ranges::upper_bound(layers, block, {}, [](const Layer& each) { return each.blocks.limit; });
    if (layer == layers.end() || !layer->blocks.contains(block)) return std::nullopt;
    return layer - layers.begin() + 1;
}

std::optional<ForwardPass> forwardPassBefore(const History& history, EventId moment) {
    const Allocations& blocks = history.blocks();
    const AllocRange traced = blocks.madeIn(history.events().ids());
    AllocId block = blocks.madeIn({startOfRecording, after(moment)}).limit;
    while (block > traced.first && !isOfModelCall(history, before(block))) block = before(block);
    if (block <= traced.first) return std::nullopt;
    block = before(block);
    const AllocRange call = modelCallOf(history, block);

    // The pass goes on, through a loss or a second model, until the model is called again with its results gone.
    AllocId limit = call.limit;
    AllocId next = call.limit;
    for (; next != traced.limit && !endsPass(history, next); next = after(next)) {
        if (blocks.stack[next] == blocks.stack[call.first] && keptIn(history, call, blocks.allocatedAt[next]) == 0)
            break;
        if (limit == next && !isOfModelCall(history, next) && history.traitsOf(next).computesLoss) limit = after(next);
    }
    ForwardPass pass{.blocks = {call.first, limit}, .end = blocks.allocatedAt[before(limit)]};
    const Events& events = history.events();
    for (const EventId event :
         EventRange{pass.end, limit == traced.limit ? events.ids().limit : blocks.allocatedAt[limit]})
        if (events.action[event] == Action::OutOfMemory) {
            pass.cutShort = true;
            pass.end = event;
            break;
        }
    if (!pass.cutShort && next != traced.limit && history.phaseOfBlock(next) == Phase::Backward) {
        // The backward pass frees what it no longer needs even before its first request.
        ForwardPass trained{.blocks = {next, next}, .end = blocks.allocatedAt[before(next)], .trains = true};
        if (keptIn(history, call, trained.end) > 0) addCallsBefore(history, next, trained);
        if (!trained.calls.empty() && trained.blocks.first <= block) return trained;
    }
    addCall(history, call, pass);
    return pass;
}

bool buildsGraph(const History& history, const ForwardPass& pass) {
    const auto keepsMuch = [&](const ForwardPass::Layer& layer) {
        std::size_t results = 0;
        for (const AllocId block : layer.blocks)
            if (history.blocks().requested[block] >= threshold::smallestTensor.bytes()) ++results;
        return results > 0 && 5 * keptIn(history, layer.blocks, pass.end) > results;
    };
    return pass.layers.size() > 1 && 2 * std::ranges::count_if(pass.layers, keepsMuch) > std::ssize(pass.layers);
}

} // namespace hw
