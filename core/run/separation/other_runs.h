#pragma once

#include "core/run/separation/witness.h"

namespace hw::separation {

struct OtherRuns {
    std::set<std::string> files;
    std::vector<Warning> warnings; ///< one for each run
};

/// Sorts the inputs into runs, and returns all but the one to show. That is one with a history, else one with steps;
/// then the first among `paths`; then the latest. The witnesses of one file stay together.
OtherRuns findOtherRuns(std::span<const Witness> witnesses, std::span<const std::string> paths);

/// Whether a file is the path, or lies in that folder or archive.
bool isWithin(std::string_view file, std::string_view path);

} // namespace hw::separation
