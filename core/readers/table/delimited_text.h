#pragma once

#include "core/io/line_reader.h"
#include "core/readers/table/cell_number.h"

/// CSV and TSV as rows of text, before any column has a meaning.
namespace hw::delimited {

using Fields = std::vector<std::string>;

struct Layout {
    char delimiter = ',';
    std::size_t titleRows = 0;
    DecimalMark mark = DecimalMark::Unknown;
    std::size_t score = 0;
};

/// Nothing if the start of a file has no header with rows of numbers under it.
std::optional<Layout> layoutOf(std::string_view head);

/// The next line, with those that a quoted field runs on into.
std::optional<std::string> nextRecord(LineReader& lines, char delimiter);
Fields split(std::string_view record, char delimiter);

/// Skips the titles too.
Fields readHeader(LineReader& lines, const Layout& layout);

bool isFilled(const std::string& field);

} // namespace hw::delimited
