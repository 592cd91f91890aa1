#include "core/analysis/diagnosis/causes/causes.h"
#include "core/analysis/diagnosis/risk/polls.h"
#include "core/frameworks/vocabularies.h"
#include "core/model/numbers.h"
#include "core/text/text.h"

#include <algorithm>

namespace hw {
namespace {

/// Figures that bear on the cause, without a claim that any of them is it.
void addObservations(const FailureContext& context, Hypothesis& result) {
    const MemoryFigures& figures = context.figures;
    if (figures.allocated && figures.reservedUnallocated > Bytes())
        result.add(EvidenceKind::CacheDidNotServe, {{"allocated", figures.allocated},
                                                    {"cache", figures.reservedUnallocated},
                                                    {"private", figures.cachedInPrivatePools}});
    if (figures.allowed) result.add(EvidenceKind::ProcessLimit, {{"cap", figures.allowed}});
    if (const auto others = context.failure.otherProcesses(); others > Bytes())
        result.add(EvidenceKind::OthersHeld, {{"held", others}});
    context.addStepNeed(result);
    context.addLoggedPeaks(result);
    if (const Trials* trials = context.trials();
        trials != nullptr && trials->surplus &&
        trials->surplus->bytes > trials->available * threshold::significantShare)
        result.add(EvidenceKind::SitesGrew, {{"site", trials->surplus->site}, {"more", trials->surplus->bytes}},
                   Basis::Estimated);
    if (const BatchComparison* batch = context.batch(); batch != nullptr && !isInterlude(context.failure.phase.kind))
        result.add(EvidenceKind::UsualBatchSize,
                   {{"times", Value::times(batch->score.overMedian)}, {"steps", batch->score.neighbours}},
                   Basis::Inferred);
}

/// A size alone fits any vocabulary, with some number of tokens. So nothing is said unless the run's is known.
void addAsLogits(const FailureContext& context, Hypothesis& result) {
    const Failure& failure = context.failure;
    const Running& running = context.analysis.running;
    const auto setting = [&](const char* path) {
        return wholeNumber(loggedSetting(context.analysis.facts, path).value_or(""));
    };
    std::optional<double> vocabulary = setting("vocab_size");
    if (!vocabulary) vocabulary = vocabularyOf(context.analysis.facts.modelName);
    for (const Frame& frame : failure.traceback)
        if (!vocabulary && baseName(frame.file).starts_with("modeling_")) vocabulary = vocabularyOf(frame.file);
    const bool inLoss = running.has(Activity::Logits) || running.has(Activity::Entropy);
    // The backward pass, or no traceback at all, leaves the site open.
    const bool isOpen =
        (failure.traceback.empty() || failure.phase.kind == Phase::Backward) && running.activities.empty();
    if (!vocabulary || !(failure.figures.requested >= gibibyte * 2) || !failure.figures.capacity || !(inLoss || isOpen))
        return;
    // Only Megatron's kind of code divides the vocabulary without a setting that says so.
    const std::optional<double> parts = setting("tensor_(?:model_)?parallel_size");
    const bool mayDivide = !context.framework.nameOf(Setting::PartialSharding).empty();
    std::vector<Value> ways;
    for (const Factoring& way : factorAsLogits(*failure.figures.requested, *vocabulary, parts || mayDivide ? parts : 1))
        ways.push_back(way.value());
    if (!ways.empty()) result.add(EvidenceKind::AsLogits, {{"in_loss", inLoss}, {"ways", ways}}, Basis::Inferred);
}

void adviseOnRecording(const FailureContext& context, std::vector<Advice>& advice) {
    const bool lacksWholeStep = context.device != nullptr &&
                                std::ranges::none_of(context.device->steps, &StepSummary::complete) &&
                                context.device->startsLate;
    advice.push_back({context.traced == nullptr ? AdviceKind::RecordSnapshot
                      : lacksWholeStep          ? AdviceKind::RecordMoreEntries
                                                : AdviceKind::LookAtSites});
    const LoggedStep* step = context.analysis.logged.find(context.failure.step);
    if ((step == nullptr || !step->longest) && (context.traced != nullptr || context.failure.step) &&
        !context.analysis.running.infers())
        advice.push_back({AdviceKind::RecordLengths});
}

} // namespace

std::optional<Hypothesis> undetermined(const FailureContext& context) {
    const bool exceeds = context.requestExceedsGpu();
    const Failure& failure = context.failure;
    Hypothesis result(
        cause::undetermined,
        {ReasonKind::Unknown,
         {{"size", exceeds ? context.figures.requested : std::nullopt},
          {"capacity", context.figures.capacity},
          {"message", Value::message(failure.symptom == Symptom::ErrorAfterRefusal ? "" : failure.message)}}});
    context.addRequest(result);
    if (usesMathKernel(context)) result.add(EvidenceKind::MathKernel, {}, Basis::Inferred);
    addPolledUse(context.analysis.facts, result);
    if (context.traced == nullptr) addAsLogits(context, result);
    addObservations(context, result);
    const MemoryFigures& figures = context.figures;
    const bool large = figures.capacity && figures.requested >= *figures.capacity * threshold::largeShare;
    const Running& running = context.analysis.running;
    const bool hadRoom =
        figures.requested && !figures.allowed && figures.free > *figures.requested + threshold::usualContext.bytes();
    const bool mayBeFragmented = context.excess() && *context.excess() <= Bytes() &&
                                 figures.reservedUnallocated >= *context.step.available * threshold::significantShare;
    if (hadRoom) result.add(EvidenceKind::RefusedWithRoom);
    // The request is then the tool's own, or its size says all.
    const bool isOpen = !running.has(Activity::Tuning) && !running.has(Activity::BlockMask) &&
                        !usesMathKernel(context) && !running.has(Activity::SuppressingBoxes);
    if (isOpen || hadRoom)
        result.add(EvidenceKind::LikelyCauses,
                   {{"had_room", hadRoom},
                    {"no_samples", running.work == Running::Work::WithoutModel || !context.usesPyTorch()},
                    {"exceeds", exceeds},
                    {"inference", running.infers()},
                    {"optimizer", context.failure.phase.kind == Phase::Optimizer},
                    {"experts", context.tracebackHas(FrameRole::Experts)},
                    {"large_request", large},
                    {"fragmentation", mayBeFragmented}},
                   Basis::Inferred);
    if (context.traced == nullptr) {
        if (hadRoom) result.advice.push_back({AdviceKind::FindHiddenLimit});
        addSmallerStep(context, result.advice, context.framework.usesJax ? 5 : 4);
        if (mayBeFragmented) addAllocatorSettings(context, result.advice);
        if (!context.usesPyTorch() || running.work == Running::Work::Serving) return result;
    }

    adviseOnRecording(context, result.advice);
    if (context.traced != nullptr) addSmallerStep(context, result.advice, 2);
    return result;
}

} // namespace hw
