#include "app/dialogs/export_dialog.h"
#include "app/report/report_files.h"
#include "app/report/report_page.h"
#include "tests/support/open_window.h"
#include "widgets/notes/anchors.h"
#include "widgets/views/model/model_panel.h"
#include "widgets/views/steps/steps_view.h"

#include <QAbstractButton>
#include <QLabel>
#include <QLineEdit>
#include <QPointer>
#include <QTreeWidget>

using namespace hw;

class ReportTest : public test::OpenWindow {
    Q_OBJECT

    static ReportSubject subjectOf(const std::string& path) { return {test::load({path}), nullptr, {}, {}}; }
    static std::string markdownOf(const ReportSubject& subject, const ReportOptions& options = {}) {
        return reportFiles(subject, options, "oom.md").back().bytes;
    }
    static QString panelsOf(const std::string& path) {
        QStringList keys;
        for (const std::string& key : defaultPanels(subjectOf(path))) keys.append(toQt(key));
        return keys.join(' ');
    }

private slots:
    void init() { start(); }
    void cleanup() { stop(); }

    void itReadsFromTheVerdictToTheInputs() {
        const std::string text = markdownOf(m_window->session().subject());
        std::size_t place = 0;
        for (const char* part : {"**Step 19 ran out of memory", "### Evidence", "(oom-timeline.png)",
                                 "1. A request for 42.45 GiB from ForCausalLMLoss (loss\\_utils.py:58) fails",
                                 "2. 21.23 GiB of that is 1 block from forward (modeling\\_qwen2.py:475)",
                                 "### Where the bytes are", "(oom-budget.png)",

                                 "### What to do", "| As it is | 182.1 GiB | fails |", "1. ", " GiB (simulated)",
                                 "\n   ```python\n   # ", "\n   ```\n2. ", "### The failing call", "- ForCausalLMLoss",
                                 "### Versions and inputs", "train.log (log, ", "Made by Highwater "}) {
            place = text.find(part, place);
            QVERIFY2(place != std::string::npos, (part + ("\n" + text)).c_str());
        }
    }

    void sourceLinesAndModulesAreHiddenWithTheNames() {
        const ReportSubject subject = subjectOf(test::fixture("recorder/facts-1-first-step"));
        VERIFY_CONTAINS(markdownOf(subject), "stated.py:17 reads: hidden = self.up(self.norm(x))");
        const ReportOptions hidden{.panels = {reportPanels.begin(), reportPanels.end()}, .hideNames = true};
        std::string shown = markdownOf(subject, hidden);
        VERIFY_CONTAINS(shown, "stated.py:17");
        const ReportPage page(subject, hidden);
        for (const QLabel* label : page.whole().findChildren<QLabel*>()) shown += label->text().toStdString();
        QVERIFY2(shown.find("self.") == std::string::npos && shown.find("blocks.") == std::string::npos, shown.c_str());
    }

    void thePlotsSuitTheRun() {
        QCOMPARE(panelsOf(test::runFolder("leak")), "verdict timeline");
        QCOMPARE(panelsOf(test::runFolder("fragmentation")), "verdict segments");
        QCOMPARE(panelsOf(test::fixture("models/gpt-late.pickle.zst")), "verdict timeline");
        QCOMPARE(panelsOf(test::fixture("models/no-history.snapshot")), "verdict segments");
        QCOMPARE(panelsOf(test::runFolder("ranks") + "/train.log"), "verdict steps");
    }

    void theDefaultIsOnePage() {
        for (const char* run : {"demo", "leak", "fragmentation", "ranks", "two-outlier-leak", "trainer"}) {
            const ReportPage page(subjectOf(test::runFolder(run)), {});
            QVERIFY2(page.whole().height() <= page.whole().width() * 3 / 2, run);
        }
    }

    void everyPanelIsDrawnWholeAndWithoutControls() {
        const ReportPage page(m_window->session().subject(), {.panels = {reportPanels.begin(), reportPanels.end()}});
        QCOMPARE(page.whole().width(), 840);
        for (const QWidget* widget : page.whole().findChildren<QWidget*>()) {
            if (!widget->isVisible()) continue;
            QVERIFY2(!widget->inherits("QAbstractButton") && !widget->inherits("QLineEdit") &&
                         !widget->inherits("QAbstractSlider"),
                     widget->metaObject()->className());
            if (const auto* label = qobject_cast<const QLabel*>(widget)) {
                QCOMPARE(label->textFormat(), Qt::PlainText);
                QVERIFY2(label->height() >= label->heightForWidth(label->width()), qPrintable(label->text()));
            }
        }
        QTreeWidget& tree = static_cast<ModelPanel&>(page.figure("model")).tree();
        QVERIFY(tree.viewport()->rect().contains(
            tree.visualItemRect(tree.topLevelItem(tree.topLevelItemCount() - 1)).bottomLeft()));
    }

    void notesAreNumberedBesideThePlotAndWrittenUnderIt() {
        ReportSubject subject = m_window->session().subject();
        for (const StepNumber step : {18, 18, 19}) {
            subject.notes.push_back({.text = "a [long](note) about this step", .at = anchorIn(selection(), "steps")});
            subject.notes.back().at.step = step;
        }
        const ReportPage page(subject, {});
        auto& steps = static_cast<StepsView&>(page.figure("steps"));
        std::vector<QRectF> numbers;
        for (std::size_t index = 0; index < 5; ++index) {
            const QRectF number = steps.notes().labelOf(index).value_or(QRectF());
            QVERIFY(!number.isEmpty() && !number.intersects(steps.area()) &&
                    QRectF(steps.canvas()->rect()).contains(number));
            QVERIFY(std::ranges::none_of(numbers, [&](const QRectF& other) { return other.intersects(number); }));
            numbers.push_back(number);
        }
        VERIFY_CONTAINS(markdownOf(subject), "5. **Note: a \\[long\\](note) about this step (steps · step 19)**");
        VERIFY_CONTAINS(markdownOf(subject, {.panels = {"timeline"}}), "### Notes\n\n- **a \\[long");
    }

    void theWindowAnswersAndKeepsItsThemeWhileADarkReportIsDrawn() {
        int turns = 0;
        bool stayedLight = true;
        QTimer everyTurn;
        connect(&everyTurn, &QTimer::timeout, this, [&] {
            ++turns;
            stayedLight = stayedLight && theme::paper == Qt::white && m_window->updatesEnabled();
        });
        everyTurn.start();
        const QImage picture = QImage::fromData(QByteArray::fromStdString(
            reportFiles(m_window->session().subject(), {.dark = true}, "oom.png").front().bytes));
        QVERIFY(turns > 10 && stayedLight);
        int white = 0;
        for (int y = 0; y < picture.height(); y += 3)
            for (int x = 0; x < picture.width(); x += 3) white += picture.pixelColor(x, y).lightness() > 240 ? 1 : 0;
        QVERIFY(picture.pixelColor(4, 4).lightness() < 60);
        QCOMPARE(white, 0);
    }

    void anEarlyWorkspaceThatStacksBySiteIsDrawn() {
        ReportSubject subject = subjectOf(test::runFolder("leak"));
        subject.view.options = {{"timeline.stack", "site"}};
        const ReportPage page(subject, {.panels = {"timeline"}});
        QCOMPARE(static_cast<Panel&>(page.figure("timeline")).legend().entries().at(0).text, "modeling_qwen2.py:475");
    }

    void aLeaksCalloutIsOnTheLeakedBlocks() {
        VERIFY_CONTAINS(markdownOf(subjectOf(test::runFolder("leak"))),
                        " blocks from forward (modeling\\_qwen2.py:475). This is one of them.");
    }

    void theDialogCanGoWhileItDraws() {
        QPointer<ExportDialog> dialog = new ExportDialog(m_window->session().subject(), m_window.get());
        QTimer::singleShot(0, this, [dialog] { delete dialog; });
        QVERIFY(dialog->saveTo(toQt(m_home.path("late.png"))));
        QVERIFY(dialog.isNull());
        QCOMPARE(QImage(toQt(m_home.path("late.png"))).width(), 1680);
    }
};

QTEST_MAIN(ReportTest)
#include "report_test.moc"
