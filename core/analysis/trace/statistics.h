#pragma once

#include "core/analysis/trace/thresholds.h"

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

namespace hw {

/// The values must not be empty.
template <class T> T median(std::vector<T> values) {
    const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

/// The key of a map's largest value. The map must not be empty.
template <class Map> auto keyOfLargest(const Map& map) {
    return std::ranges::max_element(map, {}, &Map::value_type::second)->first;
}

/// Halfway between the middle two of an even number, and nothing for none.
std::optional<double> exactMedian(std::vector<double> values);

/// By least squares.
struct StraightLine {
    double fixed = 0;
    double slope = 0;
    std::optional<double> correlation = {}; ///< Pearson's; nothing if either side is constant

    [[nodiscard]] double at(std::int64_t value) const { return fixed + slope * static_cast<double>(value); }
};
StraightLine lineThrough(std::span<const double> a, std::span<const double> b);

/// Bytes by a batch's size: a straight line or a parabola that rises.
struct SizeCurve {
    std::vector<double> terms; ///< from the constant one up; empty if the bytes follow none
    double unexplained = 1;    ///< the share of their variance

    [[nodiscard]] double at(double size) const;
    [[nodiscard]] std::optional<double> sizeAt(double bytes) const;
};
/// By least squares. The square is kept only if it explains far more. Where `steps` are given, what rises with them
/// alone is left out.
SizeCurve curveThrough(std::vector<double> sizes, std::vector<double> bytes, std::vector<double> steps = {});

/// A series that rises for most of its length, by a straight line that ignores spikes.
struct Trend {
    double first = 0; ///< the line at the series' ends
    double last = 0;
    double slope = 0;
};
/// A figure of each of some steps, in their order.
struct StepSeries {
    std::vector<double> steps;
    std::vector<double> values;

    void add(StepNumber step, double value);
    [[nodiscard]] StepSeries laterHalf() const;
    /// Nothing if more than this share of all pairs of values fail to rise.
    [[nodiscard]] std::optional<Trend> trend(const Threshold& falls) const;
};

/// How a size compares with those of the steps before it.
struct OutlierScore {
    std::size_t neighbours = 0;
    double overMedian = 1;
    double overLargest = 1; ///< among many neighbours the second largest, so that one near miss hides nothing
    double overTrend = 1;

    /// Far larger than its neighbours, and not merely the next of a rising series.
    [[nodiscard]] bool isOutlier() const;
};

/// `earlier` is in order of time, positive and not empty.
OutlierScore outlierScoreOf(double value, std::span<const double> earlier);

/// The commonest among sizes that are of the order of the largest. In a layer, that is the size of its products.
Bytes commonestLargeSize(std::span<const Bytes> sizes);

} // namespace hw
