#pragma once

#include "core/analysis/changes/prediction.h"

namespace hw {

enum class Amounts : std::uint8_t { Checked, Ignored };

struct GivenChange {
    Change change;
    std::string typed; ///< with its flag
};

/// Reads changes as advice names them, one to a word or joined by + or commas. A flag takes all the words after it, so
/// those that name files are added to the paths. Throws a UsageError that names the flag.
std::vector<GivenChange> parseChanges(std::string_view flag, const std::vector<std::string>& words, Amounts amounts,
                                      std::vector<std::string>& paths);

/// Each change once. Throws a UsageError if two contradict each other, or for allocator settings that are not valid.
Changes withoutRepeats(std::span<const GivenChange> given);

/// "checkpointing[=N], split_batch=N, …"
std::string listChanges();

} // namespace hw
