#include "core/analysis/digest/digest.h"
#include "core/output/wording/names.h"
#include "core/output/wording/warnings.h"
#include "tests/support/files.h"
#include "tests/support/trace_writer.h"

#include <fmt/chrono.h>

using namespace hw;
using namespace std::chrono_literals;

namespace {

/// A training loop in which each step has a peak of its own, by which a test can recognise it.
struct Loop {
    test::TraceWriter trace;
    bool stacks = true;
    std::vector<Bytes> peaks;
    std::string log;

    Loop() = default;
    explicit Loop(bool withStacks) : stacks(withStacks) {}

    Address allocate(Bytes size, std::string_view calls) { return trace.allocate(size, stacks ? calls : ""); }
    void temporary(Bytes size, std::string_view calls) { trace.free(allocate(size, calls)); }

    void microBatch(std::int64_t tokens, std::string_view caller = "main:10", bool backward = true) {
        std::vector<Address> held{allocate(Bytes(8 * tokens), fmt::format("{} collate:3", caller))};
        for (int layer = 0; layer < 4; ++layer)
            for (const int line : {21, 22})
                held.push_back(
                    allocate(kibibyte * 4 * tokens, fmt::format("{} collate:4 forward:30 forward:{}", caller, line)));
        if (backward) temporary(kibibyte * tokens, "");
        for (const Address address : held) trace.free(address);
    }
    void optimize(bool annotated = true, std::string_view caller = "main:12") {
        if (annotated) trace.open("Optimizer.step#Adam.step");
        temporary(kibibyte * 3, fmt::format("{} /site-packages/torch/optim/adam.py|step:200", caller));
        if (annotated) trace.close();
    }
    void logStep(StepNumber number, std::string_view metrics = "loss 1.0") {
        const auto local = std::chrono::duration_cast<std::chrono::milliseconds>(trace.now() + 5h + 45min + 1ms);
        log += fmt::format("{:%F %T},{:03} step {} {}\n", fmt::gmtime(local.count() / 1000), local.count() % 1000,
                           number, metrics);
        trace.wait(200ms);
    }

    template <class Body> void run(int steps, Body body) {
        allocate(mebibyte * 64, "main:2 /workspace/model.py|__init__:5");
        for (int step = 0; step < steps; ++step) {
            const std::size_t first = trace.counters().size();
            body(step, 1000 + 97 * (step * step % 11) + step);
            peaks.push_back(std::ranges::max(std::span(trace.counters()).subspan(first), {},
                                             &test::TraceWriter::Counters::requested)
                                .requested);
        }
    }

    [[nodiscard]] DeviceDigest result(std::size_t dropped = 0, const StepOptions& options = {}) const {
        const TrainingLog parsed = log.empty() ? TrainingLog() : test::read(log).log;
        return digest(*trace.history(dropped), {}, {parsed, summarizeSteps(parsed), options}, Progress());
    }
};

std::vector<Bytes> peaksOf(const DeviceDigest& device) {
    std::vector<Bytes> peaks;
    peaks.reserve(device.steps.size());
    for (const StepSummary& step : device.steps) peaks.push_back(step.peaks.requested);
    return peaks;
}

} // namespace

class StepsTest : public QObject {
    Q_OBJECT
private slots:
    void annotationsGiveTheirNumbers() {
        Loop loop;
        loop.run(4, [&](int step, int tokens) {
            loop.trace.open(fmt::format("iteration_{}", 70 + step));
            loop.microBatch(tokens);
            loop.optimize();
            loop.trace.close();
        });
        QCOMPARE(peaksOf(loop.result()), loop.peaks);
        QCOMPARE(loop.result().steps.back().number, 73);
    }

    void microBatchesAndEvaluationStayInTheirStep_data() {
        QTest::addColumn<bool>("annotated");
        QTest::newRow("optimizer annotations") << true;
        QTest::newRow("optimizer frames") << false;
    }

    void microBatchesAndEvaluationStayInTheirStep() {
        QFETCH(bool, annotated);
        Loop loop;
        loop.run(6, [&](int step, int tokens) {
            for (const int divisor : {2, 1, 3}) loop.microBatch(tokens / divisor);
            loop.optimize(annotated);
            loop.temporary(Bytes(4), "main:14 log_loss:1");
            if (step % 2 == 1) loop.microBatch(9000 + step, "main:16 measure_accuracy:2", false);
        });
        QCOMPARE(peaksOf(loop.result()), loop.peaks);
    }

    void twoOptimizersMakeOneStep() {
        Loop loop;
        loop.run(5, [&](int, int tokens) {
            loop.microBatch(tokens);
            loop.optimize();
            loop.microBatch(tokens / 2, "main:14");
            loop.optimize(true, "main:15");
        });
        QCOMPARE(peaksOf(loop.result()), loop.peaks);
    }

    void inferenceIsSplitByRepetition_data() {
        QTest::addColumn<bool>("stacks");
        QTest::newRow("in the stacks") << true;
        QTest::newRow("in the sizes") << false;
    }

    void inferenceIsSplitByRepetition() {
        QFETCH(bool, stacks);
        Loop loop(stacks);
        loop.run(7, [&](int, int tokens) {
            const Address state = loop.allocate(kibibyte * 77, "main:9");
            loop.microBatch(tokens, "main:10", false);
            loop.trace.free(state);
        });
        QCOMPARE(peaksOf(loop.result()), loop.peaks);
        VERIFY_CONTAINS(describe(loop.result().stepsFoundBy), QTest::currentDataTag());
    }

    void decodingPassesStayInTheirRequest() {
        Loop loop;
        loop.run(16, [&](int step, int tokens) {
            loop.microBatch(tokens, "main:10", false);
            const Address cache = loop.allocate(kibibyte * tokens, "main:11");
            for (int pass = 0; pass < 3 + step % 4; ++pass) loop.microBatch(1, "main:12", false);
            loop.trace.free(cache);
        });
        QCOMPARE(peaksOf(loop.result()), loop.peaks);

        loop.microBatch(1000, "main:10", false); // a short request, and then one that fails early
        loop.temporary(kibibyte, "main:11");
        loop.microBatch(1, "main:12", false);
        loop.allocate(Bytes(800'000), "main:10 collate:3");
        loop.trace.fail(gibibyte, "main:10 collate:4 forward:30 forward:21");
        QCOMPARE(loop.result().failures.at(0).step, 18);
    }

    void aLogsStampsSplitWhatNothingElseDoes() {
        Loop loop;
        loop.run(6, [&](int step, int tokens) {
            for (int pass = 0; pass <= step % 3; ++pass) loop.microBatch(tokens);
            loop.logStep(step);
        });
        QCOMPARE(peaksOf(loop.result()), loop.peaks);
        QCOMPARE(loop.result().steps.front().number, 0);
    }

    void aWrappedTraceIsPlacedInALongerLog_data() {
        QTest::addColumn<int>("interval");
        QTest::newRow("by its lengths") << 1;
        QTest::newRow("by the clock, a line every fifth step") << 5;
    }

    void aWrappedTraceIsPlacedInALongerLog() {
        QFETCH(int, interval);
        Loop loop;
        loop.run(32, [&](int step, int tokens) {
            loop.microBatch(tokens);
            loop.optimize();
            if (interval == 1)
                loop.log += fmt::format("step {} max_len {}\n", 1200 + step, tokens);
            else if (step % interval == 0)
                loop.logStep(1200 + step);
            else
                loop.trace.wait(200ms);
        });
        if (interval == 1)
            loop.log += "step 1232 max_len 1000\nstep 1233 max_len 1900\n"; // the run went on after the dump
        const DeviceDigest device = loop.result(loop.trace.counters().size() / 2 + 9);
        QCOMPARE(device.steps.back().number, 1231);
        QCOMPARE(device.steps.back().peaks.requested, loop.peaks.back());
        QVERIFY(!device.steps.front().complete);
    }

    void aFailedStepsJumpDoesNotDecideTheJoin() {
        Loop loop;
        loop.run(40, [&](int step, int) {
            const int tokens = 800 + step * step * 7919 % 1009;
            loop.microBatch(tokens);
            loop.optimize();
            loop.log += fmt::format("{}{},{}\n", step == 0 ? "step,max_len\n" : "", step, tokens);
        });
        loop.allocate(Bytes(800'000), "main:10 collate:3");
        loop.trace.fail(gibibyte, "main:10 collate:4 forward:30 forward:21");
        QCOMPARE(loop.result(loop.trace.counters().size() * 33 / 40).failures.at(0).step, 40);
    }

    void severalOptimizerStepsMergeIntoTheLoggedOne() {
        Loop loop;
        loop.run(6, [&](int step, int tokens) {
            for (const int divisor : {2, 1, 3}) {
                loop.microBatch(tokens / divisor);
                loop.optimize();
            }
            loop.logStep(step + 1);
        });
        QCOMPARE(peaksOf(loop.result()), loop.peaks);
        QCOMPARE(loop.result().steps.back().number, 6);
    }

    void oneStepRecordedLateIsWholeOnlyFromItsStart() {
        Loop loop;
        loop.run(1, [&](int, int tokens) {
            loop.microBatch(tokens, "main:10 forward:2");
            loop.optimize();
        });
        QVERIFY(loop.result(2).steps.at(0).complete);
        QVERIFY(!loop.result(8).steps.at(0).complete);
    }

    void theUserOverridesTheMarkerAndTheOffset() {
        Loop loop;
        loop.run(3, [&](int, int tokens) {
            for (const int divisor : {1, 2}) {
                loop.trace.open("micro");
                loop.microBatch(tokens / divisor);
                loop.trace.close();
            }
            loop.optimize();
        });
        QCOMPARE(loop.result().steps.size(), 3U);
        QCOMPARE(loop.result(0, {.marker = "micro"}).steps.size(), 6U);
        QCOMPARE(loop.result(0, {.marker = "collate"}).steps.size(), 6U);
        QCOMPARE(loop.result(0, {.offset = 99}).steps.front().number, 100);
        VERIFY_CONTAINS(sentence(loop.result(0, {.marker = "absent"}).warnings.at(0)), "marks nothing");
    }

    void aLogThatShowsOnlyItsLastStepDoesNotMoveTheFirst_data() {
        QTest::addColumn<QString>("log");
        QTest::addColumn<int>("first");
        const auto bar = [](int epoch, int total) {
            QString text = "GPU available: True (cuda), used: True\n";
            for (int done = 0; done <= total; ++done)
                text += QString("\rEpoch %1:  50%|#| %2/%3 [00:00<00:00, 9.0it/s]").arg(epoch).arg(done).arg(total);
            return text;
        };
        QTest::newRow("Lightning's bar") << bar(0, 6) << 1;
        QTest::newRow("two batches a step") << bar(0, 12) << 1;
        QTest::newRow("resumed") << bar(2, 6) << 13;
        QTest::newRow("a lone line") << "step 6 loss 1.0\n" << 1;
    }

    void aLogThatShowsOnlyItsLastStepDoesNotMoveTheFirst() {
        QFETCH(QString, log);
        QFETCH(int, first);
        Loop loop;
        loop.run(6, [&](int, int tokens) {
            loop.microBatch(tokens);
            loop.optimize();
        });
        loop.log = log.toStdString();
        QCOMPARE(loop.result().steps.front().number, first);
    }

    void aFailedProbeDoesNotEndItsStep() {
        Loop loop;
        loop.run(4, [&](int step, int tokens) {
            loop.microBatch(tokens);
            if (step == 2) loop.trace.fail(gibibyte * 90, "main:11 forward:5");
            loop.temporary(mebibyte, "main:11 forward:5");
            loop.optimize();
        });
        QCOMPARE(peaksOf(loop.result()), loop.peaks);
        QVERIFY(loop.result().failures.empty());
        QCOMPARE(loop.result().caught.size(), 1U);
    }
};

QTEST_APPLESS_MAIN(StepsTest)
#include "steps_test.moc"
