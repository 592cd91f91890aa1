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

/// The program in a new process. Each batch is a little smaller than it was, so that its blocks fit other gaps.
Workload inOtherLayout(const Program& program, Workload workload, std::size_t seed) {
    workload.segments.clear();
    std::mt19937 random(seed);
    for (const BatchPass& pass : program.passes) {
        const double share = 1 - static_cast<double>(random()) / std::mt19937::max() * threshold::batchJitter;
        for (auto i = static_cast<std::size_t>(pass.first); i < static_cast<std::size_t>(pass.limit); ++i)
            if (Bytes& size = workload.requests.values[i].size; program.tensors[i].use == Use::Batch)
                size = size.times(share);
    }
    return workload;
}

/// A program with what several simulations of it share.
struct Playable {
    explicit Playable(const Program& played)
        : program(played),
          demand(played.demand()),
          workload(std::async(std::launch::deferred, &Program::workload, &played)) {}

    const Program& program;
    Bytes demand;
    std::shared_future<Workload> workload;
};

std::vector<Playable> playablesOf(std::span<const Program> programs) { return {programs.begin(), programs.end()}; }

Bytes demandOf(std::span<const Playable> programs) {
    return std::ranges::max(programs | std::views::transform(&Playable::demand));
}

/// Under each limit, and under the first, which is the lowest, also in so many other layouts.
bool finishes(std::span<const Playable> programs, const Machine& machine, std::span<const Bytes> limits,
              const Progress& progress, std::size_t otherLayouts = 0) {
    const Program& first = programs.front().program;
    std::vector<std::pair<const Playable*, std::size_t>> trials;
    for (const Playable& each : programs) {
        if (each.demand > limits.front()) return false;
        // Only the recorded segments can be so much in the way that half the memory is lost.
        const bool isNear = each.demand * 2 >= limits.front();
        if (isNear || (!first.segments.empty() && &each == programs.data())) trials.emplace_back(&each, 0);
        for (std::size_t layout = 1; isNear && layout <= otherLayouts; ++layout) trials.emplace_back(&each, layout);
    }
    std::ranges::stable_sort(trials, {}, [](const auto& trial) { return trial.second; });
    std::atomic<std::size_t> next = 0;
    std::atomic<bool> failed = false;
    const auto play = [&](const Workload& workload, std::span<const Bytes> under) {
        for (const Bytes limit : under) {
            const SimulationResult outcome =
                simulate(first.history->recording, first.history->replay, workload, machine.limitedTo(limit), progress);
            if (outcome.failed) failed = true;
            if (failed || !outcome.feltLimit) break;
        }
    };
    const auto work = [&] {
        for (std::size_t trial = next++; trial < trials.size() && !failed; trial = next++) {
            const auto [each, layout] = trials[trial];
            if (layout == 0)
                play(each->workload.get(), limits);
            else
                play(inOtherLayout(each->program, each->workload.get(), layout - 1), limits.first(1));
        }
    };
    onEachCore(launchFor(first.tensors.size() * trials.size()) == std::launch::deferred ? 1 : trials.size(), work);
    return !failed;
}

bool isSure(std::span<const Playable> programs, Uncertainty uncertainty, const Machine& machine,
            const Progress& progress) {
    const Program& first = programs.front().program;
    if (!uncertainty.margin || !first.hasWholeSteps) return false;
    const Bytes demand = demandOf(programs);
    const Bytes limit = *machine.limit();
    Bytes atRisk;
    for (const Playable& each : programs) atRisk = std::max(atRisk, each.program.atRisk);
    Bytes tight = limit - demand.times(*uncertainty.margin) - atRisk;
    // The real blocks will lie otherwise than the simulated ones, which matters little in expandable segments.
    const bool layoutMatters = uncertainty.otherLayout && !machine.settings.expandableSegments;
    if (layoutMatters) tight -= demand * threshold::unluckyLayout;
    std::vector limits{tight};
    if (tight != limit) limits.push_back(limit);
    if (!finishes(programs, machine, limits, progress, layoutMatters ? threshold::otherLayouts.count() : 0))
        return false;
    if (first.laterMicroBatches == Program::Later::None) return true;
    Program accumulating = first;
    addLaterMicroBatch(accumulating);
    return isSure(std::array{Playable(accumulating)}, uncertainty, machine, progress);
}

} // namespace

bool isSure(std::span<const Program> programs, Uncertainty uncertainty, const Machine& machine,
            const Progress& progress) {
    return isSure(playablesOf(programs), uncertainty, machine, progress);
}

Prediction predict(std::span<const Program> programs, Uncertainty uncertainty, const Machine& machine,
                   const Progress& progress) {
    const std::vector<Playable> played = playablesOf(programs);
    Prediction result{.demand = demandOf(played)};
    if (!machine.limit()) return result;
    const Bytes limit = *machine.limit();
    const bool exact = uncertainty.margin == 0 && !uncertainty.otherLayout;
    const bool sure = !exact && isSure(played, uncertainty, machine, progress);
    result.finishes = sure || finishes(played, machine, std::array{limit}, progress);
    if (result.finishes) {
        if (sure || (exact && programs.front().hasWholeSteps)) result.fits = Fits::Yes;
        result.probablyFits = result.fits != Fits::Yes && programs.front().hasWholeSteps;
        return result;
    }
    const Bytes generous =
        limit + result.demand.times(uncertainty.margin.value_or(0)) + result.demand * threshold::luckyLayout;
    if (exact || !finishes(played, machine, std::array{generous}, progress)) result.fits = Fits::No;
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
