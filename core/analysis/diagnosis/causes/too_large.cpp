#include "core/analysis/changes/complete.h"
#include "core/analysis/diagnosis/causes/causes.h"

#include <algorithm>

namespace hw {
namespace {

Hypothesis doesNotFit(const FailureContext& context, Reason reason) {
    Hypothesis result(cause::tooLarge, std::move(reason),
                      {Change::Kind::MoreMemory, context.step.shortfall().value_or(Bytes()).count});
    result.ownsFailedRequest = true;
    return result;
}

/// Unless the search has said over how many GPUs.
void addSharding(const FailureContext& context, std::vector<Advice>& advice) {
    const auto shards = [](const Advice& each) { return includes(each.changes, Change::Kind::Shard); };
    if (std::ranges::none_of(advice, shards) &&
        !isRuledOut({{Change::Kind::Shard}}, changesRuledOut(context.analysis, context.device)))
        advice.push_back(adviceFor(context.analysis, context.device, {Change::Kind::Shard}));
}

/// Whether the failing step is like those that finished or, if no step ran its code, the first to run it.
bool isUsualStep(const FailureContext& context) {
    const Trials& trials = *context.trials();
    if (trials.ending == Ending::Unknown)
        return trials.inFirstStep || ((context.batch() == nullptr || context.failure.phase.kind == Phase::Evaluation) &&
                                      std::ranges::any_of(context.device->steps, &StepSummary::complete));
    return !trials.surplus || trials.surplus->bytes < trials.available * threshold::significantShare ||
           testChange(context.step, {Change::Kind::UsualLoad}).fits == Fits::No;
}

/// No step finished, so the model says what one needs.
std::optional<Hypothesis> tooLargeByModel(const FailureContext& context) {
    const std::optional<ModelSummary>& model = context.device->model;
    const Bytes available = context.trials()->available;
    if (!model || !model->completesFirstStep || model->demand <= available || context.step.earlierStepsUnseen)
        return std::nullopt;
    const bool noBatchFits = model->state() > available;
    const bool atLeast = std::ranges::count(model->assumptions, Assumption::RestUnknown) > 0;
    Hypothesis result = doesNotFit(context, {ReasonKind::FirstStepTooLarge,
                                             {{"need", model->demand},
                                              {"at_least", atLeast},
                                              {"state", model->state()},
                                              {"available", available},
                                              {"no_batch", noBatchFits}}});
    Values assumed;
    for (const Assumption each : model->assumptions) assumed.add(keyOf(each), true);
    result.add(EvidenceKind::Completed, assumed, Basis::Estimated);
    if (noBatchFits)
        result.add(EvidenceKind::NoBatchFits,
                   {{"parameters", model->parameters},
                    {"gradients", model->gradients},
                    {"optimizer", model->optimizerState},
                    {"available", available}},
                   Basis::Estimated);
    context.addRequest(result);
    if (!context.figures.capacity) result.add(DoubtKind::GpuSizeUnknown, {{"available", available}});

    const bool inOptimizer = context.traced->phase == Phase::Optimizer;
    addSmallerStep(context, result.advice, 3);
    if (noBatchFits || inOptimizer) addSharding(context, result.advice);
    if (noBatchFits || inOptimizer)
        result.advice.push_back({AdviceKind::SmallerBatchWillNotHelp, {{"state", noBatchFits}}});
    return result;
}

void addUsualBatch(const BatchComparison& batch, Hypothesis& result) {
    const OutlierScore& score = batch.score;
    result.add(EvidenceKind::UsualBatchSize,
               {{"times", Value::times(score.overMedian)},
                {"steps", score.neighbours},
                {"usual", score.overLargest < threshold::outlierOverLargest}},
               Basis::Inferred);
    // So few steps cannot show whether the batches are growing.
    if (score.neighbours < threshold::stepsToSeeALeak && score.overMedian - 1 >= threshold::leastRise)
        result.add(DoubtKind::FewToCompare);
}

void adviseOnSize(const FailureContext& context, bool stateDominates, bool certain, std::vector<Advice>& advice) {
    const Phase phase = context.traced->phase;
    const bool settingUp = phase == Phase::Init || phase == Phase::Load;
    if (!settingUp) addSmallerStep(context, advice, 3);
    if (stateDominates) addSharding(context, advice);
    if (phase == Phase::Optimizer || settingUp) advice.push_back({AdviceKind::SmallerBatchWillNotHelp});
    if (certain) addAllocatorSettings(context, advice);
    if (!stateDominates && (context.trials()->largestShare || context.trials()->longestSample))
        addLengthCap(context, advice);
}

std::optional<Hypothesis> tooLargeByTrace(const FailureContext& context) {
    if (std::optional<Hypothesis> completed = tooLargeByModel(context)) return completed;
    const Trials& trials = *context.trials();
    const TracedFailure& traced = *context.traced;
    const bool full = trials.ending != Ending::Unknown;
    const bool certain =
        *context.excess() + (full ? trials.available * threshold::unavoidableWaste : Bytes()) > Bytes();
    const Bytes toCome =
        certain || full ? Bytes() : leastStillToCome(traced.phase, traced.state.categories, traced.requested);
    if (!isUsualStep(context) || (!certain && *context.excess() + toCome <= Bytes())) return std::nullopt;

    const bool settingUp = traced.phase == Phase::Init || traced.phase == Phase::Load;
    const CategoryBytes& held = traced.state.categories;
    const Bytes state = held[Category::Parameters] + held[Category::Gradients] + held[Category::OptimizerState];
    const bool stateDominates = settingUp || state > (traced.state.allocated - state) * threshold::clearLead;
    const bool isNewWork = !trials.inFirstStep && !full;
    Hypothesis result = doesNotFit(context, {stateDominates ? ReasonKind::StateTooLarge : ReasonKind::StepTooLarge,
                                             {{"need", trials.memoryNeeded + toCome},
                                              {"available", trials.available},
                                              {"full", trials.ending == Ending::Modelled},
                                              {"about", !certain && full},
                                              {"batch", isNewWork}}});
    context.addStepNeed(result);
    if (!certain)
        result.add(EvidenceKind::StillToCome, {{"more", toCome}, {"adam", traced.phase == Phase::Optimizer}},
                   Basis::Inferred);
    if (full && traced.batch) addUsualBatch(*traced.batch, result);
    context.addRequest(result);
    if (isNewWork && !stateDominates) result.add(DoubtKind::FewToCompare);
    if (settingUp) result.add(DoubtKind::MayBeCopyInSetUp);
    if (!context.figures.capacity) result.add(DoubtKind::GpuSizeUnknown, {{"available", trials.available}});

    adviseOnSize(context, stateDominates && state > Bytes(), certain, result.advice);
    return result;
}

std::optional<Hypothesis> tooLargeByLog(const FailureContext& context) {
    const Failure& failure = context.failure;
    const MemoryFigures& figures = context.figures;
    // Only XLA's compiler reports a whole program's need, and so no state of an allocator.
    const bool wholeProgram =
        figures.capacity && figures.requested > figures.capacity && !figures.free && !figures.allocated;
    const Running& running = context.analysis.running;
    const bool makesState = failure.phase.kind == Phase::Init || failure.phase.kind == Phase::Load ||
                            context.tracebackHas("^_init_group$") || running.preparesWeights();
    // Where lengths vary, the first batch can be an outlier as well as any other.
    const bool firstStep = context.framework.hasFixedShapes && !context.step.earlierStepsFinished && failure.step &&
                           *failure.step <= 1 && !failure.latestStep;
    if (!wholeProgram && !makesState && !firstStep) return std::nullopt;

    Hypothesis result =
        wholeProgram ? Hypothesis(cause::tooLarge, {ReasonKind::ProgramTooLarge,
                                                    {{"need", figures.requested}, {"capacity", figures.capacity}}})
                     : doesNotFit(context, {makesState ? ReasonKind::StateTooLarge : ReasonKind::StepTooLarge, {}});
    const Values made{{"weights", running.has(Activity::LoadingModel) || running.infers()},
                      {"trial", running.has(Activity::EngineProfiling)},
                      {"merge", running.has(Activity::MergingAdapter)},
                      {"upcast", running.has(Activity::Upcasting)},
                      {"refused", failure.symptom == Symptom::ModelDoesNotFit}};
    result.add(wholeProgram ? EvidenceKind::FixedShapes
               : makesState ? EvidenceKind::MakingState
                            : EvidenceKind::FirstStepFailed,
               made);
    if (!wholeProgram) context.addRequest(result);
    for (const auto& [name, value] : made.entries) result.reason.values.add(name, value);
    if (!makesState || !running.activities.empty() || running.infers() || context.framework.usesJax)
        addSmallerStep(context, result.advice, context.framework.usesJax ? 4 : 3);
    if (failure.symptom == Symptom::ModelDoesNotFit)
        result.advice.push_back({AdviceKind::FindProcesses, {{"check", true}}});
    if (!running.has(Activity::LoadingModel) && !running.preparesWeights() && !context.framework.usesJax)
        addSharding(context, result.advice);
    return result;
}

} // namespace

std::optional<Hypothesis> tooLarge(const FailureContext& context) {
    return context.trials() != nullptr ? tooLargeByTrace(context) : tooLargeByLog(context);
}

} // namespace hw
