#include "core/analysis/diagnosis/risk/assess.h"

#include "core/analysis/diagnosis/advice/advice.h"
#include "core/analysis/diagnosis/advice/script.h"
#include "core/analysis/diagnosis/risk/forecast.h"
#include "core/text/text.h"

#include <bit>
#include <cmath>

namespace hw {
namespace {

using Measure = MemoryTrend::Measure;

Room roomOf(const Analysis& analysis, Bytes available) {
    Room room{available, measuredOutside(analysis) ? Bytes() : threshold::usualContext.bytes() / 2};
    if (const std::optional<std::string> conf = loggedSetting(analysis.facts, "(?i)alloc_conf$"))
        room.expandable = contains(*conf, expandableConf);
    if (const DeviceDigest* device = analysis.device(); device != nullptr && device->has.segments)
        room.expandable = device->siteSummary.settings.expandableSegments;
    return room;
}

double stepsSeenIn(const MemoryTrend& trend) { return trend.points.back().step - trend.points.front().step + 1; }

/// By the median of a few stretches, so that evaluations count, and a wait in the queue does not.
std::optional<double> secondsPerStep(const Analysis& analysis) {
    constexpr std::size_t looked = 1000;
    constexpr std::size_t stretches = 5;
    StepSeries times;
    std::vector<double> paces;
    const std::span logged(analysis.logged.steps);
    for (const auto& [number, step] : logged.last(std::min(looked, logged.size()))) {
        if (step.finishedAt) times.add(number, std::chrono::duration<double>(*step.finishedAt).count());
        if (step.seconds > 0) paces.push_back(*step.seconds);
    }
    if (times.steps.empty() && analysis.device() != nullptr)
        for (const StepSummary& step : analysis.device()->steps)
            if (step.start) times.add(step.number, std::chrono::duration<double>(*step.start).count());
    if (times.steps.size() > 1) paces.clear();
    const std::size_t length = std::max<std::size_t>(1, times.steps.size() / (2 * stretches));
    for (std::size_t end = times.steps.size(); end > length && paces.size() < stretches; end -= length)
        paces.push_back((times.values[end - 1] - times.values[end - 1 - length]) /
                        (times.steps[end - 1] - times.steps[end - 1 - length]));
    const std::optional<double> pace = exactMedian(paces);
    return pace > 0 && std::isfinite(*pace) ? pace : std::nullopt;
}

void addTimes(const Analysis& analysis, const MemoryTrend& trend, Risk& risk) {
    const std::optional<double> pace = secondsPerStep(analysis);
    if (!pace) return;
    const auto stepsTo = [&](StepNumber step) {
        return static_cast<double>(std::max<StepNumber>(1, step - risk.lastStep));
    };
    // Larger batches take longer.
    const double slower =
        trend.sizes ? trend.sizes->at(static_cast<double>(risk.forecast.latest)) / trend.sizes->level : 1;
    risk.earliestSeconds = *pace * (stepsTo(risk.forecast.earliest) - 1);
    risk.latestSeconds = *pace * stepsTo(risk.forecast.latest) * (1 + slower) / 2;
}

Value lengthOf(const MemoryTrend& trend, std::optional<double> size) {
    return trend.isLength() && size ? Value(Tokens::from(*size)) : Value();
}

/// The size that leaves so much of the available memory to the allocator's waste.
std::optional<double> sizeThatFills(const MemoryTrend& trend, const Risk& risk, double waste) {
    std::vector<double> rests;
    rests.reserve(trend.points.size());
    for (const MemoryTrend::Point& point : trend.points) rests.push_back(point.rest);
    return trend.curve.sizeAt(risk.available.real() * (1 - waste) -
                              median(StepSeries{rests, rests}.laterHalf().values));
}

void adviseOnLengths(const Analysis& analysis, const MemoryTrend& trend, const Risk& risk, Explanation& result) {
    if (canSplitBatches(analysis, analysis.device())) result.advice.push_back({AdviceKind::GuardBatches});
    const bool expands = roomOf(analysis, risk.available).expandable == true;
    const std::optional<double> longest =
        trend.measure == Measure::Longest
            ? sizeThatFills(trend, risk, (expands ? threshold::usualWaste : threshold::highWaste).value)
            : std::nullopt;
    constexpr std::uint64_t roundParts = 8;
    auto cap = static_cast<std::uint64_t>(Tokens::from(longest.value_or(0)).value_or(Tokens()).count);
    cap -= cap % std::max<std::uint64_t>(1, std::bit_floor(cap) / roundParts);
    result.advice.push_back({.kind = AdviceKind::CapBeforeLimit,
                             .values = {{"amount", cap > 0 ? Value(Tokens(static_cast<std::int64_t>(cap))) : Value()}},
                             .setting = Script(analysis, analysis.device()).framework->nameOf(Setting::LengthCap),
                             .losesData = true,
                             .cost = Cost::LosesData});
    if (analysis.device() == nullptr)
        for (const Change::Kind kind : {Change::Kind::SplitBatch, Change::Kind::Checkpointing})
            result.advice.push_back(adviceFor(analysis, nullptr, {kind}));
}

Explanation explainGrowth(const Analysis& analysis, const MemoryTrend& trend, const Risk& risk) {
    const Values measure{{"longest", trend.measure == Measure::Longest}, {"mean", trend.measure == Measure::Mean}};
    Explanation result{.reason = {ReasonKind::LengthsRise, measure}};
    Values rose = measure;
    rose.add("first", lengthOf(trend, std::max(1.0, trend.sizes->at(trend.sizes->since))));
    rose.add("last", lengthOf(trend, trend.sizes->level));
    rose.add("limit", lengthOf(trend, sizeThatFills(trend, risk, 0)));
    result.add(EvidenceKind::MemoryRises, {{"each", Bytes::from(trend.growthPerStep())}}, Basis::Estimated);
    if (trend.isLength()) result.add(EvidenceKind::LengthsRose, rose, Basis::Estimated);
    adviseOnLengths(analysis, trend, risk, result);
    return result;
}

Explanation explainTail(const Analysis& analysis, const MemoryTrend& trend, const Risk& risk) {
    Explanation result{.reason = {ReasonKind::LongBatchAhead, {}}};
    const MemoryTrend::Point& largest = *std::ranges::max_element(trend.points, {}, &MemoryTrend::Point::size);
    result.add(EvidenceKind::TailOfLengths,
               {{"step", Value::step(std::llround(largest.step))},
                {"longest", trend.measure == Measure::Longest},
                {"length", trend.measure == Measure::Mean ? Value() : lengthOf(trend, largest.size)},
                {"limit", lengthOf(trend, sizeThatFills(trend, risk, 0))},
                {"share", Value::share(trend.highestPeak / risk.available.real())}},
               Basis::Estimated);
    adviseOnLengths(analysis, trend, risk, result);
    return result;
}

Explanation explainPieces(const Analysis& analysis, const MemoryTrend& trend) {
    Explanation result{.reason = {ReasonKind::CacheBreaksUp, {}}};
    result.add(EvidenceKind::PiecesGrew,
               {{"each", Bytes::from(trend.pieces->slope)}, {"size", Bytes::from(trend.pieces->level)}},
               Basis::Estimated);
    if (!refusesExpandable(analysis)) {
        Advice& advice = result.advice.emplace_back(
            Advice{AdviceKind::ExpandAgainstPieces, {{"conf", Value::term(expandableConf)}}});
        addExpandableConflict(analysis, advice.values);
    }
    result.advice.push_back({AdviceKind::RecordLeak});
    return result;
}

template <class T> void prepend(std::vector<T>& to, const std::vector<T>& first) {
    to.insert(to.begin(), first.begin(), first.end());
}

void leadWithRisk(const Analysis& analysis, const MemoryTrend& trend, const Risk& risk, Explanation& health) {
    if (risk.cause != cause::leak) {
        const Explanation why = risk.cause == cause::lengthGrowth    ? explainGrowth(analysis, trend, risk)
                                : risk.cause == cause::fragmentation ? explainPieces(analysis, trend)
                                                                     : explainTail(analysis, trend, risk);
        health.reason = why.reason;
        prepend(health.evidence, why.evidence);
        prepend(health.advice, why.advice);
    }
    const Forecast& forecast = risk.forecast;
    health.reason.values.add("earliest", Value::step(forecast.earliest));
    health.reason.values.add("first", forecast.earliest);
    if (forecast.latest > forecast.earliest) health.reason.values.add("latest", forecast.latest);
    health.reason.values.add(
        "ended", analysis.hasEnded() || (analysis.facts.plannedSteps && analysis.facts.plannedSteps <= risk.lastStep));
}

/// What would end the run first, and how far ahead that can be foreseen. `none` if nothing grows or varies.
std::pair<Cause, double> threatIn(const MemoryTrend& trend, const Explanation& health) {
    const double seen = stepsSeenIn(trend);
    if (trend.pieces) return {cause::fragmentation, seen * threshold::horizonOfLengths};
    if (health.leak && trend.held && trend.held->slope > trend.growthPerStep())
        return {cause::leak, seen * threshold::horizonOfLeak};
    if (trend.sizes && trend.sizes->total() > trend.sizes->level * threshold::significantShare)
        return {cause::lengthGrowth, seen * threshold::horizonOfLengths};
    // A step's own need also stands out where it evaluates or saves.
    const bool hasTail = trend.measure != Measure::None && trend.measure != Measure::OwnNeed && !trend.cap &&
                         trend.points.size() >= threshold::stepsToSeeATail;
    return {hasTail ? cause::outlierSample : cause::none, seen * threshold::horizonOfLengths};
}

} // namespace

MemoryTrend trendOf(const Analysis& analysis) {
    const auto rateOf = [](const DeviceDigest& each) {
        return each.leak && each.leak->bursts == 0 ? each.leak->perStep : Bytes();
    };
    const auto worst = std::ranges::max_element(analysis.devices, {}, rateOf);
    const bool leaks = worst != analysis.devices.end() && rateOf(*worst) > Bytes();
    const DeviceDigest* device = leaks ? &*worst : analysis.device();
    const bool logSaysMore = device != nullptr && !device->numbering.isLogs() &&
                             std::ranges::count_if(analysis.logged.steps, [](const auto& each) {
                                 return each.second.peakAllocated.has_value();
                             }) > std::ssize(device->steps);
    std::vector<StepRow> rows = stepRows(analysis, logSaysMore ? nullptr : device, stepsOfTrend);
    // Any higher steps are those of an earlier attempt.
    std::erase_if(
        rows, [last = analysis.lastStep()](const StepRow& row) { return row.traced == nullptr && row.number > last; });
    MemoryTrend trend = trendOf(rows);
    // A trace shows the very blocks, in fewer steps than a line needs. A log that goes on may show that they stopped.
    if (leaks && !trend.points.empty() &&
        !(analysis.outlastsTrace(*device) && trend.points.size() >= threshold::stepsToSeeATail)) {
        const double now = trend.points.back().step;
        const double rate = rateOf(*worst).real();
        const double since = std::max(trend.points.front().step, now - static_cast<double>(worst->leak->steps));
        trend.held = Rise{since, now, rate * (now - since), rate, 0};
    }
    return trend;
}

std::optional<StepNumber> fatalStepOf(const Analysis& analysis, const MemoryTrend& trend, Bytes available) {
    constexpr double mostSteps = 1e8;
    const std::optional<Forecast> forecast =
        trend.held ? forecastOf(trend, roomOf(analysis, available), mostSteps) : std::nullopt;
    return forecast ? std::optional(forecast->likeliest) : std::nullopt;
}

std::optional<Risk> assessRisk(const Analysis& analysis, const MemoryTrend& trend, Explanation& health) {
    const std::optional<Bytes> gpuSize = analysis.capacityOf(analysis.device());
    if (!gpuSize || health.reason.kind == ReasonKind::ExceedsGpu) return std::nullopt;
    Risk risk{false, *availableMemoryOf(analysis, analysis.device()), analysis.lastStep().value_or(0)};
    if (trend.points.empty() || trend.highestPeak > gpuSize->real()) return std::nullopt;
    const auto [threat, horizon] = threatIn(trend, health);
    if (threat == cause::none) return risk;
    if (splitsLongBatches(analysis) && (threat == cause::lengthGrowth || threat == cause::outlierSample)) return risk;
    std::optional<Forecast> forecast = forecastOf(trend, roomOf(analysis, risk.available), horizon);
    if (!forecast) return risk;
    const std::optional<StepNumber> planned = analysis.facts.plannedSteps;
    if (planned > risk.lastStep && planned < forecast->earliest) {
        health.add(EvidenceKind::NotBeforeTheEnd,
                   {{"step", Value::step(forecast->earliest)}, {"end", Value::step(planned)}}, Basis::Estimated);
        return risk;
    }
    risk = {true, risk.available, risk.lastStep, threat, std::move(*forecast)};
    addTimes(analysis, trend, risk);
    leadWithRisk(analysis, trend, risk, health);
    return risk;
}

} // namespace hw
