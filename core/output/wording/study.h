#pragma once

#include "core/analysis/compare/run_table.h"
#include "core/analysis/plan/sweep_plan.h"
#include "core/run/run.h"

namespace hw {

/// Several runs as a table, with what follows from it, for the window, the text and the JSON.
struct Study {
    /// It reads the histories of a sweep, one at a time. Throws FileError or Cancelled.
    Study(std::vector<RunPtr> studied, Progress& progress);

    std::vector<RunPtr> runs;
    RunTable table;
    /// Nothing unless the runs are a sweep that tells.
    std::optional<SweepPlan> plan;

    /// The first few that differ have a column.
    [[nodiscard]] std::size_t shownSettings() const;
    /// A title that ends in ">" is that of a column of numbers.
    [[nodiscard]] std::vector<std::string> titles() const;
    [[nodiscard]] std::vector<std::string> cellsOf(std::size_t run) const;
    /// On the largest value that fits, and on the settings that have no column.
    [[nodiscard]] std::string summary() const;
};

RunTable tableOfRuns(std::span<const RunPtr> runs);

/// The history of a run that holds none is read when it is asked for.
SweptRun sweptRunOf(std::int64_t value, const RunPtr& run, Progress& progress);

/// The share of the memory that a sweep's plan leaves unused, unless the user says otherwise.
constexpr double sweepHeadroom = 0.1;

} // namespace hw
