#include "core/output/wording/verdict.h"
#include "core/output/wording/warnings.h"
#include "tests/support/files.h"
#include "tests/support/logged.h"

#include <fmt/core.h>

#include <random>

using namespace hw;

namespace {

LoggedSteps stepsOf(std::string_view text, const LogOptions& options = {}) {
    return summarizeSteps(test::read(text, options).log);
}
std::string fileOf(std::string_view name) { return test::bytesOf(test::fixture(fmt::format("formats/{}", name))); }

} // namespace

class TablesTest : public QObject {
    Q_OBJECT
private slots:
    void readsMetricsAsPeopleSaveThem_data() {
        QTest::addColumn<QString>("text");
        QTest::newRow("clean") << "step,max_len,peak_mem_gb\n1,900,1.5\n2,21400,2.25\n";
        QTest::newRow("tabs") << "step\tloss\tmax_len\tpeak_mem_mb\n1\t\t900\t1536\n2\t\t21400\t2304\n";
        QTest::newRow("German Excel") << "\uFEFFRun 7;;\r\n\r\nStep;Max Len;Peak Mem "
                                         "(GB)\r\n1;900;1,5\r\n;;\r\n2;21.400;2,25\r\nSumme;22.300;\r\n";
        QTest::newRow("quoted thousands and units") << "STEP,MAX_LEN,PEAK_MEM\n1,900,1.5 GiB\n2,\"21,400\",2304 MiB\n";
        QTest::newRow("full width") << "step,max_len,peak_mem（MB）\n２,２１４００,2304\n";
        QTest::newRow("Lightning, sparse") << "epoch,step,max_len,peak_mem\n0,1,900,\n0,2,21400,\n0,2,,2.25\n";
        QTest::newRow("W&B chart") << "\"Step\",\"a - b - max_len\",\"a - b - max_len__MAX\",\"a - b - peak_mem\",\"c "
                                      "- max_len\"\n\"2\",\"21400\",\"99999\",\"2.25\",\"88888\"\n";
        QTest::newRow("W&B history")
            << R"({"_step": 9, "train/global_step": 2, "train": {"max_len": 21400, "peak_mem": 2.25}, "loss": NaN})";
        QTest::newRow("verl's file")
            << R"({"step": 2, "data": {"response_length/max": 21000, "prompt_length/max": 400, "perf/max_memory_allocated_gb": 2.25}})";
        QTest::newRow("JSON array") << "[\n {\"step\": \"2\", \"max_len\": \"21400\", \"peak_mem\": 2.25}\n]";
    }

    void readsMetricsAsPeopleSaveThem() {
        QFETCH(QString, text);
        const LoggedStep step = test::stepOf(stepsOf(text.toStdString()), 2);
        QCOMPARE(step.longest, Tokens(21'400));
        QCOMPARE(step.peakAllocated, mebibyte * 2304);
    }

    void namesAnAmbiguousNumber() {
        VERIFY_CONTAINS(test::refusalOf("step;peak_mem\n1;1,234\n2;2,345\n"), "\"1,234\" has thousands or decimals");
    }

    void readsRandomSamplesInAnyDialect() {
        std::mt19937 random(6);
        for (int round = 0; round < 200; ++round) {
            const char delimiter = ",;\t"[random() % 3];
            const char* ending = random() % 2 == 0 ? "\n" : "\r\n";
            std::string text = fmt::format("{2}seq_len{0}Sample ID{0}Step{1}", delimiter, ending,
                                           random() % 2 == 0 ? "" : "A title\n");
            std::map<StepNumber, Sample> longest;
            for (int row = 0; row < 20; ++row) {
                Sample sample{.id = "x", .tokens = Tokens(static_cast<std::int64_t>(1 + random() % 9999) * 20 + row)};
                for (int i = 0; i < 4; ++i) sample.id += ",;\"a'"[random() % 5];
                text += fmt::format("{2}{0}\"{3}\"{0}{4}{1}", delimiter, ending, sample.tokens.count,
                                    QString::fromStdString(sample.id).replace('"', "\"\"").toStdString(), row / 4);
                if (sample.tokens > longest[row / 4].tokens) longest[row / 4] = sample;
            }
            const LoggedSteps read = stepsOf(text);
            for (const auto& [step, sample] : longest) {
                QCOMPARE(test::stepOf(read, step).samples.size(), 4U);
                QCOMPARE(test::stepOf(read, step).samples.front().id, sample.id);
            }
        }
    }

    void samplesReadTheSameFromCsvAndJsonLines() {
        for (const std::string& text :
             {fileOf("samples.csv"), fileOf("samples.jsonl"),
              std::string(R"({"step": 3, "ids": ["doc-f", "doc, é"], "lengths": [956, 21400]})")}) {
            const std::vector<Sample> samples = test::stepOf(stepsOf(text), 3).samples;
            QCOMPARE(samples.size(), 2U);
            QCOMPARE(samples.front().id, "doc, é");
        }
    }

    void aStepsTotalIsNoSample() {
        QVERIFY(!stepsOf("step,loss,tokens\n1,2.0,4000\n2,1.9,4100\n").longestOf(2));
        QCOMPARE(stepsOf("step,tokens\n1,40\n1,41\n2,50\n2,70\n").longestOf(2), Tokens(70));
    }

    void aTablePlacesATracebackThatHasNoStep() {
        const RunPtr run = test::loadFiles({{"metrics.csv", fileOf("metrics.csv")},
                                            {"err.txt", "CUDA out of memory. Tried to allocate 3.00 GiB. GPU 0"}});
        VERIFY_CONTAINS(headlineOf(run->analysis), "Step 5 ran out of memory because one sample has 21,400 tokens");
    }

    void aTracebackAfterTheRowsIsRead() {
        QCOMPARE(test::read(fileOf("samples.jsonl") + "RuntimeError: CUDA error: out of memory\n").log.failures.size(),
                 1U);
    }

    void aCutLastLineIsNoFinishedStep() {
        const Contents contents =
            test::read(fileOf("samples.jsonl") + R"({"step": 4, "sample_id": "doc-g", "seq_len": 21)");
        QVERIFY(!contents.log.steps.contains(4));
        VERIFY_CONTAINS(sentence(contents.warnings.at(0)), "skipped 1 line");
    }

    void aStructuredLogsMessagesAreRead() {
        const TrainingLog log = test::read(R"({"log": "step 4 loss 1.0\n"})"
                                           "\n"
                                           R"({"log": "CUDA error: out of memory\n"})")
                                    .log;
        QCOMPARE(log.failures.at(0).step, 5);
    }

    void theUserNamesTheColumns() {
        const std::string text = "update,frames,step\n7,300,1\n";
        VERIFY_CONTAINS(test::refusalOf("update,frames\n7,300\n"), "--step-column (frames, update)");
        QCOMPARE(stepsOf(text, {.stepColumn = "Update", .lengthColumn = "frames"}).longestOf(7), Tokens(300));
    }

    void readsNvidiaSmi() {
        const Contents contents = test::read(fileOf("nvidia-smi.csv") + "2026/03/02 10:00:02.123, 0, [N/A], [N/A]\n" +
                                             fileOf("nvidia-smi.csv"));
        QCOMPARE(contents.log.polledDevices.at(0).peak(), mebibyte * 79'000);
        QCOMPARE(contents.log.polledDevices.at(1).polls.size(), 4U);
        QCOMPARE(summarizeSteps(contents.log).capacity, mebibyte * 81'559);
        VERIFY_CONTAINS(sentence(contents.warnings.at(0)), "skipped 1 line");
    }

    // The run logged every fifth step, with two samples a device.
    void tensorBoardAgreesWithTheTrainersState() {
        const TrainingLog events = test::read(fileOf("events.tfevents")).log;
        const TrainingLog state = test::read(fileOf("trainer_state.json")).log;
        const Series::Point point = events.series.at("train/learning_rate").points.back();
        QCOMPARE(point.step, 10);
        QCOMPARE(point.step, state.series.at("learning_rate").points.back().step);
        QCOMPARE(static_cast<float>(point.value),
                 static_cast<float>(state.series.at("learning_rate").points.back().value));
        QCOMPARE(events.settings.at("per_device_train_batch_size"), "2");
        QCOMPARE(state.settings.at("logging_steps"), "5");
        QVERIFY(events.universalClock && events.steps.at(5).finishedAt);
    }

    void aCutTensorBoardFileKeepsItsWholeRecords() {
        const std::string whole = fileOf("events.tfevents");
        const Contents contents = test::read(whole.substr(0, whole.size() - 7));
        QVERIFY(contents.log.steps.contains(10));
        VERIFY_CONTAINS(sentence(contents.warnings.at(0)), "truncated");
    }
};

QTEST_APPLESS_MAIN(TablesTest)
#include "tables_test.moc"
