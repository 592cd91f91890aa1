#include "app/window/main_window.h"

#include "app/dialogs/host_dialogs.h"
#include "app/dialogs/options_dialog.h"
#include "app/window/banner.h"
#include "app/window/drop_targets.h"
#include "app/window/progress_strip.h"
#include "app/window/run_corner.h"
#include "app/window/welcome.h"
#include "core/output/wording/two_programs.h"
#include "core/output/wording/warnings.h"
#include "core/run/file_names.h"
#include "core/run/remote/host_path.h"
#include "widgets/controls/theme_parts.h"
#include "widgets/shell/dashboard.h"
#include "widgets/views/verdict/verdict_panel.h"

#include <QBoxLayout>
#include <QCloseEvent>
#include <QFileDialog>
#include <QGridLayout>
#include <QGuiApplication>
#include <QMenuBar>
#include <QMessageBox>
#include <QScreen>
#include <QScrollArea>
#include <QSettings>
#include <QStackedWidget>
#include <QTimer>

namespace hw {
namespace {

constexpr int roomyHeight = 880;

/// Filling the views, laying them out and painting them get a turn of the event loop each, so that input never waits
/// for all three.
void turnToRun(QStackedWidget& pages) {
    if (pages.currentIndex() == 1) return;
    QWidget* content = pages.parentWidget();
    content->setUpdatesEnabled(false);
    QTimer::singleShot(0, &pages, [&pages, content] {
        pages.setCurrentIndex(1);
        QTimer::singleShot(0, content, [content] { content->setUpdatesEnabled(true); });
    });
}

} // namespace

std::vector<std::string> encoded(const QStringList& paths) {
    std::vector<std::string> result;
    for (const QString& path : paths) result.push_back(QFile::encodeName(path).toStdString());
    return result;
}

MainWindow::MainWindow(const Opening& opening) : m_targets(new DropTargets(this)) {
    m_session.askBeforeConnecting(std::bind_front(mayConnectTo, this));
    // It loads while the views are built, unless there may be a question to ask first.
    if (!hostsOf(opening.workspace).empty())
        QTimer::singleShot(0, this, [this, opening] { m_session.open(opening); });
    else if (!opening.workspace.run.empty())
        m_session.open(opening);
    setWindowTitle("Highwater[*]");
    setAcceptDrops(true);
    const QSettings settings;
    theme::applyColoursAndFont(settings.value("dark").toBool() ? theme::Mode::Dark : theme::Mode::Light);
    setFont(theme::font()); // this widget is older than the theme
    addFileMenu();
    addEditMenu();
    addViewMenu();
    addCompareMenu();
    // A window manager adds its frame, whose size is known only once the window is shown.
    constexpr QSize frame(12, 48);
    resize(QSize(1600, 1000).boundedTo(screen()->availableSize() - frame));
    // Wayland does not tell what the desktop's panels take, and they would cover the title bar.
    constexpr int panelsAndTitleBar = 100;
    if (QGuiApplication::platformName().startsWith("wayland") &&
        height() + panelsAndTitleBar > screen()->availableSize().height())
        setWindowState(Qt::WindowMaximized);
    restoreGeometry(settings.value("layout/window").toByteArray());
    build();
    enableActions();
    offerRecovery();
    // The views get their fonts and their first layout while the run loads, rather than when it is there.
    QMetaObject::invokeMethod(
        this,
        [this] {
            m_dashboard->ensurePolished();
            m_dashboard->layout()->activate();
        },
        Qt::QueuedConnection);

    connect(&m_session, &Session::failed, this, [this](const QString& message) { m_error->showMessages({message}); });
    connect(&m_session, &Session::loading, this, [this] { m_error->hide(); });
    connect(&m_session, &Session::opened, this, &MainWindow::remember);
    connect(&m_session, &Session::columnsNeeded, this, &MainWindow::askForOptions);
    connect(&selection(), &Selection::runChanged, this, [this] { showRun(true); });
    connect(&selection(), &Selection::stepsChanged, this, [this] { showRun(false); });
    connect(&selection(), &Selection::runChanged, this, [this] { m_pasted.keep(inputPathsOf({selection().run()})); });
    connect(&selection(), &Selection::momentChanged, this, &MainWindow::enableActions);
    connect(&selection().notes(), &NoteBook::changed, this,
            [this] { setWindowModified(selection().notes().hasUnsavedChanges()); });
}

MainWindow::~MainWindow() {
    // These refer to the selection, so they go first.
    delete takeCentralWidget();
    delete menuBar()->cornerWidget();
}

void MainWindow::build() {
    delete takeCentralWidget();
    delete menuBar()->cornerWidget();
    m_error = new Banner("error");
    m_warnings = new Banner("warning");
    m_dashboard = new Dashboard(selection());
    m_dashboard->setLow(height() < roomyHeight);
    connect(&m_dashboard->verdict(), &VerdictPanel::swapWanted, &m_session, &Session::swapRuns);
    connect(&m_dashboard->verdict(), &VerdictPanel::closeWanted, &m_session, &Session::closeRun);
    const auto showStatus = [this] { m_dashboard->verdict().setStatus(m_session.following().status()); };
    connect(&m_session.following(), &Following::statusChanged, m_dashboard, showStatus);
    showStatus();
    m_page = new QScrollArea; // for a screen too small for a long verdict and all the views
    m_page->setObjectName("page");
    m_page->setFrameShape(QFrame::NoFrame);
    m_page->setWidgetResizable(true);
    m_page->setFocusPolicy(Qt::NoFocus);
    m_page->setWidget(m_dashboard);
    auto* pages = new QStackedWidget;
    pages->addWidget(makeWelcome(m_opening));
    pages->addWidget(m_page);
    connect(&selection(), &Selection::runChanged, pages, [pages] { turnToRun(*pages); });
    auto* loading = new ProgressStrip(m_session.loader(), {});
    const auto nameTheAwaited = [this, loading] {
        loading->setText("Loading " + fontMetrics().elidedText(m_session.awaited(), Qt::ElideLeft, 400) + "…");
    };
    nameTheAwaited();
    connect(&m_session, &Session::loading, loading, nameTheAwaited);

    setCentralWidget(new QWidget);
    auto* layout = new QVBoxLayout(centralWidget());
    layout->setContentsMargins(6, 6, 6, 6);
    layout->setSpacing(6);
    layout->addWidget(m_error);
    layout->addWidget(m_warnings);
    // The strips lie over the page, since making room for them would have every view laid out and drawn again.
    auto* strips = new QVBoxLayout;
    strips->addWidget(loading);
    strips->addWidget(new ProgressStrip(selection().historyJob(), "Loading this device's history…"));
    auto* layers = new QGridLayout;
    layout->addLayout(layers, 1);
    layers->addWidget(pages, 0, 0);
    layers->addLayout(strips, 0, 0, Qt::AlignBottom);
    theme::applyStyleSheet();

    auto* corner = new RunCorner(selection(), menuBar()->sizeHint().height() - 8);
    menuBar()->setCornerWidget(corner);
    corner->show();
    connect(corner, &RunCorner::resized, this,
            [this, corner] { menuBar()->setCornerWidget(corner); }); // places it anew
}

void MainWindow::setDark(bool dark) {
    QSettings().setValue("dark", dark);
    const ReportSubject shown = selection().run() ? m_session.subject() : ReportSubject();
    const auto* offer = findChild<Banner*>("recovery");
    const bool offering = offer != nullptr && !offer->isHidden();
    delete takeCentralWidget(); // or it would be styled anew first
    m_dashboard = nullptr;
    theme::apply(dark ? theme::Mode::Dark : theme::Mode::Light);
    build();
    if (offering) offerRecovery();
    if (shown.run) selection().show(shown.run, shown.otherRun, shown.view);
}

void MainWindow::showRun(bool isNew) {
    const Run& run = *selection().run();
    const Selection* otherRun = selection().otherRun();
    // Qt takes [*] for the place of the mark of unsaved changes.
    setWindowTitle(
        toQt(run.name + (otherRun != nullptr ? " against " + otherRun->run()->name : "")).replace("[*]", "[*][*]") +
        "[*] – Highwater");
    QStringList warnings;
    for (const Run* each : {&run, otherRun != nullptr ? otherRun->run().get() : nullptr})
        for (const Warning& warning : each != nullptr ? each->warnings : std::span<const Warning>())
            warnings.append(toQt(sentence(warning)));
    if (otherRun != nullptr)
        for (const std::string& warning : warningsOfUnlikeCode(run.analysis, otherRun->run()->analysis))
            warnings.prepend(toQt(warning));
    // Those that the user has closed stay closed while the run grows.
    if (std::exchange(m_warned, warnings) != warnings || isNew) m_warnings->showMessages(warnings);
    enableActions();
}

void MainWindow::offerRecovery() {
    const QStringList orphans = Recovery::orphans();
    if (orphans.isEmpty()) return;
    auto* banner = new Banner("warning");
    banner->setObjectName("recovery");
    banner->addButton("Recover them", [this, path = orphans.front()] {
        if (mayDiscardNotes()) m_session.recover(path);
    });
    banner->addButton("Delete them", [path = orphans.front()] { Recovery::discard(path); });
    static_cast<QBoxLayout*>(centralWidget()->layout())->insertWidget(0, banner);
    // Shown before it has a parent, it would be a window, and take the focus.
    banner->showMessages({"Highwater stopped with notes that had not been saved."});
}

void MainWindow::askForOptions(const RunOptions& options, const std::vector<std::string>& columns,
                               const Session::TakeOptions& take) {
    auto* dialog = new OptionsDialog(options, columns, this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [dialog, take] { take(dialog->options()); });
    dialog->open();
}

void MainWindow::openPaths(const QStringList& paths) {
    if (paths.isEmpty() || !mayDiscardNotes()) return;
    const std::vector<std::string> names = encoded(paths);
    try {
        m_session.open(names.size() == 2 && areTwoRuns(names[0], names[1]) ? openingOf({}, names)
                                                                           : openingOfMany({names, false, {}}));
    } catch (const FileError& error) {
        m_error->showMessages({QString::fromUtf8(error.what())});
    }
}

bool MainWindow::save(bool askForName) {
    QString path = m_session.workspacePath();
    if (askForName || path.isEmpty()) {
        const std::vector<std::string>& inputs = m_session.inputs().paths;
        const QFileInfo first(inputs.empty() || hostPathOf(inputs.front()) ? "."
                                                                           : QFile::decodeName(inputs.front().c_str()));
        QFileDialog dialog(this, "Save the workspace",
                           !path.isEmpty() ? path
                                           : (first.isDir() ? first.filePath() : first.path()) + "/notes.highwater",
                           "Workspace (*.highwater)");
        dialog.setAcceptMode(QFileDialog::AcceptSave);
        dialog.setDefaultSuffix("highwater");
        if (dialog.exec() != QDialog::Accepted) return false;
        path = dialog.selectedFiles().constFirst();
    }
    return m_session.save(path);
}

bool MainWindow::mayDiscardNotes() {
    if (!selection().notes().hasUnsavedChanges()) return true;
    const auto answer =
        QMessageBox::question(this, "Unsaved notes", "Your notes have changed. Save them in a workspace?",
                              QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, QMessageBox::Save);
    return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save(false));
}

void MainWindow::closeEvent(QCloseEvent* event) {
    event->setAccepted(mayDiscardNotes());
    if (event->isAccepted()) QSettings().setValue("layout/window", saveGeometry());
}

void MainWindow::resizeEvent(QResizeEvent* /*event*/) {
    if (m_dashboard != nullptr) m_dashboard->setLow(height() < roomyHeight);
}

} // namespace hw
