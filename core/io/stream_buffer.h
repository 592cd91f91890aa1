#pragma once

#include "core/io/byte_stream.h"

#include <iterator>
#include <vector>

namespace hw {

/// A stream's bytes, a chunk or a character at a time.
class StreamBuffer {
public:
    explicit StreamBuffer(ByteStream& stream) : m_stream(stream), m_buffer(std::size_t{1} << 16) {}

    /// What has been read and not yet taken off this view's front. It is empty only at the end.
    std::string_view& unread() {
        if (m_unread.empty()) m_unread = {m_buffer.data(), m_stream.read(m_buffer)};
        return m_unread;
    }

    /// An input iterator, for parsers that take one. The default one is the end.
    struct Iterator {
        using iterator_category = std::input_iterator_tag;
        using value_type = char;
        using difference_type = std::ptrdiff_t;
        using pointer = const char*;
        using reference = const char&;

        StreamBuffer* buffer = nullptr;

        reference operator*() const { return buffer->m_unread.front(); }
        Iterator& operator++() {
            buffer->m_unread.remove_prefix(1);
            return *this;
        }
        bool operator==(const Iterator& other) const { return atEnd() == other.atEnd(); }
        [[nodiscard]] bool atEnd() const { return buffer == nullptr || buffer->unread().empty(); }
    };

private:
    ByteStream& m_stream;
    std::vector<char> m_buffer;
    std::string_view m_unread;
};

} // namespace hw
