#include "core/analysis/steps/join.h"
#include "core/run/separation/clocks.h"
#include "core/run/separation/finding.h"

namespace hw::separation {
namespace {

/// A log may print another rank's peak, or another counter, or GB for GiB. That explains less than this factor.
constexpr double otherPeaks = 1.5;
/// Windows lets a full GPU spill into the host's memory, which explains less than this factor.
constexpr double beyondTheGpu = 1.5;

/// A process ends in one failure, so two that differ are of two processes.
Finding weighFailures(const Witness& trace, const Witness& log) {
    const Traced& traced = *trace.traced;
    bool ofThisProcess = false;
    bool resembles = false;
    for (const LoggedFailure& oom : log.logged->ooms) {
        if (oom.rank && trace.rank && oom.rank != trace.rank) continue;
        ofThisProcess = ofThisProcess || oom.device.value_or(traced.device) == traced.device;
        if (!oom.figures.requested) { // a message cut short may be of any failure
            resembles = resembles || oom.kind == FailureKind::DeviceOom;
            continue;
        }
        for (const Traced::Request& request : traced.failures) {
            if (reportsEvent(oom, traced.device, request.size, request.deviceFree)) return {Weight::Proven};
            resembles = resembles || (!request.deviceFree &&
                                      within(oom.figures.requested->real(), request.size.real(), sameRequest));
        }
    }
    return trace.failed && ofThisProcess && !resembles ? against(Weight::Doubtful, "failure") : Finding();
}

Finding weighSizes(const Witness& trace, const Witness& log) {
    const Traced& traced = *trace.traced;
    if (!traced.mostOnGpu || (log.rank && log.rank != traced.rank) || mayOverlapInSomeZone(trace, log)) return {};
    if (!log.gpuSizes.empty() && *traced.mostOnGpu / *log.gpuSizes.rbegin() > beyondTheGpu)
        return {Weight::Doubtful, {{"smallGpu", *log.gpuSizes.rbegin()}, {"reserved", traced.mostOnGpu}}};
    // Without both clocks, they may be of different parts of a run, or of different ranks.
    if (!trace.span || !log.span || !log.logged->peaks || traced.stepPeaks.empty() || trace.serves != log.serves)
        return {};
    const auto [lowest, highest] = *log.logged->peaks;
    const bool apart =
        lowest / *traced.mostOnGpu > otherPeaks || std::ranges::min(traced.stepPeaks) / highest > otherPeaks;
    return apart ? against(Weight::Doubtful, "figures") : Finding();
}

/// If both reach back to the run's start, they have a time in common.
Finding weighClocks(const Witness& trace, const Witness& log) {
    const std::optional<Time> gap = gapBetween(trace, log);
    if (!gap) return {};
    if (*gap <= Time() || endTogether(trace, log)) return {Weight::Plausible};
    const auto& steps = log.logged->steps;
    const bool logShowsStart = log.logged->stamps.size() > 1 && log.logged->stamps.begin()->first <= steps->interval;
    const bool traceShowsStart = !trace.traced->startsLate && trace.traced->trains && !trace.traced->stepPeaks.empty();
    return logShowsStart && traceShowsStart && !mayOverlapInSomeZone(trace, log) ? against(Weight::Doubtful, "clock")
                                                                                 : Finding();
}

} // namespace

Finding weighTraceAndLog(const Witness& trace, const Witness& log) {
    if (!log.logged->usesPyTorch) return against(Weight::Doubtful, "code");
    return heavier(heavier(weighFailures(trace, log), weighSizes(trace, log)), weighClocks(trace, log));
}

} // namespace hw::separation
