#pragma once

#include "core/analysis/explore/module_index.h"
#include "core/analysis/table/step_table.h"

namespace hw {

/// What one block is, as far as that can be told.
struct BlockIdentity {
    const NamedTensor* tensor = nullptr; ///< the recorder's, which leaves nothing to infer
    std::optional<ModelPart> part;
    std::optional<std::int64_t> layer;
    std::optional<Shape> shape;
    std::string operatorName; ///< "softmax"; empty if no frame names it
    std::string label;        ///< the program's own, from `_set_memory_metadata`
};

/// Without the history's index, it has no part, layer or shape.
BlockIdentity identityOf(const History& history, const ModuleIndex* modules, AllocId block);

/// The innermost that does more than make or copy a tensor: from C++ frames, a profile's scopes, or PyTorch's Python.
/// Empty if no frame names one.
std::string operatorOf(const History& history, StackId stack);

} // namespace hw
