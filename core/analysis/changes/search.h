#pragma once

#include "core/analysis/changes/predictor.h"

namespace hw {

struct SearchLimits {
    std::vector<Change::Kind> without;
    std::size_t options = 3;
    /// Tensors that the search may go through, so that a large step gets a shorter one.
    std::size_t effort = 0;
};

/// The cheapest sets of changes that fit, none of which has a change to spare. If there is none, the one that comes
/// nearest. The machine must have a limit.
std::vector<Prediction> cheapestThatFit(const Predictor& predictor, const Machine& machine, const SearchLimits& limits);

/// The changes that save something by themselves, the most for the least first.
std::vector<Prediction> bestSavings(const Predictor& predictor);

/// What a run holds without need, the largest first. Each is as large as what its cure would save.
std::vector<Waste> findWaste(const Predictor& predictor);

} // namespace hw
