#include "core/model/format.h"
#include "core/output/text/report_text.h"
#include "core/readers/own_output.h"
#include "core/text/text.h"

#include <fmt/core.h>

namespace hw {
namespace {

/// Text from a file stays text: no link, mention, heading or HTML.
std::string escaped(std::string_view text) {
    std::string result;
    for (const char c : printable(text)) {
        if (c == '<' || c == '>' || c == '&' || c == '@')
            result += "&#" + std::to_string(c) + ";";
        else
            result += (contains("\\`*_[]#|~!$", std::string(1, c)) || (c == '/' && result.ends_with(':')) ? "\\" : "") +
                      std::string(1, c);
    }
    return result;
}

/// Within an item of a list. Code has no text from a file, so nothing in it can close the fence.
std::string fenced(const std::string& code, std::size_t depth) {
    if (code.empty()) return {};
    const std::string indent(depth, ' ');
    std::string text = indent + "```python\n" + indent;
    for (const char c : code) text += c == '\n' ? "\n" + indent : std::string(1, c);
    return text + "\n" + indent + "```\n";
}

std::string markdownOfFixes(const FixTable& table) {
    std::string text = fmt::format("\n| {} | Memory needed{} | Result | Cost |\n|---|---:|---|---|\n", table.title,
                                   table.available ? ", of " + formatBytes(*table.available, 1) : "");
    for (const FixTable::Row& row : table.rows)
        text += fmt::format("| {} | {} | {} | {} |\n", escaped(row.name), row.figure, row.result, row.cost);
    return text;
}

} // namespace

std::string markdownOf(const ReportText& report, const std::function<std::string(const std::string&)>& pictureOf) {
    std::string text = "<!-- " + std::string(reportSignature) + " -->\n## " + escaped(report.title) + "\n";
    if (!report.headline.empty()) text += "\n**" + escaped(report.headline) + "**\n\n" + escaped(report.cause) + "\n";
    for (const ReportSection& section : report.sections) {
        if (!section.heading.empty()) text += "\n### " + escaped(section.heading) + "\n";
        if (!section.figure.empty())
            text += section.figure == "fixes" ? markdownOfFixes(report.fixes) : pictureOf(section.figure);
        if (!section.items.empty()) text += "\n";
        const bool isNumbered =
            section.marks == ReportSection::Marks::Numbers || section.marks == ReportSection::Marks::Callouts;
        for (std::size_t i = 0; i < section.items.size(); ++i) {
            const std::string mark = isNumbered ? std::to_string(section.firstNumber + i) + ". " : "- ";
            const char* emphasis = i >= section.firstNote ? "**" : "";
            text += mark + emphasis + escaped(section.items[i]) + emphasis + "\n";
            if (i < section.code.size()) text += fenced(section.code[i], mark.size());
        }
    }
    return text;
}

} // namespace hw
