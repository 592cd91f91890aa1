#pragma once

#include "core/base/characters.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace hw {

std::string_view trimmed(std::string_view text);
std::string lowercase(std::string_view text);
std::string_view baseName(std::string_view path);

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
inline bool isDigit(char c) { return c >= '0' && c <= '9'; }
inline bool isLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// FNV-1a. It may be stored, where std::hash could differ between builds.
std::uint64_t stableHashOf(std::string_view bytes);

/// Orders "step9" before "step10".
bool naturallyLess(std::string_view a, std::string_view b);

/// Whether the start of a file is text rather than binary data. NUL bytes say nothing either way.
bool looksLikeText(std::string_view head);

} // namespace hw
