#include "app/window/banner.h"
#include "app/window/main_window.h"
#include "app/window/options_dialog.h"
#include "app/window/progress_strip.h"
#include "tests/support/files.h"
#include "widgets/flame_view.h"
#include "widgets/inspector.h"
#include "widgets/poll_view.h"
#include "widgets/segment_view.h"
#include "widgets/steps_view.h"
#include "widgets/theme.h"
#include "widgets/timeline_view.h"
#include "widgets/verdict_panel.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QJsonArray>
#include <QLabel>
#include <QMimeData>
#include <QPushButton>

using namespace hw;

class WindowTest : public QObject {
    Q_OBJECT

    template <class View> View& view() { return *m_window->findChild<View*>(); }
    void settle() { QTRY_VERIFY_WITH_TIMEOUT(!m_window->busy(), 60'000); }
    void open(const RunArguments& run) {
        m_window->open(run);
        settle();
    }
    void click(const PlotView& plot, QPoint position) {
        QTest::mouseClick(plot.canvas(), Qt::LeftButton, {}, position);
        settle();
    }
    void drop(const std::string& path) {
        QMimeData data;
        data.setUrls({QUrl::fromLocalFile(QString::fromStdString(path))});
        QDragEnterEvent enter({300, 300}, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(m_window.get(), &enter);
        QDropEvent event({300, 300}, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, {});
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

    std::unique_ptr<MainWindow> m_window;

private slots:
    void initTestCase() { theme::apply(); }
    void init() {
        m_window = std::make_unique<MainWindow>();
        m_window->resize(1600, 1000);
        m_window->show();
        QVERIFY(QTest::qWaitForWindowActive(m_window.get()));
        open({.demo = true});
    }
    void cleanup() { m_window.reset(); }

    void opensOnTheAnswer() {
        VERIFY_CONTAINS(verdict(), "Step 19 ran out of memory because one sample, doc-700100, has 18,750 tokens");
        QCOMPARE(view<FlameView>().note(), "step 19 · at the failure");
        QCOMPARE(view<SegmentView>().map().failedRequest, Bytes(75'000LL * 151'936 * 4));
        QVERIFY(!view<SegmentView>().placement().request.empty());
    }

    void clickingAStepMovesTheFlameAndTheMap() {
        click(view<StepsView>(), view<StepsView>().positionOf(7));
        const QJsonObject truth = test::truthOf("demo")["steps"].toArray()[6].toObject();
        const Bytes peak(truth["peak_allocated_bytes"].toInteger());
        const Bytes logits(truth["microbatch_tokens"][0].toInteger() * 151'936 * 2);

        QCOMPARE(view<FlameView>().note(), "step 7 · at its peak");
        QCOMPARE(drawnBytesAt("all"), peak);
        QVERIFY(drawnBytesAt("modeling_qwen2.py:475") >= logits &&
                drawnBytesAt("modeling_qwen2.py:475") <= logits + mebibyte);

        const SegmentMap& map = view<SegmentView>().map();
        QCOMPARE(map.reserved, Bytes(truth["peak_reserved_bytes"].toInteger()));
        QCOMPARE(map.reserved - map.free, peak);
        QVERIFY(!map.failedRequest && view<SegmentView>().placement().request.empty());
        QVERIFY(view<TimelineView>().visibleSpan().contains(
            static_cast<double>(indexOf(m_window->selection().moment()->event))));
        QVERIFY(view<Inspector>().text().contains(truth["longest_sample"].toString()));
    }

    void clickingAMomentSelectsItsStep() {
        const StepSummary& step = *m_window->selection().device()->findStep(17);
        click(view<TimelineView>(), view<TimelineView>().positionOf(idAt<EventId>(indexOf(step.events.first) + 100)));
        QCOMPARE(m_window->selection().step()->number, 17);
        QVERIFY(view<FlameView>().note().startsWith("step 17 · at event"));
        QVERIFY(drawnBytesAt("all") < step.peaks.allocated);
    }

    void aLongVerdictDoesNotGrowTheWindow() {
        m_window->resize(1366, 700);
        drop(test::runFolder("ranks"));
        QCOMPARE(m_window->size(), QSize(1366, 700));
    }

    void keysMoveBetweenSteps() {
        QTest::keyClick(m_window.get(), Qt::Key_Left);
        QCOMPARE(m_window->selection().step()->number, 18);
        QTest::keyClick(m_window.get(), Qt::Key_Home);
        QCOMPARE(m_window->selection().step()->number, 19);
    }

    void theWheelZoomsAtTheCursor() {
        auto& timeline = view<TimelineView>();
        const EventId event = m_window->selection().device()->findStep(17)->peakAt;
        const QPoint at = timeline.positionOf(event);
        const double before = timeline.visibleSpan().length();
        QWheelEvent wheel(at, timeline.canvas()->mapToGlobal(at), {}, {0, 240}, Qt::NoButton, {}, Qt::NoScrollPhase,
                          false);
        QApplication::sendEvent(timeline.canvas(), &wheel);
        QVERIFY(timeline.visibleSpan().length() < 0.6 * before);
        QVERIFY(std::abs(timeline.positionOf(event).x() - at.x()) <= 2);
        QTest::keyClick(timeline.canvas(), Qt::Key_F);
        QCOMPARE(timeline.visibleSpan().low, 0.0);
    }

    void aDroppedFolderOpensAndOtherRanksLoadOnDemand() {
        drop(test::runFolder("ranks"));
        VERIFY_CONTAINS(verdict(), "Rollout 4 ran out of memory on rank 0");
        QTest::keyClick(&view<QComboBox>(), Qt::Key_Down);
        settle();
        QCOMPARE(m_window->selection().device()->rank, 1);
        QCOMPARE(view<FlameView>().note(), "rollout 4 · at its peak");
        QCOMPARE(drawnBytesAt("all"), m_window->selection().device()->findStep(4)->peaks.allocated);
    }

    void aBadFileLeavesTheOpenRun() {
        test::Scratch scratch;
        drop(scratch.write("<b>empty.pickle", ""));
        const auto* banner = m_window->findChild<Banner*>("error");
        QVERIFY(banner->isVisible());
        QVERIFY(banner->text().endsWith("<b>empty.pickle: the file is empty"));
        VERIFY_CONTAINS(verdict(), "doc-700100");
        for (const QLabel* label : m_window->findChildren<QLabel*>()) QCOMPARE(label->textFormat(), Qt::PlainText);
    }

    void cancelLeavesTheOpenRun() {
        m_window->open({.paths = {test::runFolder("ranks")}});
        QVERIFY(view<ProgressStrip>().isVisible());
        view<ProgressStrip>().findChild<QPushButton*>()->click();
        QVERIFY(!m_window->busy() && !view<ProgressStrip>().isVisible());
        QTest::qWait(300);
        VERIFY_CONTAINS(verdict(), "doc-700100");
    }

    void aLogAloneShowsItsStepsAndSaysWhatToRecord() {
        drop(test::runFolder("ranks") + "/train.log");
        QVERIFY(!view<FlameView>().isVisible());
        QVERIFY(view<StepsView>().describeAt(view<StepsView>().positionOf(4)).contains("150,000 tokens"));
        const QList<QLabel*> labels = m_window->findChildren<QLabel*>();
        QVERIFY(std::ranges::any_of(labels, [](const QLabel* label) {
            return label->isVisible() && label->text().contains("_dump_snapshot");
        }));
    }

    void theUserPicksTheColumnsOfAnUnknownLog() {
        test::Scratch scratch;
        drop(scratch.write("odd.log", "upd=1 L=100\nupd=2 L=200\nupd=3 L=300\n"));
        auto& dialog = view<OptionsDialog>();
        QTest::keyClick(dialog.findChild<QComboBox*>("length"), Qt::Key_Down);
        for (int i = 0; i < 2; ++i) QTest::keyClick(dialog.findChild<QComboBox*>("step"), Qt::Key_Down);
        QTest::mouseClick(dialog.findChild<QDialogButtonBox*>()->button(QDialogButtonBox::Ok), Qt::LeftButton);
        settle();
        QVERIFY(view<StepsView>().describeAt(view<StepsView>().positionOf(2)).contains("200 tokens"));
    }

    void aSnapshotWithoutHistoryHasItsFlameAndMap() {
        drop(test::fixture("formats/segments-2.0.pickle"));
        QCOMPARE(drawnBytesAt("a.py:3"), Bytes(1024));
        QCOMPARE(view<SegmentView>().map().free, mebibyte * 2 - Bytes(1536));
    }

    void pollsOfTheCardAreDrawn() {
        drop(test::fixture("formats/nvidia-smi.csv"));
        const auto& polls = view<PollView>();
        QVERIFY(polls.isVisible());
        QVERIFY(polls.describeAt({polls.area().right() - 5, 20}).startsWith("GPU 0: 77.15 GiB at 10:00:01"));
    }

    void theReportShowsTheFailureAndIsNotReadBack() {
        test::Scratch scratch;
        m_window->exportReport(QString::fromStdString(scratch.path("report.png")));
        const QImage picture(QString::fromStdString(scratch.path("report.png")));
        int red = 0;
        int activations = 0;
        for (int y = 0; y < picture.height(); y += 4)
            for (int x = 0; x < picture.width(); x += 4) {
                red += picture.pixelColor(x, y) == theme::failure ? 1 : 0;
                activations += picture.pixelColor(x, y) == theme::colourOf(Category::Activations) ? 1 : 0;
            }
        QVERIFY(red > 100 && activations > 1000);
        scratch.write("train.log", "step 1 loss 2\n");
        QVERIFY(test::load({scratch.path()})->warnings.empty());
    }
};

QTEST_MAIN(WindowTest)
#include "window_test.moc"
