#pragma once

#include "core/model/failure.h"

#include <algorithm>

namespace hw {

/// Whether only the general rule knows the error, so that any library may have written it.
constexpr bool isVague(Symptom symptom) {
    return symptom == Symptom::SaysOutOfMemory || symptom == Symptom::SaysOutOfSomeMemory;
}

/// What code was doing when it failed. One that comes earlier here says more about the cure.
enum class Activity : std::uint8_t {
    PinningMemory,
    GatheringState,
    MergingAdapter,
    Upcasting,
    LoadingCheckpoint,
    LoadingModel,
    OptimizerTemporaries,
    OptimizerStep,
    Tuning,
    BlockMask,
    GraphCapture,
    Vae,
    VisionTower,
    Sampler,
    EngineProfiling,
    Entropy,
    Logits,
    UnfusedAttention,
    Sdpa,
    SuppressingBoxes,
    MatchingBoxes,
    LogProbs,
    Generation,
    Pipeline,
    Evaluation,
    DataParallel,
};

/// What a traceback shows to have been running.
struct Running {
    /// Evaluation and generation within a training job are inference too. `WithoutModel` is arithmetic on tensors,
    /// in a script whose whole traceback shows no model.
    enum class Work : std::uint8_t { Unknown, Training, Inference, Serving, WithoutModel };

    std::vector<Activity> activities; ///< in the enum's order
    Work work = Work::Unknown;
    bool withoutGradients = false; ///< else nothing shows that they were off
    bool withinTraining = false;   ///< the job trains, whatever it was doing just then
    bool inBackward = false;
    bool quantized = false;   ///< the weights are, or were to be
    bool mayBePyTorch = true; ///< false for another library's error, with none of PyTorch's frames

    [[nodiscard]] bool has(Activity activity) const { return std::ranges::count(activities, activity) > 0; }
    [[nodiscard]] bool infers() const { return work == Work::Inference || work == Work::Serving; }
    [[nodiscard]] bool loads() const { return has(Activity::LoadingModel) || has(Activity::LoadingCheckpoint); }
    /// Work on the weights alone, with no batch.
    [[nodiscard]] bool preparesWeights() const { return has(Activity::MergingAdapter) || has(Activity::Upcasting); }
    /// Unknown unless an activity implies one.
    [[nodiscard]] Phase phase() const;
};

/// `logsSteps` says that the log has the steps of a training run.
Running runningAt(const LoggedFailure& failure, bool logsSteps);

} // namespace hw
