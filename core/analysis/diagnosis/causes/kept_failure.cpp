#include "core/analysis/diagnosis/causes/causes.h"
#include "core/analysis/diagnosis/causes/long_sample.h"

#include <algorithm>

namespace hw {

std::optional<Hypothesis> keptFailure(const FailureContext& context) {
    if (context.device == nullptr) return std::nullopt;
    const std::vector<StepSummary>& steps = context.device->steps;
    const auto step = std::ranges::find(steps, context.failure.step, &StepSummary::number);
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
    if (failed == step || left < context.step.available.value_or(step->peaks.reserved) * threshold::largeShare)
        return std::nullopt;

    const Value earlier = Value::step(failed->number);
    Hypothesis result(cause::leak, {ReasonKind::LeftFromFailure, {{"left", left}, {"step", earlier}}},
                      {Change::Kind::FreeBlocks, left.count}, blocks::ofEarlierSteps);
    result.add(EvidenceKind::HeldAfterFailure,
               {{"held", step->heldAtStart}, {"step", earlier}, {"before", failed->heldAtStart}});
    result.advice = {{AdviceKind::DropException}, {AdviceKind::CleanUpAfterFailure}};
    return result;
}

/// A retry fails on top of whatever the first try still holds, so its figures say little about the work itself.
std::optional<Hypothesis> failedRetry(const FailureContext& context) {
    const Failure& failure = context.failure;
    // Only an exception gets into a log. A library that probes for memory raises none.
    const auto first = std::ranges::find_if(context.analysis.failures, [&](const Failure& each) {
        return each.traced && each.digest == failure.digest && each.step == failure.step && each.logged;
    });
    if (!failure.step || first == context.analysis.failures.end() || &*first >= &failure) return std::nullopt;

    Hypothesis result(cause::undetermined, {ReasonKind::RetryFailed, {}});
    if (const std::optional<LongSample> sample = findLongSample(context, std::nullopt); sample && sample->standsOut())
        result.add(EvidenceKind::LongestSample,
                   {{"length", sample->tokens}, {"times", Value::times(sample->timesUsual())}});
    result.add(EvidenceKind::FirstTry, {{"size", first->traced->requested}, {"held", first->traced->state.allocated}});
    context.addRequest(result);
    result.advice.push_back({AdviceKind::RetryAfterExcept});
    addSmallerStep(context, result.advice, 2);
    return result;
}

} // namespace hw
