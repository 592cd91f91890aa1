#pragma once

#include "core/model/recording.h"

namespace hw {

/// Inductor writes a line for each buffer, and a new file for each compilation, so no two of its requests share a
/// stack. Where PyTorch has put the model's own frames beneath that line, it becomes one frame for all. The layers then
/// repeat as they do without the compiler.
Recording withGeneratedLinesFolded(Recording recording);

} // namespace hw
