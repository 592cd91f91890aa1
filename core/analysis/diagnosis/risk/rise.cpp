#include "core/analysis/diagnosis/risk/rise.h"

#include <cmath>
#include <numeric>

namespace hw {
namespace {

constexpr std::size_t fewestPoints = 8;
constexpr std::size_t mostBlocks = 16;

double meanOf(std::span<const double> values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// Some of a series' points, which follow each other.
struct Stretch {
    std::span<const double> steps;
    std::span<const double> values;

    [[nodiscard]] std::size_t size() const { return steps.size(); }
    [[nodiscard]] Stretch last(std::size_t count) const { return {steps.last(count), values.last(count)}; }
    /// One of so many equal parts.
    [[nodiscard]] Stretch part(std::size_t index, std::size_t parts) const {
        const std::size_t first = size() * index / parts;
        const std::size_t count = size() * (index + 1) / parts - first;
        return {steps.subspan(first, count), values.subspan(first, count)};
    }
    /// The mean without the highest and the lowest fifth, which may be evaluations or outliers.
    [[nodiscard]] double usualValue() const {
        std::vector<double> sorted(values.begin(), values.end());
        std::ranges::sort(sorted);
        const std::size_t left = (size() + 2) / 5;
        return meanOf(std::span(sorted).subspan(left, size() - 2 * left));
    }
};

/// Neighbouring steps are often alike, so errors are measured between blocks of them.
StepSeries blocksOf(const Stretch& stretch) {
    StepSeries blocks;
    const std::size_t count = std::min(mostBlocks, stretch.size());
    for (std::size_t i = 0; i < count; ++i) {
        blocks.steps.push_back(meanOf(stretch.part(i, count).steps));
        blocks.values.push_back(stretch.part(i, count).usualValue());
    }
    return blocks;
}

struct Line : StraightLine {
    double noise = 0; ///< of a point
    double slopeError = 0;

    [[nodiscard]] double valueAt(double step) const { return fixed + slope * step; }
};

Line lineOf(const Stretch& points) {
    Line line{lineThrough(points.steps, points.values)};
    const double middle = meanOf(points.steps);
    double misses = 0;
    double spread = 0;
    for (std::size_t i = 0; i < points.size(); ++i) {
        misses += std::pow(points.values[i] - line.valueAt(points.steps[i]), 2);
        spread += std::pow(points.steps[i] - middle, 2);
    }
    line.noise = std::sqrt(misses / static_cast<double>(points.size() - 2));
    line.slopeError = line.noise / std::sqrt(spread);
    return line;
}

/// Of a block, by the differences between neighbours. A jump is one of these, and so does not count.
double noiseOf(const Stretch& blocks) {
    constexpr double deviationsPerMedian = 1.05;
    std::vector<double> changes;
    for (std::size_t i = 1; i < blocks.size(); ++i) changes.push_back(blocks.values[i] - blocks.values[i - 1]);
    const double usual = median(changes);
    for (double& change : changes) change = std::abs(change - usual);
    return deviationsPerMedian * median(changes);
}

bool risesInEachQuarter(const Stretch& blocks, const Line& line) {
    const double chance = noiseOf(blocks) * std::sqrt(8 / static_cast<double>(blocks.size()));
    for (std::size_t i = 1; i < 4; ++i) {
        const Stretch before = blocks.part(i - 1, 4);
        const Stretch after = blocks.part(i, 4);
        const double expected = line.slope * (meanOf(after.steps) - meanOf(before.steps));
        if (meanOf(after.values) - meanOf(before.values) + chance < expected * threshold::leastOfSteadyRise)
            return false;
    }
    return true;
}

/// The last steps lie further below the line than any earlier ones did, and no longer rise. A leak that grows in
/// stairs has such stretches all along.
bool hasStopped(const Stretch& points, const Line& line) {
    const std::size_t parts = std::min(mostBlocks, points.size() / 3);
    if (parts < 4) return false;
    const auto dipOf = [&](const Stretch& part) { return line.valueAt(meanOf(part.steps)) - part.usualValue(); };
    double earlier = 0;
    for (std::size_t i = 1; i + 3 < parts; ++i) earlier = std::max(earlier, std::abs(dipOf(points.part(i, parts))));
    const Stretch end = points.part(parts - 1, parts);
    const Stretch before = points.part(parts - 2, parts);
    const double expected = line.slope * (meanOf(end.steps) - meanOf(before.steps));
    return dipOf(end) > std::max(2 * earlier, expected / 2) &&
           end.usualValue() - before.usualValue() < expected * threshold::leastOfSteadyRise;
}

std::optional<Rise> riseOver(const Stretch& points) {
    const StepSeries held = blocksOf(points);
    const Stretch blocks{held.steps, held.values};
    const Line line = lineOf(blocks);
    if (!(line.slope > 0) || !(line.slope >= line.slopeError * threshold::sureRise) ||
        !risesInEachQuarter(blocks, line) || hasStopped(points, line))
        return std::nullopt;
    const double now = points.steps.back();
    Rise rise{points.steps.front(), now, line.valueAt(now), line.slope, line.slopeError};
    // Where it speeds up or slows down, the later half tells more, and the change may go on.
    const Line late = lineOf(blocks.last(blocks.size() / 2));
    if (const double change = late.slope - line.slope; std::abs(change) > 2.5 * late.slopeError) {
        if (late.slope < line.slope * threshold::leastOfSteadyRise) return std::nullopt;
        rise = {rise.since, now, late.valueAt(now), late.slope, std::hypot(late.slopeError, change)};
    }
    return rise;
}

} // namespace

std::optional<Rise> steadyRiseIn(const StepSeries& series) {
    const Stretch all{series.steps, series.values};
    // A short stretch of a long series rises by chance more often.
    const std::size_t shortest = std::max(fewestPoints, std::min(all.size() / 2, 3 * mostBlocks));
    for (std::size_t count = all.size(); count >= shortest; count = count * 3 / 5) {
        const std::optional<Rise> rise = riseOver(all.last(count));
        if (!rise) continue;
        const Stretch earlier{all.steps.first(all.size() - count), all.values.first(all.size() - count)};
        const bool regains =
            earlier.size() > 0 && std::ranges::max(blocksOf(earlier).values) > rise->level - rise->total() / 2;
        if (!regains) return rise;
    }
    return std::nullopt;
}

std::size_t lateChangesIn(const StepSeries& series) {
    std::size_t changes = 0;
    for (std::size_t i = series.values.size() / 2 + 1; i < series.values.size(); ++i)
        changes += series.values[i] != series.values[i - 1] ? 1U : 0U;
    return changes;
}

} // namespace hw
