#pragma once

#include "core/readers/log/dialects.h"
#include "core/readers/log/log_line.h"
#include "core/readers/log/metrics.h"

namespace hw {

/// Follows a log's steps and phases, so that it knows at each line which are under way.
class StepTracker {
public:
    explicit StepTracker(TrainingLog& log) : m_log(log), m_series(log) {}

    void take(const LineRule& rule, const LogLine& line, const std::optional<Stamp>& stamp);

    /// Fills in the step and the phase of a failure that is logged now.
    void locate(LoggedFailure& failure) const;
    /// A failure that names its own step ends that step.
    void noteFailedStep(StepNumber step);

    /// Changes whenever the run moves on to another step.
    [[nodiscard]] std::size_t progress() const { return m_progress; }

private:
    void takeStepLine(LineKind kind, StepNumber step, std::string_view text, const std::optional<Stamp>& stamp);
    bool addMetrics(StepNumber step, const std::vector<Metric>& metrics);
    void moveTo(StepNumber step);

    TrainingLog& m_log;
    SeriesWriter m_series;
    std::optional<StepNumber> m_current;
    bool m_currentIsOver = false;
    StepNumber m_interval = 1;
    bool m_logsLoss = false;
    std::size_t m_progress = 0;
    std::vector<std::string> m_openPhases;
};

} // namespace hw
