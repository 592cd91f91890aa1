#pragma once

#include "core/analysis/changes/trials.h"

namespace hw {

/// What is known of a failed step, for testing changes to it. It needs no history.
struct FailedStep {
    const Trials* trials = nullptr; ///< null without a trace, or if the simulator cannot reproduce the failure
    bool traceStartsLate = false;

    std::optional<Bytes> requested;
    std::optional<Bytes> free;      ///< what the allocator could still have reserved
    std::optional<Bytes> held;      ///< allocated bytes
    std::optional<Bytes> available; ///< all that the allocator could reserve

    bool earlierStepsFinished = false;
    bool earlierStepsUnseen = false; ///< some finished before the trace begins
    /// What a usual batch would have needed, on top of what this step began with.
    std::optional<Bytes> needWithUsualBatch;
    /// What a usual step would have needed with this batch.
    std::optional<Bytes> needOfUsualStep;

    [[nodiscard]] Ending ending() const { return trials != nullptr ? trials->ending : Ending::Unknown; }
    /// Up to the failed request, unless the step's ending is known.
    [[nodiscard]] std::optional<Bytes> memoryNeeded() const;
    [[nodiscard]] std::optional<Bytes> shortfall() const;
};

/// Whether the step would finish with a change: by the simulator where that has tried it, else by arithmetic.
Outcome testChange(const FailedStep& step, const Change& change);

} // namespace hw
