#pragma once

#include "core/model/training_log.h"

namespace hw {

/// What the logs say about one step's lengths and memory.
struct LoggedStep {
    enum class LengthSource : std::uint8_t { Samples, Metric, RateTimesDuration };

    bool finished = false;
    std::optional<Tokens> longest;
    LengthSource lengthSource = LengthSource::Metric;
    std::optional<Tokens> longestPart; ///< a logged maximum that leaves something out
    std::string longestPartName;
    std::optional<Tokens> meanLength;
    std::optional<Bytes> peakAllocated;
    std::optional<Bytes> peakReserved;
    std::vector<Sample> samples; ///< longest first
};

struct LoggedSteps {
    std::map<StepNumber, LoggedStep> steps;
    std::optional<Bytes> capacity;

    [[nodiscard]] const LoggedStep* find(std::optional<StepNumber> step) const;
    [[nodiscard]] std::optional<Tokens> longestOf(StepNumber step) const;
};

LoggedSteps summarizeSteps(const TrainingLog& log);

/// Narrows each failure's step by the per-sample files, which are written before a step's work.
void placeFailuresBySamples(TrainingLog& log);

} // namespace hw
