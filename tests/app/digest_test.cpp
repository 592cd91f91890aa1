#include "core/io/compress.h"
#include "core/output/json/json_report.h"
#include "core/output/text/text_report.h"
#include "core/run/digests/digest_file.h"
#include "core/run/digests/extracts/stored_log.h"
#include "core/run/log_text.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

#include <QDir>
#include <QJsonArray>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <random>

using namespace hw;
using test::run;

namespace {

struct Files {
    std::vector<std::string> snapshots;
    std::vector<std::string> logs;
};

Files filesOf(const QString& name) {
    Files files;
    QDir folder(QString::fromStdString(test::runFolder(name)));
    folder.cd("rank0"); // where the recorder wrote the run
    for (const QFileInfo& file : folder.entryInfoList(QDir::AllEntries | QDir::NoDotAndDotDot))
        (file.fileName().contains(".pickle") ? files.snapshots : files.logs).push_back(file.filePath().toStdString());
    return files;
}

std::vector<std::string> operator+(std::vector<std::string> words, const std::vector<std::string>& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
}
using Words = std::vector<std::string>;

/// One for each snapshot, as a launcher would have them made.
void writeDigests(const Words& snapshots, const Words& logs, const test::Scratch& folder) {
    for (std::size_t i = 0; i < snapshots.size(); ++i)
        QCOMPARE(run(Words{"digest", snapshots[i], "-o", folder.path("part-" + std::to_string(i))} + logs).status, 0);
}

QJsonObject analysisOf(const Words& paths) {
    QJsonObject json = run(Words{"analyze", "--json"} + paths).json();
    json.remove("warnings"); // they name their files
    json.remove("warning_kinds");
    QJsonObject log = json["log"].toObject();
    log.remove("metrics"); // a digest leaves those behind that the analysis does not read
    json["log"] = log;
    return json;
}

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

/// The digest with its records changed, and without its logs.
template <class Edit> std::string repacked(const std::string& digest, Edit edit) {
    const std::size_t start = digest.find('\n') + 1;
    const bool first = digest[start - 2] == '1';
    std::string records;
    if (first) {
        const char* next = digest.data() + start;
        const auto length = protozero::decode_zigzag64(protozero::decode_varint(&next, digest.data() + digest.size()));
        records = unpackedRecords({next, static_cast<std::size_t>(length)});
    } else {
        protozero::pbf_reader file(digest.data() + start, digest.size() - start);
        records = file.next(2) ? unpackedRecords(file.get_bytes()) : "";
    }
    edit(records);
    const std::string packed = *compressed(*openMemory(records));
    std::string result = digest.substr(0, start) + (first ? "" : "\x12");
    protozero::add_varint_to_buffer(&result, packed.size() * (first ? 2 : 1));
    return result + packed + std::string(first ? 1 : 0, '\0');
}

} // namespace

class DigestTest : public QObject {
    Q_OBJECT
private slots:
    void digestsTellWhatTheirSnapshotsTell_data() {
        QTest::addColumn<QString>("name");
        for (const QString& name :
             QDir(QString::fromStdString(test::fixture("runs"))).entryList(QDir::Dirs | QDir::NoDotAndDotDot))
            QTest::newRow(qPrintable(name)) << name;
    }

    void digestsTellWhatTheirSnapshotsTell() {
        QFETCH(QString, name);
        const Files files = filesOf(name);
        const QJsonObject expected = analysisOf({test::runFolder(name)});
        QVERIFY(!files.snapshots.empty() && !expected.empty());
        const test::Scratch withLogs;
        writeDigests(files.snapshots, files.logs, withLogs);
        QCOMPARE(analysisOf({withLogs.path()}), expected);
        QCOMPARE(analysisOf(Words{withLogs.path()} + files.logs), expected);

        // Made without the logs, they meet them later. They may then know less, but nothing else.
        const test::Scratch alone;
        writeDigests(files.snapshots, {}, alone);
        const QJsonObject late = analysisOf(Words{alone.path()} + files.logs)["verdict"].toObject();
        for (const char* key : {"cause", "rank", "step", "phase"}) QCOMPARE(late[key], expected["verdict"][key]);
        QCOMPARE(late["sample"]["id"], expected["verdict"]["sample"]["id"]);
    }

    void version1StillOpens() {
        const QJsonObject json = analysisOf({test::fixture("digests/version-1")});
        const QJsonObject verdict = json["verdict"].toObject();
        QCOMPARE(verdict["cause"].toString(), "outlier_sample");
        QCOMPARE(verdict["step"].toInt(), 4);
        QCOMPARE(verdict["sample"]["id"].toString(), "224");
        QCOMPARE(json["devices"].toArray().size(), 4);
        const QJsonArray released =
            QJsonDocument::fromJson(QByteArray::fromStdString(test::bytesOf(test::fixture("digests/version-1.json"))))
                .array();
        for (int rank = 0; rank < released.size(); ++rank)
            for (const QString& key : released[rank].toObject().keys())
                QCOMPARE(json["devices"][rank][key], released[rank][key]);
    }

    void aSnapshotWinsOverItsOwnDigest() {
        const Files files = filesOf("ranks");
        const RunPtr both = test::load({test::fixture("digests/version-1"), files.snapshots.at(2)});
        QCOMPARE(both->analysis.devices.size(), 4U);
        Progress progress;
        for (const DeviceDigest& device : both->analysis.devices) {
            QCOMPARE(device.recordings.size(), 1U);
            const RecordingId id = device.recordings.front().peak.recording;
            QCOMPARE(both->recordings[id].digested, device.rank != 2);
            if (device.rank == 2)
                QCOMPARE(both->history(id, progress)->events().recordedCount(), device.events);
            else
                QVERIFY_THROWS_EXCEPTION(FileError, (void)both->history(id, progress));
        }
    }

    void aDigestOfAnotherRunIsKeptApart() {
        test::Scratch folder;
        const std::string snapshot = folder.write("rank0.pickle.zst", test::bytesOf(filesOf("leak").snapshots.front()));
        writeDigests({snapshot}, {}, folder);
        QCOMPARE(run({"analyze", folder.path()}).err, "");
        folder.write("rank0.pickle.zst", test::bytesOf(filesOf("healthy-warmup").snapshots.front()));
        VERIFY_CONTAINS(run({"analyze", folder.path()}).err, "different runs");
        QCOMPARE(test::load({folder.path()})->inputs.size(), 1U);
    }

    void healthyRanksDoNotVouchForAMissingOne() {
        const Files files = filesOf("ranks");
        const test::Scratch folder;
        writeDigests({files.snapshots.at(1), files.snapshots.at(3)}, {}, folder);
        const QJsonObject verdict = analysisOf({folder.path()})["verdict"].toObject();
        QVERIFY(verdict["confidence"].toString() != "high");
        VERIFY_CONTAINS(verdict["evidence"].toVariant().toStringList().join(' ').toStdString(), "rank 0 is not");
    }

    void aCapThatTheLogStatesWinsOverTheDigestsGuess() {
        const test::Scratch folder;
        writeDigests(filesOf("cap").snapshots, {}, folder);
        QCOMPARE(analysisOf(Words{folder.path()} + filesOf("cap").logs).value("verdict")["headline"],
                 analysisOf({test::runFolder("cap")}).value("verdict")["headline"]);
    }

    void otherCommandsTakeThemOrSayWhyNot() {
        const std::string digests = test::fixture("digests/version-1");
        const QJsonObject compared = run({"compare", digests, test::runFolder("ranks"), "--json"}).json();
        QCOMPARE(compared["peak_reserved_delta_bytes"], QJsonValue(0));
        // The run failed, so this is what its full step needs, which the digests keep as it was simulated then.
        QVERIFY(std::abs(compared["peak_allocated_delta_bytes"].toDouble(1e12)) < 8 << 20);
        const test::Ended whatIf = run({"whatif", digests, "--card", "H200"});
        QCOMPARE(whatIf.status, 2);
        VERIFY_CONTAINS(whatIf.err, "digest");
        const test::Ended ofOne =
            run({"whatif", digests, filesOf("ranks").snapshots.at(1), "--card", "H200", "--json"});
        VERIFY_CONTAINS(ofOne.out, "only a digest: 3 devices");
        QVERIFY(ofOne.json()["fits"].isNull() && ofOne.json()["longest_that_fits"].isNull());
        const test::Scratch scratch;
        QCOMPARE(run({"digest", digests, "-o", scratch.path("all")}).status, 0);
        QCOMPARE(analysisOf({scratch.path("all")}), analysisOf({digests}));
    }

    void badUseIsRefusedAndWritesNothing() {
        test::Scratch scratch;
        const std::string bytes = test::bytesOf(filesOf("leak").snapshots.front());
        const std::string snapshot = scratch.write("snapshot.pickle.zst", bytes);
        QCOMPARE(run({"digest", snapshot, "-o", snapshot}).status, 2);
        QCOMPARE(test::bytesOf(snapshot), bytes);
        VERIFY_CONTAINS(run({"digest", scratch.write("a.log", "step 1 | loss 2\n"), "-o", scratch.path("out")}).err,
                        "no snapshot");
        QVERIFY(!std::filesystem::exists(scratch.path("out")));
        VERIFY_CONTAINS(run({"analyze", scratch.write("new", "\x89Highwater digest 4\n...")}).err, "version 4");
        for (const char* stored :
             {"digests/version-1/rank0.digest", "digests/version-2/rank0.digest", "digests/version-3/rank0.digest"}) {
            const std::string whole = test::bytesOf(test::fixture(stored));
            for (std::size_t length = 20; length < whole.size(); length += 97)
                VERIFY_CONTAINS(run({"analyze", scratch.write("cut", whole.substr(0, length))}).err, "truncated");
        }
    }

    void version2StillOpens() {
        const QJsonObject json = analysisOf({test::fixture("digests/version-2")});
        QCOMPARE(json["verdict"]["cause"].toString(), "outlier_sample");
        QCOMPARE(json["verdict"]["sample"]["id"].toString(), "224");
        const QJsonValue fresh = analysisOf({test::runFolder("ranks")})["devices"];
        for (const int rank : {0, 1, 2, 3}) QCOMPARE(json["devices"][rank]["steps"], fresh[rank]["steps"]);
    }

    void anOlderAnalysisIsSaidOnce() {
        const RunPtr old = test::load({test::fixture("digests/version-1")});
        QCOMPARE(std::ranges::count(old->warnings, WarningKind::DigestIsOlder, &Warning::kind), 1);
        const test::Scratch folder;
        writeDigests(filesOf("leak").snapshots, {}, folder);
        QVERIFY(test::load({folder.path()})->warnings.empty());
    }

    void aDigestHoldsNoPathOfItsInputs() {
        const test::Scratch folder;
        writeDigests(filesOf("more-rows").snapshots, filesOf("more-rows").logs, folder);
        const DigestFile file = readDigestFile(*openFile(folder.path("part-0")));
        QCOMPARE(file.extracts.size(), 2U);
        for (const DigestFile::Log& log : file.extracts)
            QCOMPARE(std::filesystem::path(log.name).parent_path(), "rank0");
    }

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

    void fieldsOfALaterReleaseArePassedOver() {
        const std::string whole = test::bytesOf(test::fixture("digests/version-2/rank2.digest"));
        const std::string later = repacked(whole, [](std::string& records) { records += "\xF8\x06\x2A"; }); // field 111
        test::Scratch scratch;
        QCOMPARE(analysisOf({scratch.write("later/rank2.digest", later)}),
                 analysisOf({scratch.write("now/rank2.digest", repacked(whole, [](std::string&) {}))}));
    }

    void damagedRecordsAreReadOrRefused_data() {
        QTest::addColumn<QString>("file");
        for (const char* version : {"version-1", "version-2"})
            QTest::newRow(version) << QString("digests/%1/rank2.digest").arg(version);
    }
    void damagedRecordsAreReadOrRefused() {
        QFETCH(QString, file);
        const std::string whole = test::bytesOf(test::fixture(file.toStdString()));
        std::mt19937 random(10);
        int read = 0;
        constexpr int rounds = 300;
        for (int round = 0; round < rounds; ++round) {
            const std::string damaged = repacked(whole, [&random](std::string& records) {
                for (auto changes = 1 + random() % 4; changes > 0; --changes) {
                    char& byte = records[random() % records.size()];
                    byte = static_cast<char>((static_cast<unsigned char>(byte) & 0x80U) |
                                             random() % 128); // as long a varint
                }
            });
            try {
                const RunPtr run = test::loadFiles({{"a.digest", damaged}});
                QVERIFY(!jsonReport(*run).empty() && !textReport(*run).empty());
                ++read;
            } catch (const FileError& error) {
                VERIFY_CONTAINS(error.what(), "damaged");
            }
        }
        QVERIFY(read > 0 && read < rounds);
    }
};

QTEST_APPLESS_MAIN(DigestTest)
#include "digest_test.moc"
