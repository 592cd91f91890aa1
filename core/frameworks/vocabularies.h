#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace hw {

/// A row of resources/vocabularies.tsv.
struct Vocabulary {
    std::int64_t size = 0;
    std::string_view modelNames; ///< a pattern; empty if no name tells it
};

std::span<const Vocabulary> vocabularies();

/// Of the known model that a name or a path mentions.
std::optional<double> vocabularyOf(std::string_view model);

} // namespace hw
