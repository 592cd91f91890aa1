#include "core/readers/profiler/json_cutter.h"

#include "core/io/error.h"
#include "core/io/limits.h"

namespace hw::profiler {
namespace {

bool separates(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t' || c == ',' || c == ':'; }

} // namespace

std::string_view& JsonCutter::more() {
    std::string_view& text = m_input.unread();
    if (text.empty()) throw Truncated("truncated: the JSON ends early");
    return text;
}

char JsonCutter::peek() {
    while (separates(more().front())) more().remove_prefix(1);
    return more().front();
}

bool JsonCutter::take(char wanted) {
    if (peek() != wanted) return false;
    more().remove_prefix(1);
    return true;
}

void JsonCutter::copyValue(std::string& text) {
    const char first = peek();
    if (first == ']' || first == '}') throw BadInput("not valid JSON: a bracket closes nothing");
    const bool scalar = first != '"' && first != '{' && first != '[';
    const std::size_t start = text.size();
    std::size_t depth = 0;
    bool inString = false;
    bool escaped = false;
    for (bool ended = false; !ended;) {
        std::string_view& chunk = more();
        std::size_t count = 0;
        for (; count < chunk.size() && !ended; ++count) {
            const char c = chunk[count];
            if (scalar && (separates(c) || c == ']' || c == '}')) {
                ended = true;
                break;
            }
            if (inString) {
                inString = escaped || c != '"';
                escaped = !escaped && c == '\\';
            } else if (!scalar) {
                inString = c == '"';
                depth += c == '{' || c == '[' ? 1 : 0;
                depth -= c == '}' || c == ']' ? 1 : 0;
            }
            ended = !scalar && !inString && depth == 0;
        }
        text += chunk.substr(0, count);
        chunk.remove_prefix(count);
        if (depth > limits::nesting) throw BadInput("the JSON is nested too deeply");
        if (text.size() - start > limits::jsonValueBytes) throw BadInput("one JSON value is too large");
    }
}

} // namespace hw::profiler
