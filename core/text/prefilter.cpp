#include "core/text/prefilter.h"

#include "core/text/text.h"

#include <re2/filtered_re2.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

namespace hw {
namespace {

constexpr std::size_t shortestWord = 2;
constexpr std::size_t groups = 4;
constexpr std::size_t distances = 8;

/// Lowers the case of a letter. That it also confuses other characters only lets more texts pass.
char folded(char c) { return static_cast<char>(c | 0x20); }

std::uint16_t pairAt(const char* bytes) {
    std::uint16_t pair = 0;
    std::memcpy(&pair, bytes, sizeof pair);
    return pair;
}

constexpr std::size_t endings = 1024;

/// The same for both cases of a letter.
std::size_t endingOf(std::string_view text) {
    const std::size_t pair = pairAt(&text[text.size() - 2]);
    return pair % 32 * 32 + pair / 256 % 32;
}

/// A short word lets any pair pass before its start, so it is kept apart from the long ones.
std::size_t groupOf(std::string_view word) {
    return word.size() < 4 ? 0 : word.size() < 8 ? 1 : 2 + static_cast<unsigned char>(word.back()) % 2U;
}

std::ptrdiff_t occurrencesOf(std::string_view word, std::string_view text) {
    std::ptrdiff_t count = 0;
    for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) ++count;
    return count;
}

/// A pattern often needs several words, and then its rarest or longest will do: the others are taken to be in every
/// text.
std::vector<std::string> neededWords(const re2::FilteredRE2& filter, const std::vector<std::string>& words,
                                     std::size_t unfiltered, const std::string& sample) {
    std::vector<int> order(words.size());
    std::iota(order.begin(), order.end(), 0);
    std::vector<std::pair<std::ptrdiff_t, std::size_t>> rarity;
    rarity.reserve(words.size());
    for (const std::string& word : words) rarity.emplace_back(-occurrencesOf(word, sample), word.size());
    std::ranges::stable_sort(order, {}, [&](int word) { return rarity[static_cast<std::size_t>(word)]; });
    std::vector<std::string> needed;
    std::vector<int> assumed;
    std::vector<int> passing;
    for (const int word : order) {
        assumed.push_back(word);
        filter.AllPotentials(assumed, &passing);
        if (passing.size() == unfiltered) continue;
        assumed.pop_back();
        needed.push_back(words[static_cast<std::size_t>(word)]);
    }
    return needed;
}

} // namespace

Prefilter::Prefilter(const std::vector<Pattern>& patterns, std::string_view sample)
    : m_words(endings), m_misfits(std::size_t{1} << 16, UINT32_MAX) {
    re2::FilteredRE2 filter(shortestWord);
    int added = 0;
    for (const Pattern& pattern : patterns) filter.Add(pattern.expression(), RE2::Latin1, &added);
    std::vector<std::string> words;
    filter.Compile(&words);

    std::vector<int> unfiltered;
    filter.AllPotentials({}, &unfiltered);
    std::string any;
    for (const int index : unfiltered) any += (any.empty() ? "(?:" : "|(?:") + filter.GetRE2(index).pattern() + ")";
    if (!unfiltered.empty()) m_unfiltered.emplace(any.c_str());

    std::uint32_t misfitsOfAny = UINT32_MAX;
    for (std::string& word : neededWords(filter, words, unfiltered.size(), lowercase(sample))) {
        std::ranges::transform(word, word.begin(), folded);
        m_words[endingOf(word)].push_back(word);
        for (std::size_t distance = 0; distance < distances; ++distance) {
            const std::uint32_t fits = ~(1U << (distance * groups + groupOf(word)));
            if (distance + 2 > word.size())
                misfitsOfAny &= fits;
            else
                for (const unsigned cases : {0x0000U, 0x0020U, 0x2000U, 0x2020U})
                    m_misfits[pairAt(&word[word.size() - 2 - distance]) ^ cases] &= fits;
        }
    }
    for (std::uint32_t& misfits : m_misfits) misfits &= misfitsOfAny;
    for (std::size_t before = 1; before < distances; ++before) m_misfitsAtStart |= misfitsOfAny >> before * groups;
}

[[gnu::flatten]] bool Prefilter::mayMatch(std::string_view text) const {
    // Each pair rules out groups at the places ahead of it. Where one is left, a word may end. It takes eight pairs at
    // a time, with no branch between them.
    std::uint64_t misfits = m_misfitsAtStart;
    const auto findsWord = [&](std::size_t first, std::size_t count) {
        const std::uint32_t* table = m_misfits.data();
#pragma GCC unroll 8
        for (std::size_t i = 0; i < count; ++i)
            misfits |= std::uint64_t{table[pairAt(text.data() + first + i)]} << i * groups;
        for (std::uint64_t left = ~misfits & ((std::uint64_t{1} << count * groups) - 1); left != 0; left &= left - 1)
            if (endsWithWord(text.substr(0, first + static_cast<std::size_t>(std::countr_zero(left)) / groups + 2)))
                return true;
        misfits >>= count * groups;
        return false;
    };
    std::size_t at = 0;
    for (; at + distances < text.size(); at += distances)
        if (findsWord(at, distances)) return true;
    if (at + 1 < text.size() && findsWord(at, text.size() - 1 - at)) return true;
    return m_unfiltered && m_unfiltered->foundIn(text);
}

[[gnu::noinline]] bool Prefilter::endsWithWord(std::string_view text) const {
    return std::ranges::any_of(m_words[endingOf(text)], [text](const std::string& word) {
        return text.size() >= word.size() &&
               std::ranges::equal(text.substr(text.size() - word.size()), word, {}, folded);
    });
}

} // namespace hw
