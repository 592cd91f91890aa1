#pragma once

#include "app/window/main_window.h"
#include "core/model/format.h"
#include "tests/support/files.h"
#include "widgets/controls/theme.h"
#include "widgets/shell/dock_area.h"
#include "widgets/views/flame/flame_view.h"
#include "widgets/views/verdict/verdict_panel.h"

#include <QMenu>
#include <QMimeData>
#include <QSettings>

namespace hw::test {

/// The real window, on the demo, with settings and data folders of its own. The window's tests derive from it.
class OpenWindow : public QObject {
protected:
    OpenWindow() {
        qputenv("XDG_DATA_HOME", m_home.path("data").c_str());
        QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, toQt(m_home.path("settings")));
        QCoreApplication::setOrganizationName("highwater");
        theme::apply();
    }

    void start() {
        m_window = std::make_unique<MainWindow>();
        m_window->resize(1600, 1000);
        m_window->show();
        QVERIFY(QTest::qWaitForWindowActive(m_window.get()));
        m_window->session().open({{.run = {.demo = true}}, {}});
        settle();
    }
    void stop() {
        m_window.reset();
        QSettings().clear();
        theme::apply();
    }

    template <class View> View& view() { return *m_window->findChild<View*>(); }
    Selection& selection() { return m_window->selection(); }
    void settle() {
        QVERIFY(QTest::qWaitFor([&] { return !m_window->session().busy(); }, 60'000));
        QTest::qWait(30); // layout and paint events are posted
        QVERIFY(QTest::qWaitFor([&] { return !m_window->session().busy(); }, 60'000));
    }
    void click(const PlotView& plot, QPoint position) {
        QTest::mouseClick(plot.canvas(), Qt::LeftButton, {}, position);
        settle();
    }
    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
        QWidget* focus = m_window->focusWidget();
        QTest::keyClick(focus != nullptr ? focus : m_window.get(), key, modifiers);
        settle();
    }

    /// As the View menu does.
    void bringUp(const QString& key) {
        view<DockArea>().bringUp(key);
        settle();
    }
    void open(const std::string& path) {
        m_window->openPaths({toQt(path)});
        settle();
    }
    void type(QWidget* field, const QString& text) {
        QTest::keyClicks(field, text);
        settle();
    }
    /// Picks the entry of a menu that has just been opened.
    void choose(const QString& entry) {
        auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
        QVERIFY(menu != nullptr);
        const QList<QAction*> actions = menu->actions();
        const auto action = std::ranges::find(actions, entry, &QAction::iconText);
        if (action == actions.end()) menu->close();
        QVERIFY2(action != actions.end(), qPrintable(entry));
        menu->setActiveAction(*action);
        QTest::keyClick(menu, Qt::Key_Return);
        m_window->activateWindow();
        settle();
    }
    /// Clicks a choice in a panel's header, and then one of its entries.
    void choose(const char* option, const QString& entry) {
        QTimer::singleShot(0, this, [this, entry] { choose(entry); });
        QTest::mouseClick(m_window->findChild<QWidget*>(option), Qt::LeftButton);
        settle();
    }

    static constexpr QPoint onAdd{300, 300};
    static constexpr QPoint onCompare{1200, 300};
    void drop(const std::vector<std::string>& paths, QPoint at = onAdd) {
        QList<QUrl> urls;
        for (const std::string& path : paths) urls.append(QUrl::fromLocalFile(QString::fromStdString(path)));
        QMimeData data;
        data.setUrls(urls);
        QDragEnterEvent enter(at, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(m_window.get(), &enter);
        QDropEvent event(at, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(m_window.get(), &event);
        QCOMPARE(event.dropAction(), Qt::CopyAction);
        settle();
    }

    std::string verdict() { return view<VerdictPanel>().text().toStdString(); }
    /// The bytes of the drawn frame at that place.
    Bytes drawnBytesAt(std::string_view place) {
        const FlameView& flame = view<FlameView>();
        for (const FlameBox& box : flame.boxes())
            if (locationOf(flame.flame().nodes[box.node].frame) == place) return flame.flame().nodes[box.node].bytes;
        return {};
    }

    Scratch m_home;
    std::unique_ptr<MainWindow> m_window;
};

} // namespace hw::test
