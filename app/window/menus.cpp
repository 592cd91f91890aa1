#include "app/dialogs/bundle_dialog.h"
#include "app/dialogs/data_export_dialog.h"
#include "app/dialogs/export_dialog.h"
#include "app/dialogs/host_dialogs.h"
#include "app/dialogs/shortcut_list.h"
#include "app/window/main_window.h"
#include "core/run/remote/host_path.h"
#include "widgets/controls/theme.h"
#include "widgets/shell/dashboard.h"
#include "widgets/shell/dock_area.h"

#include <QApplication>
#include <QFileDialog>
#include <QKeyEvent>
#include <QSettings>

namespace hw {
namespace {

QStringList chooseFiles(QWidget* parent, const QString& title) { return QFileDialog::getOpenFileNames(parent, title); }

QStringList chooseFolder(QWidget* parent, const QString& title) {
    const QString folder = QFileDialog::getExistingDirectory(parent, title);
    return folder.isEmpty() ? QStringList() : QStringList{folder};
}

QStringList decoded(const std::vector<std::string>& paths) {
    QStringList result;
    for (const std::string& path : paths) {
        const QString name = QFile::decodeName(path.c_str());
        result.append(hostPathOf(path) ? name : QFileInfo(name).absoluteFilePath());
    }
    return result;
}

/// On X11, a text field takes these keys for editing, which would silence the menus' shortcuts.
class MenuKeysFirst final : public QObject {
public:
    explicit MenuKeysFirst(QWidget* window) : QObject(window) {
        QCoreApplication::instance()->installEventFilter(this);
    }

protected:
    bool eventFilter(QObject* /*watched*/, QEvent* event) override {
        if (event->type() != QEvent::ShortcutOverride) return false;
        const auto& key = static_cast<const QKeyEvent&>(*event);
        return QApplication::activeWindow() == parent() && key.modifiers() == Qt::ControlModifier &&
               (key.key() == Qt::Key_D || key.key() == Qt::Key_E || key.key() == Qt::Key_K);
    }
};

void present(QDialog* dialog) {
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->open();
}

} // namespace

template <class Act>
QAction* MainWindow::addRunAction(QMenu& menu, const QString& text, const QKeySequence& keys, Act act) {
    return m_needRun.emplace_back(menu.addAction(text, keys, this, act));
}

void MainWindow::addFileMenu() {
    QMenu& menu = *menuBar()->addMenu("&File");
    m_opening = {
        menu.addAction("Open &folder…", QKeySequence("Ctrl+Shift+O"), this,
                       [this] { openPaths(chooseFolder(this, "Open a run's folder")); }),
        menu.addAction("&Open files…", QKeySequence::Open, this,
                       [this] { openPaths(chooseFiles(this, "Open the files of one run, or a workspace")); }),
        menu.addAction("Open on a hos&t…", QKeySequence("Ctrl+Shift+H"), this,
                       [this] { openPaths(chooseOnHost(this, "Open a run on another host")); }),
        menu.addAction("Open the &demo", this,
                       [this] {
                           if (mayDiscardNotes()) m_session.open({{.run = {.demo = true}}, {}});
                       }),
    };
    QMenu* recent = menu.addMenu("Open &recent");
    recent->setObjectName("recent");
    connect(recent, &QMenu::aboutToShow, this, [this, recent] { fillRecent(*recent); });
    addRunAction(menu, "&Add files to this run…", {}, [this] {
        if (const QStringList paths = chooseFiles(this, "Add to this run"); !paths.isEmpty())
            m_session.addToRun(encoded(paths));
    });
    menu.addSeparator();
    addRunAction(menu, "Re&load", QKeySequence("F5"), [this] { m_session.reload(); });
    QAction* reloads = menu.addAction("Follow t&he job as it writes");
    reloads->setCheckable(true);
    connect(reloads, &QAction::toggled, this, [this](bool on) {
        m_session.following().setEnabled(on);
        QSettings().setValue("reload", on);
    });
    reloads->setChecked(QSettings().value("reload", true).toBool());
    m_session.following().setEnabled(reloads->isChecked());
    addRunAction(menu, "Steps and &columns…", {}, [this] {
        const std::set<std::string>& columns = selection().run()->analysis.facts.columns;
        askForOptions(m_session.inputs().options, {columns.begin(), columns.end()},
                      [this](const RunOptions& chosen) { m_session.readWith(chosen); });
    });
    menu.addSeparator();
    addRunAction(menu, "&Save the workspace", QKeySequence::Save, [this] { save(false); });
    addRunAction(menu, "Save the &workspace as…", QKeySequence("Ctrl+Shift+S"), [this] { save(true); });
    m_needFixes = {addRunAction(menu, "&Export the report…", QKeySequence("Ctrl+E"),
                                [this] { present(new ExportDialog(m_session.subject(), this)); }),
                   addRunAction(menu, "Export a &bundle to hand over…", {},
                                [this] { present(new BundleDialog(selection().run(), m_session.workspace(), this)); })};
    addRunAction(menu, "E&xport data for other tools…", QKeySequence("Ctrl+Shift+E"),
                 [this] { present(new DataExportDialog(selection(), inputPathsOf(m_session.subject()), this)); });
    menu.addSeparator();
    menu.addAction("&Quit", QKeySequence("Ctrl+Q"), this, &QWidget::close);
}

void MainWindow::addEditMenu() {
    new MenuKeysFirst(this);
    QMenu& menu = *menuBar()->addMenu("&Edit");
    QAction* undo = selection().notes().history().createUndoAction(this, "&Undo");
    QAction* redo = selection().notes().history().createRedoAction(this, "&Redo");
    undo->setShortcut(QKeySequence("Ctrl+Z"));
    redo->setShortcuts({QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")});
    menu.addActions({undo, redo});
    menu.addSeparator();
    menu.addAction("&Paste a traceback or a log", QKeySequence("Ctrl+V"), this, [this] { paste(false); });
    menu.addAction("Paste and &open on its own", QKeySequence("Ctrl+Shift+V"), this, [this] { paste(true); });
    addRunAction(menu, "Add a &note", QKeySequence("N"), [this] { m_dashboard->addNote(); });
    addRunAction(menu, "&Find", QKeySequence("Ctrl+F"), [this] { m_dashboard->startSearch(); });
}

void MainWindow::addViewMenu() {
    QMenu& view = *menuBar()->addMenu("&View");
    for (const ViewKind& kind : viewKinds())
        addRunAction(view, kind.title, QKeySequence(kind.shortcut),
                     [this, &kind] { m_dashboard->docks().bringUp(kind.key); });
    view.addSeparator();
    const auto withCurrent = [this](void (DockArea::*act)(Dock*)) {
        return [this, act] { (m_dashboard->docks().*act)(m_dashboard->docks().current()); };
    };
    addRunAction(view, "&Maximize or restore this view", QKeySequence("M"), withCurrent(&DockArea::toggleMaximized));
    addRunAction(view, "&Float or dock this view", QKeySequence("Ctrl+Shift+F"),
                 withCurrent(&DockArea::toggleFloating));
    addRunAction(view, "&Close this view", QKeySequence("Ctrl+Shift+W"), withCurrent(&DockArea::closeView));
    addRunAction(view, "&Reset the layout", QKeySequence("Ctrl+Shift+R"),
                 [this] { m_dashboard->docks().resetLayout(); });
    view.addSeparator();
    QAction* dark = view.addAction("&Dark theme");
    dark->setShortcut(QKeySequence("Ctrl+D"));
    dark->setCheckable(true);
    dark->setChecked(theme::current() == theme::Mode::Dark);
    connect(dark, &QAction::toggled, this, &MainWindow::setDark);

    QMenu& go = *menuBar()->addMenu("&Go");
    m_backAndForward = {go.addAction("&Back", QKeySequence("Alt+Left"), this, [this] { selection().go(-1); }),
                        go.addAction("&Forward", QKeySequence("Alt+Right"), this, [this] { selection().go(1); })};
    go.addSeparator();
    addRunAction(go, "To the &verdict's step", QKeySequence("Home"), [this] { selection().selectVerdict(); });
    addRunAction(go, "&Previous step", QKeySequence("Left"), [this] { selection().selectNeighbourStep(-1); });
    addRunAction(go, "&Next step", QKeySequence("Right"), [this] { selection().selectNeighbourStep(1); });
    addRunAction(go, "P&revious failure, near miss or outlier", QKeySequence("["),
                 [this] { selection().selectMarkedStep(-1); });
    addRunAction(go, "N&ext failure, near miss or outlier", QKeySequence("]"),
                 [this] { selection().selectMarkedStep(1); });
    addRunAction(go, "P&lay or pause", QKeySequence("P"), [this] { m_dashboard->togglePlay(); });
}

void MainWindow::addCompareMenu() {
    QMenu& menu = *menuBar()->addMenu("&Compare");
    const auto with = [this](QStringList (*choose)(QWidget*, const QString&)) {
        return [this, choose] {
            if (const QStringList paths = choose(this, "Compare with this run"); !paths.isEmpty())
                m_session.compareWith(encoded(paths));
        };
    };
    addRunAction(menu, "With a &folder…", QKeySequence("Ctrl+K"), with(chooseFolder));
    addRunAction(menu, "With f&iles…", {}, with(chooseFiles));
    addRunAction(menu, "With a run on a &host…", {}, with(chooseOnHost));
    menu.addSeparator();
    m_needTwoRuns = {menu.addAction("&Swap A and B", QKeySequence("Ctrl+T"), &m_session, &Session::swapRuns),
                     menu.addAction("Close &A", this, [this] { m_session.closeRun(0); }),
                     menu.addAction("Close &B", QKeySequence("Ctrl+W"), this, [this] { m_session.closeRun(1); })};
    menuBar()->addMenu("&Help")->addAction("&Shortcuts", QKeySequence("F1"), this,
                                           [this] { showShortcuts(this, *menuBar()); });
}

void MainWindow::enableActions() {
    for (QAction* action : std::as_const(m_needRun)) action->setEnabled(selection().run() != nullptr);
    for (QAction* action : std::as_const(m_needFixes))
        action->setEnabled(selection().run() && !m_session.following().awaitsFixes());
    for (QAction* action : std::as_const(m_needTwoRuns)) action->setEnabled(selection().otherRun() != nullptr);
    m_backAndForward[0]->setEnabled(selection().canGo(-1));
    m_backAndForward[1]->setEnabled(selection().canGo(1));
}

void MainWindow::remember(const Opening& opening) {
    constexpr qsizetype kept = 10;
    const std::vector<std::string>& paths =
        opening.path.empty() ? opening.workspace.run.paths : std::vector{opening.path};
    if (paths.empty() || std::ranges::count(paths, "-") > 0) return;
    QSettings settings;
    QStringList recent = settings.value("recent").toStringList();
    recent.prepend(decoded(paths).join('\n'));
    recent.removeDuplicates();
    settings.setValue("recent", recent.mid(0, kept));
}

void MainWindow::fillRecent(QMenu& menu) {
    menu.clear();
    for (const QString& entry : QSettings().value("recent").toStringList()) {
        const QStringList paths = entry.split('\n');
        const QString more = paths.size() > 1 ? QString(" and %1 more").arg(paths.size() - 1) : QString();
        menu.addAction(fontMetrics().elidedText(paths.front(), Qt::ElideLeft, 460).replace('&', "&&") + more, this,
                       [this, paths] { openPaths(paths); });
    }
    if (menu.isEmpty()) menu.addAction("Nothing yet")->setEnabled(false);
}

} // namespace hw
