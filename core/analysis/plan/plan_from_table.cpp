#include "core/analysis/plan/sweep_plan.h"
#include "core/analysis/trace/statistics.h"

#include <cmath>

namespace hw {
namespace {

StraightLine lineThrough(std::span<const SweepPoint> points) {
    StepSeries peaks;
    for (const SweepPoint& point : points) peaks.add(point.value, point.peak->real());
    return hw::lineThrough(peaks.steps, peaks.values);
}

/// The highest peak of each value that finished.
std::vector<SweepPoint> finishedOf(std::span<const SweepPoint> points) {
    std::vector<SweepPoint> finished;
    for (const SweepPoint& point : points) {
        if (point.failed || !point.peak) continue;
        if (finished.empty() || finished.back().value != point.value) finished.push_back(point);
        finished.back().peak = std::max(finished.back().peak, point.peak);
    }
    return finished;
}

/// A run that failed bounds the answer, unless it is known to have had less memory than the plan has.
std::int64_t belowFailures(std::int64_t largest, SweepPlan& plan) {
    for (const SweepPoint& point : plan.points) {
        if (!point.failed || point.value > largest) continue;
        if (point.peak && !point.peakIsPartial && *point.peak < plan.budget) {
            plan.warnings.push_back({RemarkKind::FailedWithLess, {{"value", point.value}, {"size", point.peak}}});
            continue;
        }
        plan.warnings.push_back({RemarkKind::FailedBelowLine, {{"value", point.value}}});
        return point.value - 1;
    }
    return largest;
}

} // namespace

SweepPlan planFromTable(std::vector<SweepPoint> points, const PlanLimits& limits) {
    std::ranges::stable_sort(points, {}, &SweepPoint::value);
    const std::vector<SweepPoint> finished = finishedOf(points);
    if (finished.size() < 2) throw NoAnswer(RemarkKind::NeedsTwoPeaks);
    std::optional<Bytes> available = limits.available;
    for (const SweepPoint& point : points)
        if (point.failed && !available) available = point.peak;
    if (!available) throw NoAnswer(RemarkKind::NeedsGpuSize);

    SweepPlan plan{.points = points,
                   .available = *available,
                   .budget = Bytes::from(available->real() * (1 - limits.headroom)).value_or(Bytes())};
    StraightLine line = lineThrough(finished);
    if (!(line.slope >= 1 && line.slope < 1e17)) throw NoAnswer(RemarkKind::PeaksDoNotRise);
    plan.fixed = Bytes(std::llround(std::max(line.fixed, -1e18)));
    plan.perUnit = Bytes(std::llround(line.slope));
    if (std::ranges::any_of(finished, [&](const SweepPoint& point) {
            return std::abs(line.at(point.value) / point.peak->real() - 1) > 0.02;
        })) {
        const auto above = std::ranges::find_if(finished.begin() + 1, finished.end() - 1,
                                                [&](const SweepPoint& point) { return point.peak > plan.budget; });
        if (const StraightLine local = lineThrough({above - 1, above + 1}); local.slope >= 1) line = local;
        plan.warnings.push_back({RemarkKind::NotAStraightLine, {}});
    }

    auto largest = static_cast<std::int64_t>(
        std::clamp(std::floor((plan.budget.real() - line.fixed) / line.slope + 1e-9), 0.0, 1e12));
    largest = belowFailures(largest, plan);
    largest -= largest % limits.multiple;
    if (largest < 1) return plan;
    plan.largest = largest;
    plan.peakAtLargest = Bytes::from(line.at(largest));
    if (largest > 2 * finished.back().value)
        plan.warnings.push_back({RemarkKind::FarBeyondSweep, {{"value", finished.back().value}}});
    return plan;
}

} // namespace hw
