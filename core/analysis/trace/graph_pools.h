#pragma once

#include "core/analysis/trace/history.h"

namespace hw {

/// The private pools of CUDA graphs. A replay uses their segments without any request, so their free bytes are in use.
std::vector<PoolId> findGraphPools(const History& history);

/// What they have reserved at a moment.
Bytes graphPoolsAt(const History& history, EventId moment);

/// How they grew over a recording.
struct GraphPools {
    Bytes size;              ///< at its end
    Bytes firstSize;         ///< after the first step that has them
    std::int64_t growth = 0; ///< later steps in which they grew
};

std::optional<GraphPools> graphPoolsOver(const History& history, std::span<const EventId> endsOfSteps);

} // namespace hw
