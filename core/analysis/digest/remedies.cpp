#include "core/analysis/changes/search.h"
#include "core/analysis/digest/digest.h"
#include "core/base/parallel.h"
#include "core/frameworks/framework.h"

#include <algorithm>

namespace hw {
namespace {

void addRest(const Program& step, ModelSummary& model) {
    if (const std::optional<FirstStep>& first = step.firstStep) {
        model.completesFirstStep = true;
        model.trainingUnknown = false;
        if (first->failedLayer || first->generates)
            std::tie(model.layers, model.failedLayer) = std::pair(first->layers, first->failedLayer);
        model.logits = first->logits;
        model.gradients = first->gradients;
        model.optimizerState = first->optimizerState;
        model.demand = std::max(model.demand, model.state());
        model.assumptions = first->assumptions;
    }
    if (step.hasSteadyStep) model.assumptions.push_back(Assumption::SteadyStep);
    if (!step.hasWholeSteps && std::ranges::count(model.assumptions, Assumption::RestUnknown) == 0)
        model.assumptions.push_back(Assumption::RestUnknown);
}

} // namespace

std::unique_ptr<const StepTable> tableOf(const DeviceDigest& device, RecordingId recording, const History& history,
                                         const LoggedSteps& logged, std::shared_ptr<const SizeModel> sizes) {
    std::vector<StepSummary> steps;
    std::ranges::copy_if(device.steps, std::back_inserter(steps),
                         [recording](const StepSummary& step) { return step.recording == recording; });
    if (!sizes) sizes = std::make_shared<SizeModel>(history, spansOf(steps));
    const bool hasLogsNumbers = device.numbering.isSurelyLogs();
    return std::make_unique<StepTable>(std::move(sizes), std::move(steps), device.shape,
                                       hasLogsNumbers ? &logged : nullptr);
}

void addRemedies(DeviceDigest& device, const Predictor& predictor) {
    const Program& step = predictor.steps().front();
    Remedies remedies{predictor.predict({}).demand, step.hasWholeSteps, predictor.habits()};
    ModelSummary& model = *device.model;
    model.demand = remedies.demand;
    addRest(step, model);
    model.waste = findWaste(predictor);
    device.remedies = std::move(remedies);
    device.awaitsFixes = true;
}

void addFixes(DeviceDigest& device, const Predictor& predictor) {
    const auto failure =
        std::ranges::find_if(device.failures, [](const TracedFailure& each) { return each.trials.has_value(); });
    std::optional<Trials> trials = failure != device.failures.end() ? failure->trials : std::nullopt;
    std::future<void> batches = std::async(launchFor(device.events), [&] {
        if (trials) addBatchesThatFit(*trials, predictor);
    });
    constexpr std::size_t effort = 600'000;
    SearchLimits limits{.effort = effort};
    const Stacks& stacks = *predictor.table.history.recording.stacks;
    for (const FrameId frame : stacks.frameIds())
        if (limits.without.empty() && refusesPacking(stacks.frame(frame))) limits.without = {Change::Kind::Packing};
    if (trials && trials->reproduced)
        device.remedies->options = cheapestThatFit(predictor, trials->machine, limits);
    else if (device.has.totals)
        device.remedies->options = bestSavings(predictor);
    batches.get();
    if (trials) failure->trials = std::move(trials);
    device.awaitsFixes = false;
}

} // namespace hw
