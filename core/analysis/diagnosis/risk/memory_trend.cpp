#include "core/analysis/diagnosis/risk/memory_trend.h"

#include <cmath>
#include <map>

namespace hw {
namespace {

using Measure = MemoryTrend::Measure;

struct Reading {
    const StepRow* row = nullptr;
    double peak = 0;
    bool exact = true; ///< else the step's own peak may be lower
    std::optional<double> held;

    [[nodiscard]] double step() const { return static_cast<double>(row->number); }
};

template <class Tag> double realOf(std::optional<Quantity<Tag>> quantity) { return quantity ? quantity->real() : 0; }

/// Without the first two steps, which warm up. A peak that is never reset is a step's own only when it has moved.
std::vector<Reading> readingsOf(std::span<const StepRow> rows, std::optional<Bytes> StepRow::* peak) {
    const bool logsHeld =
        std::ranges::any_of(rows, [](const StepRow& row) { return row.logged != nullptr && row.logged->allocated; });
    const bool logsPeaks =
        std::ranges::any_of(rows, [peak](const StepRow& row) { return row.*peak && row.failure == nullptr; });
    std::vector<Reading> readings;
    for (const StepRow& row : rows) {
        std::optional<Bytes> held = row.logged != nullptr ? row.logged->allocated : std::nullopt;
        if (!logsHeld && row.traced != nullptr && row.traced->complete) held = row.traced->heldAtStart;
        const std::optional<Bytes> figure = logsPeaks ? row.*peak : held;
        const bool isPart = row.traced != nullptr && !row.traced->complete && row.logged == nullptr;
        if (figure && row.failure == nullptr && !isPart)
            readings.push_back({&row, figure->real(), true, held ? std::optional(held->real()) : std::nullopt});
    }
    const bool neverFalls = std::ranges::is_sorted(readings, {}, &Reading::peak);
    for (std::size_t i = 1; i < readings.size(); ++i)
        if (readings[i].row->peaksSinceStart())
            readings[i].exact = readings[i - 1].row->logged != nullptr &&
                                readings[i].row->logged->peakAllocated != readings[i - 1].row->logged->peakAllocated;
        else if (neverFalls && readings[i].row->traced == nullptr)
            readings[i].exact = readings[i].peak > readings[i - 1].peak;
    readings.erase(readings.begin(), readings.begin() + std::min<std::ptrdiff_t>(2, std::ssize(readings) / 2));
    // What the warm-up reached stands for a step's own peak until another passes it.
    if (!readings.empty() && std::ranges::none_of(readings, &Reading::exact)) readings.front().exact = true;
    // A log may have one figure in only some of its steps.
    if (2 * std::ranges::count_if(readings, [](const Reading& each) { return each.held.has_value(); }) <
        std::ssize(readings))
        for (Reading& each : readings) each.held.reset();
    return readings;
}

double sizeOf(const Reading& reading, Measure measure) {
    const LoggedStep* logged = reading.row->logged;
    switch (measure) {
    case Measure::Longest: return realOf(reading.row->longest);
    case Measure::Total: return logged != nullptr ? realOf(logged->tokens) : 0;
    case Measure::Mean: return logged != nullptr ? realOf(logged->meanLength) : 0;
    case Measure::Batch: return reading.row->traced != nullptr ? realOf(reading.row->traced->batchTokens) : 0;
    case Measure::Activations:
        return logged != nullptr && reading.held ? std::max(0.0, realOf(logged->afterForward) - *reading.held) : 0;
    case Measure::OwnNeed: return reading.exact && reading.held ? std::max(0.0, reading.peak - *reading.held) : 0;
    case Measure::None: break;
    }
    return 0;
}

template <class Figure> StepSeries seriesOf(std::span<const Reading> readings, Figure figure) {
    StepSeries series;
    for (const Reading& reading : readings)
        if (const std::optional<double> value = figure(reading)) series.add(reading.row->number, *value);
    return series;
}

StepSeries sizesOf(std::span<const Reading> readings, Measure measure) {
    return seriesOf(readings, [measure](const Reading& each) {
        return sizeOf(each, measure) > 0 ? std::optional(sizeOf(each, measure)) : std::nullopt;
    });
}

/// Through the larger batches, since a small one's peak may be the optimizer's.
SizeCurve curveOf(std::span<const Reading> readings, Measure measure) {
    constexpr std::size_t plenty = 24;
    std::vector<Reading> known;
    std::ranges::copy_if(readings, std::back_inserter(known),
                         [measure](const Reading& each) { return each.exact && sizeOf(each, measure) > 0; });
    if (known.empty()) return {};
    const double middle = known.size() >= plenty ? median(sizesOf(known, measure).values) : 0;
    if (std::ranges::any_of(known, [&](const Reading& each) { return sizeOf(each, measure) > middle; }))
        std::erase_if(known, [&](const Reading& each) { return sizeOf(each, measure) < middle; });
    const bool knowsHeld = std::ranges::all_of(known, [](const Reading& each) { return each.held.has_value(); });
    const StepSeries sizes = sizesOf(known, measure);
    const StepSeries bytes =
        seriesOf(known, [knowsHeld](const Reading& each) { return each.peak - (knowsHeld ? *each.held : 0); });
    // Sizes that follow the step alone cannot be told from a leak, and get all of the rise.
    constexpr double inStep = 0.995;
    const bool separates = !knowsHeld && known.size() > threshold::fewNeighbours &&
                           lineThrough(sizes.steps, sizes.values).correlation.value_or(1) < inStep;
    SizeCurve curve = known.size() >= threshold::fewNeighbours
                          ? curveThrough(sizes.values, bytes.values, separates ? sizes.steps : std::vector<double>())
                          : SizeCurve();
    // With too few peaks to fit, a step's own need is taken to be in proportion to its batch.
    if (curve.terms.empty() && knowsHeld && known.size() < plenty && bytes.values.back() > 0)
        curve = {{0, bytes.values.back() / sizes.values.back()}, 1};
    return curve;
}

/// The one that explains the peaks best. A later one has to be clearly better.
void chooseMeasure(std::span<const Reading> readings, MemoryTrend& trend) {
    using enum Measure;
    for (const Measure measure : {Longest, Total, Mean, Batch, Activations, OwnNeed}) {
        const std::vector<double> sizes = sizesOf(readings, measure).values;
        if (sizes.empty() || 2 * sizes.size() < readings.size() || (measure >= Activations && trend.measure != None))
            continue;
        const bool isRunningTotal = measure == Total && std::ranges::is_sorted(sizes) && sizes.size() > 1;
        const bool varies = std::ranges::max(sizes) > std::ranges::min(sizes);
        if (isRunningTotal || !varies) continue;
        SizeCurve curve = curveOf(readings, measure);
        if (!curve.terms.empty() && (trend.measure == None || 2 * curve.unexplained < trend.curve.unexplained))
            std::tie(trend.measure, trend.curve) = std::pair(measure, std::move(curve));
    }
}

/// Padding to a multiple makes ties too, but as many at each length.
std::optional<double> capOf(std::span<const double> sizes) {
    constexpr int compared = 5;
    std::map<double, double, std::greater<>> counts;
    for (const double size : sizes) ++counts[size];
    if (counts.empty()) return std::nullopt;
    double lower = 0;
    int seen = 0;
    for (auto next = std::next(counts.begin()); next != counts.end() && seen < compared; ++next, ++seen)
        lower += next->second;
    const auto [highest, ties] = *counts.begin();
    return ties >= (seen > 0 ? lower / seen : 1) * threshold::tiesOfCap ? std::optional(highest) : std::nullopt;
}

void addPoints(std::span<const Reading> readings, MemoryTrend& trend) {
    const auto restOf = [&trend](const Reading& each) {
        const double size = sizeOf(each, trend.measure);
        return each.peak - (size > 0 ? trend.curve.at(size) : 0);
    };
    std::vector<double> beyondHeld;
    for (const Reading& each : readings)
        if (each.exact && sizeOf(each, trend.measure) > 0) beyondHeld.push_back(restOf(each) - each.held.value_or(0));
    const double usual = beyondHeld.empty() ? 0 : median(beyondHeld);
    double latest = 0;
    for (const Reading& each : readings) {
        const double size = sizeOf(each, trend.measure);
        trend.highestPeak = std::max(trend.highestPeak, each.peak);
        if (trend.measure != Measure::None && size <= 0) continue;
        double rest = restOf(each);
        if (each.exact) latest = rest;
        if (!each.exact && size > 0)
            rest = std::min(rest, each.held ? *each.held + usual : latest > 0 ? latest : usual);
        trend.points.push_back({each.step(), size, rest});
    }
}

std::optional<Rise> riseOfHeld(std::span<const Reading> readings, const MemoryTrend& trend) {
    if (const StepSeries held = seriesOf(readings, std::mem_fn(&Reading::held)); !held.values.empty())
        return steadyRiseIn(held);
    const StepSeries peaks = seriesOf(readings, std::mem_fn(&Reading::peak));
    const bool runs = std::ranges::is_sorted(peaks.values) && !std::ranges::all_of(readings, &Reading::exact);
    if (runs && lateChangesIn(peaks) < threshold::risesOfRunningPeak) return std::nullopt;
    StepSeries rests;
    for (const MemoryTrend::Point& point : trend.points) rests.add(std::llround(point.step), point.rest);
    return steadyRiseIn(rests);
}

/// Reserved memory also climbs with each larger batch, but ever more rarely, and the allocator can release that.
std::optional<Rise> riseOfPieces(std::span<const Reading> readings) {
    const StepSeries pieces = seriesOf(readings, [](const Reading& each) {
        const LoggedStep* logged = each.row->logged;
        return logged != nullptr && logged->freePieces ? std::optional(logged->freePieces->real()) : std::nullopt;
    });
    if (!pieces.values.empty()) return steadyRiseIn(pieces);
    const auto reservedOf = [](const Reading& each) {
        const LoggedStep* logged = each.row->logged;
        return std::max(each.row->peakReserved, logged != nullptr ? logged->reserved : std::nullopt);
    };
    const StepSeries reserved = seriesOf(readings, [&](const Reading& each) {
        return reservedOf(each) ? std::optional(reservedOf(each)->real()) : std::nullopt;
    });
    if (!std::ranges::is_sorted(reserved.values) || lateChangesIn(reserved) < threshold::risesOfRunningPeak)
        return std::nullopt;
    double highest = 0;
    return steadyRiseIn(seriesOf(readings, [&](const Reading& each) {
        highest = std::max(highest, each.peak);
        return reservedOf(each) ? std::optional(reservedOf(each)->real() - highest) : std::nullopt;
    }));
}

} // namespace

double MemoryTrend::growthPerStep() const {
    return sizes ? curve.at(sizes->level + sizes->slope) - curve.at(sizes->level) : 0;
}

bool MemoryTrend::leaks() const {
    return held && !pieces && held->slope > growthPerStep() && held->total() >= highestPeak * threshold::harmlessDrift;
}

MemoryTrend trendOf(std::span<const StepRow> rows, std::optional<Bytes> StepRow::* peak) {
    const std::vector<Reading> readings = readingsOf(rows, peak);
    MemoryTrend trend;
    chooseMeasure(readings, trend);
    addPoints(readings, trend);
    if (const StepSeries held = seriesOf(readings, std::mem_fn(&Reading::held)); !held.values.empty())
        trend.leastHeld = std::ranges::min(held.values);

    const StepSeries sizes = sizesOf(readings, trend.measure);
    trend.cap = capOf(sizes.values);
    trend.sizes = steadyRiseIn(sizes);
    trend.held = riseOfHeld(readings, trend);
    // Lengths that rise without a curve to go by would explain it as well.
    if (trend.measure == Measure::None)
        for (const Measure measure : {Measure::Longest, Measure::Mean})
            if (steadyRiseIn(sizesOf(readings, measure))) trend.held.reset();
    // The pieces jump with every large batch, and two such jumps make a line in a short run.
    if (!trend.sizes && readings.size() >= threshold::stepsToSeeATail) trend.pieces = riseOfPieces(readings);
    if (trend.pieces && (trend.pieces->total() < trend.highestPeak * threshold::significantShare ||
                         (trend.held && trend.pieces->slope < trend.held->slope * threshold::clearLead)))
        trend.pieces.reset();
    return trend;
}

} // namespace hw
