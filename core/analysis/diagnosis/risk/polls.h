#pragma once

#include "core/analysis/diagnosis/analysis.h"

/// What polls of the GPUs tell, where no input has the memory of each step.
namespace hw {

/// The most that any poll saw, and a steady rise, as evidence.
void addPolledUse(const RunFacts& facts, Explanation& explanation);

/// Nothing without a GPU's size, or with too few polls. If a GPU is filling up, that becomes the reason of `health`.
std::optional<Risk> riskByPolls(const Analysis& analysis, Explanation& health);

} // namespace hw
