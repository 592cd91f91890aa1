#pragma once

#include "core/io/byte_stream.h"

namespace hw {

/// Splits text at line feeds and carriage returns, since progress bars end their lines with the latter.
class LineReader {
public:
    explicit LineReader(ByteStream& stream);

    /// The next line that is not empty, valid until the next call. A line over the limit is cut short.
    std::optional<std::string_view> next();

    /// Replaces the text with the next megabyte or so of whole lines, for `takeLine`. Returns false at the end.
    bool nextLines(std::string& text);

    /// The start of the text. It must be asked for before any line.
    std::string_view preview();

    [[nodiscard]] std::int64_t cutLines() const { return m_cutLines; }

private:
    bool refill();

    ByteStream& m_stream;
    std::string m_buffer;
    std::string_view m_unread;
    std::string m_line; ///< a line that spans buffers

    std::int64_t m_cutLines = 0;
};

/// Takes the first line off some text whose carriage returns have become line feeds.
inline std::string_view takeLine(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
}

} // namespace hw
