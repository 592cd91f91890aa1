#pragma once

#include "core/run/digests/digest_file.h"

namespace hw {

/// What follows the first line of a digest of version 2 or 3: a protocol buffer, as docs/formats.md describes it.
std::string encodeTagged(DigestFile file);

/// Throws BadInput.
DigestFile decodeTagged(std::string_view bytes);

} // namespace hw
