#include "core/analysis/diagnosis/causes/causes.h"
#include "core/base/large_vector.h"
#include "core/frameworks/gpu_models.h"
#include "core/model/numbers.h"

#include <algorithm>
#include <cmath>

namespace hw {
namespace {

/// A figure of the logged steps, without the first two, which warm up.
template <class Figure> StepSeries seriesOf(const LoggedSteps& logged, Figure figure) {
    StepSeries series;
    reserveLarge(series.steps, logged.steps.size());
    reserveLarge(series.values, logged.steps.size());
    std::size_t seen = 0;
    for (const auto& [number, step] : logged.steps)
        if (const auto value = figure(step); value && seen++ >= 2) series.add(number, value->real());
    return series;
}

/// From a log: memory between steps, or each step's own peak, rises steadily where the lengths do not.
/// Reserved memory also grows by fragmentation, so it counts only in a run that `failed`, and logs nothing better.
std::optional<Leak> leakInLog(const LoggedSteps& logged, bool failed) {
    const StepSeries lengths =
        seriesOf(logged, [](const LoggedStep& step) { return step.meanLength ? step.meanLength : step.longest; });
    const StepSeries ownNeeds = seriesOf(logged, [](const LoggedStep& step) {
        return step.allocated && step.peakAllocated ? std::optional(*step.peakAllocated - *step.allocated)
                                                    : std::nullopt;
    });
    // Where each step's peak rises faster than what it leaves, the steps themselves are growing.
    const std::optional<Trend> own = ownNeeds.trend(threshold::fallsInMemory);
    if (lengths.trend(threshold::fallsInLengths) ||
        (own && own->first > 0 && own->last - own->first > own->first * threshold::leastRise))
        return std::nullopt;

    bool logsBetter = false;
    for (const auto figure : {&LoggedStep::allocated, &LoggedStep::peakAllocated, &LoggedStep::peakReserved}) {
        if (figure == &LoggedStep::peakReserved && (!failed || logsBetter)) break;
        const StepSeries sizes = seriesOf(logged, std::mem_fn(figure));
        logsBetter = logsBetter || !sizes.values.empty();
        const std::optional<Trend> trend = sizes.trend(threshold::fallsInMemory);
        if (sizes.values.size() <= threshold::stepsToSeeALeak || !trend ||
            trend->last - trend->first < trend->first * threshold::harmlessDrift)
            continue;
        // A peak that is never reset cannot fall, but it rises ever more rarely. A leak goes on to the end.
        const std::optional<Trend> lately = sizes.laterHalf().trend(threshold::fallsInLengths);
        const auto perStep = Bytes::from(trend->slope);
        const auto total = Bytes::from(trend->last - trend->first);
        if (lately && lately->slope * 2 > trend->slope && perStep > Bytes() && total)
            return Leak{.total = *total, .perStep = *perStep, .steps = sizes.values.size()};
    }
    return std::nullopt;
}

/// A script without steps may print what is free after each piece of its work.
std::optional<Hypothesis> fallingFreeMemory(const std::vector<Bytes>& readings) {
    StepSeries taken;
    for (const Bytes free : readings) taken.add(std::ssize(taken.steps), (readings.front() - free).real());
    const std::optional<Trend> trend =
        readings.size() < threshold::stepsToSeeALeak ? std::nullopt : taken.trend(threshold::fallsInMemory);
    const std::optional<Bytes> each = trend ? Bytes::from(trend->slope) : std::nullopt;
    if (!(each > Bytes())) return std::nullopt;
    const Bytes total = readings.front() - readings.back();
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

/// The step at which the leak and the largest step so far fill the available memory.
std::optional<StepNumber> fatalStep(const Analysis& analysis, const DeviceDigest* device, Bytes perStep,
                                    Bytes available) {
    std::optional<double> earliest;
    StepNumber last = 0;
    const auto see = [&](StepNumber step, Bytes peak) {
        const double full = static_cast<double>(step) + (available - peak) / perStep;
        earliest = std::min(full, earliest.value_or(full));
        last = step;
    };
    if (device != nullptr)
        for (const StepSummary& step : device->steps) see(step.number, step.peaks.allocated);
    else
        for (const auto& [number, step] : analysis.logged.steps)
            if (step.peakAllocated) see(number, *step.peakAllocated);
    return earliest && isStepNumber(std::floor(std::abs(*earliest)))
               ? std::optional(std::max(last, static_cast<StepNumber>(*earliest)) + 1)
               : std::nullopt;
}

bool wouldShowALeak(const DeviceDigest* device) {
    return device != nullptr && device->steps.size() >= threshold::stepsToSeeALeak;
}

} // namespace

std::optional<Hypothesis> leak(const FailureContext& context) {
    const DeviceDigest* device = context.device;
    const std::optional<Leak> leaked = wouldShowALeak(device) || (device != nullptr && device->leak)
                                           ? device->leak
                                           : leakInLog(context.analysis.logged, true);
    if (context.analysis.running.loads()) return std::nullopt; // the steps are those of an earlier launch
    if (!leaked && device == nullptr) return fallingFreeMemory(context.analysis.facts.freeReadings);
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

std::optional<Explanation> leakAhead(const Analysis& analysis) {
    const auto rateOf = [](const DeviceDigest& each) {
        const bool harmless = each.leak && each.leak->bursts > 0 &&
                              each.leak->perStep * static_cast<std::int64_t>(each.leak->steps / each.leak->bursts) <
                                  each.peaks.allocated * threshold::harmlessDrift;
        return each.leak && !harmless ? each.leak->perStep : Bytes();
    };
    const auto worst = std::ranges::max_element(analysis.devices, {}, rateOf);
    const DeviceDigest* device = worst != analysis.devices.end() && rateOf(*worst) > Bytes() ? &*worst : nullptr;
    if (device == nullptr && wouldShowALeak(analysis.device())) return std::nullopt;
    const std::optional<Leak> leaked = device != nullptr ? device->leak : leakInLog(analysis.logged, false);
    if (!leaked) return std::nullopt;

    Explanation result{cause::leak, {ReasonKind::LeakAhead, valuesOf(*leaked)}};
    explain(*leaked, result);
    if (device != nullptr && analysis.hasSeveralRanks()) result.reason.values.add("rank", device->rank);
    if (leaked->steps < threshold::leakingSteps)
        result.add(DoubtKind::FewLeakingSteps, {{"steps", leaked->steps}});
    else if (leaked->steps <= threshold::stepsToSeeALeak || leaked->bursts > 0)
        result.add(DoubtKind::BufferWouldLookTheSame, {{"emptied", leaked->bursts > 0}});
    if (leaked->bursts > 0) return result;

    if (const std::optional<Bytes> available = availableMemoryOf(analysis, device)) {
        result.leak->fatalStep = fatalStep(analysis, device, leaked->perStep, *available);
        result.reason.values.add("fatal", Value::step(result.leak->fatalStep));
    } else if (const auto gpu = device != nullptr ? smallestUsualGpu(device->peaks.reserved) : std::nullopt) {
        if (const auto step =
                fatalStep(analysis, device, leaked->perStep, gpu->capacity - threshold::usualContext.bytes()))
            result.add(EvidenceKind::GpuWouldFill, {{"capacity", gpu->capacity}, {"step", Value::step(step)}},
                       Basis::Estimated);
    }
    return result;
}

} // namespace hw
