#pragma once

#include "core/analysis/table/fact.h"
#include "core/analysis/trace/history.h"

#include <cstdint>
#include <set>

namespace hw {

/// What a tensor of the forward pass is a result of.
enum class ModelPart : std::uint8_t {
    Embedding,
    Attention,
    AttentionScores,
    Mlp,
    Norm,
    RestOfLayer,
    LogitsAndLoss,
    Other
};

enum class PassKind : std::uint8_t {
    Training,
    Scoring, ///< of the samples that the step trains on, or of any in a run that does not train
    Evaluation,
    Generation,
};
constexpr bool takesStepsSamples(PassKind kind) { return kind == PassKind::Training || kind == PassKind::Scoring; }

struct Layer {
    AllocRange blocks;
    std::size_t depth = 0; ///< of the layer's own lines in `callsOf`
    bool opensLoop = false;
    /// From 1. A second model that runs without gradients beside the trained one has no numbers.
    std::optional<std::int64_t> number = {};
};

/// The sizes that a pass's tensors are made of.
struct Dimensions {
    Tokens tokens;
    Bytes row;                                ///< one token of the hidden state
    std::set<std::int64_t> widths;            ///< of the matrices that take or give the hidden state
    std::optional<std::int64_t> elementBytes; ///< of the weights
    std::optional<std::int64_t> vocabulary;
};

/// What goes through a pass.
struct MicroBatch {
    double scale = 0;                          ///< as the size model measures it; 0 if it follows no batch
    std::optional<Tokens> tokens;              ///< with padding
    Fact<std::int64_t> rows;                   ///< if they are of one length
    Fact<std::int64_t> samples;                ///< as the user counts them
    std::optional<std::int64_t> samplesOfStep; ///< by the log
    double unpadded = 1;                       ///< the share of the tokens that the samples fill, at most
    double largestSample = 0;                  ///< its share of a batch without padding
};

/// One micro-batch's way through a model, with all that the same backward pass undoes.
struct Pass {
    PassKind kind = PassKind::Scoring;
    AllocRange blocks;             ///< from its inputs to the end of its backward pass
    AllocRange forward;            ///< without the inputs
    AllocId backward{};            ///< the limit, if there is none
    EventId end{};                 ///< the forward pass's last moment
    bool cutShort = false;         ///< by a failure in the forward pass
    bool lacksStart = false;       ///< a ring that has wrapped begins within it
    std::vector<AllocRange> calls; ///< of a model
    std::vector<Layer> layers;
    std::optional<std::int64_t> failedLayer; ///< the number of the layer that it was cut short in
    std::optional<Dimensions> dimensions;
    MicroBatch batch;
    Fact<bool> meansToTrain; ///< it ran with gradients on, in training mode

    [[nodiscard]] bool trains() const { return kind == PassKind::Training; }
    /// Null for a block outside the layers.
    [[nodiscard]] const Layer* layerOf(AllocId block) const;
    [[nodiscard]] std::optional<std::int64_t> numberOfLayer(AllocId block) const;
    /// Of those with numbers.
    [[nodiscard]] std::int64_t layerCount() const;
};

enum class Use : std::uint8_t {
    Other,
    Batch, ///< anything that is computed from the samples
    Weights,
    WeightCopy, ///< autocast's
    GatheredWeights,
    Gradient,
    GradientPiece, ///< on its way into a sum, a cast or a reduction
    State,
    Scratch, ///< of the optimizer's step
    Communication,
    EmptyCache, ///< stands for that call in a program
};
enum class Work : std::uint8_t { Other, Forward, Recompute, Backward, Optimizer };

/// How a size follows the length of its batch.
struct SizeRule {
    std::uint8_t power = 0;
    bool measured = false; ///< across batches of several sizes; else it goes by what the block is for
    float fixedBytes = 0;  ///< the part that does not grow, as where logits are shifted by one token
};

/// What a convolution or a recurrent layer asks for while it runs.
enum class KernelScratch : std::uint8_t {
    None,
    OfBatch,  ///< no larger than copies of its operands, so it is taken to follow the rows
    OfSample, ///< far larger, as the columns are that are unfolded for one sample at a time
};

struct BlockFacts {
    Use use = Use::Other;
    FactSource source = FactSource::Unknown; ///< of its use
    Work work = Work::Other;
    ModelPart part = ModelPart::Other;
    SizeRule rule;
    KernelScratch workspace = KernelScratch::None;

    [[nodiscard]] bool undoes() const { return work == Work::Backward || work == Work::Recompute; }
    [[nodiscard]] bool computes() const { return work == Work::Forward || (use == Use::Batch && work == Work::Other); }
};

/// Whether a block is a result that is still in use at a moment.
bool isKeptAt(const History& history, AllocId block, EventId moment);
/// How many such results, other than scalars, some blocks have.
std::size_t keptIn(const History& history, AllocRange blocks, EventId moment);
/// Whether most layers keep much of what they compute, as they do only with gradients on.
bool buildsGraph(const History& history, const Pass& pass);

/// Whether a backward pass follows, or would but for a failure.
bool isTraining(const History& history, const Pass& pass);

} // namespace hw
