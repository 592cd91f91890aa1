#pragma once

#include "core/analysis/diagnosis/risk/memory_trend.h"

namespace hw {

/// What is known of the memory that a run's steps have to fit in.
struct Room {
    Bytes available;
    Bytes slack; ///< by which it may be more, since what lies outside the allocator is only assumed
    std::optional<bool> expandable;
};

/// Plays the recorded steps again at each later step, with the trend's growth added. Nothing unless the run is more
/// likely than not to fail within so many further steps.
std::optional<Forecast> forecastOf(const MemoryTrend& trend, const Room& room, double horizon);

} // namespace hw
