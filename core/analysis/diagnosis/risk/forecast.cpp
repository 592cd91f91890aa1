#include "core/analysis/diagnosis/risk/forecast.h"

#include <cmath>
#include <numeric>

namespace hw {
namespace {

using Point = MemoryTrend::Point;

struct Weighted {
    double value = 0;
    double weight = 0;
};

/// How far a rate may be off, in standard deviations.
std::vector<Weighted> deviations() {
    std::vector<Weighted> all;
    for (int i = -4; i <= 4; ++i) all.push_back({0.7 * i, std::exp(-0.2 * i * i)});
    return all;
}

/// The peaks at which the run may fail, from the highest down. Expandable segments get near the limit. Others waste a
/// share that no log tells, though no less has fitted than already has.
std::vector<Weighted> failingPeaks(const MemoryTrend& trend, const Room& room) {
    constexpr int count = 28;
    const double pieces = trend.pieces ? trend.pieces->level : 0;
    const double survived = trend.highestPeak + pieces;
    // Pieces may yet serve all of a step's own requests.
    const double served = trend.pieces ? trend.highestPeak - trend.leastHeld : 0;
    const double available = room.available.real();
    const double top =
        std::max(available + room.slack.real() + served, survived * (1 + threshold::sizeTolerance.value));
    const double nearTop = available - available * threshold::wasteIfExpandable;
    const double mostWaste = available * threshold::wasteAtFailure;
    const double bottom = room.expandable == true ? nearTop : available - mostWaste;
    const double lowest = std::max(bottom, survived);
    std::vector<Weighted> peaks;
    for (int i = 0; i < count; ++i) {
        const double peak = top - (top - lowest) * (i + 0.5) / count;
        const double ifPlain = 2 * std::clamp((peak - bottom) / mostWaste, 0.0, 1.0) / mostWaste;
        const double ifExpandable = peak >= std::min(nearTop, lowest + (top - lowest) / 2) ? 1 / (top - nearTop) : 0;
        peaks.push_back({peak, trend.pieces || room.expandable == true ? 1
                               : room.expandable == false              ? ifPlain
                                                                       : 2 * ifPlain + ifExpandable});
    }
    return peaks;
}

/// The run as it goes on, with its rates off by some standard deviations.
class Future {
public:
    Future(const MemoryTrend& trend, double deviation)
        : m_trend(trend), m_now(trend.points.back().step), m_deviation(deviation) {}

    [[nodiscard]] double levelAt(double step) const {
        return m_trend.sizes ? std::max(valueOf(*m_trend.sizes, step, threshold::growthRateError), 1.0) : 1;
    }
    [[nodiscard]] double grownAt(double step) const {
        return (m_trend.held ? valueOf(*m_trend.held, step, threshold::leakRateError) : 0) +
               (m_trend.pieces ? valueOf(*m_trend.pieces, step, threshold::growthRateError) : 0);
    }
    /// Of a step that has been freed of the trend.
    [[nodiscard]] double peakOf(const Point& point, double level, double grown) const {
        const double size = point.size * level;
        return point.rest + grown + (size > 0 ? m_trend.curve.at(std::min(size, m_trend.cap.value_or(size))) : 0);
    }

private:
    [[nodiscard]] double valueOf(const Rise& rise, double step, const Threshold& drift) const {
        const double error = std::hypot(rise.slopeError / rise.slope, drift.value);
        const double faster = rise.slope * (std::exp(m_deviation * error) - 1);
        // A line that is too steep is also too high at its end.
        return rise.at(step) + faster * std::max(0.0, step - m_now) +
               m_deviation * rise.slopeError * (m_now - rise.since) / 2;
    }

    const MemoryTrend& m_trend;
    double m_now;
    double m_deviation;
};

/// The steps since the trend began, as they would be without it: each size as a multiple of the usual one.
std::vector<Point> withoutTrend(const MemoryTrend& trend) {
    double since = trend.points.front().step;
    for (const std::optional<Rise>& rise : {trend.held, trend.sizes})
        if (rise) since = std::max(since, rise->since);
    std::vector<Point> points;
    for (Point point : trend.points) {
        // Near the line's zero, a multiple of it means little.
        if (point.step < since || (trend.sizes && 4 * trend.sizes->at(point.step) < trend.sizes->level)) continue;
        if (trend.held) point.rest -= trend.held->at(point.step);
        if (trend.sizes) point.size /= trend.sizes->at(point.step);
        points.push_back(point);
    }
    return points;
}

/// The chance of a size beyond those that were seen. Whether it falls off with the size or with its logarithm, no
/// short run can tell.
class Tail {
public:
    explicit Tail(std::span<const Point> points) {
        std::vector<double> sizes(points.size());
        std::ranges::transform(points, sizes.begin(), &Point::size);
        std::ranges::sort(sizes, std::greater());
        const auto count = static_cast<std::size_t>(1.5 * std::sqrt(sizes.size()));
        if (count < 4 || sizes[count] <= 0) return;
        m_start = sizes[count];
        m_share = static_cast<double>(count) / static_cast<double>(sizes.size());
        for (const double size : std::span(sizes).first(count)) {
            m_scale += (size - m_start) / static_cast<double>(count);
            m_logScale += std::log(size / m_start) / static_cast<double>(count);
        }
    }

    [[nodiscard]] double beyond(double size, bool heavy) const {
        if (m_scale <= 0 || size <= m_start) return 0;
        return m_share * std::exp(heavy ? -std::log(size / m_start) / m_logScale : -(size - m_start) / m_scale);
    }

private:
    double m_start = 0;
    double m_share = 0;
    double m_scale = 0;
    double m_logScale = 0;
};

class Forecaster {
public:
    Forecaster(const MemoryTrend& trend, const Room& room)
        : m_trend(trend), m_points(withoutTrend(trend)), m_tail(m_points), m_limits(failingPeaks(trend, room)) {
        constexpr std::size_t mostPlayed = 300;
        std::vector<double> rests(m_points.size());
        std::ranges::transform(m_points, rests.begin(), &Point::rest);
        m_usualRest = median(rests);
        const Future usual(trend, 0);
        const double now = trend.points.back().step;
        std::ranges::sort(m_points, std::greater(),
                          [&](const Point& point) { return usual.peakOf(point, usual.levelAt(now), 0); });
        m_highest = std::span(m_points).first(std::min(mostPlayed, m_points.size()));
    }

    /// The chance that it has failed by each of the steps.
    [[nodiscard]] std::vector<double> chancesBy(std::span<const double> steps) const {
        std::vector<double> chances(steps.size());
        double allWeight = 0;
        for (const auto [deviation, weight] : deviations()) {
            const Future future(m_trend, deviation);
            std::vector<double> survival(2 * m_limits.size(), 1.0);
            for (std::size_t i = 1; i < steps.size(); ++i) {
                play(future, steps[i], steps[i] - steps[i - 1], survival);
                for (std::size_t k = 0; k < survival.size(); ++k)
                    chances[i] += weight * m_limits[k / 2].weight * (1 - survival[k]);
            }
            for (const Weighted& limit : m_limits) allWeight += 2 * weight * limit.weight;
        }
        for (double& chance : chances) chance /= allWeight;
        return chances;
    }

    [[nodiscard]] Forecast::Point projectedTo(double step) const {
        const auto peakOf = [&](double share, double deviation) {
            const Future future(m_trend, step > m_trend.points.back().step ? deviation : 0);
            const Point& point = m_points[static_cast<std::size_t>(share * static_cast<double>(m_points.size()))];
            return future.peakOf(point, future.levelAt(step), future.grownAt(step));
        };
        return {step, peakOf(0.5, 0), peakOf(0.95, -1), peakOf(0.05, 1)};
    }

private:
    /// Lowers the chance of surviving under each limit, with a light tail and with a heavy one.
    void play(const Future& future, double step, double count, std::vector<double>& survival) const {
        const double level = future.levelAt(step);
        const double grown = future.grownAt(step);
        std::vector<double> peaks(m_highest.size());
        std::ranges::transform(m_highest, peaks.begin(),
                               [&](const Point& each) { return future.peakOf(each, level, grown); });
        std::ranges::sort(peaks, std::greater());
        for (std::size_t k = 0; k < m_limits.size(); ++k) {
            const double limit = m_limits[k].value;
            const auto over = std::ranges::lower_bound(peaks, limit, std::greater()) - peaks.begin();
            const double seen = static_cast<double>(over) / static_cast<double>(m_points.size());
            const std::optional<double> size =
                m_trend.cap ? std::nullopt : m_trend.curve.sizeAt(limit - grown - m_usualRest);
            for (const bool heavy : {false, true})
                if (const double chance = std::max(seen, size ? m_tail.beyond(*size / level, heavy) : 0); chance > 0)
                    survival[2 * k + (heavy ? 1 : 0)] *= std::pow(1 - chance, count);
        }
    }

    const MemoryTrend& m_trend;
    std::vector<Point> m_points; ///< the highest first
    std::span<const Point> m_highest;
    Tail m_tail;
    std::vector<Weighted> m_limits;
    double m_usualRest = 0;
};

/// Each step at first, and then ever fewer.
std::vector<double> stepsAhead(double now, double most) {
    constexpr double spacing = 0.03;
    std::vector<double> steps{now};
    for (double ahead = 1; ahead <= most; ahead += std::max(1.0, std::floor(ahead * spacing)))
        steps.push_back(now + ahead);
    return steps;
}

/// To numbers that claim no more than is known.
void roundOutwards(Forecast& forecast, StepNumber now) {
    constexpr StepNumber partsOfRange = 10;
    if ((forecast.earliest - now) * partsOfRange <= forecast.latest - forecast.earliest) forecast.earliest = now + 1;
    StepNumber unit = 1;
    while (unit * 80 <= forecast.latest - forecast.earliest) unit *= 10;
    forecast.latest += (unit - forecast.latest % unit) % unit;
    while (unit > 1 && 4 * (forecast.earliest % unit) > forecast.earliest - now) unit /= 10;
    forecast.earliest = std::max(now + 1, forecast.earliest - forecast.earliest % unit);
}

} // namespace

std::optional<Forecast> forecastOf(const MemoryTrend& trend, const Room& room, double horizon) {
    constexpr double beyondHorizon = 20;
    if (trend.points.empty()) return std::nullopt;
    const double now = trend.points.back().step;
    const Forecaster forecaster(trend, room);
    const std::vector<double> steps = stepsAhead(now, std::max(1.0, horizon * beyondHorizon));
    const std::vector<double> chances = forecaster.chancesBy(steps);
    const auto indexOf = [&](double chance) {
        return std::min(static_cast<std::size_t>(std::ranges::lower_bound(chances, chance) - chances.begin()),
                        steps.size() - 1);
    };
    if (steps[indexOf(0.5)] - now > horizon) return std::nullopt;
    Forecast forecast{std::llround(steps[indexOf(threshold::outsideRange.value) - 1]) + 1,
                      std::llround(steps[indexOf(0.5)]),
                      std::llround(steps[indexOf(1 - threshold::outsideRange.value)])};
    roundOutwards(forecast, std::llround(now));

    constexpr int drawn = 24;
    double since = now;
    for (const std::optional<Rise>& rise : {trend.held, trend.sizes, trend.pieces})
        if (rise) since = std::min(since, rise->since);
    for (int i = 0; i < drawn && since < now; ++i)
        forecast.projection.push_back(forecaster.projectedTo(since + (now - since) * i / drawn));
    for (int i = 0; i <= drawn; ++i)
        forecast.projection.push_back(
            forecaster.projectedTo(now + (static_cast<double>(forecast.latest) - now) * i / drawn));
    return forecast;
}

} // namespace hw
