#pragma once

#include "core/model/failure.h"

#include <map>

namespace hw {

struct Sample {
    std::string id; ///< empty if the file has none
    Tokens tokens;
    std::optional<Tokens> toolTokens;
    std::optional<int> rank;
};

/// What a logged number measures, as far as memory is concerned.
enum class Meaning : std::uint8_t {
    Other,
    Loss,
    LongestSample,
    LongestPart, ///< the longest of a part of the samples, such as the responses without tool output
    LongestSampleRate,
    GenerationSeconds,
    MeanLength,
    TotalTokens,
    PeakAllocated, ///< bytes
    PeakReserved,  ///< bytes
    Capacity,      ///< bytes
};

struct Series {
    struct Point {
        StepNumber step;
        double value;
    };
    Meaning meaning = Meaning::Other;
    std::vector<Point> points; ///< in the order logged; several ranks may log one step
};

struct LogStep {
    std::optional<Time> startedAt;  ///< the stamp of a line printed before the step's work
    std::optional<Time> finishedAt; ///< and of one printed after it
    bool finished = false;
    std::vector<Sample> samples;
};

/// All that a run's logs and per-sample files say.
struct TrainingLog {
    std::string framework; ///< empty if it is none in particular
    std::string stepNoun = "step";
    Time clockResolution = std::chrono::seconds(1);
    std::map<StepNumber, LogStep> steps;
    std::map<std::string, Series, std::less<>> series;
    std::map<std::string, std::string> settings;
    std::vector<LoggedFailure> failures; ///< in the order logged

    [[nodiscard]] bool empty() const { return steps.empty() && failures.empty(); }

    /// Adds another file of the same run.
    void merge(TrainingLog other);
};

} // namespace hw
