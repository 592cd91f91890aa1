#pragma once

#include "app/window/pasted_texts.h"
#include "app/window/session.h"

#include <QMainWindow>

class QScrollArea;

namespace hw {

class Banner;
class Dashboard;
class DropTargets;

class MainWindow final : public QMainWindow {
    Q_OBJECT
public:
    explicit MainWindow(const Opening& opening = {});
    ~MainWindow() override;

    Session& session() { return m_session; }
    Selection& selection() { return m_session.selection(); }
    /// A run, a workspace, or two runs to compare. It asks first if notes would be lost.
    void openPaths(const QStringList& paths);

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dragMoveEvent(QDragMoveEvent* event) override;
    void dragLeaveEvent(QDragLeaveEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void closeEvent(QCloseEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    /// Builds all that has colours, again after the theme has changed.
    void build();
    void setDark(bool dark);
    void showRun(bool isNew);
    void offerRecovery();
    void askForOptions(const RunOptions& options, const std::vector<std::string>& columns,
                       const Session::TakeOptions& take);
    /// Returns false if the user would rather keep what is open.
    bool mayDiscardNotes();
    bool save(bool askForName);

    // In drop_and_paste.cpp, with the events of a drag.
    bool hasOwnRun();
    /// Adds to the open run, if there is one.
    void paste(bool onItsOwn);

    // In menus.cpp.
    void addFileMenu();
    void addEditMenu();
    void addViewMenu();
    void addCompareMenu();
    void fillRecent(QMenu& menu);
    void remember(const Opening& opening);
    void enableActions();
    template <class Act> QAction* addRunAction(QMenu& menu, const QString& text, const QKeySequence& keys, Act act);

    PastedTexts m_pasted;
    Session m_session;
    Banner* m_error = nullptr;
    Banner* m_warnings = nullptr;
    QStringList m_warned;
    QScrollArea* m_page = nullptr;
    Dashboard* m_dashboard = nullptr;
    DropTargets* m_targets;
    QList<QAction*> m_opening;
    QList<QAction*> m_needRun;
    QList<QAction*> m_needFixes;
    QList<QAction*> m_needTwoRuns;
    std::array<QAction*, 2> m_backAndForward{};
};

std::vector<std::string> encoded(const QStringList& paths);

} // namespace hw
