#pragma once

#include "core/analysis/steps/step_span.h"

namespace hw {

struct StepNumbers {
    std::vector<StepNumber> numbers; ///< one for each step of the split
    std::string evidence;            ///< where they come from, as a phrase
    bool fromLog = false;
    bool ambiguous = false; ///< another numbering fits the log about as well
};

/// Gives a trace's steps the numbers that the user knows: the log's, else the annotations', else from 1.
/// Where the log's steps are coarser, as with several optimizer steps a rollout, the split is merged to match.
StepNumbers joinWithLog(const History& history, StepSplit& split, const StepContext& context);

/// Whether a logged message is about an `oom` event, going by its figures.
bool reportsEvent(const LoggedFailure& logged, int device, Bytes requested, std::optional<Bytes> deviceFree);

/// How far a size that PyTorch printed with two decimals can be from the truth.
Bytes printingError(Bytes printed);

} // namespace hw
