#include "core/model/numbers.h"

#include "core/text/real.h"
#include "core/text/text.h"

#include <algorithm>
#include <cmath>

namespace hw {
namespace {

/// Whether the text starts with a comma and exactly three digits.
bool startsWithThousands(std::string_view text) {
    return text.size() >= 4 && text[0] == ',' && isDigit(text[1]) && isDigit(text[2]) && isDigit(text[3]) &&
           (text.size() == 4 || !isDigit(text[4]));
}

} // namespace

std::optional<double> takeNumber(std::string_view& text) {
    std::string_view rest = text.substr(text.starts_with('+') ? 1 : 0);
    double value = 0;
    const auto [end, error] = readReal(rest, value);
    if (error != std::errc()) return std::nullopt;
    const std::string_view spelled = rest.substr(0, static_cast<std::size_t>(end - rest.data()));
    rest.remove_prefix(spelled.size());
    if (!std::isfinite(value) && !rest.empty() && isLetter(rest.front())) return std::nullopt; // "info", "nano"

    if (startsWithThousands(rest) && spelled.size() <= 3 && std::ranges::all_of(spelled, isDigit) && value > 0) {
        for (; startsWithThousands(rest); rest.remove_prefix(4))
            value = 1000 * value + 100 * (rest[1] - '0') + 10 * (rest[2] - '0') + (rest[3] - '0');
        if (rest.size() > 1 && rest[0] == '.' && isDigit(rest[1])) value += takeNumber(rest).value_or(0);
    }
    text = rest;
    return value;
}

std::optional<double> wholeNumber(std::string_view text) {
    text = trimmed(text);
    const std::optional<double> value = takeNumber(text);
    return text.empty() ? value : std::nullopt;
}

std::optional<double> bytesPerUnit(std::string_view unit) {
    const std::string name = lowercase(unit);
    if (name == "b" || name == "byte" || name == "bytes") return 1;
    const std::size_t power = name.empty() ? std::string_view::npos : std::string_view("kmgtpe").find(name.front());
    if (power == std::string_view::npos) return std::nullopt;
    const std::string_view rest = std::string_view(name).substr(1);
    if (!rest.empty() && rest != "b" && rest != "ib") return std::nullopt;
    return static_cast<double>(std::uint64_t{1} << 10 * (power + 1));
}

std::optional<Bytes> parseSize(std::string_view text) {
    text = trimmed(text);
    const std::optional<double> number = takeNumber(text);
    const std::optional<double> unit = text.empty() ? 1 : bytesPerUnit(trimmed(text));
    return number && unit ? Bytes::from(*number * *unit) : std::nullopt;
}

std::optional<StepNumber> stepNumberIn(std::string_view text) {
    if (text.ends_with(',')) text.remove_suffix(1);
    const std::optional<double> number = wholeNumber(text);
    return number && isStepNumber(*number) ? std::optional(static_cast<StepNumber>(*number)) : std::nullopt;
}

bool isStepNumber(double value) { return value >= 0 && value < 1e15 && value == std::floor(value); }

} // namespace hw
