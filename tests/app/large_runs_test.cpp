#include "app/window/banner.h"
#include "app/window/progress_strip.h"
#include "core/output/wording/verdict.h"
#include "core/text/text.h"
#include "tests/support/command.h"
#include "tests/support/open_window.h"
#include "widgets/views/inspector/inspector.h"
#include "widgets/views/log/log_panel.h"
#include "widgets/views/ranks/ranks_view.h"
#include "widgets/views/segments/segment_view.h"

#include <QLabel>
#include <QMenuBar>
#include <QTextDocument>

using namespace hw;

/// What the window does to stay quick must not show.
class LargeRunsTest : public test::OpenWindow {
    Q_OBJECT

private slots:
    void init() { start(); }
    void cleanup() { stop(); }

    void aRunCanLoadWhileTheWindowIsBuilt() {
        m_window.reset();
        QApplication::setFont(QFont("serif")); // as it is before the first window
        m_window = std::make_unique<MainWindow>(Opening{{.run = {.demo = true}}, {}});
        m_window->show();
        settle();
        VERIFY_CONTAINS(verdict(), "Step 19 ran out of memory");
        QVERIFY(!view<ProgressStrip>().isVisible());
        QCOMPARE(m_window->menuBar()->font().families().front(), "Inter");
    }

    void aLargeRunShowsItsVerdictBeforeItsFixes() {
        const std::string run = test::fixture("runs/generate-tokens");
        m_window->session().following().setEnabled(false);
        std::string first;
        bool couldExport = true;
        const auto exportIsEnabled = [this] {
            const QList<QAction*> actions = m_window->findChildren<QAction*>();
            return (*std::ranges::find(actions, "&Export the report…", &QAction::text))->isEnabled();
        };
        connect(&selection(), &Selection::runChanged, m_window.get(), [&] {
            first = verdict();
            couldExport = exportIsEnabled();
        });
        open(run);
        Progress progress;
        const RunPtr whole = loadRun({run}, {}, progress);
        const VerdictText words(whole->analysis);
        VERIFY_CONTAINS(first, words.headline);
        VERIFY_CONTAINS(first, "Searching for the fixes");
        QVERIFY(!couldExport);
        QVERIFY(!words.advice.empty());
        QVERIFY(VerdictText(selection().run()->analysis).advice == words.advice);
        QVERIFY(!contains(verdict(), "Searching for the fixes"));
        QVERIFY(exportIsEnabled());
    }

    void theInspectorCatchesUpWithScrubbing() {
        const Moment failure = *selection().moment();
        const QString atFailure = view<Inspector>().text();
        QVERIFY(atFailure.contains("Failed request"));
        selection().selectMoment({failure.recording, selection().step()->traced->events.first}, Selection::Move::Scrub);
        QVERIFY(QTest::qWaitFor([&] { return !view<Inspector>().text().contains("Failed request"); }));
        selection().selectMoment(failure, Selection::Move::Scrub);
        QVERIFY(QTest::qWaitFor([&] { return view<Inspector>().text() == atFailure; }));
    }

    void digestsGiveTheVerdictAndTheHeatMapAndASnapshotGivesTheRest() {
        const auto heatMapOf = [this](const std::string& path) {
            m_window->openPaths({toQt(path)});
            settle();
            press(Qt::Key_3, Qt::ControlModifier);
            for (Banner* banner : m_window->findChildren<Banner*>()) banner->showMessages({}); // it takes height
            settle();
            view<RanksView>().canvas()->setFixedSize(900, 120); // the advice above it differs in length
            settle();
            return view<RanksView>().canvas()->grab().toImage();
        };
        const QImage ofSnapshots = heatMapOf(test::runFolder("ranks"));
        const std::string expected = verdict();
        QCOMPARE(heatMapOf(test::fixture("digests/version-1")), ofSnapshots);
        // Those keep the advice of their release, so the whole verdict is compared on new ones.
        const test::Scratch digests;
        for (const std::string rank : {"0", "1", "2", "3"}) {
            std::vector<std::string> arguments{"digest", "-o", digests.path(rank + ".digest")};
            for (const auto& file : std::filesystem::directory_iterator(test::runFolder("ranks")))
                if (const std::string name = file.path().filename();
                    !name.starts_with("memory_snapshot") || name.starts_with("memory_snapshot_rank" + rank))
                    arguments.push_back(file.path());
            QCOMPARE(test::run(arguments).status, 0);
        }
        QCOMPARE(heatMapOf(digests.path()), ofSnapshots);
        QCOMPARE(verdict(), expected);
        VERIFY_CONTAINS(view<FlameView>().placeholder().toStdString(), "digest");
        press(Qt::Key_6, Qt::ControlModifier);
        settle();
        QVERIFY(std::ranges::any_of(view<LogPanel>().findChildren<QLabel*>(), [](const QLabel* label) {
            return label->isVisible() && label->text().contains("left behind");
        }));
        press(Qt::Key_3, Qt::ControlModifier);

        drop({test::runFolder("ranks") + "/memory_snapshot_rank0.pickle.zst"});
        QCOMPARE(verdict(), expected);
        QVERIFY(view<FlameView>().placeholder().isEmpty());
        QVERIFY(view<SegmentView>().map().failedRequest);
    }

    void aTipIsShownAsItsText() {
        for (const QString text :
             {"<module>\na.py:1", "<b>x</b>", "a &lt; b", "a\n<img src=x>", "<!DOCTYPE html>", "a & b"}) {
            const QString tip = plainTip(text);
            QTextDocument shown;
            Qt::mightBeRichText(tip) ? shown.setHtml(tip) : shown.setPlainText(tip);
            QCOMPARE(shown.toPlainText(), text);
        }
    }
};

QTEST_MAIN(LargeRunsTest)
#include "large_runs_test.moc"
