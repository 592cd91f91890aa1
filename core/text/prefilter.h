#pragma once

#include "core/text/pattern.h"

#include <cstdint>

namespace hw {

/// Rules out texts that none of many patterns can match, several times faster than matching them. It looks for words
/// of which every match must have one, as RE2 derives them from the patterns.
class Prefilter {
public:
    /// Where it has a choice, it avoids the words that are common in the sample.
    explicit Prefilter(const std::vector<Pattern>& patterns, std::string_view sample = {});

    /// False only if no pattern occurs in the text.
    [[nodiscard]] bool mayMatch(std::string_view text) const;

private:
    [[nodiscard]] bool endsWithWord(std::string_view text) const;

    std::vector<std::vector<std::string>> m_words; ///< folded, by a hash of their last two bytes
    /// The words are in four groups. For each pair of bytes, and each distance of up to seven from a word's last pair,
    /// four bits say which groups have no word with that pair there.
    std::vector<std::uint32_t> m_misfits;
    std::uint64_t m_misfitsAtStart = 0;
    std::optional<Pattern> m_unfiltered; ///< those that need no word, as one
};

} // namespace hw
