#pragma once

#include "core/io/byte_stream.h"

namespace hw {

/// A stream whose bytes can be read where they lie.
class LendingStream : public ByteStream {
public:
    /// The next bytes, valid until the stream is used again. Empty only at the end.
    virtual std::string_view lend() = 0;
};

/// Reads on a thread of its own, a few chunks ahead, so that decompression and parsing overlap.
/// An error is delivered after the bytes that came before it.
std::unique_ptr<LendingStream> readAhead(StreamPtr stream);

} // namespace hw
