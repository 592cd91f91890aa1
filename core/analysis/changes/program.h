#pragma once

#include "core/allocator/workload.h"
#include "core/analysis/changes/change.h"
#include "core/analysis/model/model_summary.h"
#include "core/analysis/structure/batch_shape.h"
#include "core/analysis/table/pass.h"
#include "core/base/large_vector.h"

#include <span>
#include <utility>

namespace hw {

/// A place among a program's requests: its tensor i is made at tick i. A rewrite puts new ones at fractions.
using Tick = double;
constexpr Tick endless = std::numeric_limits<Tick>::infinity();

struct Tensor {
    static constexpr std::int32_t none = -1;
    static constexpr std::int32_t ofOtherModel = 1 << 24; ///< the first of the layers without a number

    Bytes size; ///< 0 takes it out
    Tick born = 0;
    Tick dies = endless; ///< it is gone when that tick's request is made
    Use use = Use::Other;
    Work work = Work::Other;
    ModelPart part = ModelPart::Other;
    std::uint8_t power = 0; ///< of the length, with which it grows
    KernelScratch workspace = KernelScratch::None;
    std::int32_t pass = none;  ///< among the program's
    std::int32_t layer = none; ///< of that forward pass, from 0
    float times = 1;           ///< how many like it a real step would make
    float fixedBytes = 0;      ///< of its size, which do not grow with the length
    std::uint32_t waits = 0;   ///< ticks after its end for which another stream still uses it
    StackId stack = emptyStack;
    Bytes surplus = {};         ///< of its size, beyond what its batch accounts for
    RequestSource request = {}; ///< the recorded one that it is, or is modelled on

    [[nodiscard]] bool aliveAt(Tick tick) const { return born <= tick && tick < dies; }
    [[nodiscard]] bool isForward() const { return use == Use::Batch && work == Work::Forward; }
    void resize(double ratio);
    /// A copy with another life.
    [[nodiscard]] Tensor during(Tick from, Tick until) const;
};

/// A pass of the table, as a change may alter it.
struct BatchPass {
    PassKind kind = PassKind::Scoring;
    const StepSummary* step = nullptr;
    std::int64_t layers = 0;
    // As in MicroBatch.
    double scale = 0;
    std::optional<Tokens> tokens;
    std::optional<std::int64_t> rows;
    std::optional<std::int64_t> samples;
    std::optional<std::int64_t> samplesOfStep;
    double unpadded = 1;
    double largestSample = 0;
    bool cutShort = false;  ///< by a failure
    bool ofPrompts = false; ///< it generates, in a run that does not train

    // Program::settle() keeps these up to date.
    Tick first = 0;
    Tick backward = 0; ///< the limit, if there is none
    Tick limit = 0;

    [[nodiscard]] bool takesSamples() const { return takesStepsSamples(kind) || ofPrompts; }
};

/// What the model says of a failed step, where no step finished.
struct FirstStep {
    std::optional<std::int64_t> layers;
    std::optional<std::int64_t> failedLayer; ///< from 1
    std::optional<std::int64_t> logits;      ///< tokens × vocabulary
    /// The weights of each layer, where the recorder names them and they differ.
    std::vector<Bytes> layerWeights;
    Bytes gradients;
    Bytes optimizerState;
    std::vector<Assumption> assumptions;
    bool generates = false;
};

/// Some steps as the lives of their tensors. A change is a rewrite of it.
struct Program {
    const History* history = nullptr;
    EventId start{};
    /// The allocator's at the start. A rewrite that changes what lay in them clears them.
    std::vector<Segment> segments;
    LargeVector<Tensor> tensors;
    std::vector<BatchPass> passes;
    std::optional<bool> halfPrecision;  ///< of the weights
    const StepSummary* focus = nullptr; ///< the step that decides, if it has that
    Ending ending = Ending::Modelled;   ///< the least known of its failures'
    Bytes unexplained;                  ///< what its last failed step held that a whole step does not account for
    std::optional<FirstStep> firstStep;
    bool hasSteadyStep = false; ///< that the trace lacks
    bool hasWholeSteps = true;  ///< else it stops at a failed request
    /// Micro-batches that a failed first step never got to. They would find the gradients there.
    enum class Later : std::uint8_t { None, Possible, Certain };
    Later laterMicroBatches = Later::None;
    /// What a rewrite may cost beyond its tensors, by the way in which the user's code makes it. A promise leaves that
    /// free.
    Bytes atRisk;
    /// What a step copies to the host and back.
    Bytes transferred;
    /// What the pools of CUDA graphs have reserved by its end, and the most that its tensors had in them as recorded.
    Bytes graphPools;
    Bytes inGraphPools;
    /// The tensors that a cure of waste has removed or freed earlier, as they were.
    std::vector<Tensor> needless;

    /// Puts the tensors in order after a rewrite, with those that it added, and gives them whole ticks.
    void settle(std::span<const Tensor> added = {});

    [[nodiscard]] std::span<Tensor> between(Tick first, Tick limit);
    [[nodiscard]] std::span<Tensor> of(const BatchPass& pass) { return between(pass.first, pass.limit); }
    [[nodiscard]] std::span<Tensor> forwardOf(const BatchPass& pass) { return between(pass.first, pass.backward); }
    [[nodiscard]] std::span<Tensor> backwardOf(const BatchPass& pass) { return between(pass.backward, pass.limit); }
    [[nodiscard]] std::vector<std::span<Tensor>> layersOf(const BatchPass& pass);
    [[nodiscard]] const StackTraits& traitsOf(const Tensor& tensor) const { return history->stacks[tensor.stack]; }
    [[nodiscard]] bool isInherited(const Tensor& tensor) const {
        return tensor.request.origin != noAllocation && tensor.request.event <= start;
    }
    /// Whether the next tensor is made by the same call, as a result is after its operands' casts.
    [[nodiscard]] bool sharesLineWithNext(const Tensor& tensor) const;
    /// The last request that failed, and its pass. Each is null if there is none.
    [[nodiscard]] const Tensor* failedRequest() const;
    [[nodiscard]] const BatchPass* failingPass() const;
    /// Those of the trace that it stands for.
    [[nodiscard]] EventRange events() const {
        return {start, after(tensors.empty() ? start : std::max(start, tensors.back().request.event))};
    }
    [[nodiscard]] bool has(Use use) const;
    /// Of those that are there when the last pass begins, by size.
    [[nodiscard]] std::map<Bytes, std::int64_t> countOf(Use use) const;

    /// The most that is in use at once between two ticks, and when.
    [[nodiscard]] std::pair<Bytes, Tick> peakWithin(Tick first, Tick limit) const;
    /// Of the tensors that lie in the pools of CUDA graphs, or of the others.
    [[nodiscard]] Bytes peakByPool(bool ofGraphs) const;
    [[nodiscard]] Bytes demand() const;
    [[nodiscard]] bool isCompiled(const Tensor& tensor) const {
        return traitsOf(tensor).roles.has(FrameRole::Compiled);
    }
    [[nodiscard]] Workload workload() const;
};

/// The tensor that a layer, or a part of one, hands on. Null if it keeps none.
Tensor* resultOf(std::span<Tensor> made);

/// Copies of some tensors that follow each other, all made just before a tick. Those that outlive the last keep their
/// ends.
std::vector<Tensor> repeatedBefore(std::span<const Tensor> made, Tick tick);

} // namespace hw
