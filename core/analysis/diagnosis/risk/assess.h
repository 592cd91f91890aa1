#pragma once

#include "core/analysis/diagnosis/risk/memory_trend.h"

namespace hw {

/// The trend of a run that has not failed, by its logs and the device that leaks most, or else the fullest.
MemoryTrend trendOf(const Analysis& analysis);

/// The step at which a leak is expected to fill so much memory.
std::optional<StepNumber> fatalStepOf(const Analysis& analysis, const MemoryTrend& trend, Bytes available);

/// `health` is what is known of the run so far. For a run at risk, it then leads with that, and with the fix.
std::optional<Risk> assessRisk(const Analysis& analysis, const MemoryTrend& trend, Explanation& health);

} // namespace hw
