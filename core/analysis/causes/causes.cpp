#include "core/analysis/causes/causes.h"

#include "core/model/format.h"

#include <fmt/core.h>

namespace hw {

std::string Case::stepName(StepNumber step) const { return fmt::format("{} {}", analysis.facts.stepNoun, step); }

std::string Case::whatHappened() const {
    std::string text = !failure.step        ? "The run"
                       : failure.latestStep ? fmt::format("One of {}s {} to {}", analysis.facts.stepNoun, *failure.step,
                                                          *failure.latestStep)
                                            : capitalized(stepName(*failure.step));
    text +=
        failure.kind == FailureKind::Other || failure.kind == FailureKind::HostOom ? " failed" : " ran out of memory";
    if (failure.rank && analysis.hasSeveralRanks()) text += fmt::format(" on rank {}", *failure.rank);
    if (!failure.phase.empty() && failure.phase != nameOf(Phase::Forward)) text += " in " + failure.phase;
    return text;
}

std::optional<std::string> Case::requestEvidence(const std::optional<Factoring>& factoring) const {
    const MemoryFigures& figures = failure.figures;
    if (!figures.requested) return std::nullopt;
    const bool categorized = failure.traced && failure.traced->category != Category::Unknown;
    std::string text(categorized ? nameOf(failure.traced->category).label : "The code");
    if (failure.site && !failure.site->file.empty())
        text += " at " + locationOf(*failure.site);
    else if (!categorized)
        text = failure.phase == nameOf(Phase::Backward) ? "The backward pass" : "It";
    text += " asked for " + formatBytes(*figures.requested);
    if (factoring) text += " = " + factoring->text();
    if (figures.free) text += fmt::format(", with {} free", formatBytes(*figures.free));
    if (failure.traced && failure.traced->growth == Growth::Quadratic)
        text += ". It grows with the square of the length";
    return text + ".";
}

std::optional<SteadyGrowth> steadyGrowthOf(const DeviceDigest& device) {
    std::vector<Bytes> changes;
    Bytes total;
    // The first step makes the optimizer's state, and the second may still warm up.
    for (std::size_t i = 3; i < device.steps.size(); ++i) {
        if (!device.steps[i - 1].complete) continue;
        changes.push_back(device.steps[i].heldAtStart - device.steps[i - 1].heldAtStart);
        total += changes.back();
    }
    const auto rises = std::ranges::count_if(changes, [](Bytes change) { return change > Bytes(); });
    if (changes.size() < 4 || 10 * rises < 9 * std::ssize(changes) || median(changes) < mebibyte) return std::nullopt;
    return SteadyGrowth{total, total / std::ssize(changes)};
}

Verdict diagnose(const Analysis& analysis) {
    const Failure* failure = analysis.failure();
    if (failure == nullptr) return healthOf(analysis);
    const Case found{analysis, *failure, failure->digest ? &analysis.devices[*failure->digest] : nullptr};

    constexpr std::array tests{notDeviceMemory, kvCache, outlierSample};
    std::optional<Verdict> verdict;
    for (const auto test : tests)
        if (!verdict) verdict = test(found);
    if (!verdict) verdict = undetermined(found);

    const auto others = std::ranges::count(analysis.failures, failure->kind, &Failure::kind) - 1;
    if (others > 0)
        verdict->evidence.push_back(
            fmt::format("The run has {} of this kind.", counted(static_cast<std::size_t>(others), "other failure")));
    if (found.device != nullptr && found.device->numbersAmbiguous) {
        verdict->confidence = std::min(verdict->confidence, Confidence::Medium);
        verdict->evidence.emplace_back("The step's number is a guess: the trace fits the log in more than one place.");
    }
    std::optional<StepNumber> last;
    for (const auto& [number, step] : analysis.logged.steps)
        if (step.finished) last = number;
    if (found.device != nullptr && !found.device->steps.empty()) last = found.device->steps.back().number;
    if (failure->step && last > failure->latestStep.value_or(*failure->step) &&
        failure->certainty == Certainty::Certain)
        verdict->evidence.push_back(fmt::format("The run went on after it, to {}.", found.stepName(*last)));
    if (!failure->step && analysis.logged.steps.empty() && !analysis.facts.columns.empty())
        verdict->advice.emplace_back("No step was found in the log. If it has steps, name them with --step-column or "
                                     "--pattern, or under File › Steps and columns.");
    return *verdict;
}

} // namespace hw
