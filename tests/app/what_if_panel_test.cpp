#include "core/output/wording/verdict.h"
#include "tests/support/open_window.h"
#include "widgets/views/what_if/what_if_panel.h"

#include <QCheckBox>
#include <QClipboard>
#include <QComboBox>
#include <QLabel>
#include <QSpinBox>
#include <QToolButton>

using namespace hw;

class WhatIfPanelTest : public test::OpenWindow {
    Q_OBJECT

    template <class Widget> Widget* named(const char* name) { return m_window->findChild<Widget*>(name); }
    void push(const char* name) {
        QVERIFY2(named<QAbstractButton>(name) != nullptr, name);
        QTest::mouseClick(named<QAbstractButton>(name), Qt::LeftButton, {}, {8, 8});
        settle();
    }
    double simulatedGibibytes() {
        return selection().whatIf().simulated() != nullptr ? selection().whatIf().simulated()->memoryNeeded / gibibyte
                                                           : 0;
    }

private slots:
    void init() { start(); }
    void cleanup() { stop(); }

    void adviceWithoutAFigureStillHasItsCode() {
        open(test::runFolder("demo") + "/train.log");
        const VerdictText text(selection().run()->analysis);
        const auto first = std::ranges::find_if(text.code, [](const std::string& code) { return !code.empty(); });
        push(QString("code.%1").arg(first - text.code.begin() + 1).toUtf8().constData());
        push("whatif.copy");
        QCOMPARE(QApplication::clipboard()->text().toStdString(), *first + '\n');
    }

    void theSearchOfAFailedRunGivesItsFirstFix() {
        bringUp("whatif");
        push("whatif.search");
        QCOMPARE(selection().whatIf().chosenFix(), 0U);
        push("whatif.combine");
        QVERIFY(view<WhatIfPanel>().isVisible());
        QVERIFY(named<QCheckBox>("change.packing")->isChecked());
        QVERIFY(selection().whatIf().simulated()->fits == true && !selection().whatIf().simulated()->curve.empty());
        QCOMPARE(selection().whatIf().simulated()->memoryNeeded,
                 selection().run()->analysis.verdict.advice.front().outcome.peak);
    }

    // Real reruns need 15.7 GiB with checkpointing, 14.7 with early_zero_grad too, and 23.7 with split_batch=2 alone.
    void changesAreTickedAndCompose() {
        open(test::fixture("changes/late-one-step"));
        bringUp("whatif");
        QVERIFY(std::abs(named<QLabel>("peak.checkpointing")->text().remove(" GiB").toDouble() - 15.7) < 0.2);
        push("change.checkpointing");
        QVERIFY(std::abs(simulatedGibibytes() - 15.7) < 0.2);
        QTest::keyClick(named<QCheckBox>("change.early_zero_grad"), Qt::Key_Space);
        settle();
        QVERIFY(std::abs(simulatedGibibytes() - 14.7) < 0.2);
        push("whatif.copy");
        VERIFY_CONTAINS(QApplication::clipboard()->text().toStdString(), "\noptimizer.zero_grad(set_to_none=True)\n");
        VERIFY_CONTAINS(QApplication::clipboard()->text().toStdString(), "use_reentrant=False");

        push("change.checkpointing");
        push("change.early_zero_grad");
        QVERIFY(selection().whatIf().simulated() == nullptr);
        QTest::keyClick(named<QSpinBox>("amount.split_batch"), Qt::Key_Up);
        settle();
        QTest::keyClick(named<QSpinBox>("amount.split_batch"), Qt::Key_Down);
        settle();
        QVERIFY(std::abs(simulatedGibibytes() - 23.7) < 0.2);
    }

    void theSearchTicksTheCheapestSet() {
        open(test::fixture("changes/late-one-step"));
        bringUp("whatif");
        push("whatif.search");
        VERIFY_CONTAINS(named<QLabel>("whatif.found")->text().toStdString(), "No input states the GPU's size");
        selection().setOption("whatif.card", "32GB");
        push("whatif.search");
        QCOMPARE(selection().option("whatif.changes"), "fused_attention");
        QVERIFY(selection().whatIf().simulated()->fits == true);
    }

    void anOptimizerIsChosenByItsName() {
        open(test::fixture("jobs/h100-gpt-eager"));
        bringUp("whatif");
        QVERIFY(m_window->findChild<QCheckBox*>("change.split_eval") == nullptr);
        QTest::keyClick(named<QComboBox>("amount.optimizer"), Qt::Key_Down);
        settle();
        QCOMPARE(selection().option("whatif.changes"), "optimizer=adafactor");
        QVERIFY(std::abs(simulatedGibibytes() - 16.0) < 0.2); // as its rerun
    }

    void ignoresChangesThatAWorkspaceMadeUp() {
        selection().setOption("whatif.changes",
                              "split_batch=0 shard=-2 length=5 optimizer=3 <b>bf16</b> chunked_loss=99999999999");
        settle();
        QVERIFY(!selection().whatIf().asked());
    }
};

QTEST_MAIN(WhatIfPanelTest)
#include "what_if_panel_test.moc"
