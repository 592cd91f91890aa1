#include "core/readers/pickle/input.h"

#include "core/io/error.h"
#include "core/io/limits.h"
#include "core/model/format.h"

#include <algorithm>

namespace hw::pickle {

void Input::refill(std::size_t count) {
    std::size_t filled = m_unread.size();
    if (filled > 0) std::memmove(m_buffer.data(), m_unread.data(), filled);
    m_unread = {};
    while (filled < count) {
        // The buffer grows with the bytes that arrive, not with the length that the file claims.
        if (filled == m_buffer.size()) m_buffer.resize(std::min(count, 2 * filled));
        const std::size_t got = m_stream.read(std::span(m_buffer).subspan(filled));
        if (got == 0) throw Truncated("truncated: the pickle ends early, after " + formatBytes(Bytes(m_streamBytes)));
        filled += got;
        m_streamBytes += static_cast<std::int64_t>(got);
    }
    m_unread = {m_buffer.data(), filled};
}

void Input::skip(std::uint64_t count) {
    while (count > 0) count -= take(std::min<std::uint64_t>(count, m_buffer.size())).size();
}

std::string Input::line() {
    std::string text;
    for (char c = read<char>(); c != '\n'; c = read<char>()) {
        if (text.size() == limits::nameBytes) throw BadInput("damaged pickle: a name does not end");
        text += c;
    }
    return text;
}

} // namespace hw::pickle
