#include "app/window/main_window.h"

#include "app/window/banner.h"
#include "app/window/progress_strip.h"
#include "app/window/report_picture.h"
#include "app/window/welcome.h"
#include "core/io/text.h"
#include "core/model/format.h"
#include "widgets/dashboard.h"
#include "widgets/theme.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QDropEvent>
#include <QFileDialog>
#include <QLabel>
#include <QMenuBar>
#include <QMimeData>
#include <QScreen>
#include <QStackedWidget>

namespace hw {
namespace {

QStringList localPaths(const QMimeData& data) {
    QStringList paths;
    for (const QUrl& url : data.urls())
        if (url.isLocalFile()) paths.append(url.toLocalFile());
    return paths;
}

} // namespace

MainWindow::MainWindow()
    : m_error(new Banner("error")),
      m_warnings(new Banner("warning")),
      m_loading(new ProgressStrip(m_loader, {})),
      m_pages(new QStackedWidget) {
    setWindowTitle("Highwater");
    setAcceptDrops(true);
    m_pages->addWidget(makeWelcome(addFileMenu()));
    m_pages->addWidget(new Dashboard(m_selection));
    addViewMenu();
    addRunCorner();
    for (QAction* action : std::as_const(m_needRun)) action->setEnabled(false);

    setCentralWidget(new QWidget);
    auto* layout = new QVBoxLayout(centralWidget());
    layout->setContentsMargins(8, 8, 8, 8);
    layout->setSpacing(8);
    layout->addWidget(m_error);
    layout->addWidget(m_warnings);
    layout->addWidget(m_pages, 1);
    layout->addWidget(m_loading);
    layout->addWidget(new ProgressStrip(m_selection.historyJob(), "Loading this device's history…"));
    resize(QSize(1600, 1000).boundedTo(screen()->availableSize()));

    const auto showError = [this](const QString& message) { m_error->showMessages({message}); };
    connect(&m_loader, &JobRunner::failed, this, showError);
    connect(&m_selection, &Selection::failed, this, showError);
    connect(&m_selection, &Selection::runChanged, this, &MainWindow::showRun);
}

MainWindow::~MainWindow() { delete takeCentralWidget(); } // the views refer to the selection, so they go first

QList<QAction*> MainWindow::addFileMenu() {
    QMenu* menu = menuBar()->addMenu("&File");
    QList<QAction*> opening{
        menu->addAction("Open &folder…", QKeySequence("Ctrl+Shift+O"), this, &MainWindow::chooseFolder),
        menu->addAction("&Open files…", QKeySequence::Open, this, &MainWindow::chooseFiles),
        menu->addAction("Open the &demo", this, [this] { open({.demo = true}); }),
    };
    menu->addSeparator();
    m_needRun.append(menu->addAction("&Export report…", QKeySequence("Ctrl+E"), this, &MainWindow::chooseReportPath));
    menu->addSeparator();
    menu->addAction("&Quit", QKeySequence("Ctrl+Q"), this, &QWidget::close);
    return opening;
}

void MainWindow::addViewMenu() {
    QMenu* menu = menuBar()->addMenu("&View");
    m_needRun.append({
        menu->addAction("Go to the &verdict's step", QKeySequence(Qt::Key_Home), &m_selection,
                        &Selection::selectVerdict),
        menu->addAction("&Previous step", QKeySequence(Qt::Key_Left), this,
                        [this] { m_selection.selectNeighbourStep(-1); }),
        menu->addAction("&Next step", QKeySequence(Qt::Key_Right), this,
                        [this] { m_selection.selectNeighbourStep(1); }),
    });
}

void MainWindow::addRunCorner() {
    m_runName = plainLabel({}, theme::font(), theme::quietInk);
    m_devices = new QComboBox;
    m_devices->setAccessibleName("Rank and GPU");
    m_devices->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_devices->hide();
    auto* corner = new QWidget;
    auto* layout = new QHBoxLayout(corner);
    layout->setContentsMargins(0, 0, 8, 0);
    m_runName->setMinimumHeight(menuBar()->sizeHint().height() - 8);
    layout->setSpacing(12);
    layout->setSizeConstraint(QLayout::SetFixedSize);
    layout->addWidget(m_runName);
    layout->addWidget(m_devices);
    menuBar()->setCornerWidget(corner);

    connect(m_devices, &QComboBox::activated, this,
            [this](int index) { m_selection.selectDevice(static_cast<std::size_t>(index)); });
    connect(&m_selection, &Selection::momentChanged, this,
            [this] { m_devices->setCurrentIndex(static_cast<int>(m_selection.deviceIndex().value_or(0))); });
}

void MainWindow::showRun() {
    const Run& run = *m_selection.run();
    const std::vector<DeviceDigest>& devices = run.analysis.devices;
    setWindowTitle(toQt(run.name) + " – Highwater");
    const QString name = describeRun(run) + (devices.size() == 1 ? " · " + describeDevice(devices.front()) : "");
    m_runName->setText(fontMetrics().elidedText(name, Qt::ElideMiddle, 700));
    m_devices->clear();
    for (const DeviceDigest& device : devices)
        m_devices->addItem(
            describeDevice(device) + " · " +
            (device.failures.empty() ? "peak " + toQt(formatBytes(device.peaks.allocated, 1)) : "out of memory"));
    m_devices->setVisible(devices.size() > 1);
    menuBar()->cornerWidget()->adjustSize();
    menuBar()->setCornerWidget(menuBar()->cornerWidget()); // makes the bar place it anew

    QStringList warnings;
    for (const std::string& warning : run.warnings) warnings.append(toQt(warning));
    m_warnings->showMessages(warnings);
    for (QAction* action : std::as_const(m_needRun)) action->setEnabled(true);
    m_pages->setCurrentIndex(1);
}

void MainWindow::open(const RunArguments& run) {
    m_error->hide();
    m_loading->setText(
        "Loading " +
        (run.demo ? "the demo" : fontMetrics().elidedText(toQt(printable(run.paths.front())), Qt::ElideLeft, 400)) +
        "…");
    m_loader.start([run](Progress& progress) { return run.load(progress); },
                   [this](const RunPtr& loaded) { m_selection.setRun(loaded); });
}

void MainWindow::openPaths(const QStringList& paths) {
    RunArguments run;
    for (const QString& path : paths) run.paths.push_back(QFile::encodeName(path).toStdString());
    if (!run.empty()) open(run);
}

void MainWindow::chooseFiles() { openPaths(QFileDialog::getOpenFileNames(this, "Open the files of one run")); }

void MainWindow::chooseFolder() {
    if (const QString folder = QFileDialog::getExistingDirectory(this, "Open a run's folder"); !folder.isEmpty())
        openPaths({folder});
}

void MainWindow::chooseReportPath() {
    QFileDialog dialog(this, "Export the report", "highwater-report.png", "PNG picture (*.png)");
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix("png");
    if (dialog.exec() == QDialog::Accepted) exportReport(dialog.selectedFiles().constFirst());
}

void MainWindow::exportReport(const QString& path) {
    try {
        const RunPtr run = m_selection.run();
        const std::string target = QFile::encodeName(path).toStdString();
        refuseToOverwriteInput(*run, target);
        writeAtomically(target, drawReportPicture(run));
    } catch (const std::exception& error) {
        m_error->showMessages({QString::fromUtf8(error.what())});
    }
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (localPaths(*event->mimeData()).isEmpty()) return;
    event->setDropAction(Qt::CopyAction); // a move would let the file manager delete the input
    event->accept();
}

void MainWindow::dropEvent(QDropEvent* event) {
    openPaths(localPaths(*event->mimeData()));
    event->setDropAction(Qt::CopyAction);
    event->accept();
}

} // namespace hw
