#pragma once

#include "core/analysis/steps/step_summary.h"

namespace hw {

/// What the join needs of one recording. It needs no history, so a digest from a file can meet its log later.
struct TracedSteps {
    struct Failure {
        EventId event{};
        Phase phase = Phase::Unknown;
        Bytes requested;
        Bytes allocated;
        std::optional<Bytes> deviceFree;
    };
    std::span<const StepSummary> steps; ///< not empty
    std::vector<Failure> failures;      ///< in order
    int device = 0;
    std::optional<Time> end;
    bool startsLate = false;
    bool hasItsEnd = true;
};

/// Where the numbers of a trace's steps come from.
struct Numbering {
    enum class Source : std::uint8_t { Counted, CountedWithinTrace, Annotations, LastEpoch, Matched };
    /// What the trace and the other inputs agree on.
    enum class Match : std::uint8_t {
        Failure,
        FileName,
        Clock,
        Lengths,
        Peaks,
        SkippedStep,
        Annotations,
        FirstStep,
        LastStep,
    };
    Source source = Source::Counted;
    std::vector<Match> matches;
    std::optional<StepNumber> offset; ///< that the user gave
    bool ambiguous = false;           ///< another numbering fits the log about as well

    /// Whether a number means the same step in the log.
    [[nodiscard]] bool isLogs() const { return offset || source == Source::LastEpoch || source == Source::Matched; }
    [[nodiscard]] bool isSurelyLogs() const { return isLogs() && !ambiguous; }
};

struct StepNumbers {
    std::vector<StepNumber> numbers;
    Numbering numbering;
};

/// The numbers that the user knows: the log's, else the annotations', else from 1.
StepNumbers numberSteps(const TracedSteps& trace, const StepContext& context);

/// Whether a logged message is about an `oom` event, going by its figures.
bool reportsEvent(const LoggedFailure& logged, int device, Bytes requested, std::optional<Bytes> deviceFree);

/// How far a size that PyTorch printed with two decimals can be from the truth.
Bytes printingError(Bytes printed);

StepSummary merged(std::span<const StepSummary> parts);

/// The trace's steps, with several made one where the log counts them as one, as it does those of a rollout.
std::vector<StepSummary> mergedAsLogged(const TracedSteps& trace, const TrainingLog& log);

} // namespace hw
