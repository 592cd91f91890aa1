#pragma once

#include "core/io/stream_buffer.h"

namespace hw::profiler {

/// Cuts JSON of any size into whole values, since simdjson wants whole documents. It checks only their nesting.
/// Its functions throw Truncated at the end of the text.
class JsonCutter {
public:
    explicit JsonCutter(ByteStream& stream) : m_input(stream) {}

    /// The next character that is no blank, comma or colon.
    char peek();
    /// Takes it, if it is this one.
    bool take(char wanted);
    /// Appends the next value to the text.
    void copyValue(std::string& text);

    /// Within a list of objects: appends about a megabyte, up to what looks like a comma between two of them. It is
    /// a guess, which parsing the text confirms. Returns false, with nothing taken, if there is no such place.
    bool guessObjects(std::string& text);
    /// Has the text read again, before all that was not yet taken.
    void putBack(std::string text);
    [[nodiscard]] bool isRereading() const { return !m_putBack.empty(); }

private:
    std::string_view& more();

    StreamBuffer m_input;
    std::string m_putBackText;
    std::string_view m_putBack;
};

} // namespace hw::profiler
