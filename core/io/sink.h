#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace hw {

/// Takes an output piece by piece. The pieces may be small. Throws FileError.
using Sink = std::function<void(std::string_view)>;

/// As `writeAtomically`, for an output too large to hold. If `produce` throws, the file stays as it was.
/// Defined in platform.cpp.
void streamAtomically(const std::filesystem::path& path, const std::function<void(const Sink&)>& produce);

} // namespace hw
