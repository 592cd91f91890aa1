#pragma once

#include "core/model/recording.h"

#include <span>

namespace hw {

/// What an optimizer of PyTorch, or one like it, keeps and makes.
struct Optimizer {
    std::string_view key; ///< as `--change optimizer=` takes it, or empty
    const char* classes;  ///< a pattern of their names
    double states = 0;    ///< tensors of a weight's size
    bool canFuse = false; ///< on a GPU, it takes fused=True
};

/// Those with a key come first.
std::span<const Optimizer> optimizers();
/// Null for a class that the table lacks.
const Optimizer* optimizerOfClass(std::string_view name);

/// The values of `--change optimizer=`. A change's amount counts them from 1.
std::vector<std::string_view> optimizerKeys();

/// Empty for an amount that stands for none.
std::string_view optimizerKeyOf(std::int64_t amount);

/// The classes that a recording's annotations name, in the order of their first use, or else that its recorder states.
std::vector<std::string> optimizerClassesOf(const Recording& recording);

} // namespace hw
