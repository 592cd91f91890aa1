#pragma once

#include "core/analysis/diagnosis/verdict.h"

namespace hw {

/// When a run that goes on as it has would run out of memory.
struct Forecast {
    /// The failure is expected between the first and the last, and is as likely before the middle one as after it.
    StepNumber earliest = 0;
    StepNumber likeliest = 0;
    StepNumber latest = 0;

    struct Point {
        double step = 0;
        double usual = 0; ///< a step's peak
        double low = 0;   ///< and what nine in ten lie between
        double high = 0;
    };
    /// From the first step that it goes by to the latest that may fail.
    std::vector<Point> projection;
};

/// Whether a run that has not failed is going to.
struct Risk {
    bool atRisk = false;
    Bytes available;
    StepNumber lastStep = 0;
    // The rest is only for a run at risk.
    Cause cause = cause::none;
    Forecast forecast = {};
    /// From the last step. Unknown where the steps have no times.
    std::optional<double> earliestSeconds = {};
    std::optional<double> latestSeconds = {};
    /// It is read from polls of the GPU, which have no steps, so the forecast is empty.
    bool byPolls = false;
};

} // namespace hw
