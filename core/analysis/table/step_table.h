#pragma once

#include "core/analysis/structure/batch_shape.h"
#include "core/analysis/table/pass.h"
#include "core/analysis/trace/history.h"

#include <mutex>
#include <utility>

namespace hw {

/// What a model holds from step to step, as far as the trace shows it.
struct ModelState {
    Bytes parameters;
    Bytes gradients;
    Bytes optimizerState;
    /// The optimizer's last call that finished, or null.
    const EventRange* lastUpdate = nullptr;
    /// That call made most of the optimizer's state, so no pass has yet run beside it.
    bool stateIsNew = false;
};

/// Up to a failure, or else to the end of the trace.
ModelState modelStateOf(const History& history, std::optional<EventId> failure);

/// In order of allocation, without the copies that FSDP gathers.
std::vector<AllocId> parametersAt(const History& history, EventId moment);

/// The bytes of each layer's trained parameters, in order. Empty unless the recorder names them.
std::vector<Bytes> weightsOfNamedLayers(const History& history, EventId moment);

using SizeCounts = std::map<Bytes, std::int64_t>;

/// The table's rows for one step, or for a stretch of the trace that lies in none.
struct StepFacts {
    AllocRange blocks;
    const StepSummary* step = nullptr;
    std::vector<BlockFacts> rows = {};
    std::vector<Pass> passes = {};
    SizeCounts weights = {}; ///< that are there when its last pass begins
    Fact<double> scalePerToken = {};
    Fact<bool> halfPrecision = {}; ///< of the weights

    BlockFacts& operator[](AllocId block) { return rows[indexOf(block) - indexOf(blocks.first)]; }
    const BlockFacts& operator[](AllocId block) const { return rows[indexOf(block) - indexOf(blocks.first)]; }
    /// Null for a block in none.
    [[nodiscard]] const Pass* passOf(AllocId block) const;
};

/// All that is known of a trace's passes, layers and blocks. A step's rows are worked out when they are first asked
/// for, and never change. Any thread may read it. The history and the log must outlive it.
class StepTable {
public:
    /// `summaries` has one entry for each of the size model's steps. `log` is null if they do not have its numbers.
    StepTable(std::shared_ptr<const SizeModel> model, std::vector<StepSummary> summaries, BatchShape batches,
              const LoggedSteps* log);

private:
    std::shared_ptr<const SizeModel> m_sizes;

public:
    const History& history;
    const SizeModel& sizes;
    const std::vector<StepSummary> steps;
    const BatchShape shape;
    const LoggedSteps* const logged;
    /// The failure that a verdict is about.
    const std::optional<EventId> failure;
    const ModelState state;

    /// The block must be one that the trace allocates.
    [[nodiscard]] const StepFacts& around(AllocId block) const;
    [[nodiscard]] const Pass* passOf(AllocId block) const { return around(block).passOf(block); }
    /// The latest pass that has called a model by an event, or null.
    [[nodiscard]] const Pass* passBefore(EventId moment) const;
    /// The latest that has begun its backward pass by then, or null.
    [[nodiscard]] const Pass* trainingPassBefore(EventId moment) const;
    /// Null for an event in no step.
    [[nodiscard]] const StepSummary* stepAt(EventId event) const;

    /// What a block's own stack, category and size tell, which is all that is known of one from before the steps in
    /// question.
    [[nodiscard]] BlockFacts factsOfBlockAlone(AllocId block) const;
    /// The same for a request that failed.
    [[nodiscard]] BlockFacts factsOfFailure(EventId request) const;
    /// What a pass like a recorded one would take in another step, at another scale.
    [[nodiscard]] MicroBatch batchLike(const Pass& pass, const StepSummary* step, double scale,
                                       std::optional<std::int64_t> rows) const;

private:
    mutable std::mutex m_mutex;
    mutable std::vector<StepFacts> m_parts; ///< they cover the trace, in order; each has no rows until it is read
};

/// Nothing unless the layers have norms, whose weight is as large as one token of the hidden state.
std::optional<Dimensions> dimensionsOf(const SizeCounts& weights, Bytes hidden, std::int64_t layers);

struct Shape {
    std::vector<std::int64_t> extents;
    std::int64_t elementBytes = 0;
};

/// Of a block of a forward pass. Nothing unless exactly one factoring of its size fits.
std::optional<Shape> shapeOf(const StepTable& table, AllocId block);

} // namespace hw
