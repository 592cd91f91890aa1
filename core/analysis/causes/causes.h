#pragma once

#include "core/analysis/analysis.h"

namespace hw {

/// A failure, with all that may explain it.
struct Case {
    const Analysis& analysis;
    const Failure& failure;
    const DeviceDigest* device; ///< whose trace shows the failure, or null

    /// "Rollout 27 ran out of memory on rank 2 in actor_train"
    [[nodiscard]] std::string whatHappened() const;
    /// "Activations at model.py:475 asked for 24.23 GiB = …, with 20.98 GiB free."
    [[nodiscard]] std::optional<std::string> requestEvidence(const std::optional<Factoring>& factoring) const;
    /// "step 23"
    [[nodiscard]] std::string stepName(StepNumber step) const;
};

/// Each returns a verdict only if its cause holds. `diagnose` lists them.
std::optional<Verdict> notDeviceMemory(const Case& found);
std::optional<Verdict> kvCache(const Case& found);
std::optional<Verdict> outlierSample(const Case& found);

Verdict undetermined(const Case& found);
Verdict healthOf(const Analysis& analysis);

/// The analysis needs all but its verdict.
Verdict diagnose(const Analysis& analysis);

/// Memory that a device holds between steps, and more of it with nearly every step.
struct SteadyGrowth {
    Bytes total;
    Bytes perStep;
};
std::optional<SteadyGrowth> steadyGrowthOf(const DeviceDigest& device);

} // namespace hw
