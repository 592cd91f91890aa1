#include "core/output/text/text_writer.h"

#include "core/model/format.h"
#include "core/text/text.h"

#include <algorithm>

namespace hw {
namespace {

std::size_t widthOf(std::string_view text) {
    return static_cast<std::size_t>(
        std::ranges::count_if(text, [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80; }));
}

} // namespace

void TextWriter::line(std::string_view text) { m_text += printable(text) + "\n"; }

void TextWriter::heading(std::string_view text) {
    line("");
    line(text);
}

void TextWriter::list(std::string_view title, const std::vector<std::string>& items) {
    if (!items.empty()) heading(title);
    for (const std::string& item : items) line("  - " + item);
}

void TextWriter::code(std::string_view title, std::string_view lines) {
    if (lines.empty()) return;
    heading(title);
    for (; !lines.empty(); lines.remove_prefix(std::min(lines.size() - 1, lines.find('\n')) + 1))
        line(lines.substr(0, lines.find('\n')));
}

void TextWriter::table(const std::vector<Row>& rows, std::string_view alignment) {
    std::vector<std::size_t> widths(alignment.size());
    for (const Row& row : rows)
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], widthOf(row[i]));
    for (const Row& row : rows) {
        std::string text;
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::string padding(widths[i] - widthOf(row[i]), ' ');
            text += "  " + (alignment[i] == 'r' ? padding + row[i] : row[i] + padding);
        }
        line(text.substr(0, text.find_last_not_of(' ') + 1));
    }
}

std::string sizeOrUnknown(std::optional<Bytes> bytes) { return bytes ? formatBytes(*bytes) : "?"; }

} // namespace hw
