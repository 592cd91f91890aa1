#pragma once

#include "core/readers/log/step_tracker.h"

namespace hw {

/// Lists each of a log's failures once, and only those that the run did not outlive.
class FailureList {
public:
    explicit FailureList(const StepTracker& steps) : m_steps(steps) {}

    /// Returns its index, which is that of an earlier report if it only repeats one.
    std::optional<std::size_t> add(LoggedFailure failure);
    /// The program says that it tries again. If the run then goes on, what failed in this step is no failure.
    void noteRetry();
    /// Null if the run has moved on since.
    LoggedFailure* ifOfThisStep(std::size_t index);
    std::vector<LoggedFailure> finish(std::vector<Warning>& warnings);

private:
    struct Entry {
        LoggedFailure failure;
        StepTracker::Position position;
        bool retried = false;
    };

    const StepTracker& m_steps;
    std::vector<Entry> m_entries;
    /// The last failure of each step, by which a log that is there twice is known.
    std::map<std::optional<StepNumber>, std::size_t> m_lastOfStep;
};

} // namespace hw
