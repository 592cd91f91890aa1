#include "tests/support/command.h"
#include "tests/support/files.h"

#include <QJsonArray>

#include <filesystem>

using namespace hw;
using test::Ended;
using test::run;

namespace {

using Row = QMap<QString, QString>;

Ended exported(const std::string& input, const QString& flags, const std::string& output = "-") {
    std::vector<std::string> arguments{"export", input, "-o", output};
    for (const QString& flag : flags.split(' ')) arguments.push_back(flag.toStdString());
    return run(arguments);
}

/// For tables without a comma in their text.
QList<Row> rowsOf(const Ended& table) {
    const QStringList lines = QString::fromStdString(table.out).remove('"').split("\r\n", Qt::SkipEmptyParts);
    const QStringList names = lines.value(0).split(',');
    QList<Row> rows;
    for (const QString& line : lines.mid(1)) {
        Row& row = rows.emplace_back();
        for (const QString& cell : line.split(',')) row[names.value(row.size())] = cell;
    }
    return rows;
}

qint64 foldedBytes(const Ended& stacks) {
    qint64 sum = 0;
    for (const QString& line : QString::fromStdString(stacks.out).split('\n'))
        sum += line.section(' ', -1).toLongLong();
    return sum;
}

struct Trace {
    explicit Trace(const Ended& written) {
        for (const auto& each : written.json().value("traceEvents").toArray()) {
            const QJsonObject event = each.toObject();
            const QString name = event["name"].toString();
            if (event["ph"] == "C") highest[name] = std::max(highest[name], event["args"]["bytes"].toInteger());
            if (event["ph"] == "X") slices.append(name);
            if (event["ph"] == "X") ends[name] = event["ts"].toInteger() + event["dur"].toInteger();
            if (name == "out of memory") failedRequests.append(event["args"]["requested_bytes"].toInteger());
            if (name == "process_name") ++processes;
        }
    }
    QMap<QString, qint64> highest;
    QStringList slices;
    QMap<QString, qint64> ends; ///< of the last slice of each name
    QList<qint64> failedRequests;
    int processes = 0;
};

QJsonObject trueStep(const QString& name, qint64 number) {
    for (const auto& step : test::truthOf(name)["steps"].toArray())
        if (step.toObject()["step"].toInteger() == number) return step.toObject();
    return {};
}

/// One block of 512 bytes, from a function of this name, as JSON spells it.
std::string snapshotFrom(const std::string& function) {
    return R"({"segments": [{"device": 0, "address": 4096, "total_size": 2097152, "blocks": [{"size": 512,
        "state": "active_allocated", "frames": [{"filename": "a.py", "line": 3, "name": ")" +
           function + R"("}]}]}]})";
}

const std::string demo = "--demo";

} // namespace

class ExportTest : public QObject {
    Q_OBJECT
private slots:
    void anExcerptHasItsStepsAndPyTorchsPeaks_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<int>("first");
        QTest::addColumn<int>("last");
        QTest::newRow("up to the failure") << "demo" << 17 << 19;
        QTest::newRow("one step") << "demo" << 5 << 5;
        QTest::newRow("numbered by the log alone") << "leak" << 7 << 9;
        QTest::newRow("of a ring") << "ring" << 21 << 22;
        QTest::newRow("without stacks") << "no-stacks" << 3 << 4;
        QTest::newRow("of the failing rank") << "ranks" << 3 << 4;
    }
    void anExcerptHasItsStepsAndPyTorchsPeaks() {
        QFETCH(QString, name);
        QFETCH(int, first);
        QFETCH(int, last);
        const test::Scratch scratch;
        const QString flags = QString("--to snapshot --steps %1:%2").arg(first).arg(last);
        QCOMPARE(exported(test::runFolder(name), flags, scratch.path("a.pickle")).status, 0);
        const RunPtr excerpt = test::load({scratch.path("a.pickle")});
        QCOMPARE(excerpt->kept->replay.mismatches, 0);
        const std::vector<StepSummary>& steps = excerpt->analysis.devices.at(0).steps;
        QCOMPARE(steps.size(), last - first + 1);
        const QJsonArray failed = test::truthOf(name)["failed_steps"].toArray();
        for (const StepSummary& step : steps) {
            QCOMPARE(step.number, first++);
            const QJsonObject truth = trueStep(name, step.number);
            QCOMPARE(step.peaks.requested.count, truth["peak_requested_bytes"].toInteger());
            QCOMPARE(step.peaks.allocated.count, truth["peak_allocated_bytes"].toInteger());
            QCOMPARE(step.peaks.reserved.count, truth["peak_reserved_bytes"].toInteger());
            QCOMPARE(step.complete, !failed.contains(qint64{step.number}));
        }
    }

    void aWholeSnapshotKeepsTheAllocatorsSettings() {
        const test::Scratch scratch;
        const QByteArray cases = QByteArray::fromStdString(test::bytesOf(test::fixture("allocator/truth.json")));
        QVERIFY(!QJsonDocument::fromJson(cases).array().empty());
        for (const auto& each : QJsonDocument::fromJson(cases).array()) {
            const QJsonObject truth = each.toObject();
            const std::string input = test::fixture("allocator/" + truth["file"].toString().toStdString());
            QCOMPARE(exported(input, "--to snapshot", scratch.path("a.pickle")).status, 0);
            const RunPtr copy = test::load({scratch.path("a.pickle")});
            QVERIFY2(copy->kept->recording.settings == test::load({input})->kept->recording.settings, input.c_str());
            const Peaks& peaks = copy->analysis.devices.at(0).peaks;
            QCOMPARE(peaks.allocated.count, truth["peak_allocated_bytes"].toInteger());
            QCOMPARE(peaks.reserved.count, truth["peak_reserved_bytes"].toInteger());
        }
    }

    void aTraceHasTheStepsTheirPeaksAndTheFailure() {
        const Trace trace(exported(demo, "--to perfetto --steps 18:"));
        QCOMPARE(trace.highest["Allocated"], trueStep("demo", 19)["peak_allocated_bytes"].toInteger());
        QCOMPARE(trace.highest["Reserved"], trueStep("demo", 19)["peak_reserved_bytes"].toInteger());
        QCOMPARE(trace.failedRequests, QList{75'000LL * 151'936 * 4});
        for (const char* name : {"step 18", "step 19", "forward", "backward", "Optimizer.step#AdamW.step"})
            QVERIFY2(trace.slices.contains(name), name);
        QVERIFY(!trace.slices.contains("step 17"));
        QVERIFY(trace.slices.contains("optimizer") && trace.ends["optimizer"] <= trace.ends["step 18"]);
    }

    void aSecondDumpOfTheSameEventsHidesNothingInATrace() {
        const test::Scratch scratch;
        QCOMPARE(exported(demo, "--to snapshot --steps 17:19", scratch.path("a_rank0.pickle")).status, 0);
        QCOMPARE(exported(demo, "--to snapshot --steps 18:19", scratch.path("b_rank0.pickle")).status, 0);
        const Trace trace(exported(scratch.path(), "--to perfetto"));
        QCOMPARE(trace.processes, 1);
        QCOMPARE(trace.failedRequests, QList{75'000LL * 151'936 * 4});
        for (const char* name : {"step 17", "step 18", "step 19"}) QVERIFY2(trace.slices.contains(name), name);
    }

    void aDigestGivesWhatItHolds() {
        const test::Scratch scratch;
        const std::string digest = scratch.path("a.digest");
        QCOMPARE(run({"digest", test::runFolder("demo"), "-o", digest}).status, 0);
        const Ended written = exported(digest, "--to perfetto --steps 18:");
        VERIFY_CONTAINS(written.err, "only each step's peaks");
        const Trace trace(written);
        QCOMPARE(trace.slices, (QStringList{"step 18", "step 19"}));
        QCOMPARE(trace.highest["Step's peak allocated"], trueStep("demo", 19)["peak_allocated_bytes"].toInteger());
        QCOMPARE(trace.failedRequests, QList{75'000LL * 151'936 * 4});
        QCOMPARE(rowsOf(exported(digest, "--to csv")), rowsOf(exported(demo, "--to csv")));
        QCOMPARE(rowsOf(exported(digest, "--to csv --table sites")),
                 rowsOf(exported(demo, "--to csv --table sites")).mid(0, 30));
        VERIFY_CONTAINS(exported(digest, "--to snapshot").err, "a digest holds no history");
    }

    void everyMomentsExportAddsUpToPyTorchsPeak() {
        const qint64 peak = trueStep("demo", 4)["peak_allocated_bytes"].toInteger();
        QCOMPARE(foldedBytes(exported(demo, "--to folded --steps 4")), peak);
        QCOMPARE(foldedBytes(exported(demo, "--to folded --steps :4 --all-frames")),
                 std::max(peak, trueStep("demo", 3)["peak_allocated_bytes"].toInteger()));
        for (const QString table : {"blocks", "sites"}) {
            qint64 sum = 0;
            for (const Row& row : rowsOf(exported(demo, "--to csv --steps 4 --table " + table)))
                sum += row["bytes"].toLongLong();
            QCOMPARE(sum, peak);
        }
    }

    void theMomentIsTheFailureUnlessThePeakIsAskedFor() {
        const test::Scratch scratch;
        VERIFY_CONTAINS(exported(demo, "--to folded", scratch.path("a")).out, "at the failure in step 19");
        QCOMPARE(foldedBytes(exported(demo, "--to folded --at-peak")),
                 trueStep("demo", 19)["peak_allocated_bytes"].toInteger());
    }

    void theTableOfStepsHasEveryRankUnlessOneIsNamed() {
        QCOMPARE(rowsOf(exported(test::runFolder("ranks"), "--to csv --steps 1:2")).size(), 8);
        const QList<Row> rows = rowsOf(exported(test::runFolder("ranks"), "--to csv --rank 0"));
        QCOMPARE(rows.size(), 5);
        for (const Row& row : rows)
            for (const char* key : {"peak_requested_bytes", "peak_allocated_bytes", "peak_reserved_bytes"})
                QCOMPARE(row[key].toLongLong(), trueStep("ranks", row["step"].toInt())[key].toInteger());
        QCOMPARE(rows.last()["remark"], "out of memory");
    }

    void aLengthIsTheLoggedOneOrIsMarkedAsInferred() {
        const QList<Row> rows = rowsOf(exported(demo, "--to csv"));
        QCOMPARE(rows.size(), 19);
        for (const Row& row : rows) {
            QCOMPARE(row["max_len"].toLongLong(), trueStep("demo", row["step"].toInt())["max_len"].toInteger());
            QCOMPARE(row["max_len_inferred"], "false");
        }
        // This log gives only a rate and a time, whose product is the length.
        const std::string ranks = test::runFolder("ranks");
        QCOMPARE(rowsOf(exported(ranks, "--to csv --steps 1")).value(0)["max_len_inferred"], "true");
        QVERIFY(
            Trace(exported(ranks, "--to perfetto --rank 0 --steps 1")).highest.contains("Longest sample (inferred)"));
    }

    void whatALogDoesNotSayIsLeftEmpty() {
        test::Scratch scratch;
        const QList<Row> rows = rowsOf(exported(scratch.write("a.log", "step 1 loss 2\nstep 2 loss 1\n"), "--to csv"));
        QCOMPARE(rows.size(), 2);
        QCOMPARE(rows[1]["step"], "2");
        for (const char* key : {"rank", "complete", "max_len", "peak_allocated_bytes", "retries"})
            QVERIFY2(rows[1].value(key, "missing").isEmpty(), key);
    }

    void textFromAFileStaysText() {
        test::Scratch scratch;
        const std::vector<std::pair<std::string, std::string>> cells{
            {"=1+1", "'=1+1"}, {" @SUM(A1)", "' @SUM(A1)"}, {"-2", "'-2"},      {"＋1", "'＋1"},
            {"a;=1", "a;'=1"}, {R"(a\",=1)", R"(a"",=1)"},  {R"(\t=1)", "�=1"}, {"a-b", "a-b"}};
        for (const auto& [name, cell] : cells)
            VERIFY_CONTAINS(exported(scratch.write("a.json", snapshotFrom(name)), "--to csv --table sites").out,
                            ",\"" + cell + "\",");
        QCOMPARE(exported(scratch.write("a.json", snapshotFrom(R"(a;b 7\nc)")), "--to folded").out,
                 "allocated memory;a,b 7�c (a.py:3) 512\n");
    }

    void exportsInTheRunsFolderAreNotReadAsItsInputs() {
        test::Scratch scratch;
        const std::string bytes = test::bytesOf(test::runFolder("demo") + "/snapshot.pickle.zst");
        const std::string input = scratch.write("snapshot.pickle.zst", bytes);
        for (const QString kind : {"perfetto", "folded", "csv", "csv --table blocks", "csv --table sites"})
            QCOMPARE(exported(scratch.path(), "--steps 2 --to " + kind, scratch.path(kind.toStdString())).err, "");
        QCOMPARE(test::load({scratch.path()})->inputs.size(), 1);
        VERIFY_CONTAINS(exported(scratch.path(), "--to snapshot", input).err, "inputs are never written");
        QCOMPARE(test::bytesOf(input), bytes);
        VERIFY_CONTAINS(exported(scratch.path(), "--to snapshot --steps 2", scratch.path("b")).err, "run's folder");
    }

    void tablesKeepTheColumnsOfVersion1() {
        for (const std::string table : {"steps", "blocks", "sites"}) {
            const std::string kept = test::bytesOf(test::fixture("exports/version-1/" + table + ".csv"));
            const std::string now =
                exported(test::runFolder("demo"), "--to csv --table " + QString::fromStdString(table)).out;
            QCOMPARE(now.substr(0, now.find('\r')), kept.substr(0, kept.find('\r')));
        }
        test::Scratch scratch;
        std::filesystem::copy(test::fixture("exports/version-1"), scratch.path());
        scratch.write("train.log", "step 1 | loss 2.5\n");
        QCOMPARE(run({"analyze", scratch.path()}).err, "");
    }

    void aRefusalNamesTheCauseAndLeavesTheOldFile() {
        test::Scratch scratch;
        const std::string output = scratch.write("old", "as it was");
        const std::vector<std::tuple<std::string, QString, std::string>> cases{
            {demo, "--to snapshot --steps 50:60", "only steps 1 to 19"},
            {demo, "--to csv --steps 50:", "only steps 1 to 19"},
            {demo, "--to csv --steps 5:3", "ends before it begins"},
            {demo, "--to csv --steps 3-5", "such as 20:23"},
            {demo, "--to folded --rank 2", "no such rank"},
            {demo, "--to folded --table sites", "--table goes with"},
            {demo, "--to xml", "perfetto"},
            {test::fixture("logs/plain.log"), "--to perfetto", "no snapshot or profile"},
            {test::fixture("formats/profile.json"), "--to snapshot", "a profile has no segments"}};
        for (const auto& [input, flags, cause] : cases) {
            const Ended outcome = exported(input, flags, output);
            QCOMPARE(outcome.status, 2);
            VERIFY_CONTAINS(outcome.err, cause);
        }
        QCOMPARE(test::bytesOf(output), "as it was");
        QCOMPARE(std::distance(std::filesystem::directory_iterator(scratch.path()), {}), 1);
        VERIFY_CONTAINS(exported(demo, "--to csv", scratch.path("no/a.csv")).err, "no/a.csv: cannot write: No such");
    }
};

QTEST_GUILESS_MAIN(ExportTest)
#include "export_test.moc"
