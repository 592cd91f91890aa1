#pragma once

#include "core/model/training_log.h"
#include "core/model/warning.h"

#include <algorithm>

namespace hw {

/// Where a run's time went, by its logs.
struct LoggedPace {
    /// The median step's, under the log's own names. Phases may lie within one another.
    std::map<std::string, double> phaseSeconds;
    /// How often the allocator released its cache to serve a request.
    std::optional<std::int64_t> retries;
};

LoggedPace paceOf(const TrainingLog& log);

/// What the logs say about one step's lengths and memory.
struct LoggedStep {
    enum class LengthSource : std::uint8_t { Samples, Metric, RateTimesDuration, PromptPlusResponse };

    bool finished = false;
    std::optional<Tokens> longest;
    LengthSource lengthSource = LengthSource::Metric;
    std::optional<Tokens> longestPart; ///< a logged maximum that leaves something out
    std::string longestPartName;
    std::optional<Tokens> meanLength;
    std::optional<Tokens> medianLength;
    std::optional<Tokens> tokens; ///< of all its samples, on the rank that has most
    std::optional<Bytes> peakAllocated;
    std::optional<Bytes> peakReserved;
    std::optional<Bytes> allocated; ///< as last logged in the step
    std::optional<Bytes> reserved;
    std::optional<Bytes> afterForward;
    std::optional<Bytes> freePieces;
    bool peaksSinceStart = false; ///< rather than within the step
    std::optional<double> seconds;
    std::optional<Time> finishedAt;
    std::vector<Sample> samples; ///< longest first

    [[nodiscard]] bool lengthIsInferred() const {
        return lengthSource != LengthSource::Samples && lengthSource != LengthSource::Metric;
    }
};

/// Finds steps in `LoggedSteps::steps`. When they are asked for in order, it needs no search.
template <class Rows> class StepCursor {
public:
    explicit StepCursor(Rows& rows) : m_rows(rows) {}

    /// Null if there is none.
    auto* find(StepNumber number) {
        const auto isHere = [&] { return m_at < m_rows.size() && m_rows[m_at].first == number; };
        if (!isHere()) ++m_at;
        if (!isHere())
            m_at = static_cast<std::size_t>(std::ranges::lower_bound(m_rows, number, {}, &Rows::value_type::first) -
                                            m_rows.begin());
        return isHere() ? &m_rows[m_at].second : nullptr;
    }

private:
    Rows& m_rows;
    std::size_t m_at = 0;
};

struct LoggedSteps {
    std::vector<std::pair<StepNumber, LoggedStep>> steps; ///< in order
    std::optional<Bytes> capacity;

    std::vector<std::string> metricNames;
    /// Filled in by `analyze`, which takes them over from the log.
    std::map<std::string, Series, std::less<>> series;
    LoggedPace pace;

    [[nodiscard]] const LoggedStep* find(std::optional<StepNumber> step) const;
    [[nodiscard]] std::optional<Tokens> longestOf(StepNumber step) const;
};

LoggedSteps summarizeSteps(const TrainingLog& log);

/// Gives the figures of a log with counted steps the numbers of the run's other logs, or drops them if those count
/// something else. It keeps its own only if no other log has steps.
void adoptStepNumbers(TrainingLog& counted, const TrainingLog& others);

/// Works out what takes all of a run's logs together: which step a failure fell in, and whether the loss diverged.
void completeLog(TrainingLog& log, std::vector<Warning>& warnings);

} // namespace hw
