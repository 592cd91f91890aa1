#include "core/analysis/diagnosis/causes/causes.h"
#include "core/analysis/diagnosis/risk/assess.h"
#include "core/frameworks/gpu_models.h"

#include <algorithm>

namespace hw {
namespace {

std::optional<Leak> leakIn(const MemoryTrend& trend) {
    if (!trend.leaks()) return std::nullopt;
    const auto perStep = Bytes::from(trend.held->slope);
    const auto total = Bytes::from(trend.held->total());
    const auto steps =
        std::ranges::count_if(trend.points, [&](const auto& each) { return each.step >= trend.held->since; });
    if (!(perStep > Bytes()) || !total) return std::nullopt;
    return Leak{.total = *total, .perStep = *perStep, .steps = static_cast<std::size_t>(steps)};
}

/// Reserved memory also grows by fragmentation, so it counts only in a run that failed, and logs nothing better.
std::optional<Leak> leakBeforeFailure(const Analysis& analysis) {
    const std::vector<StepRow> rows = stepRows(analysis, nullptr, stepsOfTrend);
    const MemoryTrend trend = trendOf(rows);
    return leakIn(trend.points.empty() ? trendOf(rows, &StepRow::peakReserved) : trend);
}

/// A script without steps may print what is free after each piece of its work.
std::optional<Hypothesis> fallingFreeMemory(const std::vector<Bytes>& readings, std::optional<Bytes> held) {
    StepSeries taken;
    for (const Bytes free : readings) taken.add(std::ssize(taken.steps), (readings.front() - free).real());
    const std::optional<Trend> trend =
        readings.size() < threshold::stepsToSeeALeak ? std::nullopt : taken.trend(threshold::fallsInMemory);
    const std::optional<Bytes> each = trend ? Bytes::from(trend->slope) : std::nullopt;
    if (!(each > Bytes())) return std::nullopt;
    const Bytes total = readings.front() - readings.back();
    // Other processes take free memory too.
    if (held && total - *held > *held * threshold::largeShare) return std::nullopt;
    Hypothesis result(cause::leak, {ReasonKind::Leaked, {{"total", total}, {"each", each}, {"readings", true}}},
                      {Change::Kind::FreeBlocks, total.count}, blocks::ofEarlierSteps);
    result.add(EvidenceKind::FreeMemoryFell,
               {{"first", readings.front()}, {"last", readings.back()}, {"count", readings.size()}});
    result.add(DoubtKind::ReadingsWithoutSteps);
    result.advice = {{AdviceKind::FindKeeper}, {AdviceKind::RecordSnapshot}};
    return result;
}

bool isTraced(const Leak& found) { return !found.site.function.empty(); }

/// With many sites, a kept tensor probably keeps its whole graph.
bool keepsGraph(const Leak& found) {
    return found.bursts == 0 && found.total - found.ofSite > found.total * threshold::restOfGraph;
}

Value lineOf(const Leak& found) { return found.site.file.empty() ? Value() : found.site; }

Values valuesOf(const Leak& found) {
    return {{"total", found.total},
            {"each", found.perStep},
            {"logged", !isTraced(found)},
            {"site", lineOf(found)},
            {"graph", keepsGraph(found) && !found.regrown},
            {"late", found.bursts > 0}};
}

void explain(const Leak& found, Explanation& result) {
    result.leak = {found.perStep, std::nullopt};
    const EvidenceKind kind = !isTraced(found) ? EvidenceKind::LoggedRise
                              : found.regrown  ? EvidenceKind::BlockRegrown
                                               : EvidenceKind::BlocksPileUp;
    const bool ofGraph = isTraced(found) && keepsGraph(found);
    result.add(kind, {{"total", found.total},
                      {"steps", found.steps},
                      {"of_site", ofGraph ? Value::share(found.ofSite / found.total) : Value()}});
    if (isTraced(found)) result.site = found.site;
    if (!isTraced(found) || found.regrown) result.add(DoubtKind::LengthsWouldLookTheSame);
    if (!isTraced(found)) result.advice.push_back({AdviceKind::RecordLeak});
    if (found.bursts > 0) {
        result.add(EvidenceKind::FreedInBursts, {{"bursts", found.bursts}}, Basis::Inferred);
        result.advice = {{AdviceKind::BreakCycle}, {AdviceKind::CollectGarbage}};
    } else {
        result.advice.push_back(
            {AdviceKind::FindKeeper, {{"site", lineOf(found)}, {"graph", keepsGraph(found)}, {"each", found.perStep}}});
    }
}

bool wouldShowALeak(const DeviceDigest* device) {
    return device != nullptr && device->steps.size() >= threshold::stepsToSeeALeak;
}

} // namespace

std::optional<Hypothesis> leak(const FailureContext& context) {
    const DeviceDigest* device = context.device;
    const std::optional<Leak> leaked = wouldShowALeak(device) || (device != nullptr && device->leak)
                                           ? device->leak
                                           : leakBeforeFailure(context.analysis);
    if (context.analysis.running.loads()) return std::nullopt; // the steps are those of an earlier launch
    if (!leaked && device == nullptr)
        return fallingFreeMemory(context.analysis.facts.freeReadings, context.failure.reservedOnGpu());
    // A few steps that leave a little behind may only be warming up.
    if (!leaked || (leaked->steps < threshold::stepsToSeeALeak &&
                    leaked->total < context.step.held.value_or(Bytes()) * threshold::significantShare))
        return std::nullopt;
    Hypothesis result(cause::leak, {ReasonKind::Leaked, valuesOf(*leaked)},
                      {Change::Kind::FreeBlocks, leaked->total.count}, blocks::ofEarlierSteps);
    explain(*leaked, result);
    if (leaked->steps < threshold::leakingSteps) result.add(DoubtKind::BufferWouldLookTheSame);
    if (leaked->bursts == 0) result.advice.push_back({AdviceKind::OnlyPutsItOff});
    return result;
}

std::optional<Explanation> leakAhead(const Analysis& analysis, const MemoryTrend& trend) {
    const auto rateOf = [](const DeviceDigest& each) {
        const bool harmless = each.leak && each.leak->bursts > 0 &&
                              each.leak->perStep * static_cast<std::int64_t>(each.leak->steps / each.leak->bursts) <
                                  each.peaks.allocated * threshold::harmlessDrift;
        return each.leak && !harmless ? each.leak->perStep : Bytes();
    };
    const auto worst = std::ranges::max_element(analysis.devices, {}, rateOf);
    const DeviceDigest* device = worst != analysis.devices.end() && rateOf(*worst) > Bytes() ? &*worst : nullptr;
    // A log that has gone on for long knows better than a trace whether a leak has begun, or has stopped.
    if (device != nullptr && device->leak->bursts == 0 && !trend.points.empty() && !trend.held) return std::nullopt;
    if (device == nullptr && wouldShowALeak(analysis.device()) && !analysis.outlastsTrace(*analysis.device()))
        return std::nullopt;
    const std::optional<Leak> leaked = device != nullptr ? device->leak : leakIn(trend);
    if (!leaked) return std::nullopt;

    Explanation result{cause::leak, {ReasonKind::LeakAhead, valuesOf(*leaked)}};
    explain(*leaked, result);
    if (device != nullptr && analysis.hasSeveralRanks()) result.reason.values.add("rank", device->rank);
    const std::optional<Leak> logged =
        device != nullptr && analysis.outlastsTrace(*device) ? leakIn(trend) : std::nullopt;
    if (logged && logged->steps > leaked->steps + threshold::stepsToSeeALeak.count())
        result.add(EvidenceKind::LoggedRise, {{"total", logged->total}, {"steps", logged->steps}, {"since", true}});
    else if (leaked->steps < threshold::leakingSteps)
        result.add(DoubtKind::FewLeakingSteps, {{"steps", leaked->steps}});
    else if (leaked->steps <= threshold::stepsToSeeALeak || leaked->bursts > 0)
        result.add(DoubtKind::BufferWouldLookTheSame, {{"emptied", leaked->bursts > 0}});
    if (leaked->bursts > 0) return result;

    if (const std::optional<Bytes> available = availableMemoryOf(analysis, device)) {
        result.leak->fatalStep = fatalStepOf(analysis, trend, *available);
        result.reason.values.add("fatal", Value::step(result.leak->fatalStep));
    } else if (const auto gpu = device != nullptr ? smallestUsualGpu(device->peaks.reserved) : std::nullopt) {
        if (const auto step = fatalStepOf(analysis, trend, gpu->capacity - threshold::usualContext.bytes()))
            result.add(EvidenceKind::GpuWouldFill, {{"capacity", gpu->capacity}, {"step", Value::step(step)}},
                       Basis::Estimated);
    }
    return result;
}

} // namespace hw
