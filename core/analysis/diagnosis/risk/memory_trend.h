#pragma once

#include "core/analysis/diagnosis/risk/rise.h"
#include "core/analysis/diagnosis/step_rows.h"

namespace hw {

/// The latest steps that a trend is read from.
constexpr std::size_t stepsOfTrend = 20'000;

/// Where a run's memory is going. Each step's peak is taken apart into what its batch needs and the rest.
struct MemoryTrend {
    /// What a batch's size is told by. The last two are bytes.
    enum class Measure : std::uint8_t { None, Longest, Total, Mean, Batch, Activations, OwnNeed };
    struct Point {
        double step = 0;
        double size = 0; ///< 0 if it is unknown
        double rest = 0; ///< the peak, less what the curve gives for that size
    };
    std::vector<Point> points;
    Measure measure = Measure::None;
    SizeCurve curve;
    double highestPeak = 0;
    double leastHeld = 0; ///< between steps; 0 if that is unknown

    std::optional<Rise> held;   ///< of the bytes that no batch accounts for
    std::optional<Rise> sizes;  ///< of the batches
    std::optional<Rise> pieces; ///< of the cache that cannot be released, where that outgrows all else
    std::optional<double> cap;  ///< that the sizes keep reaching, and never pass

    [[nodiscard]] bool isLength() const { return measure > Measure::None && measure < Measure::Activations; }
    /// The bytes a step that the batches' growth adds.
    [[nodiscard]] double growthPerStep() const;
    /// Whether what is held grows by more than that.
    [[nodiscard]] bool leaks() const;
};

/// `peak` is the figure of a row to go by. Rows that failed are left out.
MemoryTrend trendOf(std::span<const StepRow> rows, std::optional<Bytes> StepRow::* peak = &StepRow::peakAllocated);

} // namespace hw
