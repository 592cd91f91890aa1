#include "core/analysis/changes/rewrites.h"

#include "core/frameworks/optimizers.h"

#include <algorithm>
#include <cmath>

namespace hw {
namespace {

using Amounts = std::vector<std::int64_t>;
using Made = std::optional<std::int64_t>;

Amounts once(const StepHabits&) { return {0}; }
Amounts chunks(const StepHabits&) { return {8, 32}; }
Amounts gpus(const StepHabits&) { return {2, 4, 8, 16, 32, 64}; }
Amounts usualRank(const StepHabits&) { return {16}; }

/// But the run's own.
Amounts allOptimizers(const StepHabits& habits) {
    const Optimizer* own = habits.optimizers.empty() ? nullptr : optimizerOfClass(habits.optimizers.front());
    Amounts amounts;
    for (std::size_t i = 0; i < optimizerKeys().size(); ++i)
        if (&optimizers()[i] != own) amounts.push_back(static_cast<std::int64_t>(i) + 1);
    return amounts;
}

/// Parts of equal size, from a half down to one sample.
Amounts partsOf(std::optional<std::int64_t> samples) {
    if (!samples) return {2, 4};
    Amounts parts;
    for (std::int64_t each = 2; each <= *samples; ++each)
        if (*samples % each == 0 && (parts.empty() || 2 * each >= 3 * parts.back() || each == *samples))
            parts.push_back(each);
    return parts;
}

/// A quarter of the layers at a time. 0 stands for all.
Amounts someLayers(const StepHabits& habits) {
    Amounts counts;
    for (std::int64_t quarters = 1; quarters < 4 && !habits.unevenLayers; ++quarters)
        if (const std::int64_t count = (habits.layers - habits.checkpointedLayers) * quarters / 4; count > 1)
            counts.push_back(habits.checkpointedLayers + count);
    counts.erase(std::ranges::unique(counts).begin(), counts.end());
    counts.push_back(0);
    return counts;
}

Made madeIf(bool holds, std::int64_t amount = 0) { return holds ? Made(amount) : std::nullopt; }

template <Change::Kind Which> Made nothingLeftToDo(const StepHabits& before, const StepHabits& after) {
    return madeIf(std::ranges::count(before.openTo, Which) > std::ranges::count(after.openTo, Which));
}

Made dividedBy(std::optional<std::int64_t> before, std::optional<std::int64_t> after) {
    return before > after && after > 0 && *before % *after == 0 ? Made(*before / *after) : std::nullopt;
}

Made splitBetween(const StepHabits& before, const StepHabits& after) {
    const Made parts = dividedBy(after.microBatches, before.microBatches);
    return !before.samples || !after.samples || dividedBy(before.rows(), after.rows()) == parts ? parts : std::nullopt;
}

bool hasSameWeights(const StepHabits& before, const StepHabits& after, std::int64_t parts) {
    return std::abs((after.weights * parts - before.weights).real()) < before.weights.real() * threshold::sizeTolerance;
}

Made shardedBetween(const StepHabits& before, const StepHabits& after) {
    if (before.gathersWeights || !after.gathersWeights || after.weights <= Bytes()) return std::nullopt;
    const std::int64_t parts = std::llround(before.weights / after.weights);
    return madeIf(hasSameWeights(before, after, parts), parts);
}

std::span<const Rewrite> allRewrites() {
    using enum Change::Kind;
    using enum Cost;
    using enum Rewrite::Amount;
    using Habits = const StepHabits&;
    constexpr bool onRequest = false;
    static constexpr auto table = std::to_array<Rewrite>({
        {UsualBatch, "", rescaleBatch},
        {EarlyBatch, "", rescaleBatch},
        {UsualLoad, "", dropSurplus},
        {LongestSample, "", setLongestSample, LosesData, &threshold::resizeError},
        {LengthCap, "length", capLengths, LosesData, &threshold::resizeError, Needed},
        {FreeOutputs, "free_outputs", freeOutputs, Free, &threshold::exactChangeError, Absent, once,
         [](Habits before, Habits after) {
             return nothingLeftToDo<NoGrad>(before, after) ? Made() : nothingLeftToDo<FreeOutputs>(before, after);
         }},
        {NoGrad, "no_grad", dropGraphs, Free, &threshold::lifetimeError, Absent, once, nothingLeftToDo<NoGrad>},
        {EarlyZeroGrad, "early_zero_grad", zeroGradEarly, Free, &threshold::exactChangeError, Absent, once,
         nothingLeftToDo<EarlyZeroGrad>},
        {FusedAttention, "fused_attention", fuseAttention, Free, &threshold::fusedAttentionError, Absent, once,
         nothingLeftToDo<FusedAttention>},
        {Packing, "packing", pack, Free, &threshold::resizeError, Absent, once,
         [](Habits before, Habits after) { return madeIf(before.padded && after.packed); }},
        {Bf16, "bf16", useBf16, OtherNumerics, &threshold::bf16Error, Absent, once,
         [](Habits before, Habits after) {
             return madeIf(!before.halfPrecision && !after.gathersWeights && hasSameWeights(before, after, 2));
         }},
        {Autocast, "autocast", useAutocast, OtherNumerics, &threshold::roughChangeError, Absent, once,
         [](Habits before, Habits after) {
             return madeIf(!before.autocasts && after.autocasts && hasSameWeights(before, after, 1));
         }},
        {Lora, "lora", useLora, OtherNumerics, &threshold::roughChangeError, Needed, usualRank, nullptr, onRequest},
        {Compile, "compile", compile, OtherNumerics, nullptr, Absent, once,
         [](Habits before, Habits after) { return madeIf(!before.compiled && after.compiled); }},
        {ChunkedLoss, "chunked_loss", chunkLoss, Slower, &threshold::lifetimeError, Needed, chunks,
         [](Habits before, Habits after) { return madeIf(!before.chunksLoss && after.chunksLoss); }},
        {NoCheckpointing, "no_checkpointing", stopCheckpointing, Free, &threshold::resizeError, Optional, nullptr,
         [](Habits before, Habits after) {
             return madeIf(after.checkpointedLayers < before.checkpointedLayers && after.layers == before.layers,
                           after.checkpointedLayers == 0 ? 0 : before.checkpointedLayers - after.checkpointedLayers);
         }},
        {Checkpointing, "checkpointing", checkpoint, Slower, &threshold::lifetimeError, Optional, someLayers,
         [](Habits before, Habits after) {
             return madeIf(after.checkpointedLayers > before.checkpointedLayers && before.layers > 0,
                           after.checkpointedLayers == after.layers || after.unevenLayers ? 0
                                                                                          : after.checkpointedLayers);
         }},
        {OffloadActivations, "offload_activations", offloadActivations, Slower, &threshold::roughChangeError, Absent,
         once, nullptr, onRequest},
        {Change::Kind::Optimizer, "optimizer", changeOptimizer, OtherNumerics, &threshold::lifetimeError, Needed,
         allOptimizers, nullptr, onRequest, optimizerKeys},
        {FusedOptimizer, "fused_optimizer", fuseOptimizer, Free, &threshold::exactChangeError, Absent, once,
         [](Habits before, Habits after) {
             return after.state > Bytes() ? nothingLeftToDo<FusedOptimizer>(before, after) : Made();
         }},
        {OffloadOptimizer, "offload_optimizer", offloadOptimizer, Slower, &threshold::exactChangeError, Absent, once,
         [](Habits before, Habits after) {
             return after.microBatches > 0 ? nothingLeftToDo<OffloadOptimizer>(before, after) : Made();
         }},
        {Shard, "shard", shard, MoreGpus, &threshold::shardError, Needed, gpus, shardedBetween},
        {ContextParallel, "context_parallel", splitLengths, MoreGpus, nullptr, Needed, gpus},
        {BatchSize, "batch_size", setBatchSize, Free, &threshold::resizeError, Needed, nullptr,
         [](Habits before, Habits after) {
             return madeIf(before.samples && after.samples && before.rows() != after.rows() &&
                               before.microBatches == after.microBatches,
                           after.samples.value_or(0));
         }},
        {SplitEvaluation, "split_eval", splitEvaluation, Free, &threshold::exactChangeError, Needed,
         [](Habits habits) { return partsOf(habits.evaluationSamples); },
         [](Habits before, Habits after) { return dividedBy(before.evaluationSamples, after.evaluationSamples); }},
        {SplitBatch, "split_batch", splitBatch, Slower, &threshold::exactChangeError, Needed,
         [](Habits habits) { return partsOf(habits.samples); }, splitBetween},
        {SplitLongBatch, "split_long_batch", splitLongBatch, Slower, &threshold::exactChangeError, Needed,
         [](Habits habits) { return partsOf(habits.samples); }, nullptr, onRequest},
    });
    return table;
}

} // namespace

std::span<const Rewrite> rewrites() {
    return {std::ranges::find_if_not(allRewrites(), &std::string_view::empty, &Rewrite::name), allRewrites().end()};
}

const Rewrite* rewriteOf(Change::Kind kind) {
    const auto found = std::ranges::find(allRewrites(), kind, &Rewrite::kind);
    return found == allRewrites().end() ? nullptr : &*found;
}

Program rewritten(Program program, const Changes& changes) {
    for (const Rewrite& rewrite : allRewrites())
        if (const auto change = std::ranges::find(changes, rewrite.kind, &Change::kind); change != changes.end())
            rewrite.apply(program, change->amount);
    if (program.laterMicroBatches == Program::Later::Certain) addLaterMicroBatch(program);
    return program;
}

Changes changesBetween(const StepHabits& before, const StepHabits& after) {
    Changes changes;
    for (const Rewrite& rewrite : rewrites())
        if (const Made amount = rewrite.madeBetween != nullptr ? rewrite.madeBetween(before, after) : std::nullopt)
            changes.push_back({rewrite.kind, *amount});
    return changes;
}

} // namespace hw
