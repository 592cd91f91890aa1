#include "tests/support/open_window.h"
#include "widgets/views/log/log_panel.h"
#include "widgets/views/ranks/ranks_view.h"
#include "widgets/views/steps/steps_view.h"
#include "widgets/views/timeline/timeline_view.h"

#include <QScrollArea>
#include <QScrollBar>
#include <QTabBar>

using namespace hw;

class DocksTest : public test::OpenWindow {
    Q_OBJECT

    Dock& dock(const char* key) { return *view<DockArea>().dock(key); }
    /// The views that can be seen, in the order of their tabs.
    QString shown() {
        QStringList keys;
        for (const ViewKind& kind : viewKinds())
            if (dock(kind.key).view().isVisible()) keys.append(kind.key);
        return keys.join(' ');
    }
    QString tabsOf(const char* key) {
        QStringList titles;
        for (int index = 0; index < dock(key).tabs().count(); ++index) titles.append(dock(key).tabs().tabText(index));
        return titles.join(',');
    }
    void clickButton(const char* key, const char* name) {
        QTest::mouseClick(dock(key).titleBarWidget()->findChild<QWidget*>(name), Qt::LeftButton);
        settle();
    }
    void restart() {
        m_window.reset();
        start();
    }
    static constexpr const char* ofTheDemo = "timeline steps flame segments inspector";

private slots:
    void init() { start(); }
    void cleanup() { stop(); }

    void theLayoutFollowsTheData() {
        QCOMPARE(shown(), ofTheDemo);
        QCOMPARE(tabsOf("steps"), "Steps,Memory vs length");
        open(test::fixture("models/gpt-late.pickle.zst"));
        QCOMPARE(shown(), "timeline flame model inspector");
        QCOMPARE(std::min(view<TimelineView>().area().height(), 280.0), 280);
        open(test::fixture("models/no-history.snapshot"));
        QCOMPARE(shown(), "flame model segments inspector");
        open(test::runFolder("ranks") + "/train.log");
        QCOMPARE(shown(), "steps log record inspector");
        QCOMPARE(tabsOf("log"), "Log");
        test::Scratch pasted;
        open(pasted.write(
            "oom.log", "step 1 loss 2\nCUDA out of memory. Tried to allocate 2.00 GiB (GPU 0; 8.00 GiB total "
                       "capacity; 7.00 GiB already allocated; 0 bytes free; 7.50 GiB reserved in total by PyTorch)\n"));
        QCOMPARE(shown(), "log record inspector");
    }

    void aLaptopShowsATallPlotAndDoesNotScroll_data() {
        QTest::addColumn<QString>("path");
        QTest::addColumn<QString>("main");
        QTest::newRow("ranks") << toQt(test::runFolder("ranks")) << "timeline";
        QTest::newRow("leak") << toQt(test::runFolder("leak")) << "timeline";
        QTest::newRow("one step") << toQt(test::fixture("models/gpt-late.pickle.zst")) << "timeline";
        QTest::newRow("a first step") << toQt(test::fixture("models/first-forward-batch.pickle.zst")) << "timeline";
        QTest::newRow("a log") << toQt(test::runFolder("ranks") + "/train.log") << "steps";
    }
    void aLaptopShowsATallPlotAndDoesNotScroll() {
        QFETCH(QString, path);
        QFETCH(QString, main);
        m_window->resize(1366, 768);
        open(path.toStdString());
        const PlotView& plot = *view<DockArea>().dock(main)->findChild<PlotView*>();
        QVERIFY(plot.isVisible());
        QVERIFY2(plot.area().height() >= 250, qPrintable(QString::number(plot.area().height())));
        QCOMPARE(m_window->size(), QSize(1366, 768));
        const QScrollArea& page = *m_window->findChild<QScrollArea*>("page");
        QCOMPARE(page.verticalScrollBar()->maximum() + page.horizontalScrollBar()->maximum(), 0);
    }

    void aTabBringsItsViewUp() {
        QCOMPARE(tabsOf("flame"), "Flame,Model,Sites,Blocks,Events");
        QTest::mouseClick(&dock("flame").tabs(), Qt::LeftButton, {}, dock("flame").tabs().tabRect(2).center());
        settle();
        QCOMPARE(shown(), "timeline steps sites segments inspector");
        press(Qt::Key_7, Qt::ControlModifier);
        QCOMPARE(shown(), ofTheDemo);
    }

    void aViewWithNothingToShowSaysWhyWhenAskedFor() {
        QVERIFY(!tabsOf("steps").contains("Ranks"));
        press(Qt::Key_3, Qt::ControlModifier);
        QVERIFY(view<RanksView>().isVisible());
        VERIFY_CONTAINS(view<RanksView>().placeholder().toStdString(), "a snapshot from each rank");
    }

    void aKeyOrADoubleClickMaximizesAndRestores() {
        const QSize before = view<TimelineView>().size();
        press(Qt::Key_4, Qt::ControlModifier);
        press(Qt::Key_M);
        QCOMPARE(shown(), "timeline");
        QVERIFY(view<TimelineView>().height() > 900 && view<TimelineView>().width() > 1550);
        press(Qt::Key_M);
        QCOMPARE(shown(), ofTheDemo);
        QCOMPARE(view<TimelineView>().size(), before);

        QTest::mouseDClick(dock("flame").titleBarWidget(), Qt::LeftButton);
        settle();
        QCOMPARE(shown(), "flame");
        press(Qt::Key_6, Qt::ControlModifier); // another view brings all back
        QCOMPARE(shown(), "steps log flame segments inspector");
        QVERIFY(view<VerdictPanel>().isVisible());
    }

    void aClosedViewStaysClosedUntilItIsAskedForOrTheLayoutReset() {
        const int narrow = dock("flame").width();
        clickButton("segments", "close");
        QCOMPARE(shown(), "timeline steps flame inspector");
        QVERIFY(dock("flame").width() > narrow + 300);
        restart();
        QCOMPARE(shown(), "timeline steps flame inspector");
        press(Qt::Key_8, Qt::ControlModifier);
        QCOMPARE(shown(), ofTheDemo);
        press(Qt::Key_W, Qt::ControlModifier | Qt::ShiftModifier);
        QCOMPARE(shown(), "timeline steps flame inspector");
        press(Qt::Key_R, Qt::ControlModifier | Qt::ShiftModifier);
        QCOMPARE(dock("flame").width(), narrow);
        restart();
        QCOMPARE(shown(), ofTheDemo);
    }

    void aMovedViewIsRememberedForThatShapeOfRun() {
        clickButton("segments", "menu");
        choose("Move to the tabs of Timeline");
        QCOMPARE(tabsOf("segments"), "Timeline,Log,Segments");
        open(test::fixture("models/gpt-late.pickle.zst"));
        QCOMPARE(tabsOf("flame"), "Flame,Segments");
        restart();
        QCOMPARE(tabsOf("segments"), "Timeline,Log,Segments");
    }

    void aDraggedBorderIsRemembered() {
        DockArea& docks = view<DockArea>();
        const int before = dock("steps").height();
        const QPoint border(300, dock("steps").geometry().bottom() + 3);
        QTest::mousePress(&docks, Qt::LeftButton, {}, border);
        QTest::mouseMove(&docks, border + QPoint(0, 60));
        settle();
        QTest::mouseRelease(&docks, Qt::LeftButton, {}, border + QPoint(0, 60));
        settle();
        QCOMPARE(dock("steps").height(), before + 60);
        restart();
        QCOMPARE(dock("steps").height(), before + 60);
    }

    void aFloatingViewFollowsTheSelectionAndDocksAgain() {
        press(Qt::Key_7, Qt::ControlModifier);
        press(Qt::Key_F, Qt::ControlModifier | Qt::ShiftModifier);
        QVERIFY(view<FlameView>().window() != m_window.get());
        QCOMPARE(shown(), "timeline steps flame model segments inspector");
        click(view<StepsView>(), view<StepsView>().positionOf(7));
        QCOMPARE(drawnBytesAt("all"), selection().device()->findStep(7)->peaks.allocated);
        restart();
        QVERIFY(dock("flame").isFloating() && view<FlameView>().isVisible());
        clickButton("flame", "menu");
        choose("Dock");
        QCOMPARE(view<FlameView>().window(), m_window.get());
        QCOMPARE(shown(), ofTheDemo);
    }

    void aWorkspaceKeepsItsTabs() {
        press(Qt::Key_6, Qt::ControlModifier);
        QVERIFY(m_window->session().save(toQt(m_home.path("tabs.highwater"))));
        restart();
        open(m_home.path("tabs.highwater"));
        QVERIFY(view<LogPanel>().isVisible());
        open(test::fixture("workspaces/version-1.highwater"));
        QVERIFY(shown().endsWith("notes"));
    }

    void aLayoutOfVersion1IsReadAndADamagedOneIsNot() {
        const QSettings stored(toQt(test::fixture("layouts/version-1.ini")), QSettings::IniFormat);
        for (const QString& key : stored.allKeys()) QSettings().setValue(key, stored.value(key));
        restart();
        QCOMPARE(tabsOf("segments"), "Timeline,Log,Segments");
        QVERIFY(dock("inspector").isHidden());
        const QString key = "layouts-1/many-steps/docks";
        QSettings().setValue(key, stored.value(key).toByteArray().left(60));
        restart();
        QCOMPARE(shown(), ofTheDemo);
    }
};

QTEST_MAIN(DocksTest)
#include "docks_test.moc"
