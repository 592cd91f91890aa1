#pragma once

#include "core/analysis/diagnosis/step_rows.h"
#include "core/analysis/trace/statistics.h"

namespace hw {

/// The steps' peaks against their lengths.
struct LengthFit {
    enum class Measure : std::uint8_t { Longest, Batch, Mean };
    Measure measure = Measure::Longest;

    struct Point {
        std::size_t row = 0;
        double length = 0;
        double bytes = 0;
        bool playedToEnd = false; ///< the bytes are what a failed step would have needed
    };
    std::vector<Point> points;

    SizeCurve curve; ///< through the steps that finished
};

LengthFit fitLengths(std::span<const StepRow> rows);

} // namespace hw
