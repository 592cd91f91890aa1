#pragma once

#include "core/io/byte_stream.h"

namespace hw {

/// The stream as one zstd frame with a checksum, or nothing if that is longer than `mostBytes`.
std::optional<std::string> compressed(ByteStream& stream, std::size_t mostBytes = SIZE_MAX);

} // namespace hw
