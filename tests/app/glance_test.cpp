#include "core/analysis/explore/blame.h"
#include "tests/support/command.h"
#include "tests/support/open_window.h"
#include "widgets/views/samples/samples_panel.h"
#include "widgets/views/segments/segment_view.h"
#include "widgets/views/timeline/timeline_view.h"

#include <QClipboard>
#include <QJsonArray>
#include <QLabel>
#include <QPlainTextEdit>
#include <QTableView>
#include <QToolButton>

using namespace hw;

namespace {

double shareOfColour(QWidget& widget, QColor colour) {
    const QImage picture = widget.grab().toImage();
    const auto isNear = [&](QColor pixel) {
        return std::abs(pixel.red() - colour.red()) + std::abs(pixel.green() - colour.green()) +
                   std::abs(pixel.blue() - colour.blue()) <
               75;
    };
    double count = 0;
    for (int y = 0; y < picture.height(); ++y)
        for (int x = 0; x < picture.width(); ++x) count += isNear(picture.pixelColor(x, y)) ? 1 : 0;
    return count / picture.width() / picture.height();
}

} // namespace

class GlanceTest : public test::OpenWindow {
    Q_OBJECT
    QTableView& fixes() { return view<FixTableView>().table(); }
    QString fixCell(int row, int column) { return fixes().model()->index(row, column).data().toString(); }
    void clickFix(int row) {
        QTest::mouseClick(fixes().viewport(), Qt::LeftButton, {},
                          fixes().visualRect(fixes().model()->index(row, 0)).center());
        settle();
    }

private slots:
    void init() { start(); }
    void cleanup() { stop(); }

    void theCauseHasTheStrongColourInEveryView() {
        QVERIFY(shareOfColour(*view<TimelineView>().canvas(), theme::failure) > 0.02);
        QVERIFY(shareOfColour(*view<SegmentView>().canvas(), theme::failure) > 0.1);
        QVERIFY(shareOfColour(*m_window->findChild<QWidget*>("budget"), theme::failure) > 0.05);
        QVERIFY(view<FlameView>().flame().nodes.front().blamed * 10 > drawnBytesAt("all") * 8);
        choose("timeline.colour", "colour: category");
        QVERIFY(shareOfColour(*m_window->findChild<QWidget*>("budget"), theme::failure) < 0.02);
        QCOMPARE(view<FlameView>().flame().nodes.front().blamed, Bytes());
    }

    void theBlamedBytesOfALeakAreThoseOfTheVerdict() {
        for (const char* run : {"hook-slow-leak", "two-outlier-leak", "fragmentation"}) {
            open(test::runFolder(run));
            const Analysis& analysis = selection().run()->analysis;
            const Blame& blame = *selection().lookup().blame();
            QCOMPARE(blame.kind == Blame::Kind::FreePieces, analysis.verdict.cause == cause::fragmentation);
            QCOMPARE(blame.kind == Blame::Kind::Leak, analysis.verdict.cause == cause::leak);
            if (blame.kind == Blame::Kind::Leak)
                QVERIFY(std::abs(blame.held.total() / analysis.device()->leak->total - 1) < 0.1);
        }
    }

    void aFailedRunOpensOnItsStepBesideTheOneBefore() {
        auto& timeline = view<TimelineView>();
        const auto xOfStep = [&](StepNumber step) {
            return timeline.positionOf(selection().device()->findStep(step)->events.first).x();
        };
        QVERIFY(std::abs(xOfStep(18) - timeline.area().left()) < 3);
        // Its tensors are many times as large, though it made fewer of them.
        QVERIFY(timeline.positionOf(selection().moment()->event).x() - xOfStep(19) > xOfStep(19) - xOfStep(18));
        const std::vector<Bytes>& rest = selection().whatIf().restOfFailedStep().levels;
        QVERIFY(std::abs(std::ranges::max(rest) / selection().device()->remedies->demand - 1) < 0.001);
    }

    void theTableTheJsonAndTheTextAgree() {
        const QJsonValue verdict = test::run({"analyze", "--demo", "--json"}).json()["verdict"];
        const std::string text = test::run({"analyze", "--demo"}).out;
        QCOMPARE(fixCell(0, 0), "As it is");
        QCOMPARE(fixCell(0, 2), toQt(formatBytes(Bytes(verdict["simulation"]["demand_bytes"].toInteger()), 1)));
        QCOMPARE(fixCell(1, 0), "Pack the samples, without padding");
        QCOMPARE(fixCell(1, 2), toQt(formatBytes(Bytes(verdict["advice_items"][0]["demand_bytes"].toInteger()), 1)));
        for (int row = 0; row < fixes().model()->rowCount(); ++row) {
            VERIFY_CONTAINS(text, fixCell(row, 0).toStdString());
            QVERIFY(!fixCell(row, 0).contains("will not help"));
        }
        QVERIFY(std::ranges::count(text, '\n') <= 45);
        VERIFY_CONTAINS(test::run({"analyze", "--demo", "--full"}).out, "Largest sites at the failure");
    }

    void aChosenFixIsDrawnAndItsCodeCopied() {
        const QJsonObject json = test::run({"analyze", "--demo", "--json"}).json();
        const QJsonValue first = json["verdict"]["advice_items"][0];
        const double before = shareOfColour(*view<TimelineView>().canvas(), theme::simulated);
        clickFix(1);
        const Simulated& simulated = *selection().whatIf().simulated();
        QCOMPARE(simulated.memoryNeeded, Bytes(first["demand_bytes"].toInteger()));
        QVERIFY(std::abs(std::ranges::max(simulated.outline.levels) / simulated.memoryNeeded - 1) < 0.001);
        QVERIFY(shareOfColour(*view<TimelineView>().canvas(), theme::simulated) > before + 0.003);
        QTest::mouseClick(m_window->findChild<QToolButton*>("whatif.copy"), Qt::LeftButton);
        QCOMPARE(QApplication::clipboard()->text(), first["code"].toString() + '\n');

        QVERIFY(!m_window->findChild<QWidget*>("whatif.card")->isVisible());
        QTest::mouseClick(m_window->findChild<QToolButton*>("whatif.combine"), Qt::LeftButton);
        settle();
        QVERIFY(m_window->findChild<QWidget*>("whatif.card")->isVisible() &&
                selection().whatIf().simulated() != nullptr);
        clickFix(0);
        QVERIFY(selection().whatIf().simulated() == nullptr);
    }

    void noLinkLightsUpNothing() {
        for (const char* run : {"demo", "hook-slow-leak", "lora-outlier", "trainer"}) {
            open(test::runFolder(run));
            for (QToolButton* link : view<VerdictPanel>().findChildren<QToolButton*>()) {
                if (link->text() != "Show blocks") continue;
                view<TimelineView>().showAll();
                link->click();
                settle();
                QVERIFY(!selection().lookup().highlight() || view<FlameView>().flame().nodes.front().lit > Bytes());
                QVERIFY(
                    view<TimelineView>().area().contains(view<TimelineView>().positionOf(selection().moment()->event)));
            }
        }
    }

    void aSamplesTextIsShownAsTextAndStoredNowhere() {
        test::Scratch scratch;
        std::filesystem::copy(test::runFolder("demo") + "/snapshot.pickle.zst", scratch.path());
        const std::string row =
            R"({"step": 19, "sample_id": "a", "seq_len": 18750, "status": "truncated", "text": "<b>secret</b> words\nmore"})";
        scratch.write("samples.jsonl", row + "\n");
        open(scratch.path());
        bringUp("samples");
        QCOMPARE(view<SamplesPanel>().findChild<QPlainTextEdit*>()->toPlainText(),
                 "status: truncated\ntext: <b>secret</b> words more");
        QCOMPARE(test::run({"export", scratch.path(), "--to", "bundle", "-o", m_home.path("a.highwater")}).status, 0);
        QCOMPARE(test::run({"digest", scratch.path(), "-o", m_home.path("a.digest")}).status, 0);
        for (const char* stored : {"a.highwater", "a.digest"})
            QCOMPARE(test::load({m_home.path(stored)})->analysis.logged.find(19)->samples.front().preview, "");
    }
};

QTEST_MAIN(GlanceTest)
#include "glance_test.moc"
