#pragma once

#include "app/commands/command.h"
#include "widgets/selection.h"

#include <QMainWindow>

class QStackedWidget;

namespace hw {

class Banner;
class ProgressStrip;

class MainWindow final : public QMainWindow {
    Q_OBJECT
public:
    MainWindow();
    ~MainWindow() override;

    /// Loads in the background. The open run stays until the new one is ready, and stays if that fails.
    void open(const RunArguments& run);
    void exportReport(const QString& path);

    Selection& selection() { return m_selection; }
    [[nodiscard]] bool busy() const { return m_loader.busy() || !m_selection.settled(); }

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    QList<QAction*> addFileMenu();
    void addViewMenu();
    void askForOptions(const RunArguments& run, const std::vector<std::string>& columns);
    void chooseFiles();
    void chooseFolder();
    void chooseReportPath();
    void openPaths(const QStringList& paths);
    void showRun();

    Selection m_selection;
    JobRunner m_loader;
    Banner* m_error;
    Banner* m_warnings;
    ProgressStrip* m_loading;
    QStackedWidget* m_pages;
    RunArguments m_opened;
    QList<QAction*> m_needRun;
};

} // namespace hw
