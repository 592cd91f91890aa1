#include "core/io/compress.h"
#include "core/output/json/json_report.h"
#include "core/output/text/text_report.h"
#include "core/run/digests/digest_file.h"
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

/// One for each snapshot, as a launcher would have them made.
void writeDigests(const Words& snapshots, const Words& logs, const test::Scratch& folder) {
    for (std::size_t i = 0; i < snapshots.size(); ++i)
        QCOMPARE(run(Words{"digest", snapshots[i], "-o", folder.path("part-" + std::to_string(i))} + logs).status, 0);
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
