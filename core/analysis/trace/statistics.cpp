#include "core/analysis/trace/statistics.h"

#include <cmath>
#include <map>
#include <numeric>

namespace hw {
namespace {

constexpr std::size_t fewestInTrend = 5;

/// The next value of a series that grows by a steady factor, by the median of slopes, which ignores spikes.
double nextOnTrend(std::span<const double> values) {
    std::vector<double> slopes;
    for (std::size_t j = 1; j < values.size(); ++j)
        for (std::size_t i = 0; i < j; ++i)
            slopes.push_back(std::log(values[j] / values[i]) / static_cast<double>(j - i));
    const double slope = slopes.empty() ? 0 : std::max(0.0, median(slopes));
    std::vector<double> forecasts;
    forecasts.reserve(values.size());
    for (std::size_t i = 0; i < values.size(); ++i)
        forecasts.push_back(values[i] * std::exp(slope * static_cast<double>(values.size() - i)));
    return median(forecasts);
}

using Numbers = std::vector<double>;

double dot(const Numbers& a, const Numbers& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

/// Takes the multiple of `basis` that explains most out of `values`, and returns it.
double takeOut(Numbers& values, const Numbers& basis) {
    const double factor = dot(basis, basis) > 0 ? dot(values, basis) / dot(basis, basis) : 0;
    for (std::size_t i = 0; i < values.size(); ++i) values[i] -= factor * basis[i];
    return factor;
}

} // namespace

double SizeCurve::at(double size) const {
    return std::accumulate(terms.rbegin(), terms.rend(), 0.0,
                           [size](double sum, double term) { return sum * size + term; });
}

std::optional<double> SizeCurve::sizeAt(double bytes) const {
    if (terms.empty() || terms[0] >= bytes) return std::nullopt;
    if (terms.size() == 2) return (bytes - terms[0]) / terms[1];
    return (std::sqrt(terms[1] * terms[1] + 4 * terms[2] * (bytes - terms[0])) - terms[1]) / (2 * terms[2]);
}

/// One orthogonal term after another.
SizeCurve curveThrough(Numbers sizes, Numbers bytes, Numbers steps) {
    const Numbers ones(sizes.size(), 1.0);
    Numbers squares(sizes.size());
    std::ranges::transform(sizes, squares.begin(), [](double size) { return size * size; });
    const double meanSize = takeOut(sizes, ones);
    const double meanSquare = takeOut(squares, ones);
    const double mean = takeOut(bytes, ones);
    if (!steps.empty()) {
        takeOut(steps, ones);
        for (Numbers* column : {&sizes, &squares, &bytes}) takeOut(*column, steps);
    }
    const double squareSlope = takeOut(squares, sizes);
    const double spread = dot(bytes, bytes);
    const double slope = takeOut(bytes, sizes);
    const double linearError = dot(bytes, bytes);
    const double curve = takeOut(bytes, squares);
    if (!(slope > 0) || linearError > 0.3 * spread) return {};
    if (sizes.size() < 6 || curve <= 0 || linearError < 1e-4 * spread || dot(bytes, bytes) > 0.25 * linearError)
        return {{mean - slope * meanSize, slope}, linearError / spread};
    const double linear = slope - curve * squareSlope;
    return {{mean - linear * meanSize - curve * meanSquare, linear, curve}, dot(bytes, bytes) / spread};
}

std::optional<double> exactMedian(std::vector<double> values) {
    if (values.empty()) return std::nullopt;
    std::ranges::sort(values);
    return values[(values.size() - 1) / 2] / 2 + values[values.size() / 2] / 2;
}

StraightLine lineThrough(std::span<const double> a, std::span<const double> b) {
    const auto count = static_cast<double>(a.size());
    const double meanA = std::accumulate(a.begin(), a.end(), 0.0) / count;
    const double meanB = std::accumulate(b.begin(), b.end(), 0.0) / count;
    double together = 0;
    double spreadA = 0;
    double spreadB = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
        together += (a[i] - meanA) * (b[i] - meanB);
        spreadA += (a[i] - meanA) * (a[i] - meanA);
        spreadB += (b[i] - meanB) * (b[i] - meanB);
    }
    constexpr double noise = 1e-12;
    return {meanB - together / spreadA * meanA, together / spreadA,
            spreadA > noise && spreadB > noise ? std::optional(together / std::sqrt(spreadA * spreadB)) : std::nullopt};
}

void StepSeries::add(StepNumber step, double value) {
    steps.push_back(static_cast<double>(step));
    values.push_back(value);
}

StepSeries StepSeries::laterHalf() const {
    const auto kept = static_cast<std::ptrdiff_t>(std::min(values.size(), std::max(fewestInTrend, values.size() / 2)));
    return {{steps.end() - kept, steps.end()}, {values.end() - kept, values.end()}};
}

std::optional<Trend> StepSeries::trend(const Threshold& falls) const {
    constexpr std::size_t most = 200;
    if (values.size() < fewestInTrend) return std::nullopt;
    const std::size_t stride = values.size() / most + 1;
    std::vector<double> slopes;
    for (std::size_t j = stride; j < values.size(); j += stride)
        for (std::size_t i = 0; i < j; i += stride)
            if (steps[j] != steps[i]) slopes.push_back((values[j] - values[i]) / (steps[j] - steps[i]));
    const auto rising = std::ranges::count_if(slopes, [](double slope) { return slope > 0; });
    if (rising == 0 || static_cast<double>(std::ssize(slopes) - rising) > slopes.size() * falls) return std::nullopt;
    const double slope = median(slopes);
    std::vector<double> starts(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) starts[i] = values[i] - slope * (steps[i] - steps.front());
    const double first = median(starts);
    return Trend{first, first + slope * (steps.back() - steps.front()), slope};
}

bool OutlierScore::isOutlier() const {
    using namespace threshold;
    if (neighbours < fewNeighbours)
        return neighbours > 0 && overLargest >= clearOutlier && overTrend >= outlierOverMedian;
    return overMedian >= outlierOverMedian && overLargest >= outlierOverLargest && overTrend >= outlierOverTrend;
}

OutlierScore outlierScoreOf(double value, std::span<const double> earlier) {
    earlier = earlier.last(std::min(earlier.size(), threshold::neighbourSteps.count()));
    std::vector<double> sorted(earlier.begin(), earlier.end());
    std::ranges::sort(sorted, std::greater());
    const double largest = sorted[sorted.size() >= 2 * threshold::fewNeighbours.count() ? 1 : 0];
    return {earlier.size(), value / median(sorted), value / largest, value / nextOnTrend(earlier)};
}

Bytes commonestLargeSize(std::span<const Bytes> sizes) {
    if (sizes.empty()) return {};
    const Bytes largest = std::ranges::max(sizes);
    std::map<Bytes, int> counts;
    for (const Bytes size : sizes)
        if (size * threshold::resultOverStatistics >= largest) ++counts[size];
    return keyOfLargest(counts);
}

} // namespace hw
