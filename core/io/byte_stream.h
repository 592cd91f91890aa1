#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace hw {

/// Bytes read in chunks. Implementations throw BadInput.
class ByteStream {
public:
    ByteStream() = default;
    ByteStream(const ByteStream&) = delete;
    ByteStream& operator=(const ByteStream&) = delete;
    virtual ~ByteStream() = default;

    /// Fills the start of a buffer that is not empty. Returns 0 only at the end.
    virtual std::size_t read(std::span<char> buffer) = 0;

    /// The length, for streams that can seek.
    [[nodiscard]] virtual std::optional<std::int64_t> size() const { return std::nullopt; }
    virtual void seek(std::int64_t position);
};

using StreamPtr = std::unique_ptr<ByteStream>;

/// The bytes must outlive the stream.
StreamPtr openMemory(std::string_view bytes);

/// For code that wants to own a stream. The stream must outlive it.
StreamPtr borrowed(ByteStream& stream);
/// The first bytes of a stream that has at least so many.
StreamPtr startOf(StreamPtr stream, std::int64_t bytes);

/// Reads `count` bytes, or fewer at the end.
std::string readUpTo(ByteStream& stream, std::size_t count);

/// The first bytes of a stream that has not been read yet. The stream is left, or replaced, so as to start over.
std::string peek(StreamPtr& stream, std::size_t count);

} // namespace hw
