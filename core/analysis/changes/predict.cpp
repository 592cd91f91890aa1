#include "core/analysis/changes/predict.h"

#include "core/analysis/changes/rewrites.h"
#include "core/analysis/trace/thresholds.h"
#include "core/base/parallel.h"

#include <algorithm>
#include <atomic>
#include <ranges>

namespace hw {
namespace {

Bytes demandOf(std::span<const Program> programs) {
    Bytes demand;
    for (const Program& program : programs) demand = std::max(demand, program.demand());
    return demand;
}

bool finishes(std::span<const Program> programs, const Machine& machine, std::span<const Bytes> limits,
              const Progress& progress) {
    const History& history = *programs.front().history;
    const Bytes least = std::ranges::min(limits);
    std::vector<Workload> workloads;
    std::size_t requests = 0;
    for (const Program& program : programs) {
        const Bytes demand = program.demand();
        if (demand > least) return false;
        // Only the recorded segments can be so much in the way that half the memory is lost.
        if (demand * 2 < least && (program.segments.empty() || &program != programs.data())) continue;
        requests += workloads.emplace_back(program.workload()).requests.size() * limits.size();
    }
    const std::size_t trials = workloads.size() * limits.size();
    std::atomic<std::size_t> next = 0;
    std::atomic<bool> failed = false;
    onEachCore(launchFor(requests) == std::launch::deferred ? 1 : trials, [&] {
        for (std::size_t trial = next++; trial < trials && !failed; trial = next++)
            if (simulate(history.recording, history.replay, workloads[trial % workloads.size()],
                         machine.limitedTo(limits[trial / workloads.size()]), progress)
                    .failed)
                failed = true;
    });
    return !failed;
}

} // namespace

bool isSure(std::span<const Program> programs, Uncertainty uncertainty, const Machine& machine,
            const Progress& progress) {
    if (!uncertainty.margin || !programs.front().hasWholeSteps) return false;
    const Bytes demand = demandOf(programs);
    const Bytes limit = *machine.limit();
    Bytes tight = limit - demand.times(*uncertainty.margin) -
                  std::ranges::max(programs | std::views::transform(&Program::atRisk));
    // The real blocks will lie otherwise than the simulated ones, which matters little in expandable segments.
    if (uncertainty.otherLayout && !machine.settings.expandableSegments)
        tight -= std::max(demand * threshold::leastOtherWaste, (tight - demand) * threshold::otherWaste);
    std::vector limits{tight};
    if (uncertainty.otherLayout) limits.push_back((tight + limit) / 2);
    if (tight != limit) limits.push_back(limit);
    if (!finishes(programs, machine, limits, progress)) return false;
    if (programs.front().laterMicroBatches == Program::Later::None) return true;
    Program accumulating = programs.front();
    addLaterMicroBatch(accumulating);
    return isSure({&accumulating, 1}, uncertainty, machine, progress);
}

Prediction predict(std::span<const Program> programs, Uncertainty uncertainty, const Machine& machine,
                   const Progress& progress) {
    Prediction result{.demand = demandOf(programs)};
    if (!machine.limit()) return result;
    const Bytes limit = *machine.limit();
    const bool exact = uncertainty.margin == 0 && !uncertainty.otherLayout;
    const bool sure = !exact && isSure(programs, uncertainty, machine, progress);
    result.finishes = sure || finishes(programs, machine, std::array{limit}, progress);
    if (result.finishes) {
        if (sure || (exact && programs.front().hasWholeSteps)) result.fits = Fits::Yes;
        result.probablyFits = result.fits != Fits::Yes && programs.front().hasWholeSteps;
        return result;
    }
    const Bytes generous =
        limit + result.demand.times(uncertainty.margin.value_or(0)) + result.demand * threshold::leastOtherWaste;
    if (exact || !finishes(programs, machine, std::array{generous}, progress)) result.fits = Fits::No;
    return result;
}

Prediction predict(const History& history, const PlayedOut& run, const Machine& machine, const Progress& progress) {
    const SimulationResult outcome = simulate(history.recording, history.replay, run.workload, machine, progress);
    const Fits ifItFinishes = run.ending == Ending::Unknown ? Fits::Unknown : Fits::Yes;
    return {.fits = outcome.failed ? Fits::No : ifItFinishes,
            .finishes = !outcome.failed,
            .peakReserved = outcome.peakReserved,
            .retries = outcome.retries};
}

} // namespace hw
