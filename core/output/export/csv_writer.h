#pragma once

#include "core/io/sink.h"
#include "core/model/units.h"

#include <string>

namespace hw::exports {

/// One value of a table. An unknown one is empty.
struct Cell {
    Cell() = default;
    /// Quoted, and such that no spreadsheet takes it, or a part of it, for a formula.
    Cell(std::string_view value);
    Cell(const std::string& value) : Cell(std::string_view(value)) {}
    Cell(bool value) : text(value ? "true" : "false") {}
    Cell(std::integral auto value) : text(std::to_string(value)) {}
    Cell(Time value) : Cell(value.count()) {}
    Cell(const char*) = delete; // it would become a bool
    template <class Tag> Cell(Quantity<Tag> value) : Cell(value.count) {}
    template <class T> Cell(const std::optional<T>& value) : Cell(value ? Cell(*value) : Cell()) {}

    std::string text;
};

template <class T> Cell cellIf(bool known, const T& value) { return known ? Cell(value) : Cell(); }

/// RFC 4180 in UTF-8. It adds a last column, whose name tells that the table is Highwater's, with the version.
class CsvWriter {
public:
    /// `columns` are between commas.
    CsvWriter(const Sink& out, std::string_view columns);
    void row(std::initializer_list<Cell> cells) const;

private:
    const Sink& m_out;
};

} // namespace hw::exports
