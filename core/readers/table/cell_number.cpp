#include "core/readers/table/cell_number.h"

#include "core/base/error.h"
#include "core/model/numbers.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace hw {
namespace {

void replaceAll(std::string& text, std::string_view from, std::string_view to) {
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
        text.replace(at, from.size(), to);
}

/// Drops what only groups digits or keeps a spreadsheet from converting the cell.
std::string withoutDecoration(std::string_view cell) {
    std::string text = withPlainCharacters(trimmed(cell));
    for (const std::string_view mark : std::array<std::string_view, 6>{"\u2019", " ", "'", "_", "\"", "="})
        replaceAll(text, mark, "");
    replaceAll(text, "\u2212", "-");
    return text;
}

} // namespace

std::string_view trimmedCell(std::string_view cell) {
    constexpr std::string_view noBreak = "\u00A0";
    for (cell = trimmed(cell); cell.starts_with(noBreak); cell = trimmed(cell)) cell.remove_prefix(noBreak.size());
    for (; cell.ends_with(noBreak); cell = trimmed(cell)) cell.remove_suffix(noBreak.size());
    return cell;
}

DecimalMark decimalMarkShownBy(std::string_view cell) {
    static const Pattern comma =
        R"(^-?(?:\d+,(?:\d{1,2}|\d{4,})|(?:0|\d{4,}),\d+|\d{1,3}(?:\.\d{3})+,\d+|\d{1,3}(?:\.\d{3}){2,})(?:[eE][-+]?\d+)?[A-Za-z%]*$)";
    static const Pattern point =
        R"(^-?(?:\d+\.(?:\d{1,2}|\d{4,})|(?:0|\d{4,})\.\d+|\d{1,3}(?:,\d{3})+\.\d+|\d{1,3}(?:,\d{3}){2,})(?:[eE][-+]?\d+)?[A-Za-z%]*$)";
    constexpr std::size_t longest = 64;
    const std::string text = withoutDecoration(cell.substr(0, longest));
    return comma.foundIn(text) ? DecimalMark::Comma : point.foundIn(text) ? DecimalMark::Point : DecimalMark::Unknown;
}

std::optional<Metric> numberInCell(std::string_view cell, DecimalMark mark, bool whole) {
    constexpr std::size_t longest = 64;
    if (cell.empty() || cell.size() > longest) return std::nullopt;
    if (cell.find(',') == std::string_view::npos &&
        (cell.find('.') == std::string_view::npos || (mark == DecimalMark::Point && !whole)))
        if (const std::optional<double> plain = wholeNumber(cell)) return Metric{{}, *plain, std::nullopt};

    std::string text = withoutDecoration(cell);
    static const Pattern eitherWay = R"(^-?[1-9]\d{0,2}([.,])(\d{3})[A-Za-z%]*$)";
    if (const auto match = eitherWay.find(text)) {
        const bool comma = (*match)[1] == ",";
        if (whole && (*match)[2] != "000")
            mark = comma ? DecimalMark::Point : DecimalMark::Comma;
        else if (mark == DecimalMark::Either || (mark == DecimalMark::Unknown && (comma || whole)))
            throw BadInput(fmt::format("cannot tell whether \"{}\" has thousands or decimals: save the table without "
                                       "separators for thousands, "
                                       "and with a decimal point",
                                       trimmedCell(cell)));
    } else if (const DecimalMark shown = decimalMarkShownBy(text); shown != DecimalMark::Unknown) {
        mark = shown;
    }
    if (mark == DecimalMark::Comma) {
        std::erase(text, '.');
        std::ranges::replace(text, ',', '.');
    }
    std::erase(text, ',');

    std::string_view rest = text;
    const std::optional<double> value = takeNumber(rest);
    const std::optional<double> unit = bytesPerUnit(rest);
    if (!value || !(rest.empty() || rest == "%" || rest == "s" || rest == "tokens" || (unit && rest.ends_with('B'))))
        return std::nullopt;
    return Metric{{}, *value, unit};
}

} // namespace hw
