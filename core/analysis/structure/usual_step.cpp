#include "core/analysis/structure/size_model.h"

#include <algorithm>

namespace hw {
namespace {

bool trains(const History& history, const Batch& batch) {
    for (const AllocId block : batch.blocks)
        if (history.madeByBackward(block)) return true;
    return false;
}

/// Bytes by site. Blocks without one count together.
using Holdings = std::map<std::optional<FrameId>, Bytes>;

/// The most that each site holds during a step, and all together, if its batches had been of a scale at least.
std::pair<Holdings, Bytes> mostHeldIn(const SizeModel& sizes, const Batch& usual, double scale) {
    const History& history = sizes.history;
    const Allocations& blocks = history.blocks();
    const EventRange events = sizes.steps[usual.step].events;
    Holdings held;
    Holdings most;
    Bytes total;
    Bytes peak;
    const auto count = [&](AllocId block, int sign) {
        Bytes size = blocks.requested[block];
        const Batch* batch = sizes.batches.holding(block);
        if (batch != nullptr && batch->step == usual.step && (batch->kind == usual.kind || batch->scale == usual.scale))
            size = sizes.resize(blocks.stack[block], history.categories[block], size, batch->scale, scale).size;
        const std::optional<FrameId> site = history.traitsOf(block).site;
        most[site] = std::max(most[site], held[site] += size * sign);
        peak = std::max(peak, total += size * sign);
    };
    for (const AllocId block : history.inUseAt(before(events.first))) count(block, 1);
    for (const EventId event : events)
        if (const AllocId block = history.replay.allocationOfEvent[event]; block != noAllocation)
            if (blocks.allocatedAt[block] == event || blocks.freedAt[block] == event)
                count(block, blocks.allocatedAt[block] == event ? 1 : -1);
    return {std::move(most), peak};
}

} // namespace

const Batch* usualBatchFor(const SizeModel& sizes, const Batch& failing) {
    const auto ofKind = [&](std::size_t step) {
        std::vector<const Batch*> found;
        for (const Batch& batch : sizes.batches.of(step))
            if (batch.kind == failing.kind) found.push_back(&batch);
        return found;
    };
    const std::vector<const Batch*> own = ofKind(failing.step);
    const auto ordinal = static_cast<std::size_t>(std::ranges::find(own, &failing) - own.begin());
    const Batch* best = nullptr;
    std::tuple<bool, bool, std::int64_t> bestScore;
    for (std::size_t step = failing.step - std::min(failing.step, 4 * threshold::neighbourSteps.count());
         step < std::min(sizes.steps.size(), failing.step + threshold::neighbourSteps.count()); ++step) {
        const std::vector<const Batch*> batches = ofKind(step);
        if (!sizes.steps[step].complete || batches.empty()) continue;
        const std::tuple score(step > 0 && sizes.steps[step - 1].complete, batches.size() > ordinal,
                               -std::abs(static_cast<std::int64_t>(step) - static_cast<std::int64_t>(failing.step)));
        if (best != nullptr && score <= bestScore) continue;
        best = batches[std::min(ordinal, batches.size() - 1)];
        bestScore = score;
    }
    // The first evaluation has only its own earlier batches to go by. Generation's batches do not grow, and go on.
    if (best == nullptr && ordinal > 0 && !failing.blocks.empty() && own[ordinal - 1]->scale < failing.scale &&
        !trains(sizes.history, *own[ordinal - 1]))
        best = own[ordinal - 1];
    if (best == nullptr || std::get<1>(bestScore)) return best;
    // The loop has gone round more often than ever before. If that piles up memory, nothing says when it would stop.
    const auto piledUp = [&](const Batch& batch) {
        const Curve& held = sizes.history.replay.requested;
        const EventId start =
            sizes.history.blocks().allocatedAt[std::min(batch.blocks.first, sizes.history.blocks().ids().last())];
        return held[start] - held[sizes.steps[batch.step].events.first];
    };
    const Bytes held = sizes.history.replay.requested[sizes.steps[failing.step].events.first];
    return (piledUp(failing) - piledUp(*best)) * 4 > held ? nullptr : best;
}

std::optional<StepDifference> differenceFromUsual(const SizeModel& sizes, EventId failure) {
    const History& history = sizes.history;
    const Batch* failing = sizes.batchAt(failure);
    const Batch* usual = failing != nullptr ? usualBatchFor(sizes, *failing) : nullptr;
    if (usual == nullptr || !sizes.steps[usual->step].complete || (usual->step == 0 && !history.startsLate()))
        return std::nullopt;

    Holdings held{{history.stacks[history.events().stack[failure]].site, history.events().size[failure]}};
    for (const AllocId block : history.inUseAt(failure)) held[history.traitsOf(block).site] += history.sizeOf(block);
    auto [most, peak] = mostHeldIn(sizes, *usual, failing->scale);
    StepDifference result{.usualNeed = peak};
    for (const auto& [site, bytes] : held) {
        if (bytes <= most[site]) continue;
        result.more += bytes - most[site];
        result.sites.push_back({site ? history.frame(*site) : history.siteAt(failure, emptyStack), bytes - most[site]});
    }
    constexpr std::size_t named = 3;
    std::ranges::stable_sort(result.sites, std::greater(), &StepDifference::Site::more);
    result.sites.resize(std::min(named, result.sites.size()));
    return result;
}

} // namespace hw
