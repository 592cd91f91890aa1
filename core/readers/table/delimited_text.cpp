#include "core/readers/table/delimited_text.h"

#include "core/base/limits.h"
#include "core/readers/table/columns.h"
#include "core/text/text.h"

#include <algorithm>
#include <csv.h>

namespace hw::delimited {

Fields split(std::string_view record, char delimiter) {
    csv_parser parser{};
    csv_init(&parser, 0);
    const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&parser, csv_free);
    csv_set_delim(&parser, static_cast<unsigned char>(delimiter));
    csv_set_space_func(&parser, [](unsigned char c) { return c == ' ' ? 1 : 0; }); // a tab may be the delimiter
    const auto addField = [](void* text, std::size_t size, void* fields) {
        auto& all = *static_cast<Fields*>(fields);
        if (all.size() <= limits::metricNames)
            all.emplace_back(size > 0 ? std::string(static_cast<const char*>(text), size) : "");
    };
    Fields fields;
    csv_parse(&parser, record.data(), record.size(), addField, nullptr, &fields);
    csv_fini(&parser, addField, nullptr, &fields);
    return fields;
}

std::optional<std::string> nextRecord(LineReader& lines, char delimiter) {
    const auto first = lines.next();
    if (!first) return std::nullopt;
    std::string record(*first);
    const bool opensQuote = record.starts_with('"') || contains(record, std::string{delimiter, '"'});
    for (bool open = opensQuote && std::ranges::count(record, '"') % 2 != 0;
         open && record.size() < limits::lineBytes;) {
        const auto more = lines.next();
        if (!more) break;
        record.append("\n").append(*more);
        open = std::ranges::count(*more, '"') % 2 == 0;
    }
    return record;
}

bool isFilled(const std::string& field) { return !trimmedCell(field).empty(); }

namespace {

bool isNumber(const std::string& field) { return numberInCell(field, DecimalMark::Point, false).has_value(); }

DecimalMark decimalMarkOf(std::span<const Fields> rows, char delimiter) {
    using enum DecimalMark;
    DecimalMark mark = Unknown;
    bool hasCommas = false;
    for (const Fields& row : rows)
        for (const std::string& field : row) {
            const DecimalMark shown = decimalMarkShownBy(field);
            if (shown != Unknown) mark = mark == Unknown || mark == shown ? shown : Either;
            hasCommas = hasCommas || (contains(field, ",") && isNumber(field));
        }
    if (mark != Unknown) return mark;
    // Spreadsheets write semicolons where the comma is the decimal mark.
    return delimiter == ',' ? Point : delimiter == ';' || hasCommas ? Either : Unknown;
}

/// The header is a row of names, under any titles, that rows of numbers of about its width follow.
std::optional<Layout> layoutWith(std::string_view head, char delimiter) {
    constexpr std::size_t mostTitleRows = 20;
    constexpr std::size_t rowsExamined = 200;
    const StreamPtr stream = openMemory(head);
    LineReader lines(*stream);
    std::vector<Fields> rows;
    for (auto record = nextRecord(lines, delimiter); record && rows.size() < rowsExamined;
         record = nextRecord(lines, delimiter))
        rows.push_back(split(*record, delimiter));

    std::optional<Layout> best;
    for (std::size_t header = 0; header < std::min(rows.size(), mostTitleRows); ++header) {
        const Fields& names = rows[header];
        const auto filled = static_cast<std::size_t>(std::ranges::count_if(names, isFilled));
        if (filled < 2 || std::ranges::any_of(names, isNumber) ||
            std::ranges::any_of(names, [](const std::string& name) { return name.size() > 200; }))
            continue;
        const auto isData = [&](const Fields& row) {
            return row.size() >= 2 && row.size() <= names.size() + 1 && std::ranges::any_of(row, isNumber);
        };
        const auto firstFilled = std::find_if(rows.begin() + static_cast<std::ptrdiff_t>(header) + 1, rows.end(),
                                              [](const Fields& row) { return std::ranges::any_of(row, isFilled); });
        if (!std::any_of(firstFilled, firstFilled + std::min<std::ptrdiff_t>(2, rows.end() - firstFilled), isData))
            continue;
        const auto known = std::ranges::count_if(
            names, [](const std::string& name) { return describeColumn(name, {}).role != ColumnRole::Metric; });
        const auto data = std::count_if(firstFilled, rows.end(), isData);
        if (known == 0 && 2 * data <= rows.end() - firstFilled) continue;
        const std::size_t score = 1000 * static_cast<std::size_t>(known) + filled;
        if (!best || score > best->score) best = Layout{delimiter, header, DecimalMark::Unknown, score};
    }
    if (!best) return std::nullopt;
    best->mark = decimalMarkOf(std::span(rows).subspan(best->titleRows + 1), delimiter);
    return best;
}

} // namespace

std::optional<Layout> layoutOf(std::string_view head) {
    std::optional<Layout> best;
    for (const char delimiter : {'\t', ';', ',', '|'})
        if (const auto layout = layoutWith(head, delimiter); layout && (!best || layout->score > best->score))
            best = layout;
    // Bars also draw the tables that programs print, which are logs.
    return best && best->delimiter == '|' && best->score < 1000 ? std::nullopt : best;
}

Fields readHeader(LineReader& lines, const Layout& layout) {
    for (std::size_t i = 0; i < layout.titleRows; ++i) nextRecord(lines, layout.delimiter);
    std::string header = nextRecord(lines, layout.delimiter).value_or("");
    std::ranges::replace(header, '\n', ' ');
    return split(header, layout.delimiter);
}

} // namespace hw::delimited
