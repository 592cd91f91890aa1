#pragma once

#include "core/analysis/changes/test_change.h"
#include "core/analysis/diagnosis/analysis.h"
#include "core/frameworks/framework.h"

namespace hw {

/// A failure, with all that may explain it.
struct FailureContext {
    FailureContext(const Analysis& whole, const Failure& explained);

    const Analysis& analysis;
    const Failure& failure;
    const MemoryFigures& figures;
    const Framework& framework;
    const DeviceDigest* device;  ///< whose trace shows the failure, or null
    const TracedFailure* traced; ///< likewise
    FailedStep step;

    [[nodiscard]] const Trials* trials() const { return step.trials; }
    [[nodiscard]] const BatchComparison* batch() const {
        return traced != nullptr && traced->batch ? &*traced->batch : nullptr;
    }
    /// How far over the available memory the step is, with no waste at all.
    [[nodiscard]] std::optional<Bytes> excess() const;
    /// Of the steps that finished before the failure, in order.
    [[nodiscard]] std::vector<Bytes> loggedPeaks() const;
    /// Whether many of those show that the failing step needs no more than steps did from the start.
    [[nodiscard]] bool logShowsSteadySteps() const;

    /// False if the log or the error is another library's.
    [[nodiscard]] bool usesPyTorch() const { return framework.usesPyTorch && analysis.running.mayBePyTorch; }
    /// Then nothing helps that only frees other memory.
    [[nodiscard]] bool requestExceedsGpu() const;

    /// The framework's name for it, or that of the engine within which the failure lies. Empty if neither has one.
    [[nodiscard]] std::string_view nameOf(Setting setting) const;
    [[nodiscard]] bool tracebackHas(const Pattern& function) const;
    [[nodiscard]] bool tracebackHas(FrameRole role) const;

    /// Each adds nothing if its figures are unknown.
    void addRequest(Explanation& explanation) const;
    void addStepNeed(Explanation& explanation) const;
    void addLoggedPeaks(Explanation& explanation) const; ///< of steps that the trace lacks
};

/// What the allocator could not have of the GPU, if the recorder measured that.
inline std::optional<Bytes> measuredOutside(const Analysis& analysis) {
    return figureOf<Bytes>(analysis.facts, "unavailable_bytes");
}

/// What the allocator may reserve on a device, as far as any input tells.
std::optional<Bytes> availableMemoryOf(const Analysis& analysis, const DeviceDigest* device);

} // namespace hw
