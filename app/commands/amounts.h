#pragma once

#include "core/model/units.h"

#include <string_view>

/// Amounts as people type them after a flag. Each throws a UsageError that names the flag.
namespace hw {

/// Bytes, or a number with a unit in any letter case. GB means GiB, as it does in training logs.
Bytes parseSizeArgument(std::string_view flag, std::string_view text);

/// "10%" gives 0.1. It may be over 100%, but not negative.
double parseShareArgument(std::string_view flag, std::string_view text);

/// "30m", "90s", "2h" or "1d". "never" gives infinity.
double parseSecondsArgument(std::string_view flag, std::string_view text);

/// A whole GPU, by its size or its name.
Bytes parseGpuArgument(std::string_view flag, std::string_view text);

} // namespace hw
