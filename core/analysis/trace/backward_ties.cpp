#include "core/analysis/trace/backward_ties.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace hw {
namespace {

using Calls = std::span<const FrameId>;

/// How far a saved block's release is looked for, and how many forward blocks can lie between two of them.
constexpr std::size_t eventReach = 256;
constexpr std::size_t blockReach = 96;

Calls upToUserCode(const History& history, Calls calls) {
    while (!calls.empty() && !history.stacks[calls.back()].isUserCode()) calls = calls.first(calls.size() - 1);
    return calls;
}

Calls upToSite(const StackTraits& traits) {
    const auto site = std::find(traits.path.rbegin(), traits.path.rend(), traits.site);
    return {traits.path.begin(), site.base()};
}

bool isOfForwardPass(const History& history, AllocId block) {
    if (block == noAllocation || history.blocks().allocatedAt[block] == startOfRecording) return false;
    const Category category = history.categories[block];
    const StackTraits& traits = history.traitsOf(block);
    return (category == Category::Activations || category == Category::LogitsAndLoss ||
            (category == Category::Temporaries && traits.roles.has(FrameRole::Forward))) &&
           traits.site && !history.madeByBackward(block);
}

/// The forward blocks of the nearest run of events that make or release any, in one direction from a request.
AllocRange nearestForwardBlocks(const History& history, EventId from, bool later) {
    const Events& events = history.events();
    AllocRange found{noAllocation, AllocId{}};
    EventId event = from;
    for (std::size_t distance = 0; distance < eventReach; ++distance) {
        if (event == (later ? events.ids().last() : startOfRecording)) break;
        event = later ? after(event) : before(event);
        const AllocId block = history.replay.allocationOfEvent[event];
        const bool made = events.action[event] == Action::Alloc;
        if (events.action[event] == Action::OutOfMemory || (made && !found.empty())) break;
        if (!isOfForwardPass(history, block)) continue;
        if (made && later) break; // the next pass
        if (!made && history.blocks().freedAt[block] != event) continue;
        found = {std::min(found.first, block), std::max(found.limit, after(block))};
        if (made) break;
    }
    return found;
}

/// Each operation releases what it saved as soon as its gradients are made. So the releases before and after a request
/// enclose the part of the forward pass that is being undone.
AllocRange forwardWindow(const History& history, EventId request) {
    const AllocRange done = nearestForwardBlocks(history, request, false);
    const AllocRange next = nearestForwardBlocks(history, request, true);
    if (done.empty() || next.empty()) return {};
    const AllocRange window{std::min(next.first, done.last()), std::max(next.limit, done.limit)};
    return window.size() <= blockReach ? window : AllocRange();
}

/// The calls that all the window's blocks of a size share. Where several lines could be meant, that is their caller.
Calls sharedCalls(const History& history, AllocRange window, Bytes size) {
    std::optional<Calls> shared;
    bool agree = true;
    for (const AllocId block : window) {
        if (history.sizeOf(block) != size || !isOfForwardPass(history, block)) continue;
        const Calls calls = upToSite(history.traitsOf(block));
        if (!shared) shared = calls;
        const auto [own, other] = std::ranges::mismatch(*shared, calls);
        agree = agree && own == shared->end() && other == calls.end();
        shared = Calls(shared->begin(), own);
    }
    if (!shared || agree) return shared.value_or(Calls());
    // A line of the training loop that only calls the model says too little.
    const Calls calls = upToUserCode(history, *shared);
    const auto computes = [&](FrameId frame) {
        return history.stacks[frame].has(FrameRole::Forward) || history.stacks[frame].has(FrameRole::Loss);
    };
    return std::ranges::any_of(calls, computes) ? calls : Calls();
}

} // namespace

std::vector<std::pair<AllocId, AllocId>> pairGradients(const History& history) {
    struct Alike {
        std::vector<AllocId> parameters;
        const EventRange* call = nullptr;
        std::size_t gradients = 0; ///< since the call before that one
    };
    const Allocations& blocks = history.blocks();
    std::unordered_map<std::int64_t, Alike> bySize;
    std::vector<std::pair<AllocId, AllocId>> pairs;
    for (const AllocId block : blocks.ids()) {
        const Category category = history.categories[block];
        if (category == Category::Parameters && blocks.freedAt[block] == never && history.traitsOf(block).site &&
            !history.traitsOf(block).roles.has(FrameRole::InferenceEngine))
            bySize[blocks.requested[block].count].parameters.push_back(block);
        // A shard of a gradient is a whole group's, and has the size of no parameter but by chance.
        if (category != Category::Gradients || history.traitsOf(block).site || !history.madeByBackward(block) ||
            history.traitsOf(block).innerRoles.has(FrameRole::GradientReduction))
            continue;
        const auto found = bySize.find(blocks.requested[block].count);
        if (found == bySize.end()) continue;
        Alike& alike = found->second;
        const EventRange* call = history.optimizer.next(blocks.allocatedAt[block]);
        if (std::exchange(alike.call, call) != call) alike.gradients = 0;
        const std::size_t count = alike.parameters.size();
        const AllocId parameter = alike.parameters[count - 1 - alike.gradients++ % count];
        // Blocks older than the trace are in no order, so there the size alone has to tell.
        if (blocks.allocatedAt[parameter] != startOfRecording || count == 1) pairs.emplace_back(block, parameter);
    }
    return pairs;
}

Calls tiedCallsOf(const History& history, AllocId block) {
    const Allocations& blocks = history.blocks();
    if (history.traitsOf(block).site || blocks.allocatedAt[block] == startOfRecording || !history.madeByBackward(block))
        return {};
    if (const StackTraits& stated = history.stacks[history.events().noteOf(blocks.allocatedAt[block]).forwardStack];
        stated.site)
        return upToSite(stated);
    const Category category = history.categories[block];
    if (category == Category::Gradients) {
        const auto& pairs = history.parameterOfGradient;
        const auto pair = std::ranges::lower_bound(pairs, std::pair(block, AllocId{}));
        return pair != pairs.end() && pair->first == block ? upToSite(history.traitsOf(pair->second)) : Calls();
    }
    if (category != Category::Activations && category != Category::LogitsAndLoss) return {};
    return sharedCalls(history, forwardWindow(history, blocks.allocatedAt[block]), blocks.requested[block]);
}

Site tiedSiteOf(const History& history, AllocId block) {
    const Calls calls = tiedCallsOf(history, block);
    if (calls.empty()) return {history.siteOf(block), false};
    return {history.frame(calls.back()),
            history.events().noteOf(history.blocks().allocatedAt[block]).forwardStack == emptyStack};
}

} // namespace hw
