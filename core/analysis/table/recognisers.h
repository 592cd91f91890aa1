#pragma once

#include "core/analysis/table/step_table.h"

namespace hw {

/// Adds to a step's facts, from the history and the facts so far. step_table.cpp has their order.
using Recogniser = void(const StepTable& table, StepFacts& facts);
Recogniser findUses, findPasses, findKinds, numberLayers, findParts, findGradients, findPrecision, findMicroBatches;
Recogniser findWorkspaces, takeStatedFacts;

/// The layers of one call of a model, without numbers.
std::vector<Layer> layersOf(const History& history, AllocRange call);

/// Says which part of the model each request of one model's call belongs to, with the loss that follows it. Sizes and
/// the tree of calls decide where no frame's name does, since homemade modules are all called `forward`.
/// Returns the size of a layer's result.
std::optional<Bytes> markParts(const History& history, AllocRange blocks, std::span<const Layer> layers,
                               StepFacts& facts);

} // namespace hw
