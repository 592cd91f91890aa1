#pragma once

#include "core/analysis/steps/step_span.h"

namespace hw {

/// One input to the model, by whose size the size model goes, with all requests up to the next.
struct Batch {
    AllocRange blocks;
    std::size_t step = 0;
    /// Batches of one kind run the same code: training, evaluation, a reference model's forward pass.
    StackId kind = emptyStack;
    /// How large its batch is: the bytes of its embedding or, where there is none, of its input.
    double scale = 1;
    /// Its kind always has this scale, while another follows the data, as with an encoder of fixed size.
    bool fixed = false;
};

/// Divides steps into batches. Where nothing marks them, each step is one.
class Batches {
public:
    Batches(const History& history, std::span<const StepSpan> steps);

    /// What a batch's scale is the size of.
    enum class Gauge : std::uint8_t { None, Embedding, Input, TokenIds };
    [[nodiscard]] Gauge gauge() const { return m_gauge; }

    [[nodiscard]] std::span<const Batch> all() const { return m_batches; }
    [[nodiscard]] std::span<const Batch> of(std::size_t step) const;
    /// Null for a block that is in no step.
    [[nodiscard]] const Batch* holding(AllocId block) const;
    /// The batch under way in a step just before this block would be allocated, or null.
    [[nodiscard]] const Batch* underWay(std::size_t step, AllocId next) const;
    /// Of those outside evaluation that are not fixed. 0 if there is none.
    [[nodiscard]] double largestScaleOf(std::size_t step) const;

private:
    void addBySites(std::size_t step, EventRange events, std::span<const FrameId> gauges);
    void markFixed();

    const History& m_history;
    Gauge m_gauge = Gauge::None;
    std::vector<Batch> m_batches;
};

/// Divides steps into batches where no stack tells the input. `sample` has the blocks of some steps, the last first.
std::pair<Batches::Gauge, std::vector<Batch>> batchesBySizes(const History& history, std::span<const StepSpan> steps,
                                                             std::span<const AllocRange> sample);

} // namespace hw
