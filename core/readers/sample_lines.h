#pragma once

#include "core/readers/format.h"

namespace hw {

/// JSON Lines with one sample a line: its step, its length, and perhaps its id and rank.
bool isSampleLines(std::string_view head);
Contents readSampleLines(ByteStream& stream);

} // namespace hw
