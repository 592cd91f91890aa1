#pragma once

#include "core/io/byte_stream.h"

#include <filesystem>
#include <functional>

/// All that depends on the operating system.
namespace hw {

StreamPtr openFile(const std::filesystem::path& path);

/// Opens the same bytes from their start, as often as it is called.
using StreamOpener = std::function<StreamPtr()>;

/// Copies a stream that can be read only once, such as a pipe, to a nameless temporary file.
StreamOpener spool(ByteStream& stream);

/// Readers of `path` see the old content or the new, never a part. Throws FileError.
void writeAtomically(const std::filesystem::path& path, std::string_view bytes);

/// Whether the environment names a display on which a window could open.
bool hasDisplay();

} // namespace hw
