#include "core/text/text.h"

#include <algorithm>

namespace hw {

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const std::size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lowercase(std::string_view text) {
    std::string result(text);
    for (char& c : result)
        if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    return result;
}

std::string_view baseName(std::string_view path) { return path.substr(path.find_last_of("/\\") + 1); }

std::uint64_t stableHashOf(std::string_view bytes) {
    std::uint64_t hash = 0xCBF29CE484222325;
    for (const char c : bytes) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
    return hash;
}

bool naturallyLess(std::string_view a, std::string_view b) {
    const auto [left, right] = std::ranges::mismatch(a, b);
    const auto digitsFrom = [](std::string_view text, std::string_view::iterator start) {
        return std::find_if_not(start, text.end(), isDigit) - start;
    };
    const auto leftDigits = digitsFrom(a, left);
    const auto rightDigits = digitsFrom(b, right);
    return leftDigits != rightDigits ? leftDigits < rightDigits : a < b;
}

bool looksLikeText(std::string_view head) {
    const auto binary = std::ranges::count_if(head, [](char c) {
        return c != 0 && static_cast<unsigned char>(c) < 0x20 && !contains("\n\r\t\b\f\x1b", std::string_view(&c, 1));
    });
    // One stray byte is allowed in any text: PyTorch 2.3 prints the GPU's number as a raw byte.
    const std::ptrdiff_t holes = std::ranges::count(head, '\0');
    return !head.empty() && binary <= (holes == 0 ? 1 : 0) + (std::ssize(head) - holes) / 100;
}

} // namespace hw
