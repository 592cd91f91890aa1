#pragma once

#include "core/analysis/changes/predictor.h"

namespace hw {

/// The allocated bytes through a simulated step, on a GPU without limit, for drawing.
struct StepOutline {
    EventRange events; ///< of the recorded step that it stands for
    /// The highest value in each of some stretches, in which equally many bytes are requested.
    std::vector<Bytes> levels;
};

/// Of the step that decides, with the changes made.
StepOutline outlineOfStep(const Predictor& predictor, const Changes& changes);

/// From the failed request on. It has no levels if that is unknown.
StepOutline outlineOfRest(const Predictor& predictor);

} // namespace hw
