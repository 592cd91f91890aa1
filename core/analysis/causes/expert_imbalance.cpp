#include "core/analysis/advice/advice.h"
#include "core/model/format.h"

#include <fmt/core.h>

namespace hw {

std::optional<Finding> expertImbalance(const Case& found) {
    const Trials* trials = found.trials();
    if (trials == nullptr || !trials->surplus) return std::nullopt;
    const Trials::Surplus& surplus = *trials->surplus;
    const std::optional<BatchComparison>& batch = found.failure.traced->batch;
    constexpr double leastRatio = 1.5;
    if (surplus.inExperts * 5 < surplus.bytes * 4 || surplus.ratio < leastRatio || (batch && batch->grewThroughout))
        return std::nullopt;

    Finding finding{
        .verdict = {.cause = cause::expertImbalance,
                    .confidence = surplus.ratio >= 2.5 && surplus.namedExperts ? Confidence::High : Confidence::Medium,
                    .site = surplus.site},
        .bytes = trials->demand - surplus.without.demand,
        .suffices = surplus.without.fits,
        .inShort = fmt::format("the experts' tensors were {} their usual size", formatTimes(surplus.ratio))};
    Verdict& verdict = finding.verdict;
    const RunFacts& facts = found.analysis.facts;
    verdict.headline = fmt::format("{} because {}, on a usual input.", found.whatHappened(), finding.inShort);
    verdict.evidence = {fmt::format("The experts held {} more than this batch accounts for, most at {}. Nothing else "
                                    "grew, so the router is the likely reason (inferred).",
                                    formatBytes(surplus.inExperts), describe(surplus.site)),
                        found.demandEvidence()};
    if (!surplus.namedExperts)
        verdict.evidence.emplace_back(
            "That this code is a mixture's is inferred: its sizes change from call to call, whatever the input.");
    if (finding.suffices)
        verdict.evidence.push_back(
            fmt::format("With the usual load it would have finished, at {}.", formatBytes(surplus.without.demand)));
    verdict.advice.emplace_back(
        "Log the tokens of each expert, and strengthen the router's load balancing (untested).");
    addSmallerStep(found, verdict.advice, 2);
    addAllocatorSettings(found, verdict.advice);
    verdict.advice.push_back("Limit each expert's tokens" + withSetting(facts, Knob::Experts) + ". This drops tokens.");
    return finding;
}

} // namespace hw
