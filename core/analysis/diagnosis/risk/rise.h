#pragma once

#include "core/analysis/trace/statistics.h"

namespace hw {

/// The line along which a series is still rising at its end.
struct Rise {
    double since = 0; ///< the step from which it has
    double now = 0;   ///< the series' last step
    double level = 0; ///< there
    double slope = 0;
    double slopeError = 0; ///< one standard deviation

    [[nodiscard]] double at(double step) const { return level + slope * (step - now); }
    [[nodiscard]] double total() const { return slope * (now - since); }
};

/// Over the longest last stretch in which the rise is steady. Nothing for noise, a single jump, a rise that has
/// stopped, or one that only regains an earlier height.
std::optional<Rise> steadyRiseIn(const StepSeries& series);

/// How often a series changes in its later half.
std::size_t lateChangesIn(const StepSeries& series);

} // namespace hw
