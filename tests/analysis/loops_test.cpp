#include "tests/support/files.h"
#include "tests/support/worded.h"

#include <fmt/format.h>

using namespace hw;

namespace {

std::string folderOf(const std::string& loop) { return test::fixture("loops/" + loop); }
RunPtr runOf(const std::string& loop) { return test::load({folderOf(loop)}); }
using test::joined;
using test::Worded;

} // namespace

/// The right answers are those planted in tests/recorder/real/loops.py.
class LoopsTest : public QObject {
    Q_OBJECT
private slots:
    void findsTheStepAndTheCause_data() {
        QTest::addColumn<int>("step");
        QTest::addColumn<int>("failures");
        QTest::addColumn<Cause>("planted");
        for (const char* marks : {"", "-unmarked"}) {
            QTest::addRow("validation%s", marks) << 6 << 1 << cause::accumulation;
            QTest::addRow("kept-error%s", marks) << 7 << 2 << cause::leak;
            QTest::addRow("skipped-step%s", marks) << 6 << 1 << cause::outlierSample;
        }
        QTest::addRow("ramp") << 10 << 1 << cause::lengthGrowth;
        QTest::addRow("epochs") << 4 << 1 << cause::outlierSample;
        QTest::addRow("epoch-start") << 1 << 1 << cause::outlierSample;
        QTest::addRow("resumed-unmarked") << 1213 << 1 << cause::outlierSample;
        QTest::addRow("progress-bar") << 6 << 1 << cause::outlierSample;
        QTest::addRow("several-skips") << 10 << 3 << cause::outlierSample;
        QTest::addRow("retry-in-except") << 6 << 2 << cause::outlierSample;
        QTest::addRow("long-validation-sample") << 6 << 1 << cause::outlierSample;
        QTest::addRow("one-line") << 6 << 1 << cause::outlierSample;
    }
    void findsTheStepAndTheCause() {
        QFETCH(const int, step);
        QFETCH(const int, failures);
        QFETCH(const Cause, planted);
        const RunPtr run = runOf(QTest::currentDataTag());
        QCOMPARE(std::ssize(run->analysis.failures), failures);
        QCOMPARE(run->analysis.failure()->step, step);
        QCOMPARE(run->analysis.verdict.cause, planted);
    }

    void theStepsAreTheSameIfTheLogHasNoPeaks() {
        for (const auto& [loop, step] :
             {std::pair("validation-unmarked", 6), {"kept-error-unmarked", 7}, {"skipped-step-unmarked", 6}}) {
            QString log = QString::fromStdString(test::bytesOf(folderOf(loop) + "/train.log"));
            log.replace("peak_mem", "other");
            test::Scratch scratch;
            const RunPtr run = test::load({folderOf(loop) + "/rank0", scratch.write("train.log", log.toStdString())});
            QCOMPARE(run->analysis.failure()->step, step);
            QCOMPARE(run->analysis.device()->steps.front().number, 1);
        }
    }

    void theLastEpochKeepsItsNumbers() {
        const RunPtr run = runOf("epochs");
        QCOMPARE(run->analysis.verdict.sample->id, "doc-2-4-7");
        QCOMPARE(run->analysis.device()->steps.front().number, -6);
        const RunPtr log = test::load({folderOf("epochs") + "/train.log"});
        QVERIFY(joined(Worded(log).text.evidence).find("went on") == std::string::npos);
    }

    void aSparseLogAloneLeavesAWrappedTracesStepOpen() {
        const RunPtr run = runOf("resumed-wrapped");
        VERIFY_CONTAINS(Worded(run).text.headline, "One of steps 1211 to 1215");
        QVERIFY(run->analysis.verdict.confidence < Confidence::High);
    }

    void skippedSamplesAreNotUsualOnes() {
        QCOMPARE(runOf("several-skips")->analysis.verdict.sample->id, "doc-1-10-7");
    }

    void aRetryThatFailsIsNotOrdinaryWork() {
        const Worded verdict = runOf("retry-in-except");
        QCOMPARE(verdict.sample->id, "doc-1-6-24");
        QCOMPARE(verdict.sample->batchTokens,
                 Tokens(25 * 4000LL)); // of the first try, since the retry takes 12 samples
        VERIFY_CONTAINS(joined(verdict.text.evidence), "The retry failed too");
        VERIFY_CONTAINS(joined(verdict.text.advice), "after the except block");
    }

    void aLongSampleInEvaluationIsNoneOfTheSteps() {
        const Worded verdict = runOf("long-validation-sample");
        QCOMPARE(verdict.sample->id, "");
        QCOMPARE(verdict.sample->batchTokens, Tokens(8 * 30'000LL));
    }

    void moreRowsAreNotLongerSamples() {
        const Worded verdict = runOf("ramp");
        VERIFY_CONTAINS(verdict.text.headline, "batch sizes kept rising");
        VERIFY_CONTAINS(verdict.text.evidence.front(), "6,144 tokens each");
        QVERIFY(joined(verdict.text.advice).find("Cap lengths") == std::string::npos);
    }

    void whatAFailureLeavesIsNotItsOwnCause() {
        const std::optional<RunnerUp> second = runOf("skipped-step")->analysis.verdict.runnerUp;
        QVERIFY(!second || second->cause != cause::leak);
    }

    void aLeakThatComesSecondStillGetsItsFix() {
        const Worded verdict = runOf("leak-and-long-sample");
        QCOMPARE(verdict.runnerUp->cause, cause::leak);
        QVERIFY(test::find(verdict.advice, AdviceKind::FindKeeper) != nullptr);
    }

    void aListThatWasEmptiedOnceIsNoLeak() { QCOMPARE(runOf("emptied-list")->analysis.verdict.cause, cause::none); }

    void theBlamedSampleIsNotCalledTheLongestIfItIsNot() {
        const Worded verdict = runOf("micro-batches");
        VERIFY_CONTAINS(verdict.text.headline, "one sample, doc-1-7, has 11,000 tokens");
        VERIFY_CONTAINS(joined(verdict.text.evidence), "A longer sample, of 12,000 tokens");
    }
};

QTEST_APPLESS_MAIN(LoopsTest)
#include "loops_test.moc"
