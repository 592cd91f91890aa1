#pragma once

#include "core/io/byte_stream.h"

namespace hw {

/// Reads on a thread of its own, a few chunks ahead, so that decompression and parsing overlap.
/// An error is delivered after the bytes that came before it.
StreamPtr readAhead(StreamPtr stream);

} // namespace hw
