#pragma once

#include "core/analysis/changes/prediction.h"
#include "core/analysis/changes/program.h"
#include "core/analysis/trace/thresholds.h"

namespace hw {

/// Makes a change to a program. Returns false, and leaves the program as it is, if the change does not apply.
using Rewriter = bool(Program& program, std::int64_t amount);

// They are in rewrites/.
Rewriter rescaleBatch, dropSurplus, setLongestSample, capLengths, freeOutputs, dropGraphs, zeroGradEarly, fuseAttention,
    pack, useBf16, chunkLoss, checkpoint, stopCheckpointing, fuseOptimizer, offloadOptimizer, shard, splitLengths,
    setBatchSize, splitEvaluation, splitBatch, splitLongBatch, useAutocast, compile, useLora, offloadActivations,
    changeOptimizer;

struct Rewrite {
    enum class Amount : std::uint8_t { Absent, Optional, Needed };

    Change::Kind kind{};
    std::string_view name; ///< as `--change` takes it; empty for what no user can do
    Rewriter* apply = nullptr;
    Cost cost = Cost::Free;
    /// The share of the demand that a promise leaves for it. Null if no rerun has measured that.
    const Threshold* error = nullptr;
    Amount amount = Amount::Absent;
    /// The amounts that a search tries, the cheapest first. Null if it tries none.
    std::vector<std::int64_t> (*amounts)(const StepHabits& habits) = nullptr;
    /// The amount, if a run with the second habits is one with the first and this change. Null if that cannot be seen.
    std::optional<std::int64_t> (*madeBetween)(const StepHabits& before, const StepHabits& after) = nullptr;
    /// Else it changes what is learnt, or is very slow, so it is only made when the user asks for it.
    bool advised = true;
    /// The names of its amounts, which count from 1. Null if they are numbers.
    std::vector<std::string_view> (*choices)() = nullptr;
};

/// Those that a user can make, in the order in which they are applied.
std::span<const Rewrite> rewrites();
/// Null for a change that rewrites no program.
const Rewrite* rewriteOf(Change::Kind kind);

Program rewritten(Program program, const Changes& changes);

/// The changes that turn one way to run a step into another.
Changes changesBetween(const StepHabits& before, const StepHabits& after);

// What several rewrites share.

/// Whether a layer keeps more than its result until a tick.
bool savesUntil(std::span<Tensor> layer, Tick tick);
bool isCheckpointed(const Program& program, std::span<const Tensor> layer);
/// The size of what a layer hands on, which the compiler may never store.
Bytes hiddenOf(const Program& program, std::span<Tensor> layer);
/// Whether one compiled graph holds the layers and what is around them.
bool isCompiledWhole(Program& program, const BatchPass& pass);
/// Frees what a layer would keep until a tick as soon as its own code is done with it. Its result stays.
void forgetSaved(std::span<Tensor> layer, Tick tick);

/// Whether weights of a size, of which there are so many, are linear maps that repeat with the layers.
bool isMatrixOfLayers(Bytes weight, std::int64_t copies);

/// Whether the model's layers have convolutions and no linear map.
bool onlyConvolves(const Program& program);

/// Multiplies a pass's tensors by a ratio of its rows or, each to its power, of its length.
void resizeRows(Program& program, BatchPass& pass, double ratio);
void resizeLength(Program& program, BatchPass& pass, double ratio);
/// The share of a pass's batch that the largest of so many parts has.
double largestPartOf(const BatchPass& pass, std::int64_t parts);

/// Follows each training pass with one like it, which adds to its gradients.
void addLaterMicroBatch(Program& program);

/// What an earlier pass made, and the program's first pass finds still there.
bool isLeftover(const Program& program, const Tensor& tensor);

/// The length of a padded pass's rows. In a packed one, only the step's longest sample is known, if the pass can hold
/// it.
std::optional<Tokens> longestIn(const BatchPass& pass);
/// Of the step that decides. Nothing if no input or size tells its length.
std::optional<Tokens> longestSampleOf(const Program& program);
/// Whether any of its passes has a known length, or is too small for the cap to matter.
bool showsEffectOfCap(const Program& program, Tokens cap);

} // namespace hw
