#include "core/analysis/causes/causes.h"
#include "core/model/format.h"

#include <fmt/core.h>

namespace hw {

std::optional<Finding> keptFailure(const Case& found) {
    if (found.device == nullptr) return std::nullopt;
    const std::vector<StepSummary>& steps = found.device->steps;
    const auto step = std::ranges::find(steps, found.failure.step, &StepSummary::number);
    if (step == steps.end() || step == steps.begin()) return std::nullopt;
    // The first step also leaves state that is meant to last.
    auto failed = step;
    Bytes left;
    for (auto each = steps.begin() + 1; each != step; ++each) {
        const Bytes stillHeld = std::min((each + 1)->heldAtStart, step->heldAtStart) - each->heldAtStart;
        if (!each->failedAt || stillHeld <= left) continue;
        failed = each;
        left = stillHeld;
    }
    if (failed == step || left * 10 < found.failure.usable().value_or(step->peaks.reserved)) return std::nullopt;

    const std::string earlier = found.stepName(failed->number);
    Finding finding =
        Finding::of(found, cause::leak, left, fmt::format("{} was left over from {}", formatBytes(left), earlier));
    Verdict& verdict = finding.verdict;
    verdict.confidence = std::min(verdict.confidence, Confidence::Medium);
    verdict.headline = fmt::format("{} because {}, which had failed too.", found.whatHappened(), finding.inShort);
    verdict.evidence.insert(verdict.evidence.begin(),
                            fmt::format("It began with {} held, and {} with {}.", formatBytes(step->heldAtStart),
                                        earlier, formatBytes(failed->heldAtStart)));
    verdict.advice.emplace_back("Drop the caught exception, whose traceback holds the failed step's tensors: keep only "
                                "its text, and retry after the except block rather than in it (untested).");
    verdict.advice.emplace_back("After a failure, delete the outputs and the loss, and call zero_grad() (untested).");
    return finding;
}

} // namespace hw
