#pragma once

#include "core/analysis/diagnosis/step_rows.h"
#include "core/run/run.h"

namespace hw {

/// What a run is mostly about. Each has its own layout of the views.
enum class RunShape : std::uint8_t { ManySteps, FewSteps, OneMoment, LogOnly };

/// What a run gives the views to show.
struct RunContents {
    RunShape shape = RunShape::LogOnly;
    bool anything = true;
    bool blocks = false;
    bool noBlocks = false;
    bool events = false;
    bool segments = false;
    bool steps = false; ///< with figures to plot
    bool lengths = false;
    bool samples = false;
    bool ranks = false;
    bool polls = false;
    bool log = false;
    bool otherRun = false;
    bool manyRuns = false;
    bool causeInTimeline = false; ///< more plainly than in the steps
    bool causeInSegments = false;

    bool operator==(const RunContents&) const = default;
};

/// `otherRun` may be null.
RunContents contentsOf(const Run& run, const Run* otherRun, std::span<const StepRow> steps);

} // namespace hw
