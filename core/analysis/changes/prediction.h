#pragma once

#include "core/analysis/changes/change.h"
#include "core/analysis/model/model_summary.h"

#include <vector>

namespace hw {

using Changes = std::vector<Change>;

inline bool includes(std::span<const Change> changes, Change::Kind kind) {
    return std::ranges::count(changes, kind, &Change::kind) > 0;
}

/// What a change costs, the cheapest first.
enum class Cost : std::uint8_t { Free, Slower, OtherNumerics, MoreGpus, LosesData };

/// What a run would need with some changes made together.
struct Prediction {
    Changes changes;
    Bytes demand; ///< the peak of allocated bytes on a GPU without limit
    Fits fits = Fits::Unknown;
    bool finishes = false;     ///< in the simulation, as far as the steps are known
    bool probablyFits = false; ///< with too little to spare for a promise
    bool estimated = false;    ///< the failed step's rest is only a guess
    Cost cost = Cost::Free;
    std::optional<double> slowdown; ///< as a share of a step's time
    // Of a run whose requests stay as they were.
    Bytes peakReserved;
    int retries = 0;
};

/// How a step is run, in the respects that a change can alter.
struct StepHabits {
    std::optional<std::int64_t> samples; ///< in a micro-batch
    bool pairs = false;                  ///< each sample is two rows
    bool padded = false;
    bool packed = false;
    std::optional<std::int64_t> evaluationSamples;
    std::int64_t microBatches = 0;
    std::int64_t layers = 0;
    std::int64_t checkpointedLayers = 0;
    bool unevenLayers = false; ///< their results differ in size, as a UNet's do
    Bytes weights;
    Bytes state;
    bool halfPrecision = false;
    bool gathersWeights = false;
    bool chunksLoss = false;
    bool autocasts = false;
    bool compiled = false;
    bool generates = false;
    bool clipsGradients = false;
    bool mixesSamples = false;           ///< a sample's gradient depends on the others of its batch
    std::vector<std::string> optimizers; ///< their classes, if annotations name them
    /// The changes without an amount that would alter it.
    std::vector<Change::Kind> openTo;

    /// What the sizes show, whichever way the user counts.
    [[nodiscard]] std::optional<std::int64_t> rows() const { return samples && pairs ? 2 * *samples : samples; }
};

/// The change that takes a kind of waste away.
constexpr Change::Kind cureOf(WasteKind kind) {
    switch (kind) {
    case WasteKind::UnfusedAttention: return Change::Kind::FusedAttention;
    case WasteKind::UnusedGraph: return Change::Kind::NoGrad;
    case WasteKind::HeldOutput: return Change::Kind::FreeOutputs;
    case WasteKind::LateZeroGrad: return Change::Kind::EarlyZeroGrad;
    case WasteKind::OptimizerScratch: break;
    }
    return Change::Kind::FusedOptimizer;
}

/// How a device could do with less memory.
struct Remedies {
    Bytes demand;          ///< as the run is
    bool wholeStep = true; ///< else the figures reach only to the failed request
    StepHabits habits;
    /// After a failure, the cheapest that fit, else the one that comes nearest. Otherwise, what saves most for least.
    std::vector<Prediction> options;
};

} // namespace hw
