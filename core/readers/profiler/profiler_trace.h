#pragma once

#include "core/readers/format.h"

namespace hw {

/// What `torch.profiler` exports for Chrome. With `profile_memory=True` it has `[memory]` events.
bool isProfilerTrace(std::string_view head);
Contents readProfilerTrace(ByteStream& stream, const LogOptions& options);

} // namespace hw
