#pragma once

#include "core/model/stacks.h"
#include "core/model/units.h"

#include <string>
#include <vector>

/// Numbers as people read them, the same in the window, the text and the report.
namespace hw {

std::string formatBytes(Bytes bytes, int decimals = 2); ///< 24.23 GiB
std::string formatCount(std::int64_t count);            ///< 21,400
std::string formatTimes(double ratio);                  ///< 15×, 2.4×
std::string formatShare(double share);                  ///< 72%
std::string formatSeconds(double seconds);              ///< 412.7 s, 38.20 ms
std::string formatDuration(double seconds);             ///< 25 minutes
std::string formatDurations(double least, double most); ///< 25 to 100 minutes
std::string formatChange(Bytes change);                 ///< +1.50 GiB

/// A size if the name ends in "_bytes", else a plain number.
std::string formatFigure(std::string_view name, double value);

/// "1 step", "3 steps"
std::string counted(std::size_t count, std::string_view noun);
/// "a, b and c"
std::string listOf(const std::vector<std::string>& items);
std::string capitalized(std::string text);

/// "modeling_qwen2.py:475", or the function alone for a frame without a file.
std::string locationOf(const Frame& frame);

/// "forward (modeling_qwen2.py:475)"
std::string describe(const Frame& frame);

} // namespace hw
