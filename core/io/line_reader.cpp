#include "core/io/line_reader.h"

#include "core/io/limits.h"

#include <algorithm>
#include <utility>

namespace hw {

LineReader::LineReader(ByteStream& stream) : m_stream(stream) {}

bool LineReader::refill() {
    constexpr std::int64_t chunk = 1 << 16;
    m_buffer =
        readUpTo(m_stream, static_cast<std::size_t>(std::min<std::int64_t>(chunk, m_stream.size().value_or(chunk))));
    m_unread = m_buffer;
    if (m_unread.empty()) return false;

    std::replace(m_buffer.begin(), m_buffer.end(), '\r', '\n');
    return true;
}

std::string_view LineReader::preview() {
    if (m_unread.empty()) refill();
    return m_unread;
}

std::optional<std::string_view> LineReader::next() {
    m_line.clear();
    bool cut = false;
    while (!m_unread.empty() || refill()) {
        const std::size_t end = m_unread.find('\n');
        const bool ended = end != std::string_view::npos;
        const std::string_view piece = m_unread.substr(0, end);
        m_unread.remove_prefix(piece.size() + (ended ? 1 : 0));
        if (ended && m_line.empty() && !piece.empty()) return piece;

        const std::size_t room = limits::lineBytes - m_line.size();
        if (piece.size() > room && !std::exchange(cut, true)) ++m_cutLines;
        m_line += piece.substr(0, room);
        if (ended && !m_line.empty()) break;
    }
    return m_line.empty() ? std::nullopt : std::optional<std::string_view>(m_line);
}

} // namespace hw
