#pragma once

#include "core/analysis/trace/history.h"

namespace hw {

inline std::span<const FrameId> callsOf(const History& history, AllocId block) { return history.traitsOf(block).calls; }

/// Calls that one place in the code makes one after the other, and that run the same code.
struct Loop {
    std::vector<AllocRange> turns;
    std::size_t depth = 0; ///< the turns are told apart by this frame of `callsOf`
};

/// A stack's frames outside the model.
std::span<const FrameId> callersOfModel(const History& history, StackId stack);

/// Made within a module's forward call, and not by a backward pass that repeats it.
bool isOfModelCall(const History& history, AllocId block);

/// The requests of the calls of a model that follow each other without another request between them, around this
/// block, which must be one of them.
std::span<const AllocRange> modelCallsAround(const History& history, AllocId block);
/// Finds beforehand those that would keep it busy for long, as in a trace of inference alone.
void findLongModelCalls(const History& history, const Progress& progress);
/// The one of them that made the block.
AllocRange modelCallOf(const History& history, AllocId block);

/// The loops over repeated layers in one call of a model, in order.
std::vector<Loop> layerLoopsOf(const History& history, AllocRange call);

} // namespace hw
