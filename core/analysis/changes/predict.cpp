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

/// The program in a new process. Each batch is a little smaller than it was, so that its blocks fit other gaps.
Workload inOtherLayout(Program program, std::size_t seed) {
    program.segments.clear();
    std::mt19937 random(seed);
    for (const BatchPass& pass : program.passes) {
        const double share = 1 - static_cast<double>(random()) / std::mt19937::max() * threshold::batchJitter;
        for (Tensor& tensor : program.of(pass))
            if (tensor.use == Use::Batch) tensor.size = tensor.size.times(share);
    }
    return program.workload();
}

/// Under each limit, and under the first, which is the lowest, also in so many other layouts.
bool finishes(std::span<const Program> programs, const Machine& machine, std::span<const Bytes> limits,
              const Progress& progress, std::size_t otherLayouts = 0) {
    const History& history = *programs.front().history;
    std::vector<std::pair<const Program*, std::size_t>> trials;
    for (const Program& program : programs) {
        const Bytes demand = program.demand();
        if (demand > limits.front()) return false;
        // Only the recorded segments can be so much in the way that half the memory is lost.
        const bool isNear = demand * 2 >= limits.front();
        if (isNear || (!program.segments.empty() && &program == programs.data())) trials.emplace_back(&program, 0);
        for (std::size_t layout = 1; isNear && layout <= otherLayouts; ++layout) trials.emplace_back(&program, layout);
    }
    std::ranges::stable_sort(trials, {}, [](const auto& trial) { return trial.second; });
    std::atomic<std::size_t> next = 0;
    std::atomic<bool> failed = false;
    const auto work = [&] {
        for (std::size_t trial = next++; trial < trials.size() && !failed; trial = next++) {
            const auto [program, layout] = trials[trial];
            const Workload workload = layout == 0 ? program->workload() : inOtherLayout(*program, layout - 1);
            for (const Bytes limit : layout == 0 ? limits : limits.first(1)) {
                const SimulationResult outcome =
                    simulate(history.recording, history.replay, workload, machine.limitedTo(limit), progress);
                if (outcome.failed) failed = true;
                if (failed || !outcome.feltLimit) break;
            }
        }
    };
    onEachCore(launchFor(programs.front().tensors.size() * trials.size()) == std::launch::deferred ? 1 : trials.size(),
               work);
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
    const bool layoutMatters = uncertainty.otherLayout && !machine.settings.expandableSegments;
    if (layoutMatters) tight -= demand * threshold::unluckyLayout;
    std::vector limits{tight};
    if (tight != limit) limits.push_back(limit);
    if (!finishes(programs, machine, limits, progress, layoutMatters ? threshold::otherLayouts.count() : 0))
        return false;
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
