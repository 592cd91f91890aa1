#include "core/analysis/diagnosis/causes/causes.h"
#include "core/analysis/diagnosis/causes/long_sample.h"
#include "core/model/numbers.h"

#include <algorithm>

namespace hw {
namespace {

/// Without a trace, only the request's size can tie it to the sample.
std::optional<Factoring> factorByLoggedLength(const FailureContext& context, const LongSample& sample) {
    const std::vector<std::string>& sources = context.failure.sourceLines;
    for (const std::int64_t rows : {std::int64_t{std::ssize(sample.step->samples)}, std::int64_t{1}})
        if (context.figures.requested && rows > 0)
            if (auto factoring = factorByVocabulary(*context.figures.requested, sample.tokens * rows,
                                                    sources.empty() ? "" : sources.front()))
                return factoring;
    return std::nullopt;
}

/// With no other step to compare, a sample is long if one tensor of its own takes a large part of the GPU.
bool isAloneInTheLog(const FailureContext& context, const LongSample& sample) {
    const MemoryFigures& figures = context.figures;
    if (context.traced != nullptr || sample.score || !(sample.alone || sample.step->samples.empty()) ||
        !figures.capacity || !(figures.requested >= *figures.capacity * threshold::largeShare))
        return false;
    const std::optional<Factoring> factoring = factorByLoggedLength(context, sample);
    return factoring && (sample.alone || factoring->tokens == sample.tokens);
}

/// A whole batch of one length was probably logged with its padding, which hides the long sample among the others.
std::vector<const Sample*> tiedWith(const LongSample& longest) {
    std::vector<const Sample*> tied;
    bool others = false;
    for (const Sample& each : longest.step->samples)
        if (each.rank == longest.sample->rank)
            each.tokens == longest.tokens ? tied.push_back(&each) : (void)(others = true);
    if (tied.size() < 2 || (others && longest.paddedRows != std::ssize(tied))) tied.clear();
    return tied;
}

void addSourceOfLength(const LongSample& longest, Hypothesis& result) {
    const LoggedStep& step = *longest.step;
    if (step.longestPart && longest.tokens / *step.longestPart >= threshold::grownTensor)
        result.add(EvidenceKind::MetricHidesLength,
                   {{"metric", Value::term(step.longestPartName)},
                    {"logged", step.longestPart},
                    {"tool", longest.sample != nullptr ? longest.sample->toolTokens : std::nullopt},
                    {"by_rate", step.lengthSource == LoggedStep::LengthSource::RateTimesDuration}},
                   step.lengthIsInferred() ? Basis::Inferred : Basis::Recorded);
    if (step.lengthSource == LoggedStep::LengthSource::PromptPlusResponse)
        result.add(EvidenceKind::LengthFromParts, {}, Basis::Inferred);
}

void addOverTheMedian(const LongSample& longest, Hypothesis& result) {
    const LoggedStep& step = *longest.step;
    const bool byMean = !step.medianLength && step.samples.size() < threshold::fewNeighbours;
    const Value times = Value::times(longest.timesItsStep());
    result.reason.values.add("in_step", times);
    result.reason.values.add("mean", byMean);
    result.add(EvidenceKind::OverTheMedian,
               {{"length", longest.tokens},
                {"usual", Tokens::from(longest.tokens.real() / *longest.timesItsStep() + 0.5)},
                {"mean", byMean}});
}

void blameSample(const FailureContext& context, const LongSample& longest, std::optional<Tokens> batchTokens,
                 Hypothesis& result) {
    const std::vector<const Sample*> tied =
        longest.sample != nullptr ? tiedWith(longest) : std::vector<const Sample*>();
    // One of the same step and rank that the failing batch's size does not fit.
    const auto first = longest.sample != nullptr
                           ? std::ranges::find(longest.step->samples, longest.sample->rank, &Sample::rank)->tokens
                           : Tokens();
    std::optional<double> times = longest.timesTypical;
    const bool byItsStep = !times && context.batch() == nullptr && longest.timesUsual() < threshold::clearOutlier &&
                           longest.timesItsStep();
    if (!times && context.batch() != nullptr) times = context.batch()->score.overMedian;
    result.sample = {longest.sample != nullptr && tied.empty() ? longest.sample->id : "", longest.tokens, batchTokens,
                     times, longest.step->lengthIsInferred()};
    result.reason = {ReasonKind::LongSample,
                     {{"id", Value::sampleId(result.sample->id)},
                      {"length", longest.tokens},
                      {"about", result.sample->inferred},
                      {"likely", byItsStep},
                      {"times", byItsStep                           ? Value()
                                : times || longest.timesUsual() > 1 ? Value::times(times.value_or(longest.timesUsual()))
                                                                    : Value()},
                      {"typical", times.has_value()},
                      {"logged_maximum", longest.step->longestPart.has_value()},
                      {"tied", !tied.empty()},
                      {"several", longest.sample != nullptr && !longest.alone && first <= longest.tokens}}};

    if (byItsStep) addOverTheMedian(longest, result);
    if (!tied.empty() && !tied.front()->id.empty()) {
        std::vector<Value> ids(tied.size());
        std::ranges::transform(tied, ids.begin(), [](const Sample* each) { return Value::sampleId(each->id); });
        result.add(EvidenceKind::TiedSamples, {{"ids", ids}});
    }
    if (longest.paddedRows > 1)
        result.add(EvidenceKind::Padded, {{"rows", longest.paddedRows}, {"batch", batchTokens}}, Basis::Inferred);
    context.addRequest(result);
    if (first > longest.tokens) result.add(EvidenceKind::LongerSampleElsewhere, {{"length", first}}, Basis::Inferred);
    addSourceOfLength(longest, result);
}

/// The trace shows a large batch, and no input has a sample that accounts for it.
void blameBatch(const FailureContext& context, Hypothesis& result) {
    const DeviceDigest& device = *context.device;
    const BatchComparison& batch = *context.batch();
    const bool trains = usesStepsSamples(context.failure.phase.kind);
    const StepSummary* step = device.findStep(context.failure.step);
    // The rows are those of the training batches. Evaluation may have others.
    const std::optional<std::int64_t> rows =
        trains && batch.tokens && batch.tokens == step->batchTokens ? device.shape.rows : std::nullopt;
    const std::optional<std::int64_t> before =
        rows && step != device.steps.data() && !step->longestInferred ? paddedRowsOf(*(step - 1)) : std::nullopt;
    const bool moreRows = before && rows > before && paddedRowsOf(*step) == rows;
    const Value times = Value::times(batch.score.overMedian);

    result.sample = {{},
                     rows && !moreRows ? std::optional(*batch.tokens / *rows) : std::nullopt,
                     batch.tokens,
                     batch.score.overMedian,
                     true};
    result.reason = moreRows ? Reason{ReasonKind::MoreRows, {{"rows", rows}, {"before", before}, {"times", times}}}
                             : Reason{ReasonKind::LargeBatch,
                                      {{"length", rows > 1 ? result.sample->tokens : std::nullopt},
                                       {"batch", batch.tokens},
                                       {"times", times}}};
    context.addRequest(result);
    if (moreRows)
        result.add(EvidenceKind::NoSampleStandsOut, {{"length", step->longest}});
    else
        result.add(EvidenceKind::SizeFromAllocations,
                   {{"other_samples", !trains}, {"logged", step->longest && !step->longestInferred}, {"rows", rows}},
                   Basis::Inferred);
}

/// Where the simulator has no full step, the message's figures may still rule fragmentation out.
void ruleOutFragmentation(const FailureContext& context, Hypothesis& result) {
    const std::optional<Bytes> excess = context.excess();
    if (context.step.ending() != Ending::Unknown || !excess || !context.figures.reservedUnallocated) return;
    if (*excess > Bytes())
        result.add(EvidenceKind::NotFragmentation, {{"excess", excess}});
    else if (context.failure.phase.kind == Phase::Forward && Bytes() - *excess < context.figures.requested)
        result.add(EvidenceKind::ProbablyNotFragmentation,
                   {{"cache", context.figures.reservedUnallocated}, {"left", Bytes() - *excess}}, Basis::Inferred);
}

void adviseOnOutlier(const FailureContext& context, const std::optional<LongSample>& longest, Hypothesis& result) {
    const std::string_view budgetName = context.framework.tokenBudget;
    const auto logged = context.analysis.facts.settings.find(std::string(budgetName));
    const std::optional<Tokens> budget = logged == context.analysis.facts.settings.end()
                                             ? std::nullopt
                                             : Tokens::from(wholeNumber(logged->second).value_or(-1));
    const bool overBudget = !budgetName.empty() && longest && longest->tokens > budget;
    if (overBudget) result.add(EvidenceKind::TokenBudget, {{"name", Value::term(budgetName)}, {"budget", budget}});

    const bool mayPack = longest && longest->paddedRows > 1 && longest->alone;
    if (mayPack && context.trials() == nullptr)
        result.advice.push_back(adviceFor(context.analysis, context.device, {Change::Kind::Packing}));
    addSmallerStep(context, result.advice, 3, overBudget || (longest && longest->paddedRows == 1));
    addLongBatchSplit(context, result.advice);
    if (overBudget) result.advice.push_back({AdviceKind::TokenBudgetWillNotHelp, {}, budgetName});
    // From a log, a request that would just fit says nothing about the rest of such a step.
    if (context.excess() > Bytes() || context.step.ending() != Ending::Unknown)
        addAllocatorSettings(context, result.advice);
    addLengthCap(context, result.advice);
}

/// Where the trace has lost the steps before, the log's peaks show what they needed on top of what this one began with.
bool standsOutInLog(const FailureContext& context) {
    const StepSummary* step =
        context.step.earlierStepsUnseen ? context.device->findStep(context.failure.step) : nullptr;
    if (step == nullptr || context.traced->loopAccumulation || !usesStepsSamples(context.failure.phase.kind))
        return false;
    const auto riseTo = [step](Bytes peak) { return std::max(1.0, (peak - step->heldAtStart).real()); };
    std::vector<double> rises;
    std::ranges::transform(context.loggedPeaks(), std::back_inserter(rises), riseTo);
    const CategoryBytes& held = context.traced->state.categories;
    const Bytes results = held[Category::Activations] + held[Category::LogitsAndLoss] + held[Category::Temporaries];
    return !rises.empty() && 2 * results.real() > riseTo(held.total()) &&
           outlierScoreOf(riseTo(*context.step.memoryNeeded()), rises).isOutlier();
}

/// A log shows that the step had a long sample. Only the sizes show that this sample made it fail.
bool isShown(const FailureContext& context, const std::optional<LongSample>& longest, bool factors) {
    if (const BatchComparison* batch = context.batch())
        return batch->score.isOutlier() ||
               (batch->score.overMedian >= threshold::grownTensor && (longest || standsOutInLog(context)));
    if (longest)
        return factors || longest->timesItsStep() || longest->timesUsual() >= threshold::overwhelmingOutlier ||
               standsOutInLog(context);
    return !findLongSample(context, std::nullopt) && standsOutInLog(context);
}

void addDoubts(const FailureContext& context, const std::optional<LongSample>& longest, Hypothesis& result) {
    if (context.batch() == nullptr && !longest)
        return result.add(DoubtKind::EarlierStepsUnseen, {{"steps", context.device->steps.size()}});
    const std::optional<OutlierScore> score = context.batch() != nullptr ? context.batch()->score : longest->score;
    const bool compares = score || (result.factoring && (longest->standsOut() || longest->step->samples.size() > 1));
    if (!score || score->neighbours < threshold::fewNeighbours)
        result.add(compares ? DoubtKind::FewToCompare : DoubtKind::NothingToCompare,
                   {{"factors", result.factoring.has_value()}});
    else if (score->overMedian < threshold::clearOutlier)
        result.add(DoubtKind::NearUsualSpread, {{"times", Value::times(score->overMedian)}});
}

} // namespace

std::optional<Hypothesis> outlierSample(const FailureContext& context) {
    const Phase phase = context.failure.phase.kind;
    if (!usesStepsSamples(phase) && phase != Phase::Evaluation && phase != Phase::Generation) return std::nullopt;
    const BatchComparison* batch = context.batch();
    std::optional<Tokens> batchTokens = batch != nullptr ? batch->tokens : std::nullopt;
    std::optional<LongSample> longest = findLongSample(context, batchTokens);
    if (longest && !longest->standsOut() && !isAloneInTheLog(context, *longest)) longest.reset();

    Hypothesis result(cause::outlierSample, {ReasonKind::LargeBatch, {}}, {Change::Kind::UsualBatch}, blocks::ofBatch);
    result.ownsFailedRequest = true;
    if (context.traced != nullptr) result.factoring = context.traced->factoring;
    if (longest && !batchTokens) result.factoring = factorByLoggedLength(context, *longest);
    if (longest && !batchTokens && result.factoring) {
        batchTokens = result.factoring->tokens;
        longest->paddedRows = paddedRowsOf(*batchTokens, longest->tokens);
    }
    if (!isShown(context, longest, result.factoring.has_value())) return std::nullopt;

    if (longest)
        blameSample(context, *longest, batchTokens, result);
    else if (batch != nullptr)
        blameBatch(context, result);
    else
        context.addRequest(result);
    context.addLoggedPeaks(result);
    ruleOutFragmentation(context, result);
    addDoubts(context, longest, result);
    adviseOnOutlier(context, longest, result);
    return result;
}

std::optional<Hypothesis> longSampleBefore(const FailureContext& context) {
    const Phase phase = context.failure.phase.kind;
    if (context.traced != nullptr || !usesStepsSamples(phase) || context.analysis.running.infers()) return std::nullopt;
    const std::optional<LongSample> longest = findLongSampleBefore(context);
    if (!longest || !(longest->timesItsStep() || (longest->score && longest->standsOut() &&
                                                  longest->timesUsual() >= threshold::overwhelmingOutlier)))
        return std::nullopt;
    Hypothesis result(cause::outlierSample, {ReasonKind::LongSampleBefore,
                                             {{"step", Value::step(*context.failure.step - 1)},
                                              {"length", longest->tokens},
                                              {"about", longest->step->lengthIsInferred()}}});
    if (longest->score)
        result.reason.values.add("times", Value::times(longest->timesUsual()));
    else
        addOverTheMedian(*longest, result);
    addSourceOfLength(*longest, result);
    context.addRequest(result);
    result.add(DoubtKind::FailingLengthsUnlogged);
    addSmallerStep(context, result.advice, 3);
    std::erase_if(result.advice, [](const Advice& each) { return each.kind == AdviceKind::SmallerInput; });
    addLengthCap(context, result.advice);
    result.advice.push_back({AdviceKind::RecordLengths});
    return result;
}

} // namespace hw
