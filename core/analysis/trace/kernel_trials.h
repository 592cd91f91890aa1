#pragma once

#include "core/analysis/trace/history.h"

namespace hw {

/// Gives the action `CaughtOutOfMemory` to each failure after which the same pass went on, as cuDNN's search does.
void markCaughtFailures(Recording& recording, const StackIndex& stacks);

/// The blocks in which cuDNN or the compiler only tries a kernel, in order. Both make do with the memory that there is.
std::vector<AllocId> findTrials(const History& history);

} // namespace hw
