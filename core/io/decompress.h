#pragma once

#include "core/io/byte_stream.h"

namespace hw {

/// Unpacks zstd or gzip, told by content. Any other stream is returned as it is.
StreamPtr decompressed(StreamPtr stream);

} // namespace hw
