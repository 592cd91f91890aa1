#include "app/window/main_window.h"
#include "app/window/report_picture.h"
#include "widgets/theme.h"

#include <QApplication>

#include <iostream>

namespace {

/// Qt is started only by the commands that draw, and sees none of the arguments.
class Application {
public:
    Application() {
        QApplication::setApplicationName("Highwater");
        hw::theme::apply();
    }

private:
    std::string m_name = "highwater";
    std::array<char*, 2> m_arguments{m_name.data(), nullptr};
    int m_count = 1;
    QApplication m_qt{m_count, m_arguments.data()};
};

int openWindow(const hw::RunArguments& run) {
    const Application application;
    hw::MainWindow window;
    if (!run.empty()) window.open(run);
    window.show();
    return QApplication::exec();
}

std::string drawReport(const hw::RunPtr& run) {
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qputenv("QT_SCALE_FACTOR", "2"); // stays sharp when a bug tracker scales it
    qunsetenv("QT_QPA_PLATFORMTHEME");
    qInstallMessageHandler([](QtMsgType type, const QMessageLogContext&, const QString& message) {
        if (type == QtCriticalMsg || type == QtFatalMsg) std::cerr << "highwater: " << message.toStdString() << '\n';
    });
    const Application application;
    return hw::drawReportPicture(run);
}

} // namespace

int main(int argc, char** argv) {
    const hw::Graphics graphics{openWindow, drawReport};
    return hw::runCommandLine({argv + 1, argv + argc}, {std::cout, std::cerr, &graphics});
}
