#include "core/analysis/changes/places.h"

#include <algorithm>
#include <utility>

namespace hw {
namespace {

/// A loop may call some of its layers from another line, as a UNet does those without attention.
void addLoneLayers(const History& history, ForwardPass& pass) {
    if (pass.layers.empty()) return;
    const std::size_t depth = std::ranges::min(pass.layers, {}, &ForwardPass::Layer::depth).depth;
    const auto lineOf = [&](AllocId block) {
        return callsOf(history, block).first(std::min(depth + 1, callsOf(history, block).size()));
    };
    const auto callerOf = [&](AllocId block) {
        const std::span<const FrameId> calls = callsOf(history, block);
        return calls.size() > depth + 3 ? std::optional(calls.end()[-2]) : std::nullopt;
    };
    std::vector<AllocRange> visits;
    for (const AllocId block : pass.blocks) {
        if (pass.layerOf(block)) continue;
        if (visits.empty() || visits.back().limit != block ||
            !std::ranges::equal(lineOf(block), lineOf(visits.back().first)))
            visits.push_back({block, block});
        visits.back().limit = after(block);
    }
    constexpr std::size_t fewestRequests = 16;
    std::erase_if(visits, [](AllocRange visit) { return visit.size() < fewestRequests; });
    std::set<std::optional<FrameId>> known;
    for (const ForwardPass::Layer& layer : visits.empty() ? std::span<ForwardPass::Layer>() : pass.layers)
        for (const AllocId block : layer.blocks) known.insert(callerOf(block));
    known.erase(std::nullopt);
    for (const AllocRange visit : visits) {
        std::size_t alike = 0;
        for (const AllocId block : visit) alike += known.count(callerOf(block));
        if (2 * alike > visit.size()) pass.layers.push_back({visit, depth});
    }
    std::ranges::sort(pass.layers, {}, [](const ForwardPass::Layer& layer) { return layer.blocks.first; });
}

} // namespace

Places::Place Places::of(AllocId block) {
    if (block == noAllocation || !isOfModelCall(m_history, block) ||
        m_history.traitsOf(block).roles.has(FrameRole::Generation))
        return {};
    auto call = m_calls.upper_bound(block);
    if (call == m_calls.end() || !call->second.blocks.contains(block)) {
        add(modelCallOf(m_history, block));
        call = m_calls.upper_bound(block);
    }
    return call->second.places[indexOf(block) - indexOf(call->second.blocks.first)];
}

void Places::add(AllocRange blocks) {
    ForwardPass pass{.blocks = blocks, .calls = {blocks}};
    for (const Loop& loop : layerLoopsOf(m_history, blocks))
        for (const AllocRange turn : loop.turns)
            if (!m_history.traitsOf(turn.last()).computesLoss) pass.layers.push_back({turn, loop.depth}); // not a chunk
    addLoneLayers(m_history, pass);
    const PassParts parts(m_history, pass);
    if (!pass.layers.empty() && !std::exchange(m_measured, true)) dimensions = dimensionsOf(m_history, pass, parts);
    Call& call = m_calls[blocks.limit] = {blocks, {}};
    for (const AllocId block : blocks) call.places.push_back({blocks.first, noAllocation, parts[block]});
    for (const ForwardPass::Layer& layer : pass.layers)
        for (const AllocId block : layer.blocks)
            call.places[indexOf(block) - indexOf(blocks.first)].layer = layer.blocks.first;
}

} // namespace hw
