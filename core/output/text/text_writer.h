#pragma once

#include "core/model/units.h"

#include <string>
#include <vector>

namespace hw {

using Row = std::vector<std::string>;

/// Lays out a command's text for a terminal. Every line passes through `printable`.
class TextWriter {
public:
    void line(std::string_view text);
    void heading(std::string_view text);
    /// Writes nothing, not even the title, if there are no items.
    void list(std::string_view title, const std::vector<std::string>& items);
    /// Not indented, so that it can be copied. Writes nothing if the code is empty.
    void code(std::string_view title, std::string_view lines);
    /// `alignment` has an l or an r for each column.
    void table(const std::vector<Row>& rows, std::string_view alignment);

    std::string take() { return std::move(m_text); }

private:
    std::string m_text;
};

std::string sizeOrUnknown(std::optional<Bytes> bytes);
template <class Number> std::string numberOrUnknown(std::optional<Number> number) {
    return number ? std::to_string(*number) : "?";
}

} // namespace hw
