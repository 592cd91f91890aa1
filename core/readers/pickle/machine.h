#pragma once

#include "core/io/byte_stream.h"
#include "core/readers/pickle/builder.h"

namespace hw::pickle {

bool startsLikePickle(std::string_view head);

/// Reads one pickle of protocol 2 to 5 and returns its value. Nothing is imported or called: a class or a
/// function reaches the builder as its name. Floats and byte strings are opaque, since no reader needs them.
/// Throws BadInput.
Value load(ByteStream& stream, Builder& builder);

} // namespace hw::pickle
