#pragma once

#include "core/analysis/diagnosis/analysis.h"
#include "core/analysis/plan/remarks.h"
#include "core/model/sweep.h"

namespace hw {

struct PlanLimits {
    std::optional<Bytes> available; ///< by default, from a run that failed
    double headroom = 0;            ///< the share of it to leave unused
    std::int64_t multiple = 1;
};

struct SweepPlan {
    std::vector<SweepPoint> points; ///< in order of value
    Bytes available;
    Bytes budget; ///< the available memory less the headroom
    std::optional<std::int64_t> largest;
    std::optional<Bytes> peakAtLargest;
    /// The straight line through the peaks of the runs that finished.
    Bytes fixed;
    Bytes perUnit;
    bool simulated = false; ///< else read off that line
    std::vector<Remark> warnings;
};

struct SweptRun {
    std::int64_t value = 0;
    const Analysis* analysis = nullptr;
    /// Of the device that the analysis is about. It is empty if that has none.
    std::function<HistoryPtr()> history;
};

// Both throw NoAnswer if the sweep cannot tell.
SweepPlan planFromTable(std::vector<SweepPoint> points, const PlanLimits& limits);
SweepPlan planFromRuns(std::vector<SweptRun> runs, const PlanLimits& limits, const Progress& progress);

} // namespace hw
