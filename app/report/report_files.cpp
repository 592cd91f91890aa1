#include "app/report/report_files.h"

#include "app/report/off_thread.h"
#include "app/report/report_page.h"
#include "core/readers/own_output.h"
#include "core/text/text.h"

#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>
#include <QUrl>

namespace hw {
namespace {

std::string pngOf(const QImage& picture) {
    return offThread([&picture] {
        QBuffer file;
        if (!picture.save(&file, "PNG")) throw std::runtime_error("the report could not be encoded as PNG");
        return file.data().toStdString();
    });
}

std::string pdfOf(const ReportPage& page) {
    constexpr int dotsPerInch = 96;
    QBuffer file;
    file.open(QIODevice::WriteOnly);
    QPdfWriter writer(&file);
    writer.setTitle(page.title());
    writer.setCreator(toQt(reportSignature));
    writer.setResolution(dotsPerInch);
    writer.setPageSize(
        QPageSize(QSizeF(page.whole().size()) / dotsPerInch, QPageSize::Inch, {}, QPageSize::ExactMatch));
    writer.setPageMargins({});
    QPainter painter(&writer);
    painter.setRenderHint(QPainter::LosslessImageRendering);
    page.paintOn(painter);
    painter.end();
    return file.data().toStdString();
}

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

std::vector<OutputFile> markdownOf(const ReportPage& page, const std::string& path) {
    const ReportContents& contents = page.contents();
    std::vector<OutputFile> files;
    std::string text =
        "<!-- " + std::string(reportSignature) + " -->\n## " + escaped(page.title().toStdString()) + "\n";
    if (!contents.headline.empty())
        text += "\n**" + escaped(contents.headline) + "**\n\n" + escaped(contents.cause) + "\n";
    for (const ReportSection& section : contents.sections) {
        if (!section.heading.empty()) text += "\n### " + escaped(section.heading) + "\n";
        if (!section.figure.empty()) {
            const std::string name = path.substr(0, path.size() - 3) + "-" + section.figure + ".png";
            files.push_back({name, pngOf(page.pictureOf(page.figure(section.figure))), false});
            text += "\n![" + (section.figure == "budget" ? "Budget" : titleOfPanel(section.figure).toStdString()) +
                    "](" + QUrl::toPercentEncoding(toQt(baseName(name))).toStdString() + ")\n";
        }
        if (!section.items.empty()) text += "\n";
        std::size_t number = section.firstNumber;
        for (std::size_t i = 0; i < section.items.size(); ++i) {
            const std::string mark =
                section.marks == ReportSection::Marks::Bullets ? "- " : std::to_string(number++) + ". ";
            text += mark + escaped(section.items[i]) + "\n";
            if (i < section.code.size()) text += fenced(section.code[i], mark.size());
        }
    }
    files.push_back({path, text});
    return files;
}

} // namespace

std::vector<OutputFile> reportFiles(const ReportSubject& subject, const ReportOptions& options,
                                    const std::string& path) {
    const ReportPage page(subject, options);
    if (lowercase(path).ends_with(".md")) return markdownOf(page, path);
    return {{path, lowercase(path).ends_with(".pdf") ? pdfOf(page) : pngOf(page.pictureOf(page.whole()))}};
}

} // namespace hw
