#pragma once

#include "core/analysis/changes/play_out.h"
#include "core/analysis/changes/program.h"
#include "core/analysis/table/step_table.h"

namespace hw {

/// Where the rest of a failed step may come from.
enum class Rest : std::uint8_t {
    OfWholeStep, ///< a step that finished, resized to the failing batch
    OrOfModel,   ///< else the model: its other layers, the loss, the backward pass and the optimizer's step
};

/// The one place that finishes a failed step. The events end with the trace, with a step, or with a step's failure.
/// With the model, a step that is the first to have the optimizer's state is added where the trace lacks one.
Program complete(const StepTable& table, EventRange events, Rest rest);

/// The least that a first step would still ask for, where the trace shows too little to finish it.
Bytes leastStillToCome(Phase phase, const CategoryBytes& held, Bytes requested);

/// Gives each request the table's facts about its block, or about the block that it is modelled on.
Program readProgram(const StepTable& table, const PlayedOut& requests);

/// What a failed step had still to make, by the model alone. Nothing unless the table's failure is in a pass that
/// trains or in a prefill, and the trace shows no update of the weights before it.
std::optional<FirstStep> firstStepOf(const StepTable& table);

/// Writes the rest of a first step that failed, by the model: the layers still to come, the logits and the loss, the
/// backward pass and the optimizer's step. Returns false, and changes nothing, if the trace shows too little.
bool finishFirstStep(Program& program, const FirstStep& model);

/// The same for a first prefill: the KV cache of the layers still to come. It is whole if one layer was.
bool finishFirstInference(Program& program, const FirstStep& model);

/// Adds one more step like the last, which finds the optimizer's state there.
void addSteadyStep(Program& program);

/// A step as a new process would run it, twice: the first makes the optimizer's state, in segments that its
/// activations have left. Nothing if that state is not older than the program.
std::optional<Program> startedAnew(const Program& program);

} // namespace hw
