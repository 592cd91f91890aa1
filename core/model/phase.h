#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hw {

enum class Phase : std::uint8_t {
    Unknown,
    Init,
    Load,
    Forward,
    Backward,
    Optimizer,
    Evaluation,
    Save,
    WeightSync,
    Generation,
    Waiting, ///< for another process, or for an engine to sleep or wake
};

/// Empty for Unknown.
std::string_view nameOf(Phase phase);

/// Evaluation, saving and syncing happen between steps.
constexpr bool isInterlude(Phase phase) {
    return phase == Phase::Evaluation || phase == Phase::Save || phase == Phase::WeightSync;
}

/// Whether the work may be on the samples that the step trains on.
constexpr bool usesStepsSamples(Phase phase) {
    return phase == Phase::Unknown || phase == Phase::Forward || phase == Phase::Backward;
}

/// The name is for people, and is the log's own where it has one. Analysis goes by the kind alone.
struct NamedPhase {
    std::string name;
    Phase kind = Phase::Unknown;

    static NamedPhase of(Phase kind) { return {std::string(nameOf(kind)), kind}; }
};

constexpr bool movesState(Phase phase) {
    return phase == Phase::Load || phase == Phase::Save || phase == Phase::WeightSync;
}

} // namespace hw
