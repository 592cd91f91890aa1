#include "core/analysis/diagnosis/causes/long_sample.h"

#include <algorithm>

namespace hw {
namespace {

/// The step's longest may have gone to another rank, or to a micro-batch that was never reached.
std::vector<const Sample*> candidatesIn(const LoggedStep& step, std::optional<int> rank, std::optional<Tokens> batch) {
    std::vector<const Sample*> candidates;
    for (const Sample& sample : step.samples)
        if ((!sample.rank || !rank || sample.rank == rank) && sample.tokens <= batch.value_or(sample.tokens))
            candidates.push_back(&sample);
    return candidates;
}

/// The longest, unless the batch is a whole number of rows of another that is nearly as long.
const Sample* likeliestOf(std::span<const Sample* const> candidates, std::optional<Tokens> batch) {
    const auto exact = std::ranges::find_if(candidates, [&](const Sample* each) {
        return batch && each->tokens * threshold::clearOutlier > candidates.front()->tokens &&
               batch->count % each->tokens.count == 0;
    });
    return exact != candidates.end() ? *exact : candidates.front();
}

/// Without the steps that failed, whose samples were not usual ones.
std::vector<double> earlierLengths(const Analysis& analysis, StepNumber failing) {
    std::set<std::optional<StepNumber>> failed;
    for (const Failure& each : analysis.failures) failed.insert(each.step);
    std::vector<double> lengths;
    for (const auto& [number, step] : analysis.logged.steps)
        if (number < failing && step.longest && !failed.contains(number)) lengths.push_back(step.longest->real());
    return lengths;
}

} // namespace

double LongSample::timesUsual() const {
    if (score) return score->overMedian;
    if (step->longestPart) return tokens / *step->longestPart;
    return step->samples.size() > threshold::fewNeighbours ? tokens / std::max(Tokens(1), step->samples[1].tokens) : 1;
}

bool LongSample::standsOut() const {
    return score ? score->isOutlier() : timesUsual() >= threshold::clearOutlier || timesItsStep();
}

std::optional<double> LongSample::timesItsStep() const {
    std::optional<Tokens> usual = step->medianLength ? step->medianLength : step->meanLength;
    if (step->samples.size() >= threshold::fewNeighbours) usual = step->samples[step->samples.size() / 2].tokens;
    if (score || !(usual > Tokens()) || tokens / *usual < threshold::outlierWithinStep) return std::nullopt;
    return tokens / *usual;
}

std::optional<LongSample> findLongSample(const FailureContext& context, std::optional<Tokens> batchTokens) {
    const Failure& failure = context.failure;
    const DeviceDigest* device = context.device;
    const bool joined = device == nullptr || device->numbering.isSurelyLogs();
    LongSample result;
    result.step = context.analysis.logged.find(failure.step);
    if (result.step == nullptr || !result.step->longest || failure.latestStep || !joined ||
        !usesStepsSamples(failure.phase.kind))
        return std::nullopt;

    const std::vector<const Sample*> candidates = candidatesIn(*result.step, failure.rank, batchTokens);
    if (candidates.empty() && !result.step->samples.empty()) return std::nullopt;
    if (!candidates.empty()) result.sample = likeliestOf(candidates, batchTokens);
    result.tokens = result.sample != nullptr ? result.sample->tokens : *result.step->longest;
    if (result.tokens == Tokens() || result.tokens > batchTokens.value_or(result.tokens)) return std::nullopt;

    if (const std::vector<double> earlier = earlierLengths(context.analysis, *failure.step); !earlier.empty()) {
        result.score = outlierScoreOf(result.tokens.real(), earlier);
        result.timesTypical = result.tokens.real() / median(earlier);
    }
    result.alone = std::ranges::count_if(candidates, [&](const Sample* each) {
                       return each->tokens * threshold::grownTensor > result.tokens;
                   }) == 1;
    if (batchTokens) result.paddedRows = paddedRowsOf(*batchTokens, result.tokens);
    return result;
}

std::optional<LongSample> findLongSampleBefore(const FailureContext& context) {
    const Failure& failure = context.failure;
    const LoggedSteps& logged = context.analysis.logged;
    if (!failure.step || !failure.stepImplied || logged.longestOf(*failure.step)) return std::nullopt;
    const LoggedStep* step = logged.find(*failure.step - 1);
    if (step == nullptr || !step->longest) return std::nullopt;
    LongSample result{.step = step, .tokens = *step->longest};
    if (const std::vector<double> earlier = earlierLengths(context.analysis, *failure.step - 1); !earlier.empty())
        result.score = outlierScoreOf(result.tokens.real(), earlier);
    return result;
}

std::optional<Tokens> longestThatFits(const Analysis& analysis) {
    return longestOnEveryDevice(analysis, [&](const DeviceDigest& device) -> std::optional<Tokens> {
        const TracedFailure* traced = device.decidingFailure();
        if (traced == nullptr) return std::nullopt;
        const Trials& trials = *traced->trials;
        if (trials.longestSample || !trials.largestBatch || &device != analysis.device()) return trials.longestSample;
        // A digest that was made without the lengths has only the batch that fits. In a pack, the other samples stay.
        if (device.shape.rows && usesStepsSamples(traced->phase)) return *trials.largestBatch / *device.shape.rows;
        const std::optional<LongSample> sample = findLongSample({analysis, *analysis.failure()}, trials.batch);
        if (!sample) return std::nullopt;
        const Tokens longest = sample->tokens - (*trials.batch - *trials.largestBatch) / sample->paddedRows.value_or(1);
        return longest > Tokens() ? std::optional(longest) : std::nullopt;
    });
}

} // namespace hw
