#pragma once

#include "core/analysis/steps/step_span.h"

namespace hw {

/// Where one kind of evidence says that steps begin.
struct StepStarts {
    struct Start {
        EventId event;
        std::optional<StepNumber> number;
    };
    std::vector<Start> starts; ///< in rising order; `startOfRecording` for a step that began before the trace
    bool lastIsWhole = false;
    StepEvidence evidence = StepEvidence::None;
    bool guessed = false;
};

using StepMarker = std::optional<StepStarts> (*)(const History&, const TrainingLog&);

std::optional<StepStarts> startsByAnnotations(const History& history, const TrainingLog& log);
std::optional<StepStarts> startsByOptimizer(const History& history, const TrainingLog& log);
std::optional<StepStarts> startsByLogClock(const History& history, const TrainingLog& log);
/// Calls of `generate`, in a ring that it has filled. Its tokens would else be all that repeats.
std::optional<StepStarts> startsByGeneration(const History& history, const TrainingLog& log);
/// Calls of a model that are all alike, in a trace without an optimizer or a failure.
std::optional<StepStarts> startsByPasses(const History& history, const TrainingLog& log);
std::optional<StepStarts> startsByRepetition(const History& history, const TrainingLog& log);

/// Whether an annotation is taken to enclose a step, as "ProfilerStep#3" is.
bool namesStep(std::string_view annotation);

/// A step begins with each annotation, or else each call of a function, that has this in its name.
StepStarts startsByName(const History& history, std::string_view name);

/// The first allocation in `range` with which the program has gone round its loop, having been at `from`.
std::optional<EventId> nextTurnOfLoop(const History& history, StackId from, EventRange range);

/// The next allocation after a failure and before a limit, if the loop begins its work again with it. Where that lies
/// further on in the code, the step went on, as after one of cuDNN's trials.
std::optional<EventId> startsOver(const History& history, EventId failure, EventId limit);
/// Whether the work that a failure interrupts is dropped: the loop starts over, or a handler outside the model goes on.
bool isGivenUp(const History& history, EventId failure);

/// Adds the first step, given the later ones: it begins as they do, after the model has been set up.
/// `limit` is an event that the first step holds or ends with.
void addFirstStart(const History& history, EventId limit, std::vector<StepStarts::Start>& starts);

} // namespace hw
