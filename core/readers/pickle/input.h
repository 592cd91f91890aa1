#pragma once

#include "core/io/read_ahead.h"

#include <bit>
#include <cstring>
#include <vector>

namespace hw::pickle {

/// A window on a stream, from which opcodes and their arguments are taken. Throws Truncated at the end.
class Input {
public:
    explicit Input(ByteStream& stream) : m_stream(stream), m_lender(dynamic_cast<LendingStream*>(&stream)) {}

    /// Valid until the next call.
    std::string_view take(std::size_t count) {
        if (m_unread.size() < count) refill(count);
        const std::string_view bytes(m_unread.begin(), count);
        m_unread.remove_prefix(count);
        return bytes;
    }

    template <class Integer> Integer read() {
        static_assert(std::endian::native == std::endian::little);
        Integer value;
        std::memcpy(&value, take(sizeof value).begin(), sizeof value);
        return value;
    }

    void skip(std::uint64_t count);
    std::string line();

    /// What can be read without a refill, for loops that do their own bounds checks.
    std::string_view& buffered() { return m_unread; }
    [[nodiscard]] std::int64_t offset() const { return m_streamBytes - std::ssize(m_unread) - std::ssize(m_ahead); }

private:
    void refill(std::size_t count);
    std::string_view nextChunk();

    ByteStream& m_stream;
    LendingStream* m_lender; ///< the stream, if it is one
    std::vector<char> m_chunk;
    std::string m_joined; ///< a value that lies across chunks
    std::string_view m_unread;
    std::string_view m_ahead; ///< the rest of the chunk in which that value ends
    std::int64_t m_streamBytes = 0;
};

} // namespace hw::pickle
