#include "core/analysis/changes/predictor.h"
#include "core/analysis/changes/rewrites.h"
#include "core/analysis/diagnosis/advice/advice.h"
#include "core/analysis/digest/digest.h"
#include "core/analysis/plan/what_if.h"

#include <algorithm>

namespace hw {

std::vector<Advice> choicesFor(const Analysis& analysis, const DeviceDigest& device, const History& history,
                               const Changes& chosen, const Progress& progress) {
    const std::unique_ptr<const StepTable> table =
        tableOf(device, recordingToSimulate(device), history, analysis.logged);
    const Predictor predictor(*table, progress);
    const Remedies asItIs{predictor.predict({}).demand, predictor.steps().front().hasWholeSteps, predictor.habits()};
    std::vector<Advice> choices;
    for (const Rewrite& rewrite : rewrites()) {
        Change change{rewrite.kind};
        if (const auto given = std::ranges::find(chosen, rewrite.kind, &Change::kind); given != chosen.end()) {
            change = *given;
        } else if (rewrite.amount == Rewrite::Amount::Needed) {
            const std::vector<std::int64_t> amounts =
                rewrite.amounts != nullptr ? rewrite.amounts(asItIs.habits) : std::vector<std::int64_t>();
            const bool resizes = rewrite.kind == Change::Kind::BatchSize && asItIs.habits.samples;
            if (amounts.empty() && !resizes) continue;
            change.amount = resizes ? 2 * *asItIs.habits.samples : amounts.front();
        }
        if (std::ranges::count(chosen, change) > 0 || predictor.applies(change))
            choices.push_back(adviceFor(analysis, device, asItIs, predictor.predict({change})));
    }
    std::ranges::stable_sort(choices, {}, [](const Advice& each) {
        return each.changes.front().kind == Change::Kind::BatchSize ? Cost::LosesData : each.cost;
    });
    return choices;
}

} // namespace hw
