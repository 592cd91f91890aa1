#include "core/model/format.h"

#include "core/text/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

namespace hw {

std::string formatBytes(Bytes bytes, int decimals) {
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = bytes.real();
    std::size_t unit = 0;
    for (; std::abs(value) >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
    return fmt::format("{:.{}f} {}", value, unit == 0 ? 0 : decimals, units[unit]);
}

std::string formatCount(std::int64_t count) {
    std::string text = std::to_string(count);
    const std::size_t sign = count < 0 ? 1 : 0;
    for (std::size_t end = text.size(); end > 3 + sign; end -= 3) text.insert(end - 3, ",");
    return text;
}

std::string formatTimes(double ratio) { return fmt::format("{:.{}f}×", ratio, ratio < 9.95 ? 1 : 0); }

std::string formatShare(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string formatSeconds(double seconds) {
    const double value = seconds < 1 ? seconds * 1000 : seconds;
    return fmt::format("{:.{}f} {}", value, value < 100 ? 2 : 1, seconds < 1 ? "ms" : "s");
}

namespace {

/// The largest in which it comes to about two.
std::pair<double, std::string_view> unitOfDuration(double seconds) {
    constexpr auto units =
        std::to_array<std::pair<double, std::string_view>>({{86400, "day"}, {3600, "hour"}, {60, "minute"}});
    for (const auto& unit : units)
        if (seconds >= 2 * unit.first) return unit;
    return {1, "second"};
}

std::size_t wholeUnits(double count) { return static_cast<std::size_t>(std::clamp(count, 0.0, 1e9)); }

} // namespace

std::string formatDuration(double seconds) {
    if (seconds < 1) return "less than a second";
    const auto [length, name] = unitOfDuration(seconds);
    return counted(wholeUnits(std::round(seconds / length)), name);
}

std::string formatDurations(double least, double most) {
    const auto [length, name] = unitOfDuration(most);
    const std::string end = counted(std::max<std::size_t>(1, wholeUnits(std::ceil(most / length))), name);
    if (least < 1) return "less than " + end;
    return (least >= length ? std::to_string(wholeUnits(least / length)) : formatDuration(least)) + " to " + end;
}

std::string formatChange(Bytes change) { return (change > Bytes() ? "+" : "") + formatBytes(change); }

std::string formatFigure(std::string_view name, double value) {
    const std::optional<Bytes> whole = Bytes::from(value);
    if (whole && name.ends_with("_bytes")) return formatBytes(*whole);
    return whole && whole->real() == value ? formatCount(whole->count) : fmt::format("{:g}", value);
}

std::string counted(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", formatCount(static_cast<std::int64_t>(count)), noun, count == 1 ? "" : "s");
}

std::string listOf(const std::vector<std::string>& items) {
    std::string text;
    for (std::size_t i = 0; i < items.size(); ++i)
        text += (i == 0 ? "" : i + 1 == items.size() ? " and " : ", ") + items[i];
    return text;
}

std::string capitalized(std::string text) {
    if (!text.empty()) text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
    return text;
}

std::string locationOf(const Frame& frame) {
    if (frame.file.empty() || frame.file == "??") return frame.function;
    return std::string(baseName(frame.file)) + (frame.line > 0 ? ":" + std::to_string(frame.line) : "");
}

std::string describe(const Frame& frame) {
    const std::string location = locationOf(frame);
    return location == frame.function || frame.function.empty() ? location : frame.function + " (" + location + ")";
}

} // namespace hw
