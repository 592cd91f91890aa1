#pragma once

#include "core/readers/format.h"

namespace hw {

/// A `torch.save` archive. Those that slime's `--save-debug-rollout-data` writes give one rollout's samples.
bool isTorchArchive(std::string_view head);
Contents readRolloutArchive(ByteStream& stream, const LogOptions& options);

} // namespace hw
