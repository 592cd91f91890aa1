#include "core/io/text.h"

#include "core/io/limits.h"

#include <algorithm>
#include <array>

namespace hw {
namespace {

struct Character {
    char32_t code = 0;
    std::size_t bytes = 0; ///< 0 if the sequence is broken
};

Character decodeFirst(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text.front());
    if (lead < 0x80) return {lead, 1};
    const std::size_t bytes = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC2 || lead > 0xF4 || text.size() < bytes) return {};
    char32_t code = lead & (0xFFU >> (bytes + 1));
    for (const char c : text.substr(1, bytes - 1)) {
        const auto byte = static_cast<unsigned char>(c);
        if ((byte & 0xC0U) != 0x80) return {};
        code = (code << 6U) | (byte & 0x3FU);
    }
    constexpr std::array<char32_t, 5> smallest{0, 0, 0x80, 0x800, 0x10000};
    if (code < smallest[bytes] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return {};
    return {code, bytes};
}

bool steersDisplay(char32_t code) {
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

} // namespace

std::string printable(std::string_view text) {
    std::string result(text.begin(), std::ranges::find_if(text, [](char c) { return c < ' ' || c > '~'; }));
    text.remove_prefix(result.size());
    while (!text.empty()) {
        const Character character = decodeFirst(text);
        const bool safe = character.bytes > 0 && !steersDisplay(character.code);
        result += safe ? text.substr(0, character.bytes) : "\uFFFD";
        text.remove_prefix(std::max<std::size_t>(character.bytes, 1));
    }
    return result;
}

std::string boundedName(std::string_view text) {
    return text.size() <= limits::nameBytes ? printable(text) : printable(text.substr(0, limits::nameBytes)) + "…";
}

std::string withPlainCharacters(std::string_view text) {
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
        const Character character = decodeFirst(text);
        const std::size_t bytes = std::max<std::size_t>(character.bytes, 1);
        if (character.code == 0xA0 || character.code == 0x202F || character.code == 0x3000)
            result += ' ';
        else if (character.code >= 0xFF01 && character.code <= 0xFF5E)
            result += static_cast<char>(character.code - 0xFF01 + '!');
        else
            result += text.substr(0, bytes);
        text.remove_prefix(bytes);
    }
    return result;
}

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
        return static_cast<unsigned char>(c) < 0x20 && !contains("\n\r\t\b\f\x1b", std::string_view(&c, 1));
    });
    // One stray byte is allowed in any text: PyTorch 2.3 prints the GPU's number as a raw byte.
    return !head.empty() && static_cast<std::size_t>(binary) <= 1 + head.size() / 100;
}

} // namespace hw
