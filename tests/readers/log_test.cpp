#include "core/output/wording/verdict.h"
#include "core/output/wording/warnings.h"
#include "tests/support/files.h"
#include "tests/support/logged.h"

#include <fmt/core.h>

#include <random>

using namespace hw;

namespace {

const char* const oom = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.00 GiB. GPU 1 has a total "
                        "capacity of 80.00 GiB of which "
                        "512.00 MiB is free. Including non-PyTorch memory, this process has 79.50 GiB memory in use. "
                        "Of the allocated memory "
                        "70.00 GiB is allocated by PyTorch, and 9.00 GiB is reserved by PyTorch but unallocated.\n";

TrainingLog logOf(std::string_view text) { return test::read(text).log; }

} // namespace

class LogTest : public QObject {
    Q_OBJECT
private slots:
    void readsStepLines_data() {
        QTest::addColumn<QString>("line");
        QTest::newRow("key value")
            << "2026-03-02 10:00:00,123 INFO step 7 | loss 2.5 | max_len 1,500 | peak_mem 2.00 GiB";
        QTest::newRow("key=value") << "[2026-03-02 10:00:00] step=7 loss=2.5 max_seq_len=1500 peak_mem_mb=2048";
        QTest::newRow("key: value") << "Step: 7/100, loss: 2.5E+00, max_length: 1500, max_memory_allocated: 2GB";
        QTest::newRow("dict")
            << "{'loss': np.float64(2.5), 'step': 7, 'max_len': tensor(1500, device='cuda:0'), 'peak_mem': '2.0'}";
        QTest::newRow("JSON")
            << R"({"global_step": 7, "loss": 2.5, "max_len": 1500, "peak_allocated_bytes": 2147483648})";
        QTest::newRow("prefixes")
            << "\x1b[36m(Worker pid=5, ip=192.0.2.1)\x1b[0m [rank2]: iter 7 loss 2.5 max_len 1500 peak_mem 2048 MiB";
    }

    void readsStepLines() {
        QFETCH(QString, line);
        const TrainingLog log = logOf(line.toStdString());
        QCOMPARE(log.series.at("loss").points.at(0).value, 2.5);
        const LoggedStep step = test::stepOf(summarizeSteps(log), 7);
        QCOMPARE(step.longest, Tokens(1500));
        QCOMPARE(step.peakAllocated, gibibyte * 2);
    }

    void findsTheFailingStep_data() {
        QTest::addColumn<QString>("before");
        QTest::addColumn<int>("first");
        QTest::addColumn<int>("last");
        QTest::newRow("after the last logged") << "step 4 loss 1\nstep 5 loss 1\n" << 6 << 6;
        QTest::newRow("every tenth") << "step 10 loss 1\nstep 20 loss 1\n" << 21 << 30;
        QTest::newRow("announced") << "step 5 loss 1\nstarting step 6\n" << 6 << 6;
        QTest::newRow("lengths before the work") << "step 5 max_len 9\nstep 5 loss 1\nstep 6 max_len 99\n" << 6 << 6;
        QTest::newRow("named on its line") << "step 5 loss 1\nstep 9 skipped: " << 9 << 9;
        QTest::newRow("prose is no step") << "step 5 loss 1\nSaving at step 500 took 3 s\neval step 40 loss 2\n"
                                          << 6 << 6;
    }

    void findsTheFailingStep() {
        QFETCH(QString, before);
        const LoggedFailure failure = logOf(before.toStdString() + oom).failures.at(0);
        QTEST(static_cast<int>(failure.step.value_or(-1)), "first");
        QTEST(static_cast<int>(failure.latestStep.value_or(*failure.step)), "last");
    }

    void readsTheMessageWhereverItWraps() {
        const MemoryFigures expected{gibibyte * 3, gibibyte * 80,    mebibyte * 512, gibibyte * 70,
                                     gibibyte * 9, mebibyte * 81408, std::nullopt};
        std::mt19937 random(4);
        for (int round = 0; round < 200; ++round) {
            std::string text = oom;
            for (std::size_t at = text.find("Tried") + 60;
                 (at = text.find(' ', at + random() % 40)) != std::string::npos; at += 40)
                text[at] = '\n';
            const TrainingLog log = logOf(text);
            QCOMPARE(log.failures.size(), 1U);
            QVERIFY2(log.failures[0].figures == expected, text.c_str());
            QCOMPARE(log.failures[0].device, 1);
        }
    }

    void untanglesTheTracebacksOfRanks() {
        const TrainingLog log = logOf(
            fmt::format("[rank0]: Traceback (most recent call last):\n[rank1]: Traceback (most recent call last):\n"
                        "[rank0]:   File \"/a.py\", line 1, in main\n[rank1]:   File \"/b.py\", line 2, in main\n"
                        "[rank0]:   File \"/a.py\", line 9, in forward\n[rank0]:     y = head(x)\n[rank1]: {0}[rank0]: "
                        "{0}[rank0]: {0}",
                        oom));
        QCOMPARE(log.failures.size(), 2U);
        QCOMPARE(log.failures[0].rank, 1);
        QCOMPARE(log.failures[0].traceback, (std::vector<Frame>{{"main", "/b.py", 2}}));
        QCOMPARE(log.failures[1].traceback, (std::vector<Frame>{{"forward", "/a.py", 9}, {"main", "/a.py", 1}}));
        QCOMPARE(log.failures[1].sourceLines.front(), "y = head(x)");
    }

    void slimeFailsInTheRolloutThatItLastGenerated() {
        const TrainingLog log = logOf(fmt::format(
            "(RolloutManager pid=1) [2026-03-02 10:00:00] rollout.py:1 - perf 12: {{'rollout/response_len/max': 7500, "
            "'perf/rollout_time': 150.0, 'perf/longest_sample_tokens_per_sec': 400.0}}\n"
            "(Actor pid=2) [2026-03-02 10:00:01] memory_utils.py:4 - [Rank 3] Memory-Usage after wake_up model: "
            "{{'total_GB': 80.0}}\n"
            "(Actor pid=2) [2026-03-02 10:00:01] timer.py:2 - Timer train start\n"
            "(Actor pid=2) [2026-03-02 10:00:01] timer.py:2 - Timer log_probs start\n"
            "(Actor pid=2) [2026-03-02 10:00:02] timer.py:3 - Timer log_probs end (elapsed: 1.0s)\n"
            "(Actor pid=2) [2026-03-02 10:00:02] timer.py:2 - Timer actor_train start\n"
            "(Actor pid=2) [2026-03-02 10:00:03] model.py:6 - step 48: {{'train/loss': 0.1}}\n"
            "ray.exceptions.RayTaskError(OutOfMemoryError): ray::Actor.train() (pid=2, ip=192.0.2.1)\n{}",
            oom));
        const LoggedFailure failure = log.failures.at(0);
        QCOMPARE(failure.step, 12);
        QCOMPARE(failure.phase.name, "actor_train");
        QCOMPARE(failure.rank, 3);
        QCOMPARE(summarizeSteps(log).longestOf(12), Tokens(60'000));
        QCOMPARE(summarizeSteps(log).capacity, gibibyte * 80);
    }

    void anExceptionThatTheRunOutlivesIsNoFailure() {
        const std::string raised = "step 1 loss 1\nTraceback (most recent call last):\n  File \"/a.py\", line 1, in "
                                   "upload\nTimeoutError: slow\n";
        QCOMPARE(summaryOf(logOf(raised).failures.at(0)), "TimeoutError: slow");
        QVERIFY(logOf(raised + "step 2 loss 1\n").failures.empty());
    }

    void readsSamplesAndCountsWhatItSkips() {
        const Contents contents = test::read("{\"step\": 3, \"id\": 17, \"length\": 90, \"rank\": 1}\r\n{\"step\": 3, "
                                             "\"sample_id\": \"b\", \"tokens\": [1, 2]}\n{\"step\": 4, \"sam");
        const std::vector<Sample>& samples = contents.log.steps.at(3).samples;
        QCOMPARE(samples.at(0).id, "17");
        QCOMPARE(samples.at(0).rank, 1);
        QCOMPARE(samples.at(1).tokens, Tokens(2));
        VERIFY_CONTAINS(sentence(contents.warnings.at(0)), "skipped 1 line");
    }

    void scriptsAndProseAreNoLogs() {
        QVERIFY(!test::refusalOf("import torch\n# step 3 loss 2.0\nprint('CUDA error: out of memory')\n").empty());
        VERIFY_CONTAINS(test::refusalOf("Dear reader,\nthis is a letter.\n"), "no training steps");
    }
};

QTEST_APPLESS_MAIN(LogTest)
#include "log_test.moc"
