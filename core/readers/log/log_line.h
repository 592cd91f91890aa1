#pragma once

#include "core/model/units.h"

#include <string>

namespace hw {

/// A line without what launchers put in front of it.
struct LogLine {
    std::string_view text;
    std::string_view actor; ///< Ray's name for the process
    std::optional<int> pid;
    std::optional<int> rank;
};

struct Stamp {
    Time time;
    Time resolution;
};

/// Removes colour codes, also those that lost their escape byte when pasted. May use `buffer` for the result.
std::string_view withoutColours(std::string_view line, std::string& buffer);

LogLine peelPrefixes(std::string_view line);

/// A date and time near the start of the line.
std::optional<Stamp> findStamp(std::string_view line);

/// The number that a short run of digits spells.
std::optional<int> smallNumber(std::optional<std::string_view> digits);

} // namespace hw
