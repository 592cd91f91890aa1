#pragma once

#include "core/analysis/changes/prediction.h"
#include "core/analysis/changes/program.h"
#include "core/analysis/table/step_table.h"

namespace hw {

/// The steps in which a changed run may have its peak: the last that failed, else the fullest, and then a few more.
std::vector<std::size_t> decidingSteps(const StepTable& table);

/// Whether the step before leaves results of its passes to this one.
bool hasLeftovers(const StepTable& table, std::size_t step);

/// The first and the last of as many steps around one as are quick to simulate.
std::pair<std::size_t, std::size_t> stretchAround(const StepTable& table, std::size_t step);

/// From the start of the step of the table's failure, or of the trace if it lies in none.
EventRange stepUpToFailure(const StepTable& table);

/// Up to the last one's failure. The whole trace if it has no steps.
EventRange eventsOfSteps(const StepTable& table, std::size_t first, std::size_t last);

StepHabits habitsOf(std::span<Program> steps);

/// By how much longer a changed program would take, as a share. Nothing if that needs times which the trace lacks.
std::optional<double> estimateSlowdown(const StepTable& table, const Program& recorded, const Program& changed);

} // namespace hw
