#include "app/dialogs/options_dialog.h"
#include "app/window/banner.h"
#include "app/window/progress_strip.h"
#include "tests/support/open_window.h"
#include "widgets/views/inspector/inspector.h"
#include "widgets/views/log/log_panel.h"
#include "widgets/views/polls/poll_view.h"
#include "widgets/views/ranks/ranks_view.h"
#include "widgets/views/segments/segment_view.h"
#include "widgets/views/steps/steps_view.h"
#include "widgets/views/timeline/timeline_view.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QJsonArray>
#include <QLabel>
#include <QPushButton>
#include <QSpinBox>
#include <QTableView>

using namespace hw;

class WindowTest : public test::OpenWindow {
    Q_OBJECT

private slots:
    void init() { start(); }
    void cleanup() { stop(); }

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
        QVERIFY(view<TimelineView>().area().contains(view<TimelineView>().positionOf(selection().moment()->event)));
        QVERIFY(view<Inspector>().text().contains(truth["longest_sample"].toString()));
    }

    void clickingAMomentSelectsItsStep() {
        const StepSummary& step = *selection().device()->findStep(18);
        click(view<TimelineView>(), view<TimelineView>().positionOf(idAt<EventId>(indexOf(step.events.first) + 100)));
        QCOMPARE(selection().step()->number, 18);
        QVERIFY(view<FlameView>().note().startsWith("step 18 · at event"));
        QVERIFY(drawnBytesAt("all") < step.peaks.allocated);
    }

    void aLongVerdictDoesNotGrowTheWindow() {
        m_window->resize(1366, 700);
        drop({test::runFolder("ranks")});
        QCOMPARE(m_window->size(), QSize(1366, 700));
    }

    void keysMoveBetweenSteps() {
        QTest::keyClick(m_window.get(), Qt::Key_Left);
        QCOMPARE(selection().step()->number, 18);
        QTest::keyClick(m_window.get(), Qt::Key_Home);
        QCOMPARE(selection().step()->number, 19);
    }

    void theWheelZoomsAtTheCursor() {
        auto& timeline = view<TimelineView>();
        const EventId event = selection().device()->findStep(18)->peakAt;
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
        drop({test::runFolder("ranks")});
        VERIFY_CONTAINS(verdict(), "Rollout 4 ran out of memory on rank 0");
        QTest::keyClick(m_window->findChild<QComboBox*>("devices"), Qt::Key_Down);
        settle();
        QCOMPARE(selection().device()->rank, 1);
        QCOMPARE(view<FlameView>().note(), "rollout 4 · at its peak");
        QCOMPARE(drawnBytesAt("all"), selection().device()->findStep(4)->peaks.allocated);
    }

    void aBadFileLeavesTheOpenRun() {
        test::Scratch scratch;
        drop({scratch.write("<b>empty.pickle", "")});
        const auto* banner = m_window->findChild<Banner*>("error");
        QVERIFY(banner->isVisible());
        QVERIFY(banner->text().endsWith("<b>empty.pickle: the file is empty"));
        VERIFY_CONTAINS(verdict(), "doc-700100");
        for (const QLabel* label : m_window->findChildren<QLabel*>()) QCOMPARE(label->textFormat(), Qt::PlainText);
    }

    void cancelLeavesTheOpenRun() {
        m_window->openPaths({toQt(test::runFolder("ranks"))});
        QVERIFY(view<ProgressStrip>().isVisible());
        view<ProgressStrip>().findChild<QPushButton*>()->click();
        QVERIFY(!m_window->session().busy() && !view<ProgressStrip>().isVisible());
        QTest::qWait(300);
        VERIFY_CONTAINS(verdict(), "doc-700100");
    }

    void aLogAloneShowsItsStepsAndSaysWhatToRecord() {
        drop({test::runFolder("ranks") + "/train.log"});
        QVERIFY(!view<FlameView>().isVisible());
        QVERIFY(view<StepsView>().describeAt(view<StepsView>().positionOf(4)).contains("150,000 tokens"));
        const QList<QLabel*> labels = m_window->findChildren<QLabel*>();
        QVERIFY(std::ranges::any_of(labels, [](const QLabel* label) {
            return label->isVisible() && label->text().contains("_dump_snapshot");
        }));
    }

    void theUserPicksTheColumnsOfAnUnknownLog() {
        test::Scratch scratch;
        drop({scratch.write("odd.log", "upd=1 L=100\nupd=2 L=200\nupd=3 L=300\n")});
        auto& dialog = view<OptionsDialog>();
        QTest::keyClick(dialog.findChild<QComboBox*>("length"), Qt::Key_Down);
        for (int i = 0; i < 2; ++i) QTest::keyClick(dialog.findChild<QComboBox*>("step"), Qt::Key_Down);
        QTest::mouseClick(dialog.findChild<QDialogButtonBox*>()->button(QDialogButtonBox::Ok), Qt::LeftButton);
        settle();
        QVERIFY(view<StepsView>().describeAt(view<StepsView>().positionOf(2)).contains("200 tokens"));
    }

    void aLogThatNeedsItsColumnsLeavesTheOpenWorkspace_data() {
        QTest::addColumn<bool>("inWorkspace");
        QTest::newRow("alone") << false;
        QTest::newRow("in a workspace of its own") << true;
    }
    void aLogThatNeedsItsColumnsLeavesTheOpenWorkspace() {
        QFETCH(bool, inWorkspace);
        test::Scratch scratch;
        selection().notes().add({.text = "of A"});
        QVERIFY(m_window->session().save(toQt(scratch.path("a.highwater"))));
        const std::string log = scratch.write("odd.log", "upd=1 L=100\nupd=2 L=200\nupd=3 L=300\n");
        const std::vector<Note> notes{{.text = "of B"}};
        writeWorkspace({.run = {{log}}, .notes = notes}, scratch.path("b.highwater"));
        drop({inWorkspace ? scratch.path("b.highwater") : log});
        view<OptionsDialog>().findChild<QComboBox*>("step")->setCurrentText("upd");
        view<OptionsDialog>().accept();
        settle();
        QCOMPARE(selection().run()->name, "odd.log");
        QCOMPARE(m_window->session().workspacePath().toStdString(), inWorkspace ? scratch.path("b.highwater") : "");
        QVERIFY(selection().notes().all() == (inWorkspace ? notes : std::vector<Note>()));
    }

    void otherOptionsKeepTheWorkspace() {
        selection().notes().add({.text = "of A"});
        QVERIFY(m_window->session().save(toQt(m_home.path("a.highwater"))));
        m_window->session().readWith({.steps = {.marker = "optimizer"}});
        settle();
        QCOMPARE(selection().run()->options.steps.marker, "optimizer");
        QCOMPARE(m_window->session().workspacePath(), toQt(m_home.path("a.highwater")));
        QCOMPARE(selection().notes().all().size(), 1);
    }

    void aSnapshotWithoutHistoryHasItsFlameAndMap() {
        drop({test::fixture("formats/segments-2.0.pickle")});
        QCOMPARE(drawnBytesAt("a.py:3"), Bytes(1024));
        QCOMPARE(view<SegmentView>().map().free, mebibyte * 2 - Bytes(1536));
    }

    void pollsOfTheGpuAreDrawn() {
        drop({test::fixture("formats/nvidia-smi.csv")});
        const auto& polls = view<PollView>();
        QVERIFY(polls.isVisible());
        QVERIFY(polls.describeAt({polls.area().right() - 5, 20}).startsWith("GPU 0: 77.15 GiB at 10:00:01"));
    }

    void backAndForwardRetraceTheSelection() {
        click(view<StepsView>(), view<StepsView>().positionOf(7));
        click(view<StepsView>(), view<StepsView>().positionOf(3));
        press(Qt::Key_Left, Qt::AltModifier);
        QCOMPARE(view<FlameView>().note(), "step 7 · at its peak");
        press(Qt::Key_Right, Qt::AltModifier);
        QCOMPARE(selection().step()->number, 3);
        press(Qt::Key_BracketRight);
        QCOMPARE(selection().step()->number, 19);
    }

    void theThemeChangesAndTheSelectionStays() {
        click(view<StepsView>(), view<StepsView>().positionOf(7));
        const int light = m_window->grab().toImage().pixelColor(2, 500).lightness();
        press(Qt::Key_D, Qt::ControlModifier);
        QVERIFY(light > 200 && m_window->grab().toImage().pixelColor(2, 500).lightness() < 60);
        QCOMPARE(view<FlameView>().note(), "step 7 · at its peak");
    }

    void aLengthCapIsSimulatedOverTheRun() {
        press(Qt::Key_9, Qt::ControlModifier);
        auto* length = m_window->findChild<QSpinBox*>("whatif.length");
        QVERIFY(length != nullptr && length->isVisible());
        length->selectAll();
        QTest::keyClicks(length, "1000");
        QTest::keyClick(length, Qt::Key_Return);
        settle();
        // Steps with samples of that length were recorded, and finished.
        QVERIFY(selection().whatIf().simulated() != nullptr && selection().whatIf().simulated()->fits == true);
    }

    void aLongRunMarksOnlyWhatIsRareInIt() {
        std::string log;
        for (int step = 1; step <= 2000; ++step)
            log += "step " + std::to_string(step) + " max_len " +
                   (step == 1234     ? "30000"
                    : step % 20 == 0 ? "4000"
                                     : "1000") +
                   "\n";
        test::Scratch scratch;
        drop({scratch.write("train.log", log)});
        QCOMPARE(std::ranges::count(selection().steps(), true, &StepRow::outlier), 1);
        QVERIFY(selection().findStep(1234)->outlier);
    }

    void clickingABlockOfTheMapInspectsIt() {
        const QRectF available = view<SegmentView>().area();
        click(view<SegmentView>(), available.topLeft().toPoint() + QPoint(12, 6));
        QVERIFY(selection().block());
        QVERIFY(view<Inspector>().text().contains("Allocated: step"));
        press(Qt::Key_Escape);
        QVERIFY(!selection().block());
    }

    void clickingTheHeatMapOpensThatRank() {
        drop({test::runFolder("ranks")});
        press(Qt::Key_3, Qt::ControlModifier);
        click(view<RanksView>(), view<RanksView>().area().bottomRight().toPoint() - QPoint(8, 8));
        QCOMPARE(selection().device()->rank, selection().run()->analysis.devices.back().rank);
        QCOMPARE(selection().step()->number, 4);
    }

    void theLogFollowsTheSelectionBothWays() {
        test::Scratch scratch;
        drop({scratch.write("train.log", "step 1 seq_len 10\nstep 2 seq_len 20\nstep 3 seq_len 30\n")});
        auto* lines = view<LogPanel>().findChild<QTableView*>();
        click(view<StepsView>(), view<StepsView>().positionOf(2));
        QCOMPARE(lines->currentIndex().row(), 1);
        QTest::keyClick(lines, Qt::Key_Up);
        QCOMPARE(selection().step()->number, 1);
    }

    void aLogThatGrowsIsReadAgain() {
        test::Scratch scratch;
        drop({scratch.write("train.log", "step 1 loss 2 seq_len 10\n")});
        scratch.write("train.log", "step 1 loss 2 seq_len 10\nstep 2 loss 1 seq_len 20\n");
        QVERIFY(QTest::qWaitFor([&] { return selection().steps().size() == 2; }, 60'000));
    }

    void aChangeDuringALoadIsReadToo() {
        test::Scratch scratch;
        scratch.write("deep/train.log", "step 1 loss 2\n");
        // This comes after the log has been read, and before the run is shown.
        const auto grow = [&scratch] { scratch.write("deep/train.log", "step 1 loss 2\nstep 2 loss 1\n"); };
        connect(&m_window->session(), &Session::opened, this, grow, Qt::SingleShotConnection);
        drop({scratch.path("deep/../")});
        QVERIFY(QTest::qWaitFor([&] { return selection().steps().size() == 2; }, 10'000));
        const RunPtr settled = selection().run();
        QTest::qWait(1200); // two of the watcher's pauses
        QVERIFY(selection().run() == settled);
    }

    void aChangeDuringACancelledLoadIsReadToo() {
        test::Scratch scratch;
        drop({scratch.write("train.log", "step 1 loss 2\n")});
        const auto endless = [](Progress& progress) {
            while (!progress.cancelled()) QThread::msleep(5);
            return 0;
        };
        m_window->session().loader().start(endless, [](int) {});
        scratch.write("train.log", "step 1 loss 2\nstep 2 loss 1\n");
        QTest::qWait(1500); // until the watcher has told
        m_window->session().loader().cancel();
        QVERIFY(QTest::qWaitFor([&] { return selection().steps().size() == 2; }, 10'000));
    }
};

QTEST_MAIN(WindowTest)
#include "window_test.moc"
