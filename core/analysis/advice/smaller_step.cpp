#include "core/analysis/advice/advice.h"
#include "core/analysis/causes/long_sample.h"
#include "core/model/format.h"

#include <fmt/core.h>

namespace hw {
namespace {

std::string wordingOf(const Case& found, const CureTrial& trial) {
    const RunFacts& facts = found.analysis.facts;
    const std::optional<std::int64_t> rows = found.device != nullptr ? found.device->shape.rows : std::nullopt;
    switch (trial.cure) {
    case Cure::Pack:
        return "Pack instead of padding" + withSetting(facts, Knob::Packing) +
               (trial.amount > 0 ? fmt::format(", as {} of the batch is padding",
                                               formatShare(1 - Tokens(trial.amount) / *found.trials()->batch))
                                 : "");
    case Cure::FusedAttention:
        return "Use SDPA or FlashAttention, which store no scores" + withSetting(facts, Knob::Attention);
    case Cure::SmallerBatch:
        if (found.failure.phaseByStack() == Phase::Evaluation)
            return "Evaluate in smaller batches" + withSetting(facts, Knob::Evaluation);
        return (trial.amount == 0 ? "Use a smaller micro-batch"
                : rows            ? fmt::format("Use micro-batches of {} instead of {}", *rows / trial.amount, *rows)
                                  : fmt::format("Divide the micro-batch by {}", trial.amount)) +
               withSetting(facts, Knob::MicroBatch) + (trial.amount > 0 && rows ? "" : ", if it holds several samples");
    case Cure::ChunkLoss:
        return (trial.amount > 0 ? fmt::format("Compute the logits and the loss fused, or in {} chunks", trial.amount)
                                 : "Fuse or chunk the loss") +
               withSetting(facts, Knob::Loss);
    case Cure::Checkpoint: return "Checkpoint activations" + withSetting(facts, Knob::Checkpointing);
    case Cure::ContextParallel:
        return fmt::format("Split each sample over {} GPUs by context parallelism{}",
                           trial.amount > 0 ? std::to_string(trial.amount) : "several",
                           withSetting(facts, Knob::ContextParallel));
    case Cure::Offload: return "Offload the optimizer's state" + withSetting(facts, Knob::Offload);
    }
    return {};
}

std::string resultOf(const Case& found, const CureTrial& trial) {
    const Trials& trials = *found.trials();
    // These change only the batch, which the size model covers. The others change the code.
    const bool simulated = found.knowsWholeStep() && (trial.cure == Cure::Pack || trial.cure == Cure::SmallerBatch);
    const std::string saved = formatBytes(trials.demand - trial.demand, 1);
    if (!trial.fits)
        return fmt::format("saves {}, which is not enough alone ({})", saved, simulated ? "simulated" : "estimated");
    if (trials.ending == Ending::Unknown) return fmt::format("saves {} up to the failed request (estimated)", saved);
    return fmt::format("saves {}, and the step fits in {} ({})", saved, formatBytes(trial.demand, 1),
                       simulated ? "simulated" : "estimated");
}

/// Without trials, the traceback and the settings say which cures can apply.
std::vector<Cure> plausibleCures(const Case& found, bool alone) {
    const Failure& failure = found.failure;
    const RunFacts& facts = found.analysis.facts;
    const Phase phase = failure.phaseByStack();
    if (phase == Phase::Optimizer) return {Cure::Offload};
    if (phase == Phase::Init || phase == Phase::Load) return {};
    std::vector<Cure> cures;
    if (found.tracebackHas("eager_attention|attention_scores") ||
        (failure.traced && failure.traced->growth == Growth::Quadratic))
        cures.push_back(Cure::FusedAttention);
    if (!alone) cures.push_back(Cure::SmallerBatch);
    if (failure.traced ? failure.traced->category == Category::LogitsAndLoss
                       : failure.site && rolesOf(*failure.site).has(FrameRole::Loss))
        cures.push_back(Cure::ChunkLoss);
    if (!isSwitchedOn(facts, "checkpointing|recompute_granularity") && phase != Phase::Evaluation)
        cures.push_back(Cure::Checkpoint);
    if (alone) cures.push_back(Cure::ContextParallel);
    return cures;
}

} // namespace

void addSmallerStep(const Case& found, Advice& advice, std::size_t most, bool alone) {
    const Trials* trials = found.trials();
    std::vector<CureTrial> cures = trials != nullptr ? trials->cures : std::vector<CureTrial>();
    std::erase_if(cures, [&](const CureTrial& trial) {
        const Bytes saved = trials->demand - trial.demand;
        return (alone && trial.cure == Cure::SmallerBatch) ||
               saved * (trials->ending == Ending::Unknown ? 20 : 200) < trials->demand ||
               (!trial.fits && saved * 4 < trials->lacking);
    });
    std::ranges::stable_sort(cures, {}, [](const CureTrial& trial) { return trial.fits ? Bytes() : trial.demand; });
    for (const CureTrial& trial : std::span(cures).first(std::min(most, cures.size())))
        advice.push_back(fmt::format("{}: {}.", wordingOf(found, trial), resultOf(found, trial)));
    if (!cures.empty()) return;
    const std::vector<Cure> plausible = plausibleCures(found, alone);
    for (const Cure cure : std::span(plausible).first(std::min(most, plausible.size())))
        advice.push_back(wordingOf(found, {{}, cure, 0}) + " (untested).");
}

void addLengthCap(const Case& found, Advice& advice) {
    const std::optional<Tokens> longest = longestThatFits(found);
    const std::optional<TokenBudget> budget = tokenBudgetOf(found.analysis.facts);
    std::string text = longest ? "Cap lengths below " + formatTokens(*longest) + ", the longest that fits (simulated)"
                               : "Cap the samples' lengths";
    if (const Trials* trials = found.trials(); !longest && trials != nullptr && trials->largestBatch)
        text += fmt::format(", so that a micro-batch stays below {} (simulated)", formatTokens(*trials->largestBatch));
    else if (!longest && trials != nullptr && trials->largestShare && *trials->largestShare < 0.99)
        text = fmt::format("Cap the samples' size below {} of this batch's (simulated)",
                           formatShare(*trials->largestShare));
    text += budget ? std::string(budget->lengthCap) : withSetting(found.analysis.facts, Knob::LengthCap);
    advice.push_back(text + ". This loses data.");
}

} // namespace hw
