#include "core/analysis/causes/long_sample.h"
#include "core/model/format.h"

#include <fmt/core.h>

namespace hw {
namespace {

/// Scales all that a usual step allocates by the tokens, which overstates it, and leaves room for fragmentation.
std::optional<Bytes> peakIfItFits(const Case& found, Tokens tokens) {
    const Failure& failure = found.failure;
    const StepSummary* step = found.device != nullptr ? found.device->findStep(failure.step) : nullptr;
    if (step == nullptr || !failure.traced->batch || !failure.usable()) return std::nullopt;
    const BatchComparison& batch = *failure.traced->batch;
    if (!batch.usualTokens || batch.hasQuadraticTerm) return std::nullopt;
    const double peak = (step->heldAtStart - failure.sleeping()).real() +
                        batch.usualRise.real() * std::max(1.0, tokens / *batch.usualTokens);
    return peak < 0.9 * failure.usable()->real() ? Bytes::from(peak) : std::nullopt;
}

std::string packingAdvice(const Case& found, const LongSample& sample) {
    std::string text = "Pack instead of padding";
    if (!sample.realTokens) return text + ", or give long samples a micro-batch of their own (untested).";
    text += fmt::format(": {} of the batch is padding",
                        formatShare(1 - *sample.realTokens / (sample.tokens * *sample.paddedRows)));
    const std::optional<Bytes> peak = peakIfItFits(found, *sample.realTokens);
    if (!peak) return text + " (untested).";
    return text + fmt::format(". Its {} real tokens would peak near {} (estimated).",
                              formatCount(sample.realTokens->count), formatBytes(*peak, 0));
}

} // namespace

std::vector<std::string> outlierAdvice(const Case& found, const std::optional<LongSample>& sample) {
    const Failure& failure = found.failure;
    const std::optional<TokenBudget> budget = tokenBudgetOf(found.analysis.facts);
    const bool inLoss = failure.traced ? failure.traced->category == Category::LogitsAndLoss
                                       : failure.site && rolesOf(*failure.site).has(FrameRole::Loss);
    std::vector<std::string> advice;
    if (sample && sample->paddedRows > 1 && sample->alone) advice.push_back(packingAdvice(found, *sample));
    if (failure.traced && failure.traced->growth == Growth::Quadratic)
        advice.emplace_back(
            "Use an attention kernel that does not store the scores, such as SDPA or FlashAttention (untested).");
    if (inLoss)
        advice.emplace_back("Chunk or fuse the loss, so that all tokens' logits never exist at once (untested).");
    if (!sample || !sample->paddedRows)
        advice.emplace_back("Use a smaller micro-batch, if the failing one holds several samples (untested).");
    if (!sample || sample->paddedRows.value_or(1) == 1)
        advice.emplace_back("Split long samples across GPUs with context parallelism (untested).");
    advice.push_back(std::string(budget ? budget->lengthCap : "Truncate or drop the longest samples") +
                     ". This loses data.");
    if (budget && sample && sample->tokens > budget->value.value_or(Tokens()))
        advice.push_back(fmt::format("Lowering {} will not help: this sample would still get a micro-batch of its own.",
                                     budget->setting));
    return advice;
}

} // namespace hw
