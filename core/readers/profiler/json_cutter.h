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

private:
    std::string_view& more();

    StreamBuffer m_input;
};

} // namespace hw::profiler
