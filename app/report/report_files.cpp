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

std::vector<OutputFile> markdownFilesOf(const ReportPage& page, const std::string& path) {
    std::vector<OutputFile> files;
    const std::string text = markdownOf(page.contents(), [&](const std::string& figure) {
        const std::string name = path.substr(0, path.size() - 3) + "-" + figure + ".png";
        files.push_back({name, pngOf(page.pictureOf(page.figure(figure))), false});
        return "\n![" + (figure == "budget" ? "Budget" : titleOfPanel(figure).toStdString()) + "](" +
               QUrl::toPercentEncoding(toQt(baseName(name))).toStdString() + ")\n";
    });
    files.push_back({path, text});
    return files;
}

} // namespace

std::vector<OutputFile> reportFiles(const ReportSubject& subject, const ReportOptions& options,
                                    const std::string& path) {
    const ReportPage page(subject, options);
    if (lowercase(path).ends_with(".md")) return markdownFilesOf(page, path);
    return {{path, lowercase(path).ends_with(".pdf") ? pdfOf(page) : pngOf(page.pictureOf(page.whole()))}};
}

} // namespace hw
