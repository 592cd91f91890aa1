#pragma once

#include "core/model/units.h"

#include <string>

namespace hw {

struct Stamp {
    Time time;
    Time resolution;
};

/// A line without what launchers put around it.
struct LogLine {
    std::string_view text;
    std::optional<int> pid;
    std::optional<int> rank;
    std::optional<int> task; ///< Slurm's, which is often a node
    /// Ray held it back, so it may come after lines that were printed later.
    bool late = false;
    std::optional<Stamp> stamp;
    /// The text of the line before, without any that is empty, is a border or only points at a part of it.
    std::string_view above;
};

/// Removes colour codes, also those that lost their escape byte when pasted. May use `buffer` for the result.
std::string_view withoutColours(std::string_view line, std::string& buffer);

/// Whether most lines of the text carry the task numbers of `srun --label`.
bool hasTaskLabels(std::string_view text);

/// Takes the prefixes off the line's text, and fills in what they say. Leaves the stamp for the caller, since few lines
/// need it.
void peelPrefixes(LogLine& line, bool taskLabels);

/// A date and time near the start of the line. A date without a year is taken for the latest such day.
std::optional<Stamp> findStamp(std::string_view line);

/// The number that a short run of digits spells.
std::optional<int> smallNumber(std::optional<std::string_view> digits);

} // namespace hw
