#pragma once

#include "core/readers/format.h"

namespace hw {

/// What a training job printed.
bool isTextLog(std::string_view head);
Contents readTextLog(ByteStream& stream, const LogOptions& options);

} // namespace hw
