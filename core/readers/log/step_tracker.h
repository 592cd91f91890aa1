#pragma once

#include "core/frameworks/framework.h"
#include "core/model/warning.h"
#include "core/readers/log/counter_check.h"
#include "core/readers/log/log_line.h"
#include "core/readers/log/metrics.h"
#include "core/readers/log/progress_bars.h"

namespace hw {

/// Follows a log's steps and phases, so that it knows at each line which are under way.
class StepTracker {
public:
    StepTracker(TrainingLog& log, const LogOptions& options) : m_log(log), m_series(log, options) {}

    /// Takes a line of a rule about steps, bars or phases.
    void take(const LineRule& rule, const LogLine& line);
    void takeStepLine(LineKind kind, StepNumber step, std::vector<Metric> metrics, const LogLine& line);
    /// A row of a table that counts the batches of each epoch.
    void takeEpochRow(StepNumber epoch, StepNumber done, StepNumber total, std::vector<Metric> metrics,
                      const LogLine& line);
    /// Returns whether there is a step under way to which it was added.
    bool addToCurrent(const Metric& metric);

    /// Fills in the step and the phase of a failure that is logged now.
    void locate(LoggedFailure& failure) const;
    /// A failure that names its own step ends that step.
    void noteFailedStep(StepNumber step);
    /// After a failure, a step that is logged again begins a new attempt.
    void noteFailure() { m_failedSinceStep = true; }
    /// What was taken for steps turns out to be none, as a framework's own lines appear.
    void forgetSteps();

    /// How often the run has moved on to another step, and how often it has started over.
    struct Position {
        std::size_t moves;
        std::size_t restarts;
        std::optional<Time> stamp; ///< of the last step's line
        std::size_t stepLines;     ///< those moves that no progress bar made
        std::size_t finishes;      ///< lines that say that the job is done
    };
    [[nodiscard]] Position position() const { return {m_progress, m_restarts, m_lastStamp, m_stepLines, m_finishes}; }
    /// The step that a line printed now belongs to, unless it names one.
    [[nodiscard]] std::optional<StepNumber> underWay() const {
        return m_current ? std::optional(*m_current + (m_currentIsOver ? 1 : 0)) : std::nullopt;
    }
    [[nodiscard]] std::optional<StepNumber> lastNamed() const { return m_current; }
    void finish(std::vector<Warning>& warnings);

private:
    void takeNumberedStep(const LineRule& rule, const LogLine& line);
    StepNumber epochsBefore(StepNumber epoch);
    void takeBar(const LineRule& rule, const LogLine& line);
    void takePhase(const LineRule& rule, const LogLine& line);
    void takePhaseTime(const LineRule& rule, const LogLine& line);
    void takeEpochStep(const LineRule& rule, const LogLine& line);
    void takeAtBar(const LogLine& line);
    bool addMetrics(StepNumber step, const std::vector<Metric>& metrics);
    void moveTo(StepNumber step);
    void endCurrent();
    void beginAttempt();
    [[nodiscard]] bool loopHasEnded() const;

    TrainingLog& m_log;
    SeriesWriter m_series;
    ProgressBars m_bars;
    CounterCheck m_counter;
    std::optional<StepNumber> m_current;
    bool m_currentIsOver = false;
    StepNumber m_interval = 1;
    StepNumber m_earlierEpochs = 0; ///< their steps
    bool m_logsLoss = false;
    bool m_numberedByPosition = false;
    bool m_failedSinceStep = false;
    bool m_relaunched = false; ///< and no step has been logged since
    std::optional<StepNumber> m_firstEpoch;
    /// Where the numbers started over without a failure, and how often they did so just there.
    std::pair<StepNumber, int> m_endOfLoop;
    std::optional<Time> m_lastStamp;
    std::size_t m_progress = 0;
    std::size_t m_stepLines = 0;
    std::size_t m_finishes = 0;
    std::vector<std::string> m_openPhases;
    std::string m_begunPhase;

    /// Where each later attempt begins in each series, and the last attempt that made each step.
    std::map<const Series*, std::vector<std::size_t>> m_attemptStarts;
    std::map<StepNumber, std::size_t> m_attemptOfStep;
    std::size_t m_restarts = 0;
};

} // namespace hw
