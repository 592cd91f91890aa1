#include "core/base/parallel.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

#include <QJsonArray>

using namespace hw;

namespace {

using test::Ended;
using test::run;

const Graphics stubGraphics{[](const Opening&) { return 77; },
                            [](const ReportSubject& subject, const ReportOptions&, const std::string& path) {
                                return std::vector<OutputFile>{{path, subject.run->name}};
                            }};

} // namespace

class CommandsTest : public QObject {
    Q_OBJECT
private slots:
    void everyCommandSaysFramesWhereTheLengthsAreFrames() {
        const std::string video = test::runFolder("video-outlier");
        for (const std::vector<std::string>& words : {std::vector<std::string>{"analyze", video},
                                                      {"compare", video, video},
                                                      {"whatif", video, "--length", "100"},
                                                      {"export", video, "--to", "perfetto", "-o", "-"}}) {
            const std::string out = test::run(words).out;
            VERIFY_CONTAINS(out, "frames");
            QVERIFY2(out.find(" token") == std::string::npos && out.find("\"tokens\"") == std::string::npos,
                     words.front().c_str());
        }
    }

    void jsonHasTheVerdict() {
        const Ended outcome = run({"analyze", "--demo", "--json"});
        QCOMPARE(outcome.status, 0);
        const QJsonObject verdict = outcome.json()["verdict"].toObject();
        QCOMPARE(verdict["cause"].toString(), "outlier_sample");
        QCOMPARE(verdict["step"].toInt(), 19);
        QCOMPARE(verdict["phase"].toString(), "forward");
        QCOMPARE(verdict["sample"]["batch_tokens"].toInt(), 75'000);
        QCOMPARE(verdict["site"]["function"].toString(), "ForCausalLMLoss");
        QCOMPARE(outcome.json()["failures"].toArray().first().toObject()["requested_bytes"].toInteger(),
                 75'000LL * 151'936 * 4);
    }

    // slime logs no longest sample with its tool output: it follows from the means.
    void jsonSaysWhenTheLogOnlyImpliesALength() {
        const std::string folder = test::runFolder("ranks");
        const QJsonObject json =
            run({"analyze", folder + "/memory_snapshot_rank0.pickle.zst", folder + "/train.log", "--json"}).json();
        const QJsonObject step = json["devices"][0]["steps"].toArray().last().toObject();
        QVERIFY(step["max_len"].toInt() > 100'000);
        QVERIFY(step["max_len_inferred"].toBool());
    }

    void jsonKeepsEveryKeyAndLeavesTheUnknownNull() {
        test::Scratch scratch;
        const QJsonObject json =
            run({"analyze", scratch.write("a.log", "CUDA error: out of memory\n"), "--json"}).json();
        for (const char* key : {"rank", "device", "step", "phase", "sample", "site", "longest_that_fits"})
            QVERIFY2(json["verdict"][key].isNull(), key);
        for (const char* key :
             {"requested_bytes", "capacity_bytes", "free_bytes", "allocated_bytes", "reserved_unallocated_bytes"})
            QVERIFY2(json["failures"][0][key].isNull(), key);
    }

    void packingGetsNoLimitOfAPaddedBatch() {
        const QJsonObject packed = run({"whatif", "--demo", "--change", "packing", "--json"}).json();
        QVERIFY(packed["fits"].toBool()); // with its sample of 18,750 tokens
        QVERIFY(packed["longest_that_fits"].isNull());
    }

    void theCpusAreThoseThatTheUserOrSlurmGives() {
        const std::string ranks = test::runFolder("ranks");
        QCOMPARE(run({"analyze", ranks, "--json", "--jobs", "1"}).out, run({"analyze", ranks, "--json"}).out);
        run({"analyze", "--demo", "--jobs", "7"});
        QCOMPARE(coreCount(), 7U);
        qputenv("SLURM_CPUS_PER_TASK", "1");
        run({"analyze", "--demo"});
        QCOMPARE(coreCount(), 1U);
        qunsetenv("SLURM_CPUS_PER_TASK");
        QCOMPARE(run({"analyze", "--demo", "--jobs", "0"}).status, 2);
    }

    void badInputIsOneLineThatNamesTheFileAndTheCause() {
        test::Scratch scratch;
        const std::string snapshot = test::bytesOf(test::runFolder("demo") + "/snapshot.pickle.zst");
        const std::vector<std::pair<std::string, std::string>> cases{
            {scratch.path("missing.pickle"), "No such file"},
            {scratch.write("empty.pickle", ""), "empty"},
            {scratch.write("cut.pickle.zst", snapshot.substr(0, 100)), "truncated"},
            {scratch.write("letter.txt", "Dear reader"), "no training steps"},
            {scratch.path(), "no snapshot"}};
        for (const auto& [path, cause] : cases) {
            const Ended outcome = run({"analyze", path});
            QCOMPARE(outcome.status, 2);
            QCOMPARE(outcome.out, "");
            QCOMPARE(std::ranges::count(outcome.err, '\n'), 1);
            VERIFY_CONTAINS(outcome.err, path);
            VERIFY_CONTAINS(outcome.err, cause);
        }
    }

    void aFolderSkipsForeignFilesAloudAndOwnReportsSilently() {
        test::Scratch scratch;
        scratch.write("train.log", "step 1 loss 2\n");
        scratch.write("notes.txt", "hello");
        scratch.write("verdict.txt", run({"analyze", "--demo"}).out);
        scratch.write("verdict.json", run({"analyze", "--demo", "--json"}).out);
        const Ended outcome = run({"analyze", scratch.path(), "--json"});
        QCOMPARE(outcome.json()["verdict"].toObject()["cause"].toString(), "none");
        QCOMPARE(outcome.json()["warnings"].toArray().size(), 1);
        VERIFY_CONTAINS(outcome.err, "notes.txt");
    }

    void textFromAFileCannotSteerTheTerminal() {
        test::Scratch scratch;
        scratch.write("odd\x1b[2J.txt", "hello");
        scratch.write(
            "train.log",
            "Traceback (most recent call last):\n  File \"/a\x07.py\", line 1, in f\nValueError: \x1b]0;title\n" +
                std::string(200, ' '));
        const Ended outcome = run({"analyze", scratch.path()});
        VERIFY_CONTAINS(outcome.out, "ValueError");
        QCOMPARE((outcome.out + outcome.err).find_first_of("\x1b\x07"), std::string::npos);
    }

    void withoutQtTheWindowAndTheReportSayWhy() {
        for (const Ended& outcome : {run({"--demo"}), run({"report", "--demo", "-o", "a.png"})}) {
            QCOMPARE(outcome.status, 2);
            VERIFY_CONTAINS(outcome.err, "without Qt");
        }
    }

    void withoutADisplayTheVerdictIsPrinted() {
        qputenv("DISPLAY", ":0");
        QCOMPARE(run({"--demo"}, &stubGraphics).status, 77);
        for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}) qunsetenv(name);
        const Ended outcome = run({"--demo"}, &stubGraphics);
        QCOMPARE(outcome.status, 0);
        VERIFY_CONTAINS(outcome.out, "Step 19 ran out of memory");
    }

    void aReportNeverReplacesAnInput() {
        test::Scratch scratch;
        const std::string log = scratch.write("log.png", "step 1 loss 2\n");
        QCOMPARE(run({"report", log, "-o", log}, &stubGraphics).status, 2);
        QCOMPARE(test::bytesOf(log), "step 1 loss 2\n");
        QCOMPARE(run({"report", log, "-o", scratch.path("out.png")}, &stubGraphics).status, 0);
        QCOMPARE(test::bytesOf(scratch.path("out.png")), "log.png");
    }

    void readsALogFromStandardInput() {
        QVERIFY(std::freopen(test::fixture("logs/plain.log").c_str(), "r", stdin) != nullptr);
        VERIFY_CONTAINS(run({"analyze", "-"}).out, "Step 3 ran out of memory");
    }

    void flagsReachTheAnalysis() {
        QCOMPARE(run({"analyze", "--demo", "--json", "--step-offset", "-1"})
                     .json()["failures"]
                     .toArray()
                     .last()
                     .toObject()["step"]
                     .toInt(),
                 18);
    }

    void compareGatesByShareOrSize() {
        test::Scratch scratch;
        const std::string a = scratch.write("a.log", "step 1 loss 2 peak_mem 10.0 GiB\n");
        const std::string b = scratch.write("b.log", "step 1 loss 2 peak_mem 10.5 GiB\n");
        QCOMPARE(run({"compare", a, b, "--json"}).json().value("peak_allocated_delta_bytes").toInteger(), 1LL << 29);
        VERIFY_CONTAINS(run({"compare", a, b}).out, "rose by 512.00 MiB (5.0%)");
        for (const auto& [limit, status] : {std::pair("2%", 1),
                                            {"5%", 0},
                                            {"0.5gb", 0},
                                            {"511 MiB", 1},
                                            {"0", 1},
                                            {"0.02", 2},
                                            {"much", 2},
                                            {"-1%", 2}})
            QCOMPARE(run({"compare", a, b, std::string("--fail-above=") + limit}).status, status);
        QCOMPARE(run({"compare", b, a, "--fail-above", "0%"}).status, 0);
        QCOMPARE(run({"compare", a}).status, 2);
    }

    void compareCannotGateAnUnknownPeak() {
        test::Scratch scratch;
        const std::string log = scratch.write("a.log", "step 1 loss 2\n");
        QCOMPARE(run({"compare", log, log}).status, 0);
        const Ended outcome = run({"compare", log, log, "--json", "--fail-above", "2%"});
        QCOMPARE(outcome.status, 2);
        VERIFY_CONTAINS(outcome.err, "peak is unknown");
        for (const char* key : {"peak_allocated_delta_bytes", "step_time_ratio"})
            QVERIFY2(outcome.json().value(key).isNull(), key);
    }

    void aSavedComparisonIsNoInput() {
        test::Scratch scratch;
        const std::string log = scratch.write("train.log", "step 1 loss 2\n");
        const std::string failed = test::fixture("logs/plain.log");
        scratch.write("change.txt", run({"compare", log, failed}).out);
        scratch.write("change.json", run({"compare", log, failed, "--json"}).out);
        const Ended outcome = run({"analyze", scratch.path()});
        VERIFY_CONTAINS(outcome.out, "(log)");
        QCOMPARE(outcome.err, "");
    }

    void analyzeShowsTheRanks() {
        VERIFY_CONTAINS(run({"analyze", "--full", test::runFolder("ranks")}).out,
                        "Rank 0 ran out of memory in rollout 4");
        const QJsonObject json = run({"analyze", test::runFolder("ranks"), "--json"}).json();
        QCOMPARE(json["ranks"]["roles"][0]["ranks"].toArray().size(), 4);
    }

    void badUsageExitsWithTwo() {
        for (const Ended& outcome : {run({"analyze"}), run({"analyze", "--nonsense"}), run({"report", "--demo"})})
            QCOMPARE(outcome.status, 2);
        VERIFY_CONTAINS(run({"analyze", "--help"}).out, "--json");
    }
};

QTEST_APPLESS_MAIN(CommandsTest)
#include "commands_test.moc"
