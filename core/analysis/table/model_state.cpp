#include "core/analysis/table/step_table.h"
#include "core/analysis/trace/categories.h"
#include "core/analysis/trace/memory_state.h"

#include <algorithm>

namespace hw {
namespace {

bool isGathered(const History& history, AllocId block) {
    return history.traitsOf(block).innerRoles.has(FrameRole::GatheredWeights);
}

CategoryBytes requestedAt(const History& history, EventId moment) {
    CategoryBytes held;
    for (const AllocId block : history.inUseAt(moment))
        if (!isGathered(history, block) && !liesInSleepingPool(history, block))
            held[history.categories[block]] += history.sizeOf(block);
    return held;
}

/// The last that ended before an event, or null.
const EventRange* finishedCall(const History& history, EventId limit) {
    const std::vector<EventRange>& calls = history.optimizer.spans;
    auto call = std::ranges::upper_bound(calls, limit, {}, &EventRange::limit);
    // Frames show a call only by its requests, so one that fails seems to have ended just before.
    const bool failsInCall = limit != history.events().ids().limit && history.phaseAt(limit) == Phase::Optimizer;
    if (call != calls.begin() && failsInCall && history.blocks().madeIn({std::prev(call)->limit, limit}).empty())
        --call;
    return call == calls.begin() ? nullptr : &*std::prev(call);
}

} // namespace

ModelState modelStateOf(const History& history, std::optional<EventId> failure) {
    const EventId limit = failure.value_or(history.events().ids().limit);
    ModelState state{.lastUpdate = finishedCall(history, limit)};
    const auto see = [&](EventId moment) {
        const CategoryBytes held = requestedAt(history, moment);
        state.parameters = std::max(state.parameters, held[Category::Parameters]);
        state.gradients = std::max(state.gradients, held[Category::Gradients]);
        state.optimizerState = std::max(state.optimizerState, held[Category::OptimizerState]);
        return held;
    };
    see(before(limit));
    // Within an optimizer's call, a parameter and its replacement are both in use.
    const EventRange* call = state.lastUpdate;
    if (const EventId peak = history.replay.allocated.peakAt({startOfRecording, limit});
        call == nullptr || !call->contains(peak))
        see(peak);
    if (call == nullptr) return state;

    see(before(std::min(limit, call->limit)));
    const CategoryBytes atCall = see(call->first == startOfRecording ? call->first : before(call->first));
    state.gradients = atCall[Category::Gradients];
    // A replay of CUDA graphs makes its gradients without a request.
    if (!history.graphPools.empty() && state.gradients * 2 < state.parameters)
        state.gradients =
            std::max(state.gradients, std::min(state.parameters, state.optimizerState /
                                                                     statesOfOptimizer(history.recording).value_or(2)));
    state.stateIsNew = call->first != startOfRecording && atCall[Category::OptimizerState] * 2 < state.optimizerState;
    return state;
}

std::vector<AllocId> parametersAt(const History& history, EventId moment) {
    std::vector<AllocId> blocks = history.inUseAt(moment);
    std::erase_if(blocks, [&](AllocId block) {
        return history.categories[block] != Category::Parameters || isGathered(history, block);
    });
    return blocks;
}

} // namespace hw
