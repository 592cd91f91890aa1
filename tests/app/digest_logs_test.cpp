#include "core/io/compress.h"
#include "core/output/json/json_report.h"
#include "core/output/text/text_report.h"
#include "core/run/digests/digest_file.h"
#include "core/run/digests/extracts/stored_log.h"
#include "core/run/log_text.h"
#include "tests/support/digests.h"

#include <QDir>
#include <QJsonArray>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <random>

using namespace hw;
using namespace hw::test;

namespace {

/// The file's bytes, and all that is compressed in them.
std::string allBytesOf(const std::string& digest) {
    std::string all = test::bytesOf(digest);
    const std::string body = all.substr(all.find('\n') + 1);
    protozero::pbf_reader fields(body);
    if (fields.next(2)) all += unpackedRecords(fields.get_bytes());
    const DigestFile file = readDigestFile(*openFile(digest));
    for (const DigestFile::Log& log : file.logs) all += unpackedRecords(*log.packed);
    for (const DigestFile::Log& log : file.extracts)
        all += unpackedRecords(log.packed->substr(log.packed->find('\n') + 1));
    return all;
}

/// A trace of one block, beside which a log decides the verdict.
std::string smallSnapshot(const std::string& allocatorConf = "") {
    return R"({"segments": [], "allocator_settings": {"max_split_size": -1, "PYTORCH_CUDA_ALLOC_CONF": ")" +
           allocatorConf +
           R"("}, "device_traces": [[{"action": "segment_alloc", "addr": 0, "size": 2097152, "stream": 0, "frames": []},
           {"action": "segment_free", "addr": 0, "size": 2097152, "stream": 0, "frames": [], "user_metadata": "SECRET"}]]})";
}

constexpr const char* threeSteps =
    "step 1 | loss 3 | max_len 10\nstep 2 | loss 2 | max_len 20\nstep 3 | loss 1 | max_len 30\n";
constexpr const char* outOfMemory =
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 9.27 GiB. GPU 0 has a total capacity of 79.11 GiB "
    "of "
    "which 2.00 GiB is free. Of the allocated memory 70.00 GiB is allocated by PyTorch, and 1.00 GiB is reserved by "
    "PyTorch but unallocated.\n";

std::string raisedAt(const std::string& source) {
    return "Traceback (most recent call last):\n  File \"/code/model.py\", line 7, in forward\n    " + source + "\n";
}

/// Of the small snapshot and one log.
std::string digestWith(test::Scratch& scratch, const std::string& folder, const std::string& log) {
    std::string digest = scratch.path(folder + ".digest");
    run({"digest", scratch.write("snapshot.json", smallSnapshot()), scratch.write(folder + "/train.log", log), "-o",
         digest});
    return digest;
}

} // namespace

/// What a digest keeps of the logs.
class DigestLogsTest : public QObject {
    Q_OBJECT
private slots:
    void noTextOfTheFilesReachesADigest_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("text");
        const auto row = [](const char* route, const char* name, const std::string& text) {
            QTest::newRow(route) << name << QString::fromStdString(text);
        };
        const std::string steps = threeSteps;
        row("an environment", "a.log",
            "export HF_TOKEN=SECRET\nPYTORCH_CUDA_ALLOC_CONF=SECRET:1,expandable_segments:True\n" + steps);
        row("a setting's value", "a.log", "offload_folder: /home/SECRET\nkv_cache_password = SECRET\n" + steps);
        row("a command line", "a.log",
            "non-default args: {run --key SECRET --batch_size=4, 'sleep_url': 'a:SECRET@b'}\n" + steps);
        row("a model's name", "a.log", "model: Qwen2.5-7B-SECRET\n" + steps);
        row("a metric's name", "a.log", steps + "step 4 | loss 1 | SECRET 5\n");
        row("a phase's name", "a.log", steps + "[utils.py:1:see_memory_usage] Before reading 'SECRET'\n" + outOfMemory);
        row("a message", "a.log", steps + raisedAt("f()") + "ValueError: bad token SECRET\n");
        row("a lost peer", "a.log", steps + raisedAt("f()") + "RuntimeError: SECRET closed by peer\n");
        row("a source line", "a.log", steps + raisedAt("x = self.lm_head(h, key='SECRET')") + outOfMemory);
        row("a name that a rule matches", "a.log", steps + raisedAt("SECRET_cross_entropy_SECRET(x)") + outOfMemory);
        row("a line above", "a.log", steps + "login(SECRET)\n" + outOfMemory);
        row("a warning above", "a.log", steps + "a.py:1: UserWarning: SECRET out of memory. CUDA out of memory.\n");
        row("a false frame", "a.log",
            steps + raisedAt("f()") + "File \"https://a:SECRET@b/c.py\"\nFile \"SECRET/x\"\n" + outOfMemory);
        row("a config", "config.json",
            R"({"batch_size": 4, "SECRET": 1, "offload_dir": "SECRET", "fsdp_config": {"a": "SECRET"}})");
        row("a sample's text", "samples.jsonl", R"({"step": 1, "id": 7, "tokens": 5, "text": "SECRET"})");
        row("a text as the id", "samples.csv", "step,sample,tokens\n1,my SECRET diary,5\n2,my other SECRET,6\n");
        row("columns", "a.csv", "step,loss,SECRET,note\n1,2,3,SECRET\n2,1,3,SECRET\n");
        row("a run's name", "a.csv", "Step,SECRET - loss,other - loss\n1,2,3\n2,1,3\n");
        row("a folder", "SECRET/a.log", steps);
        row("the allocator's settings", "snapshot.json", smallSnapshot("SECRET:SECRET,max_split_size_mb:512"));
        row("a profile's scope", "snapshot.json", R"({"traceEvents": [
            {"ph": "X", "cat": "user_annotation", "name": "row 'SECRET'", "pid": 1, "tid": 1, "ts": 1, "dur": 9},
            {"ph": "i", "name": "[memory]", "pid": 1, "tid": 1, "ts": 5, "args": {"Device Type": 1, "Device Id": 0,
             "Addr": 512, "Bytes": 512, "Total Allocated": 512, "Total Reserved": 2097152}}]})");
    }
    void noTextOfTheFilesReachesADigest() {
        QFETCH(QString, name);
        QFETCH(QString, text);
        test::Scratch scratch;
        Words inputs{scratch.write("snapshot.json", smallSnapshot())};
        inputs.push_back(scratch.write(name.toStdString(), text.toStdString()));
        const std::string digest = scratch.path("out.digest");
        QCOMPARE(run(Words{"digest", "-o", digest} + inputs).status, 0);
        QVERIFY(allBytesOf(digest).find("SECRET") == std::string::npos);
        QCOMPARE(test::load({digest})->inputs.size(), test::load(inputs)->inputs.size());
        const QJsonObject expected = analysisOf(inputs);
        const QJsonObject got = analysisOf({digest});
        for (const char* key : {"cause", "step", "running"}) QCOMPARE(got["verdict"][key], expected["verdict"][key]);
        QCOMPARE(got["logged_steps"], expected["logged_steps"]);
    }

    void theSettingsThatAffectMemoryStay() {
        test::Scratch scratch;
        const std::string config = scratch.write(
            "config.yaml", "batch_size: 4\nlr: 0.1\ntorch_dtype: bfloat16\ngradient_checkpointing: true\n");
        const std::string log =
            scratch.write("a.log", std::string("PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True\n") + threeSteps);
        run({"digest", scratch.write("snapshot.json", smallSnapshot()), config, log, "-o", scratch.path("out")});
        const RunFacts facts = test::load({scratch.path("out")})->analysis.facts;
        QVERIFY(facts.configs.at("config.yaml") ==
                Settings({{"batch_size", "4"}, {"gradient_checkpointing", "true"}, {"torch_dtype", "bfloat16"}}));
        QCOMPARE(facts.settings.at("PYTORCH_CUDA_ALLOC_CONF"), "expandable_segments:True");
    }

    void anExtractTellsWhatItsFileTells_data() {
        QTest::addColumn<QString>("path");
        for (const QFileInfo& file : QDir(QString::fromStdString(test::fixture("logs"))).entryInfoList(QDir::Files))
            QTest::newRow(qPrintable(file.fileName())) << file.filePath();
        for (const char* name :
             {"events.tfevents", "metrics.csv", "nvidia-smi.csv", "rollout.pt", "samples.csv", "trainer_state.json"})
            QTest::newRow(name) << QString::fromStdString(test::fixture(std::string("formats/") + name));
    }
    void anExtractTellsWhatItsFileTells() {
        QFETCH(QString, path);
        test::Scratch scratch;
        const Words inputs{scratch.write("snapshot.json", smallSnapshot()), path.toStdString()};
        QCOMPARE(run(Words{"digest", "-o", scratch.path("out")} + inputs).status, 0);
        const QJsonObject expected = analysisOf(inputs);
        const QJsonObject got = analysisOf({scratch.path("out")});
        for (const char* key : {"verdict", "failures", "logged_steps"}) QCOMPARE(got[key], expected[key]);
        for (const char* key : {"framework", "figures", "polled_devices"})
            QCOMPARE(got["log"][key], expected["log"][key]);
        QCOMPARE(test::load({scratch.path("out"), inputs.back()})->inputs.size(), test::load(inputs)->inputs.size());
    }

    void aWidthInTheSourceLineStays() {
        test::Scratch scratch;
        const std::string digest =
            digestWith(scratch, "a", threeSteps + raisedAt("y = logits.view(-1, 151665)") + outOfMemory);
        VERIFY_CONTAINS(test::load({digest})->analysis.failures.at(0).sourceLines.at(0), " 151665");
    }

    void copiesOfALogCountOnceAndTheLongestWins() {
        const std::string log = test::bytesOf(test::runFolder("leak") + "/train.log");
        test::Scratch scratch;
        const std::string whole = digestWith(scratch, "whole", log);
        const QJsonObject expected = analysisOf({whole});
        for (std::size_t length = 101; length < log.size(); length += 53) {
            const std::string part = digestWith(scratch, "part", log.substr(0, length));
            for (const Words& paths : {Words{part, whole}, Words{whole, part}, Words{part, scratch.path("whole")},
                                       Words{whole, scratch.path("part")}}) {
                QVERIFY2(test::load(paths)->inputs.size() == 2, std::to_string(length).c_str());
                QCOMPARE(analysisOf(paths), expected);
            }
        }
    }

    void aCopyThatEndsInABarOrAMessageCountsOnce_data() {
        QTest::addColumn<QString>("start");
        QTest::addColumn<QString>("rest");
        QTest::newRow("a bar") << "Epoch 0: 50%|##| 50/100 [00:10<00:00, 10.0it/s, v_num=0]\n"
                               << "Epoch 1: 20%|##| 20/100 [00:10<00:00, 10.0it/s, v_num=0]\n";
        const QString message = outOfMemory;
        QTest::newRow("a repeated message") << message + message.left(100) << message.mid(100);
        QTest::newRow("a message") << "ray.exceptions.OutOfMemoryError: Task was"
                                   << " killed due to the node running low on memory.\n";
    }
    void aCopyThatEndsInABarOrAMessageCountsOnce() {
        QFETCH(QString, start);
        QFETCH(QString, rest);
        test::Scratch scratch;
        const std::string whole = digestWith(scratch, "b", (start + rest).toStdString());
        const Words both{digestWith(scratch, "a", start.toStdString()), whole};
        QCOMPARE(test::load(both)->inputs.size(), 2U);
        QCOMPARE(analysisOf(both), analysisOf({whole}));
    }

    void aLogWithoutStepsGetsTheSameAdvice() {
        test::Scratch scratch;
        const std::string digest = digestWith(scratch, "a", std::string("turn 1\nturn 2\nturn 3\n") + outOfMemory);
        QCOMPARE(analysisOf({digest}), analysisOf({scratch.path("snapshot.json"), scratch.path("a")}));
    }

    void aCopyFromBeforeARestartCountsOnce() {
        test::Scratch scratch;
        const std::string again = "step 1 | loss 9 | max_len 5\nstep 2 | loss 8 | max_len 6\n";
        const RunPtr both =
            test::load({digestWith(scratch, "a", threeSteps), digestWith(scratch, "b", threeSteps + again)});
        QCOMPARE(both->analysis.logged.longestOf(2), Tokens(6));
    }

    void anotherNodesLogOfTheSameNameKeepsItsFailure() {
        test::Scratch scratch;
        const std::string failed = digestWith(scratch, "a", std::string(threeSteps) + outOfMemory);
        const std::string waited = digestWith(scratch, "b", threeSteps + std::string(2000, '\n'));
        QCOMPARE(test::load({waited, failed})->analysis.failures.size(), 1U);
    }

    void wholeLogsNeedTheFlag_data() {
        QTest::addColumn<QString>("version");
        for (const char* version : {"version-1", "version-2"}) QTest::newRow(version) << version;
    }
    void wholeLogsNeedTheFlag() {
        QFETCH(QString, version);
        const auto textOf = [](const Words& paths) {
            const RunPtr opened = test::load(paths);
            const auto log = std::ranges::find(opened->inputs, "log", &Run::Input::format);
            Progress progress;
            return readLogText(*opened, static_cast<std::size_t>(log - opened->inputs.begin()), progress);
        };
        const std::string old = test::fixture("digests/" + version.toStdString());
        const std::string log = test::runFolder("ranks") + "/train.log";
        const auto lines = static_cast<std::size_t>(std::ranges::count(test::bytesOf(log), '\n'));
        QCOMPARE(textOf({old}).lines.size(), lines);

        const test::Scratch scratch;
        run({"digest", old, "-o", scratch.path("plain")});
        QVERIFY(readDigestFile(*openFile(scratch.path("plain"))).logs.empty());
        QVERIFY(textOf({scratch.path("plain")}).leftBehind);
        QCOMPARE(textOf({scratch.path("plain"), log}).lines.size(), lines);
        QCOMPARE(textOf({scratch.path("plain"), old}).lines.size(), lines);
        run({"digest", old, "--whole-logs", "-o", scratch.path("whole")});
        QCOMPARE(textOf({scratch.path("whole")}).lines.size(), lines);
        run({"digest", scratch.path("plain"), "--whole-logs", "-o", scratch.path("again")});
        QCOMPARE(analysisOf({scratch.path("again")}), analysisOf({old}));
    }

    void aLogTooLargeToCarryWholeLeavesItsExtract() {
        std::string log = threeSteps;
        std::mt19937 random(1);
        while (log.size() < 4'000'000) log += std::to_string(random()) + "\n";
        test::Scratch scratch;
        const std::string digest = scratch.path("out");
        VERIFY_CONTAINS(run({"digest", scratch.write("snapshot.json", smallSnapshot()), scratch.write("a.log", log),
                             "--whole-logs", "-o", digest})
                            .err,
                        "its text is not in the digest");
        QVERIFY(std::filesystem::file_size(digest) < 2000);
        QCOMPARE(test::load({digest})->analysis.logged.steps.size(), 3U);
    }

    void version3StillOpens() {
        const QJsonObject json = analysisOf({test::fixture("digests/version-3")});
        const QJsonObject fresh = analysisOf({test::runFolder("ranks")});
        QCOMPARE(json["verdict"]["cause"].toString(), "outlier_sample");
        QCOMPARE(json["verdict"]["sample"]["id"].toString(), "224");
        for (const char* key : {"failures", "logged_steps"}) QCOMPARE(json[key], fresh[key]);
    }

    void anAbsurdExtractIsRefused() {
        std::array<Extract, 5> absurd;
        absurd[0].contents.log.clockResolution = {};
        absurd[1].contents.log.lastTabledStep = 5;
        absurd[2].contents.log.steps[INT64_MAX] = {};
        absurd[3].contents.log.steps[1].samples = {{.tokens = Tokens(-1)}};
        absurd[4].contents.log.failures = {{.latestStep = 2}};
        for (const Extract& each : absurd) QVERIFY_THROWS_EXCEPTION(BadInput, decodeStoredLog(encodeStoredLog(each)));
        std::string failures;
        for (int i = 0; i < 1'000'000; ++i) failures.append("\x32\x00", 2);
        QVERIFY_THROWS_EXCEPTION(BadInput, decodeStoredLog(failures));
    }

    void damagedExtractsAreReadOrSkipped() {
        const DigestFile whole = readDigestFile(*openFile(test::fixture("digests/version-3/rank2.digest")));
        const std::string stored = *whole.extracts.back().packed;
        const std::size_t start = stored.find('\n') + 1;
        std::mt19937 random(3);
        int skipped = 0;
        constexpr int rounds = 300;
        for (int round = 0; round < rounds; ++round) {
            std::string fields = unpackedRecords(stored.substr(start));
            for (auto changes = 1 + random() % 4; changes > 0; --changes)
                fields[random() % fields.size()] = static_cast<char>(random());
            DigestFile file = whole;
            file.extracts.back().packed = std::make_shared<std::string>(stored.substr(0, start) + fields);
            const RunPtr opened = test::loadFiles({{"a.digest", encodeDigestFile(file)}});
            QVERIFY(!jsonReport(*opened).empty() && !textReport(*opened).empty());
            skipped += std::ranges::count(opened->warnings, WarningKind::SkippedFile, &Warning::kind) > 0 ? 1 : 0;
        }
        QVERIFY(skipped > 0 && skipped < rounds);
    }
};

QTEST_APPLESS_MAIN(DigestLogsTest)
#include "digest_logs_test.moc"
