#pragma once

#include "core/readers/table/delimited_text.h"

namespace hw {

/// In rising order of weight: of a row's cells, the heaviest decides.
enum class RowOutcome : std::uint8_t { Unstated, Finished, Unclear, Failed };

/// Whether a column's name says that it tells how each run ended.
bool namesOutcome(std::string_view header);

/// What a cell says of how its row's run ended. A word for a failure counts under any header.
RowOutcome outcomeIn(std::string_view cell, std::string_view header);

} // namespace hw
