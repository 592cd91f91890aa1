#include "core/analysis/trace/graph_pools.h"

#include "core/analysis/trace/thresholds.h"

#include <algorithm>

namespace hw {

/// No graph is captured on the default stream, and a pool that the user makes for other ends is on it.
std::vector<PoolId> findGraphPools(const History& history) {
    std::vector<PoolId> pools;
    for (const Segment& segment : history.recording.finalSegments)
        if (segment.isPrivate() && segment.stream != StreamId{} && !history.sleeps(segment) &&
            std::ranges::count(pools, segment.pool) == 0)
            pools.push_back(segment.pool);
    for (const Segment& segment : history.recording.finalSegments)
        if (segment.stream == StreamId{}) std::erase(pools, segment.pool);
    return pools;
}

Bytes graphPoolsAt(const History& history, EventId moment) {
    Bytes total;
    if (history.graphPools.empty()) return total;
    for (const Segment& segment : history.replay.segmentsAt(moment))
        if (history.isOfGraph(segment.pool)) total += segment.size;
    return total;
}

std::optional<GraphPools> graphPoolsOver(const History& history, std::span<const EventId> endsOfSteps) {
    if (history.graphPools.empty()) return std::nullopt;
    GraphPools pools{graphPoolsAt(history, history.events().ids().last())};
    Bytes latest;
    for (const EventId end : endsOfSteps) {
        const Bytes size = latest == pools.size ? latest : graphPoolsAt(history, end);
        if (latest == Bytes())
            pools.firstSize = size;
        else if (size - latest > latest * threshold::sizeTolerance)
            ++pools.growth;
        latest = size;
    }
    return pools;
}

} // namespace hw
