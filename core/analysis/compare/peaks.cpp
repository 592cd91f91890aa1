#include "core/analysis/compare/parts.h"
#include "core/model/format.h"

#include <fmt/core.h>

namespace hw::comparing {
namespace {

struct Peak {
    std::optional<Bytes> allocated;
    std::optional<Bytes> reserved;
    std::optional<StepNumber> step;
};

Peak loggedPeak(const Analysis& analysis) {
    Peak peak;
    for (const auto& [number, step] : analysis.logged.steps) {
        if (step.peakAllocated > peak.allocated) peak.step = number;
        peak.allocated = std::max(peak.allocated, step.peakAllocated);
        peak.reserved = std::max(peak.reserved, step.peakReserved);
    }
    const auto raise = [&](std::optional<Bytes> allocated, std::optional<Bytes> reserved,
                           std::optional<StepNumber> step) {
        if (allocated > peak.allocated) peak.step = step;
        peak.allocated = std::max(peak.allocated, allocated);
        peak.reserved = std::max(peak.reserved, reserved);
    };
    const auto figure = [&](const char* name) {
        const auto found = analysis.facts.figures.find(name);
        return found == analysis.facts.figures.end() ? std::nullopt : Bytes::from(found->second);
    };
    raise(figure("max_allocated_since_start_bytes"), figure("max_reserved_since_start_bytes"), std::nullopt);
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
    const StepSummary* step = side.device->numberedByLog ? side.device->findStep(logged.step) : nullptr;
    const LoggedStep* line = side.analysis.logged.find(logged.step);
    return step == nullptr || !step->complete || (line != nullptr && line->peaksSinceStart);
}

bool lacksSteps(const Side& side) {
    const std::vector<StepSummary>& steps = side.device->steps;
    return !steps.empty() &&
           (steps.front().events.first == startOfRecording || side.analysis.logged.steps.size() > steps.size() + 1);
}

std::string whyUnknown(const Side& side) {
    if (side.device == nullptr) return "it has no snapshot, and its log states no peak of allocated memory";
    return side.device->has.totals ? "its snapshot has no history" : "its profile states no totals";
}

/// A loop that catches a failure never made the request, so even then the run needed more than it shows.
std::string whyTooLow(const Analysis& analysis) {
    if (const Failure* failure = analysis.failure())
        return isAboutMemory(failure->kind) ? "it ran out of memory" : "it failed before its end";
    return analysis.doubts.lacksEnd ? "one of its files was cut off" : "";
}

} // namespace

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
        run.peakFrom = !peak.allocated ? Evidence::None : fromLog ? Evidence::Log : Evidence::Trace;
        run.peakStep = peak.step;
        run.peakDoubt = peak.allocated ? whyTooLow(side.analysis) : whyUnknown(side);
        if (peak.allocated && !run.peakDoubt.empty())
            result.caveats.push_back(
                fmt::format("{}'s peak is only a lower bound, since {}.", side.letter, run.peakDoubt));
        if (!fromLog && !logHasPeaks && lacksSteps(side))
            result.caveats.push_back(
                fmt::format("{}'s trace holds only a part of the run, and its peak is that part's.", side.letter));
        if (misses)
            result.caveats.push_back(fmt::format("{}'s log has a higher peak than its trace, which reaches {}. Sites, "
                                                 "categories and phases are the trace's.",
                                                 side.letter, formatBytes(*trace.allocated)));
        if (side.analysis.doubts.mixedRuns || side.analysis.doubts.logOutrunsTrace)
            result.caveats.push_back(
                fmt::format("{}'s inputs contradict each other, and may be of different runs.", side.letter));
        return peak;
    };
    const Peak a = choose(base, traced.base, logged.base, missed.base, result.runs.base);
    const Peak b = choose(head, traced.head, logged.head, missed.head, result.runs.head);
    result.peakAllocated = {a.allocated, b.allocated};
    result.peakReserved = {a.reserved, b.reserved};
    if (a.allocated && b.allocated && result.runs.base.peakFrom != result.runs.head.peakFrom)
        result.caveats.emplace_back(
            "One peak is from a trace and the other from a log, which rounds it and may be of another rank.");
}

} // namespace hw::comparing
