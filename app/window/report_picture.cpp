#include "app/window/report_picture.h"

#include "core/readers/own_output.h"
#include "widgets/dashboard.h"
#include "widgets/theme.h"

#include <QBoxLayout>
#include <QBuffer>
#include <QCoreApplication>
#include <QLabel>

namespace hw {
namespace {

QLayout* headingOf(const Run& run) {
    const DeviceDigest* device = run.analysis.device();
    QString subject = describeRun(run) + (device != nullptr ? " · " + describeDevice(*device) : "");
    if (!run.warnings.empty()) subject += QString(" · read with warnings (%1)").arg(run.warnings.size());
    auto* heading = new QHBoxLayout;
    heading->setContentsMargins(4, 0, 4, 0);
    heading->addWidget(plainLabel(toQt(reportSignature), theme::font(14, QFont::DemiBold), theme::ink));
    heading->addStretch();
    heading->addWidget(plainLabel(subject, theme::font(), theme::quietInk));
    return heading;
}

} // namespace

std::string drawReportPicture(const RunPtr& run) {
    Selection selection;
    QWidget page;
    page.setAttribute(Qt::WA_DontShowOnScreen);
    page.setAutoFillBackground(true);
    auto* layout = new QVBoxLayout(&page);
    layout->setContentsMargins(12, 10, 12, 12);
    layout->setSpacing(8);
    layout->addLayout(headingOf(*run));
    layout->addWidget(new Dashboard(selection), 1);

    QString error;
    QObject::connect(&selection, &Selection::failed, [&error](const QString& message) { error = message; });
    selection.setRun(run);
    page.setFixedSize(1600, run->analysis.devices.empty() ? 900 : 1100);
    page.show();
    while (!selection.settled())
        QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents | QEventLoop::ExcludeUserInputEvents);
    QCoreApplication::processEvents(QEventLoop::ExcludeUserInputEvents);
    if (!error.isEmpty()) throw std::runtime_error(error.toStdString());

    QImage picture = page.grab().toImage().convertToFormat(QImage::Format_RGB32);
    picture.setText("Software", toQt(reportSignature));
    QBuffer file;
    if (!picture.save(&file, "PNG")) throw std::runtime_error("the report could not be encoded as PNG");
    return file.data().toStdString();
}

} // namespace hw
