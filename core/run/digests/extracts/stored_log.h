#pragma once

#include "core/run/digests/extracts/extract.h"

namespace hw {

/// As a protocol buffer.
std::string encodeStoredLog(Extract extract);

/// Throws BadInput.
Extract decodeStoredLog(std::string_view bytes);

} // namespace hw
