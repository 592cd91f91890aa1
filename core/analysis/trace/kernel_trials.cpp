#include "core/analysis/trace/kernel_trials.h"

#include "core/allocator/workload.h"

#include <algorithm>

namespace hw {
namespace {

bool isInBackwardPass(const Recording& recording, const StackTraits& traits) {
    return traits.phase == Phase::Backward ||
           (recording.has.stacks && recording.has.pythonStacks && traits.path.empty());
}

/// The next request, whether it fails or not. The limit of the ids if there is none.
EventId requestAfter(const Events& events, EventId event) {
    do event = after(event);
    while (event != events.ids().limit && events.action[event] != Action::Alloc &&
           events.action[event] != Action::OutOfMemory);
    return event;
}

bool goesOn(const Recording& recording, const StackIndex& stacks, EventId failure) {
    const Events& events = recording.events;
    const EventId next = requestAfter(events, failure);
    if (next == events.ids().limit) return false;
    const StackTraits& failing = stacks[events.stack[failure]];
    const StackTraits& following = stacks[events.stack[next]];
    if (isInBackwardPass(recording, failing))
        return isInBackwardPass(recording, following) && events.size[next] != events.size[failure];
    const SourceOrder order = stacks.order(events.stack[failure], events.stack[next]);
    if (!failing.inModel || !order.withinModel) return false;
    // A loop that halves its batch and calls the model again may fail at the model's first line, its embedding.
    if (order.kind == SourceOrder::Kind::Same)
        return events.size[next] != events.size[failure] && !failing.roles.has(FrameRole::Embedding);
    return order.kind == SourceOrder::Kind::Later && events.action[next] == Action::Alloc;
}

/// cuDNN makes one workspace for all the plans that it times, drops it on the same line, and then empties the cache.
std::optional<AllocId> searchedBefore(const History& history, EventId emptied) {
    const AllocRange earlier = history.blocks().madeIn({after(startOfRecording), emptied});
    if (earlier.empty()) return std::nullopt;
    const AllocId block = earlier.last();
    const EventId freedAt = history.blocks().freedAt[block];
    const StackTraits& traits = history.traitsOf(block);
    const bool isSearch = freedAt < emptied && (traits.inModel || isInBackwardPass(history.recording, traits)) &&
                          history.stacks[history.events().stack[freedAt]].path == traits.path &&
                          freedAt == after(history.blocks().allocatedAt[block]);
    const StackTraits& emptying = history.stacks[history.events().stack[emptied]];
    return isSearch && (emptying.inModel || emptying.path.empty()) ? std::optional(block) : std::nullopt;
}

} // namespace

void markCaughtFailures(Recording& recording, const StackIndex& stacks) {
    for (const EventId failure : recording.events.failures())
        if (goesOn(recording, stacks, failure)) recording.events.action[failure] = Action::CaughtOutOfMemory;
}

std::vector<AllocId> findTrials(const History& history) {
    std::vector<AllocId> trials;
    const Events& events = history.events();
    for (const EventId event : events.rareIn(events.ids()))
        if (const auto block = endsEmptyCache(events, event) ? searchedBefore(history, event) : std::nullopt)
            trials.push_back(*block);
    const auto compiles = [&](StackId stack) { return history.stacks[stack].roles.has(FrameRole::Compiler); };
    bool anyCompiles = false;
    for (const StackId stack : history.recording.stacks->stackIds()) anyCompiles = anyCompiles || compiles(stack);
    for (const AllocId block : anyCompiles ? history.tracedBlocks() : AllocRange())
        if (compiles(history.stackOf(block)) && history.blocks().freedAt[block] != never) trials.push_back(block);
    std::ranges::sort(trials);
    trials.erase(std::ranges::unique(trials).begin(), trials.end());
    return trials;
}

} // namespace hw
