#pragma once

#include "core/io/byte_stream.h"

namespace hw {

/// Turns UTF-16 text, as PowerShell and Excel write it, into UTF-8, and drops a byte order mark.
/// Any other stream is returned as it is.
StreamPtr asUtf8(StreamPtr stream);

} // namespace hw
