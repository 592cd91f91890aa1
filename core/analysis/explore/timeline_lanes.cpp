#include "core/analysis/explore/timeline_index.h"

#include <algorithm>

namespace hw {

Lane layerLane(const History& history, const ModuleIndex& modules) {
    const Allocations& blocks = history.blocks();
    Lane lane;
    AllocId previousLimit = noAllocation;
    for (const Layer& layer : modules.layers()) {
        const EventId first = blocks.allocatedAt[layer.blocks.first];
        if (!lane.empty() && first < lane.back().events.limit) continue;
        if (layer.blocks.first == previousLimit) lane.back().events.limit = first; // its last frees
        lane.push_back({{first, after(blocks.allocatedAt[layer.blocks.last()])}, std::to_string(*layer.number)});
        previousLimit = layer.blocks.limit;
    }
    return lane;
}

std::vector<Lane> annotationLanes(const History& history, std::size_t mostLanes) {
    if (!history.recording.has.times) return {};
    const Events& events = history.events();
    Lane all;
    for (const Annotation& scope : *history.recording.annotations) {
        const EventRange range{std::max(after(startOfRecording), events.firstFrom(scope.start.value_or(Time()))),
                               scope.end ? events.firstFrom(*scope.end + Time(1)) : events.ids().limit};
        if (!range.empty()) all.push_back({range, scope.name});
    }
    std::ranges::stable_sort(all, [](const LaneBand& a, const LaneBand& b) {
        return std::pair(a.events.first, b.events.limit) < std::pair(b.events.first, a.events.limit);
    });
    std::vector<Lane> lanes;
    for (LaneBand& band : all) {
        auto lane = std::ranges::find_if(
            lanes, [&](const Lane& each) { return each.back().events.limit <= band.events.first; });
        if (lane == lanes.end() && lanes.size() == mostLanes) continue;
        if (lane == lanes.end()) lane = lanes.emplace(lane);
        lane->push_back(std::move(band));
    }
    return lanes;
}

const LaneBand* bandAt(const Lane& lane, EventId event) {
    const auto band = std::ranges::upper_bound(lane, event, {}, [](const LaneBand& each) { return each.events.limit; });
    return band != lane.end() && band->events.contains(event) ? &*band : nullptr;
}

} // namespace hw
