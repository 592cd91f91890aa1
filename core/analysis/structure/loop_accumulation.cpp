#include "core/analysis/structure/lifetimes.h"
#include "core/analysis/trace/statistics.h"

namespace hw {
namespace {

/// The requests at which the program goes round a loop outside the model, by their stack.
std::map<StackId, std::vector<AllocId>> findTurns(const History& history, AllocRange blocks) {
    std::map<StackId, std::vector<AllocId>> turns;
    std::optional<StackId> previous;
    for (const AllocId block : blocks) {
        const StackId stack = history.stackOf(block);
        const StackTraits& traits = history.stacks[stack];
        if (traits.path.empty() || traits.phase == Phase::Backward) continue;
        if (previous && *previous != stack) {
            const SourceOrder order = history.stacks.order(*previous, stack);
            const bool embeds =
                traits.roles.has(FrameRole::Embedding) && !history.stacks[*previous].roles.has(FrameRole::Embedding);
            if (embeds || (order.kind == SourceOrder::Kind::Earlier && !order.withinModel))
                turns[stack].push_back(block);
        } else if (previous && !traits.roles.has(FrameRole::Forward)) {
            turns[stack].push_back(block);
        }
        previous = stack;
    }
    return turns;
}

/// A script may call its layers in a loop too. What tells a pass is that it begins or ends the model's work, or
/// that nothing is kept for a backward pass.
bool isWholePass(const History& history, AllocRange turn, Bytes kept) {
    const EventId end = history.blocks().allocatedAt[turn.limit];
    std::size_t results = 0;
    Bytes made;
    for (const AllocId block : turn) {
        const StackTraits& traits = history.traitsOf(block);
        const Phase phase = history.phaseAt(history.blocks().allocatedAt[block]);
        if (phase == Phase::Optimizer || phase == Phase::Init || movesState(phase)) return false;
        if (traits.roles.has(FrameRole::Embedding) || traits.computesLoss || phase == Phase::Backward ||
            phase == Phase::Evaluation)
            return true;
        if (traits.roles.has(FrameRole::Checkpoint)) return false;
        made += history.sizeOf(block);
        // The turn may begin anywhere in the loop's body, so one block in use at its end can be an intermediate.
        if (history.blocks().allocatedAtMoment(block, end) && history.sizeOf(block) * 20 > kept) ++results;
    }
    return kept * 3 < made || (results <= 3 && kept * 2 < made);
}

/// Generation keeps keys and values for each layer, and replaces them with longer ones at every token. It needs them.
bool isCacheOfLayers(const History& history, std::span<const AllocId> kept, std::span<const AllocId> turns) {
    constexpr std::size_t fewestBlocks = 4;
    const AllocId largest = std::ranges::max(kept, {}, [&](AllocId block) { return history.sizeOf(block); });
    const auto alike = static_cast<std::size_t>(std::ranges::count_if(
        kept, [&](AllocId block) { return history.sizeOf(block) * 10 > history.sizeOf(largest) * 9; }));
    return history.categories[largest] == Category::KvCache || (alike >= fewestBlocks && alike * 4 < turns.size());
}

/// The line of the loop that makes a kept block: in the innermost function that holds all of a turn.
std::optional<Frame> loopOf(const History& history, AllocRange turn, AllocId kept) {
    const std::vector<FrameId>& path = history.traitsOf(kept).path;
    if (path.empty()) return std::nullopt;
    auto loop = std::prev(path.end());
    for (const AllocId block : turn) {
        const std::vector<FrameId>& other = history.traitsOf(block).path;
        if (other.empty() || history.phaseOfBlock(block) == Phase::Backward) continue;
        // A line can allocate by itself and call too, as in `total = total + loss()`.
        const auto [own, others] = std::ranges::mismatch(path, other);
        loop = std::min(loop, others == other.end() ? std::prev(own) : own);
    }
    while (loop != path.begin() && !history.stacks[*loop].isUserCode()) --loop;
    return history.frame(*loop);
}

/// How often the last whole steps went round the same loop.
std::size_t usualTurns(const History& history, std::span<const StepSpan> earlier, StackId stack) {
    std::vector<std::size_t> counts;
    for (const StepSpan& step : earlier.last(std::min<std::size_t>(5, earlier.size())))
        if (step.complete) counts.push_back(findTurns(history, history.blocks().madeIn(step.events))[stack].size());
    return counts.empty() ? 0 : median(counts);
}

} // namespace

std::optional<LoopAccumulation> findLoopAccumulation(const History& history, std::span<const StepSpan> steps,
                                                     EventId failure) {
    const EventId stepStart = steps.empty() ? startOfRecording : steps.back().events.first;
    const Allocations& blocks = history.blocks();
    const auto heldBefore = [&](AllocId block) { return history.replay.requested[before(blocks.allocatedAt[block])]; };
    std::optional<LoopAccumulation> best;
    for (const auto& [stack, turns] : findTurns(history, blocks.madeIn({stepStart, failure}))) {
        std::vector<Bytes> rises;
        for (std::size_t i = 1; i < turns.size(); ++i) rises.push_back(heldBefore(turns[i]) - heldBefore(turns[i - 1]));
        const auto rising =
            std::ranges::count_if(rises, [](Bytes rise) { return rise >= threshold::leastKept.bytes(); });
        if (rising < 2 || static_cast<double>(std::ssize(rises) - rising) > rises.size() * threshold::irregularPasses)
            continue;
        // Turns are found as the loop goes round, so its first pass, whose result any variable would hold, is not
        // counted.
        const Bytes each = median(rises);
        const Bytes risen = heldBefore(turns.back()) - heldBefore(turns.front());
        if (each * std::ssize(rises) * 2 < risen || (best && risen <= best->total) ||
            !isWholePass(history, {turns[turns.size() - 2], turns.back()}, rises.back()))
            continue;
        std::vector<AllocId> kept;
        for (const AllocId block : AllocRange{turns.front(), turns.back()})
            if (blocks.allocatedAtMoment(block, failure)) kept.push_back(block);
        if (kept.empty() || isCacheOfLayers(history, kept, turns)) continue;
        const AllocId largest = std::ranges::max(kept, {}, [&](AllocId block) { return blocks.requested[block]; });
        best = {largestSiteOf(history, kept).first, loopOf(history, {turns[turns.size() - 2], turns.back()}, largest),
                risen, turns.size(), usualTurns(history, steps, stack)};
    }
    return best;
}

} // namespace hw
