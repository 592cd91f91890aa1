#include "core/analysis/causes/causes.h"
#include "core/model/format.h"

#include <fmt/core.h>

namespace hw {
namespace {

std::optional<Verdict> growthWithoutFailure(const Analysis& analysis) {
    for (const DeviceDigest& device : analysis.devices) {
        const std::optional<SteadyGrowth> growth = steadyGrowthOf(device);
        if (!growth) continue;
        Verdict verdict;
        verdict.cause = cause::undetermined;
        verdict.headline = fmt::format("No failure yet, but the memory held between steps grows by about {} a step.",
                                       formatBytes(growth->perStep));
        verdict.evidence.push_back(fmt::format("It grew by {} on rank {} over {}. The cause is undetermined.",
                                               formatBytes(growth->total), device.rank,
                                               counted(device.steps.size(), analysis.stepNoun)));
        verdict.advice.emplace_back("Compare the flame at the start of an early step with that of a late one, to see "
                                    "which site keeps its blocks.");
        return verdict;
    }
    return std::nullopt;
}

Verdict healthByLog(const Analysis& analysis) {
    Verdict verdict;
    const auto finished =
        std::ranges::count_if(analysis.logged.steps, [](const auto& step) { return step.second.finished; });
    if (finished == 0) {
        verdict.headline = "The input shows no failure, and no memory in use.";
        verdict.advice.emplace_back("Open it together with the run's snapshot or its log.");
        return verdict;
    }
    std::optional<Bytes> peak;
    for (const auto& [number, step] : analysis.logged.steps) peak = std::max(peak, step.peakAllocated);
    verdict.confidence = Confidence::Medium;
    verdict.headline =
        fmt::format("No failure in {}{}.", counted(static_cast<std::size_t>(finished), "logged " + analysis.stepNoun),
                    peak ? ": memory peaked at " + formatBytes(*peak) : "");
    verdict.evidence.emplace_back(
        "This is from the log alone. A snapshot would show where the memory goes, and whether any leaks.");
    return verdict;
}

} // namespace

Verdict healthOf(const Analysis& analysis) {
    if (std::optional<Verdict> growing = growthWithoutFailure(analysis)) return *growing;
    const DeviceDigest* device = analysis.device();
    if (device == nullptr) return healthByLog(analysis);

    Verdict verdict;
    const std::size_t steps = device->steps.size();
    constexpr std::size_t stepsToSeeGrowth = 7;
    verdict.confidence = steps >= stepsToSeeGrowth ? Confidence::High : Confidence::Medium;
    verdict.headline = fmt::format("No failure{}: memory peaked at {} allocated, {} reserved.",
                                   steps > 0 ? " in " + counted(steps, analysis.stepNoun) : "",
                                   formatBytes(device->peaks.allocated), formatBytes(device->peaks.reserved));
    const auto highest =
        std::ranges::max_element(device->steps, {}, [](const StepSummary& step) { return step.peaks.allocated; });
    if (highest != device->steps.end() && highest->peaks.allocated == device->peaks.allocated)
        verdict.evidence.push_back(
            fmt::format("The peak was in {} {}{}{}.", analysis.stepNoun, highest->number,
                        analysis.hasSeveralRanks() ? fmt::format(" on rank {}", device->rank) : "",
                        highest->longest ? ", whose longest sample has " + formatTokens(*highest->longest) : ""));
    if (device->events <= 1)
        verdict.evidence.emplace_back(
            "The snapshot has no history: it shows one moment, and would not show a failure.");
    else
        verdict.evidence.emplace_back(steps >= stepsToSeeGrowth
                                          ? "The memory held between steps does not grow steadily."
                                          : "The trace has too few steps to show a leak.");
    return verdict;
}

} // namespace hw
