#pragma once

#include "core/run/digests/extracts/extract.h"

namespace hw {

/// Whether `whole` says all that `part` does. This goes by what was read, since a checksum of the text would let a
/// password in it be guessed. With `sameName`, `part` may be a copy from before the file grew, cut within a line.
bool covers(const Extract& whole, const Extract& part, bool sameName);

} // namespace hw
