#pragma once

#include "core/readers/log/metrics.h"

namespace hw {

/// `Either` is for a table with signs of both, or of a comma that no cell proves.
enum class DecimalMark : std::uint8_t { Unknown, Point, Comma, Either };

/// The mark that a cell proves its table to use: "1,5" and "1.234,5" prove the comma, "1,234" nothing.
DecimalMark decimalMarkShownBy(std::string_view cell);

/// A number as people and spreadsheets write it, perhaps with a unit of size. `whole` says that it is a count, so
/// that "1.234" can only be 1234. Throws BadInput if it could be either of two numbers.
std::optional<Metric> numberInCell(std::string_view cell, DecimalMark mark, bool whole);

/// Without blanks at its ends, the no-break space among them.
std::string_view trimmedCell(std::string_view cell);

} // namespace hw
