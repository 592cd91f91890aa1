#include "core/analysis/trace/memory_state.h"

#include <algorithm>

namespace hw {
namespace {

/// The private segment that lasts to the end, if the block does too and lies in one.
const Segment* privateSegmentOf(const History& history, AllocId block) {
    if (history.blocks().freedAt[block] != never) return nullptr;
    const std::vector<Segment>& segments = history.recording.finalSegments;
    const Address address = history.blocks().address[block];
    const auto next = std::ranges::upper_bound(segments, address, {}, &Segment::address);
    if (next == segments.begin()) return nullptr;
    const Segment& segment = *std::prev(next);
    return segment.isPrivate() && address < segment.end() ? &segment : nullptr;
}

} // namespace

std::vector<Address> findSleepingSegments(const History& history) {
    if (std::ranges::none_of(history.recording.finalSegments, &Segment::isPrivate)) return {};
    bool trains = !history.optimizer.spans.empty();
    std::vector<Address> found;
    for (const AllocId block : history.blocks().ids()) {
        const Category category = history.categories[block];
        const FrameRoles roles = history.traitsOf(block).roles;
        trains = trains || category == Category::OptimizerState || category == Category::Gradients;
        // What a forward pass leaves in a private pool belongs to a CUDA graph.
        if (roles.has(FrameRole::Forward)) continue;
        if (category != Category::KvCache &&
            !(category == Category::Parameters && roles.has(FrameRole::InferenceEngine)))
            continue;
        if (const Segment* segment = privateSegmentOf(history, block)) found.push_back(segment->address);
    }
    if (!trains) return {};
    std::ranges::sort(found);
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
}

bool liesInSleepingPool(const History& history, AllocId block) {
    const Segment* segment = privateSegmentOf(history, block);
    return segment != nullptr && history.sleeps(*segment);
}

std::vector<AllocId> blocksInSleepingPools(const History& history) {
    std::vector<AllocId> blocks = history.replay.activeAt(history.events().ids().last());
    std::erase_if(blocks, [&](AllocId block) { return !liesInSleepingPool(history, block); });
    return blocks;
}

bool poolsSleepAt(const History& history, EventId moment) {
    if (history.sleepingSegments.empty()) return false;
    // Only a request is sure to have the stack of the code that runs.
    const Events& events = history.events();
    while (moment != startOfRecording && events.action[moment] != Action::Alloc &&
           events.action[moment] != Action::OutOfMemory)
        moment = before(moment);
    const FrameRoles roles = history.stacks[events.stack[moment]].roles;
    const bool makesCache = roles.has(FrameRole::KvCache) && !roles.has(FrameRole::Forward);
    return !makesCache && !roles.has(FrameRole::InferenceEngine) && !roles.has(FrameRole::Generation) &&
           !roles.has(FrameRole::WeightSync);
}

} // namespace hw
