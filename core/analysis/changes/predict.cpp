#include "core/analysis/changes/predict.h"

#include "core/analysis/changes/rewrites.h"
#include "core/analysis/trace/thresholds.h"
#include "core/base/parallel.h"

#include <algorithm>
#include <atomic>
#include <random>
#include <ranges>

namespace hw {
namespace {

Bytes demandOf(std::span<const Program> programs) {
    Bytes demand;
    for (const Program& program : programs) demand = std::max(demand, program.demand());
    return demand;
}

/// Only the recorded segments can be so much in the way that half the memory is lost.
bool mayReach(Bytes demand, Bytes limit) { return demand * 2 >= limit; }

bool finishes(std::span<const Program> programs, const Machine& machine, std::span<const Bytes> limits,
              const Progress& progress) {
    if (programs.empty()) return true;
    const History& history = *programs.front().history;
    const Bytes least = std::ranges::min(limits);
    std::vector<Workload> workloads;
    std::size_t requests = 0;
    for (const Program& program : programs) {
        const Bytes demand = program.demand();
        if (demand > least) return false;
        if (!mayReach(demand, least) && (program.segments.empty() || &program != programs.data())) continue;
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

/// The programs in a new process, several times over. Each batch is a little smaller than it was, so that its blocks
/// fit other gaps. Those that are far from the limit are left out.
std::vector<Program> otherLayoutsOf(std::span<const Program> programs, Bytes limit) {
    std::vector<Program> layouts;
    for (const Program& program : programs)
        for (std::size_t i = 0; i < threshold::otherLayouts.count() && mayReach(program.demand(), limit); ++i) {
            Program& layout = layouts.emplace_back(program);
            layout.segments.clear();
            std::mt19937 random(i);
            for (const BatchPass& pass : layout.passes) {
                const double share = 1 - static_cast<double>(random()) / std::mt19937::max() * threshold::batchJitter;
                for (Tensor& tensor : layout.of(pass))
                    if (tensor.use == Use::Batch) tensor.size = tensor.size.times(share);
            }
        }
    return layouts;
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
    const bool layoutMatters = uncertainty.otherLayout && !machine.settings.expandableSegments;
    if (layoutMatters) tight -= demand * threshold::unluckyLayout;
    std::vector limits{tight};

    if (tight != limit) limits.push_back(limit);
    if (!finishes(programs, machine, limits, progress)) return false;
    if (layoutMatters && !finishes(otherLayoutsOf(programs, tight), machine, std::array{tight}, progress)) return false;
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
        limit + result.demand.times(uncertainty.margin.value_or(0)) + result.demand * threshold::luckyLayout;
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
