#include "core/analysis/compare/parts.h"

namespace hw::comparing {
namespace {

struct Peak {
    std::optional<Bytes> allocated;
    std::optional<Bytes> reserved;
    std::optional<StepNumber> step;
};

Peak loggedPeak(const Analysis& analysis) {
    Peak peak;
    const auto raise = [&](std::optional<Bytes> allocated, std::optional<Bytes> reserved,
                           std::optional<StepNumber> step) {
        if (allocated > peak.allocated) peak.step = step;
        peak.allocated = std::max(peak.allocated, allocated);
        peak.reserved = std::max(peak.reserved, reserved);
    };
    for (const auto& [number, step] : analysis.logged.steps) raise(step.peakAllocated, step.peakReserved, number);
    raise(figureOf<Bytes>(analysis.facts, "max_allocated_since_start_bytes"),
          figureOf<Bytes>(analysis.facts, "max_reserved_since_start_bytes"), std::nullopt);
    for (const Failure& failure : analysis.failures)
        raise(failure.figures.allocated, failure.figures.reserved(), failure.step);
    return peak;
}

Peak tracedPeak(const Side& side) {
    if (!side.isTraced()) return {};
    Peak peak{side.device->peaks.allocated};
    for (const DeviceDigest& device : side.analysis.devices)
        if (device.has.totals) peak.reserved = std::max<std::optional<Bytes>>(peak.reserved, device.peaks.reserved);
    const Moment moment = side.device->atPeak.moment;
    for (const StepSummary& step : side.device->steps)
        if (step.recording == moment.recording && step.events.contains(moment.event)) peak.step = step.number;
    return peak;
}

/// A trace is exact and a log is rounded, but a trace may hold only a few of the steps.
bool traceMissesPeak(const Side& side, const Peak& traced, const Peak& logged) {
    constexpr Bytes rounding = mebibyte * 6;
    if (!traced.allocated || logged.allocated <= *traced.allocated + *traced.allocated / 200 + rounding) return false;
    const StepSummary* step = side.device->numbering.isLogs() ? side.device->findStep(logged.step) : nullptr;
    const LoggedStep* line = side.analysis.logged.find(logged.step);
    return step == nullptr || !step->complete || (line != nullptr && line->peaksSinceStart);
}

bool lacksSteps(const Side& side) {
    const std::vector<StepSummary>& steps = side.device->steps;
    return !steps.empty() &&
           (steps.front().events.first == startOfRecording || side.analysis.logged.steps.size() > steps.size() + 1);
}

PeakDoubt whyUnknown(const Side& side) {
    return side.device == nullptr    ? PeakDoubt::NoPeakStated
           : side.device->has.totals ? PeakDoubt::NoHistory
                                     : PeakDoubt::NoTotals;
}

/// A loop that catches a failure never made the request, so even then the run needed more than it shows.
PeakDoubt whyTooLow(const Analysis& analysis) {
    if (const Failure* failure = analysis.failure())
        return isAboutMemory(failure->kind) ? PeakDoubt::OutOfMemory : PeakDoubt::Failed;
    return analysis.doubts.lacksEnd ? PeakDoubt::CutOff : PeakDoubt::None;
}

} // namespace

std::optional<Bytes> demandOf(const DeviceDigest* device) {
    if (device == nullptr || device->failures.empty()) return std::nullopt;
    if (device->model && device->remedies && device->remedies->wholeStep) return device->model->demand;
    const std::optional<Trials>& trials = device->decidingFailure()->trials;
    return trials && trials->ending != Ending::Unknown ? std::optional(trials->memoryNeeded) : std::nullopt;
}

void addPeaks(Comparison& result, const Side& base, const Side& head) {
    const Both<Peak> traced{tracedPeak(base), tracedPeak(head)};
    const Both<Peak> logged{loggedPeak(base.analysis), loggedPeak(head.analysis)};
    const Both<bool> missed{traceMissesPeak(base, traced.base, logged.base),
                            traceMissesPeak(head, traced.head, logged.head)};
    // Like with like where that can be done.
    const bool tracesServe = traced.base.allocated && traced.head.allocated && !missed.base && !missed.head;
    const bool byLogs = !tracesServe && logged.base.allocated && logged.head.allocated;

    const auto choose = [&](const Side& side, const Peak& trace, const Peak& log, bool misses, ComparedRun& run) {
        // A log that states no peaks still states what was in use at a failure, which the trace may exceed.
        const bool logHasPeaks = std::ranges::any_of(
            side.analysis.logged.steps, [](const auto& step) { return step.second.peakAllocated.has_value(); });
        const bool fromLog = !trace.allocated || misses || (byLogs && logHasPeaks);
        Peak peak = fromLog ? log : trace;
        if (!peak.reserved) peak.reserved = trace.reserved;
        run.peakFrom = !peak.allocated ? FigureSource::None : fromLog ? FigureSource::Log : FigureSource::Trace;
        run.peakStep = peak.step;
        run.peakDoubt = peak.allocated ? whyTooLow(side.analysis) : whyUnknown(side);
        if (const std::optional<Bytes> demand = demandOf(side.device); demand > peak.allocated) {
            result.caveats.push_back({CaveatKind::PeakIsDemand, {{"head", side.isHead}, {"peak", peak.allocated}}});
            peak.allocated = demand;
            run.peakStep = side.device->failures.back().step;
        } else if (run.peakDoubt != PeakDoubt::None) {
            result.caveats.push_back(
                {peak.allocated ? CaveatKind::PeakIsLowerBound : CaveatKind::PeakUnknown, {{"head", side.isHead}}});
        }
        if (!fromLog && !logHasPeaks && lacksSteps(side))
            result.caveats.push_back({CaveatKind::PartOfRun, {{"head", side.isHead}}});
        if (misses)
            result.caveats.push_back(
                {CaveatKind::LogHasHigherPeak, {{"head", side.isHead}, {"peak", trace.allocated}}});
        if (side.analysis.doubts.mixedRuns || side.analysis.doubts.logOutrunsTrace)
            result.caveats.push_back({CaveatKind::InputsConflict, {{"head", side.isHead}}});
        return peak;
    };
    const Peak a = choose(base, traced.base, logged.base, missed.base, result.runs.base);
    const Peak b = choose(head, traced.head, logged.head, missed.head, result.runs.head);
    result.peakAllocated = {a.allocated, b.allocated};
    result.peakReserved = {a.reserved, b.reserved};
    if (a.allocated && b.allocated && result.runs.base.peakFrom != result.runs.head.peakFrom)
        result.caveats.push_back({CaveatKind::PeaksFromDifferentSources, {}});
}

} // namespace hw::comparing
