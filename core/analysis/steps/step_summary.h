#pragma once

#include "core/analysis/steps/step_span.h"

namespace hw {

struct Peaks {
    Bytes requested;
    Bytes allocated;
    Bytes reserved;

    void raiseTo(const Peaks& other) {
        *this = {std::max(requested, other.requested), std::max(allocated, other.allocated),
                 std::max(reserved, other.reserved)};
    }
};

struct StepSummary {
    StepNumber number = 0;
    bool complete = false;
    std::optional<StepNumber> annotated; ///< the number in its annotation
    RecordingId recording{};
    EventRange events;
    EventId peakAt{};                ///< of allocated bytes
    std::optional<EventId> failedAt; ///< of a first try, if its retries failed too
    std::optional<Time> start;
    std::optional<Time> end;
    std::optional<Tokens> longest;
    bool longestInferred = false;      ///< from the sizes, as no log has it
    double scale = 0;                  ///< of its largest pass, or 0
    std::optional<Tokens> batchTokens; ///< of that pass, with padding
    Bytes heldAtStart;                 ///< requested bytes
    Peaks peaks;
    int retries = 0; ///< inferred: the cache was released, and a segment requested at once
};

Peaks peaksIn(const Replay& replay, EventRange range);

/// Its number and its batch are left for later.
StepSummary summarize(const History& history, const StepSpan& span);

std::vector<StepSpan> spansOf(std::span<const StepSummary> steps);

/// The last failure, or its first try. The steps are those of the history.
std::optional<EventId> decidingFailureOf(const History& history, std::span<const StepSummary> steps);

} // namespace hw
