#include "app/window/banner.h"
#include "app/window/drop_targets.h"
#include "app/window/main_window.h"
#include "core/run/file_names.h"

#include <QApplication>
#include <QClipboard>
#include <QDir>
#include <QDropEvent>
#include <QMimeData>

// What the window does with files that are dropped on it, and with the clipboard.
namespace hw {
namespace {

QStringList localPaths(const QMimeData& data) {
    QStringList paths;
    for (const QUrl& url : data.urls())
        if (url.isLocalFile()) paths.append(QDir::cleanPath(url.toLocalFile()));
    return paths;
}

/// What dropping these does whatever is open, or nothing if that is the user's choice.
QString fixedEffectOf(const std::vector<std::string>& paths) {
    if (paths.size() == 1 && isWorkspaceFile(paths.front())) return "Open this workspace";
    const std::size_t runs = runsAmong(paths).size();
    return runs > 2                         ? QString("Open these %1 runs").arg(runs)
           : runs == 2 && paths.size() == 2 ? "Compare these two runs"
                                            : "";
}

} // namespace

// The demo has no files to add to, and nobody means to compare with it.
bool MainWindow::hasOwnRun() { return selection().run() && !m_session.inputs().demo; }

void MainWindow::paste(bool onItsOwn) {
    const QMimeData* held = QApplication::clipboard()->mimeData();
    QStringList paths = held != nullptr ? localPaths(*held) : QStringList();
    try {
        if (paths.isEmpty() && (held == nullptr || held->text().trimmed().isEmpty()))
            return m_error->showMessages({"The clipboard has no text. Copy a traceback or a log, and paste again."});
        if (paths.isEmpty()) paths.append(QFile::decodeName(m_pasted.store(held->text()).c_str()));
    } catch (const FileError& error) {
        return m_error->showMessages({QString::fromUtf8(error.what())});
    }
    // A second traceback is another failure, and not more of the first.
    const bool adds = !onItsOwn && hasOwnRun() &&
                      !std::ranges::all_of(m_session.inputs().paths, PastedTexts::isPasted) &&
                      fixedEffectOf(encoded(paths)).isEmpty();
    adds ? m_session.addToRun(encoded(paths)) : openPaths(paths);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    const QStringList paths = localPaths(*event->mimeData());
    if (paths.isEmpty()) return;
    const QString effect = fixedEffectOf(encoded(paths));
    m_targets->present(effect.isEmpty() && !hasOwnRun() ? "Open this run" : effect);
    dragMoveEvent(event);
}

void MainWindow::dragMoveEvent(QDragMoveEvent* event) {
    m_targets->hover(event->position());
    event->setDropAction(Qt::CopyAction); // a move would let the file manager delete the input
    event->accept();
}

void MainWindow::dragLeaveEvent(QDragLeaveEvent* /*event*/) { m_targets->hide(); }

void MainWindow::dropEvent(QDropEvent* event) {
    m_targets->hide();
    event->setDropAction(Qt::CopyAction);
    event->accept();
    const QStringList paths = localPaths(*event->mimeData());
    if (m_targets->labels().size() == 1 || m_targets->targetAt(event->position()) == DropTargets::Target::Open)
        openPaths(paths);
    else if (m_targets->targetAt(event->position()) == DropTargets::Target::Add)
        m_session.addToRun(encoded(paths));
    else
        m_session.compareWith(encoded(paths));
}

} // namespace hw
