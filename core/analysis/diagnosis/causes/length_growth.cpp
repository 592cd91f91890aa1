#include "core/analysis/diagnosis/causes/causes.h"

#include <algorithm>

namespace hw {
namespace {

/// The trend, if the sizes rose steadily and by much, and the last is on it.
std::optional<Trend> steadyRiseOf(const StepSeries& sizes) {
    std::optional<Trend> trend =
        sizes.trend(sizes.values.size() < 3 * threshold::fewNeighbours.count() ? threshold::fallsInMemory
                                                                               : threshold::fallsInLengths);
    if (!trend) return std::nullopt;
    trend->first = std::max(trend->first, std::ranges::min(sizes.values));
    const double last = sizes.values.back();
    const bool rose = std::min(trend->last, last) - trend->first >= trend->first * threshold::leastRise;
    return rose && last <= trend->last * threshold::outlierOverMedian ? trend : std::nullopt;
}

} // namespace

std::optional<Hypothesis> lengthGrowth(const FailureContext& context) {
    const std::optional<StepNumber> failing = context.failure.step;
    if (!usesStepsSamples(context.failure.phase.kind)) return std::nullopt;
    StepSeries longest;
    StepSeries mean;
    for (const auto& [number, step] : context.analysis.logged.steps) {
        if (number > failing.value_or(number)) break;
        if (step.longest) longest.add(number, step.longest->real());
        if (step.meanLength) mean.add(number, step.meanLength->real());
    }
    const bool reachesItsCap =
        longest.values.size() > threshold::fewNeighbours && longest.values.back() == median(longest.values);
    const bool byMean = !mean.values.empty() && (longest.values.empty() || reachesItsCap);
    StepSeries sizes = byMean ? mean : longest;

    // The log may reach further back than the trace, but only the trace shows batches that grow by their rows.
    const bool byTrace = context.device != nullptr && !steadyRiseOf(sizes);
    const bool byRows = byTrace && !sizes.values.empty();
    if (byTrace) sizes = {};
    for (const StepSummary& step : byTrace ? std::span(context.device->steps) : std::span<const StepSummary>())
        if (step.scale > 0 && step.number <= failing)
            sizes.add(step.number, step.batchTokens ? step.batchTokens->real() : step.scale);
    const std::optional<Trend> trend = steadyRiseOf(sizes);
    if (!trend) return std::nullopt;

    const bool inTokens = !byTrace || context.device->shape.scalePerToken;
    const auto length = [inTokens](double size) { return inTokens ? Tokens::from(size) : std::nullopt; };
    const auto known = static_cast<StepNumber>(sizes.steps.back());
    Hypothesis result(cause::lengthGrowth,
                      {ReasonKind::RisingSizes,
                       {{"rows", byRows},
                        {"traced", byTrace},
                        {"mean", byMean},
                        {"first", length(trend->first)},
                        {"last", length(sizes.values.back())},
                        {"times", Value::times(sizes.values.back() / trend->first)},
                        {"by", known < failing ? Value::step(known) : Value()}}},
                      {Change::Kind::EarlyBatch}, blocks::ofBatch);
    result.add(EvidenceKind::SteadyRise,
               {{"steps", sizes.values.size()}, {"each", trend->slope >= 1 ? length(trend->slope) : std::nullopt}});
    if (context.step.ending() == Ending::Unknown) context.addRequest(result);
    addSmallerStep(context, result.advice, 3);
    if (context.trials() != nullptr) addAllocatorSettings(context, result.advice);
    if (!byRows && context.device != nullptr && canSplitBatches(context.analysis, context.device))
        result.advice.push_back({AdviceKind::GuardBatches});
    if (!byRows) addLengthCap(context, result.advice);
    result.advice.push_back({AdviceKind::PlanForGrowth, {{"rows", byRows}}});
    return result;
}

} // namespace hw
