#include "app/dialogs/host_dialogs.h"
#include "app/report/report_files.h"
#include "app/window/main_window.h"
#include "core/base/embedded.h"
#include "core/run/remote/ssh.h"
#include "widgets/controls/theme.h"

#include <QApplication>

#include <iostream>

namespace {

/// Qt is started only by the commands that draw, and sees none of the arguments.
class Application {
public:
    Application() {
        QApplication::setOrganizationName("Highwater");
        QApplication::setApplicationName("Highwater");
    }

private:
    std::string m_name = "highwater";
    std::array<char*, 2> m_arguments{m_name.data(), nullptr};
    int m_count = 1;
    QApplication m_qt{m_count, m_arguments.data()};
};

int openWindow(const hw::Opening& opening) {
    const Application application;
    const std::string_view png = hw::embeddedFile("icon.png");
    QApplication::setWindowIcon(QPixmap::fromImage(QImage::fromData(QByteArrayView(png))));
    QApplication::setDesktopFileName("highwater");
    hw::askForPasswordsWith(
        qEnvironmentVariable("HIGHWATER_LAUNCHER", QApplication::applicationFilePath()).toStdString());
    hw::MainWindow window(opening);
    window.show();
    return QApplication::exec();
}

std::vector<hw::OutputFile> drawReport(const hw::ReportSubject& subject, const hw::ReportOptions& options,
                                       const std::string& path) {
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qunsetenv("QT_SCALE_FACTOR");
    qunsetenv("QT_QPA_PLATFORMTHEME");
    qInstallMessageHandler([](QtMsgType type, const QMessageLogContext&, const QString& message) {
        if (type == QtCriticalMsg || type == QtFatalMsg) std::cerr << "highwater: " << message.toStdString() << '\n';
    });
    const Application application;
    hw::theme::apply();
    return hw::reportFiles(subject, options, path);
}

} // namespace

int main(int argc, char** argv) {
    if (qEnvironmentVariableIsSet("HIGHWATER_ASKPASS") && argc == 2) {
        const Application application;
        hw::theme::apply();
        return hw::answerSsh(QString::fromLocal8Bit(argv[1]));
    }
    const hw::Graphics graphics{openWindow, drawReport};
    return hw::runCommandLine({argv + 1, argv + argc}, {std::cout, std::cerr, &graphics});
}
