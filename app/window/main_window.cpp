#include "app/window/main_window.h"

#include "app/window/banner.h"
#include "app/window/options_dialog.h"
#include "app/window/progress_strip.h"
#include "app/window/report_picture.h"
#include "app/window/run_corner.h"
#include "app/window/welcome.h"
#include "core/io/text.h"
#include "widgets/dashboard.h"
#include "widgets/theme.h"

#include <QBoxLayout>
#include <QDropEvent>
#include <QFileDialog>
#include <QMenuBar>
#include <QMimeData>
#include <QScreen>
#include <QScrollArea>
#include <QStackedWidget>

#include <variant>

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
    auto* scroller = new QScrollArea; // for a screen too small for a long verdict and all the views
    scroller->setFrameShape(QFrame::NoFrame);
    scroller->setWidgetResizable(true);
    scroller->setFocusPolicy(Qt::NoFocus);
    scroller->setWidget(new Dashboard(m_selection));
    m_pages->addWidget(scroller);
    addViewMenu();
    auto* corner = new RunCorner(m_selection, menuBar()->sizeHint().height() - 8);
    menuBar()->setCornerWidget(corner);
    connect(corner, &RunCorner::resized, this,
            [this, corner] { menuBar()->setCornerWidget(corner); }); // places it anew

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
    m_needRun.append(menu->addAction("&Steps and columns…", this, [this] {
        const std::set<std::string>& columns = m_selection.run()->analysis.facts.columns;
        askForOptions(m_opened, {columns.begin(), columns.end()});
    }));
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

void MainWindow::showRun() {
    const Run& run = *m_selection.run();
    setWindowTitle(toQt(run.name) + " – Highwater");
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
    using Loaded = std::variant<RunPtr, ColumnsNeeded>;
    const auto load = [run](Progress& progress) -> Loaded {
        try {
            return run.load(progress);
        } catch (const ColumnsNeeded& error) {
            return error;
        }
    };
    m_loader.start(load, [this, run](const Loaded& outcome) {
        if (const auto* error = std::get_if<ColumnsNeeded>(&outcome)) {
            m_error->showMessages({QString::fromUtf8(error->what())});
            if (!error->columns.empty()) askForOptions(run, error->columns);
            return;
        }
        m_opened = run;
        m_selection.setRun(std::get<RunPtr>(outcome));
    });
}

void MainWindow::askForOptions(const RunArguments& run, const std::vector<std::string>& columns) {
    auto* dialog = new OptionsDialog(run.options, columns, this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog, run] { open({run.paths, run.demo, dialog->options()}); });
    dialog->open();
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
