#include "tests/support/command.h"
#include "tests/support/files.h"

#include <QJsonArray>

using namespace hw;

namespace {

std::string snapshotOf(const QString& name) {
    Progress progress;
    std::vector<std::string> warnings;
    std::atomic<bool> cutShort = false;
    const std::vector<Source> sources =
        findSources({test::runFolder(name) + "/snapshot.pickle.zst"}, warnings, progress);
    return readUpTo(*sources.front().open(progress, cutShort), SIZE_MAX);
}

QJsonValue verdictOf(std::vector<std::string> paths) {
    paths.insert(paths.begin(), {"analyze", "--json"});
    return test::run(paths).json()["verdict"];
}

bool isRightOrInDoubt(const QJsonValue& verdict, const QJsonValue& truth) {
    return verdict["cause"] == truth["cause"] || verdict["cause"] == "undetermined" || verdict["confidence"] == "low";
}

void addFailedRuns() {
    QTest::addColumn<QString>("name");
    for (const char* name : {"leak", "growth", "lora-outlier", "fragmentation", "two-outlier-leak"})
        QTest::newRow(name) << name;
}

} // namespace

class PartialEvidenceTest : public QObject {
    Q_OBJECT
private slots:
    void aCutSnapshotDoesNotOverruleTheLog_data() { addFailedRuns(); }
    void aCutSnapshotDoesNotOverruleTheLog() {
        QFETCH(const QString, name);
        const QJsonValue truth = test::truthOf(name);
        const std::string whole = snapshotOf(name);
        for (const std::size_t kept : {whole.size() / 2, whole.size() - 200}) {
            test::Scratch scratch;
            const std::string part = scratch.write("snapshot.pickle", whole.substr(0, kept));
            const QJsonValue verdict = verdictOf({part, test::runFolder(name) + "/train.log"});
            QCOMPARE(verdict["step"], truth["failed_steps"].toArray().last());
            QVERIFY2(isRightOrInDoubt(verdict, truth), qPrintable(verdict["cause"].toString()));
        }
    }

    void halfASnapshotPromisesNothing_data() { addFailedRuns(); }
    void halfASnapshotPromisesNothing() {
        QFETCH(const QString, name);
        test::Scratch scratch;
        const std::string whole = snapshotOf(name);
        const std::string half = scratch.write("snapshot.pickle", whole.substr(0, whole.size() / 2));
        for (const char* command : {"fit", "whatif"}) {
            const QJsonValue answer = test::run({command, half, "--card", "H200", "--json"}).json();
            QVERIFY2(answer["fits"].isNull() && answer["longest_that_fits"].isNull(), command);
        }
    }

    void theLastStepsGiveNoConfidentWrongCause_data() { addFailedRuns(); }
    void theLastStepsGiveNoConfidentWrongCause() {
        QFETCH(const QString, name);
        const QJsonValue truth = test::truthOf(name);
        const int last = truth["failed_steps"].toArray().last().toInt();
        for (const int first : {last, last - 1, last - 2}) {
            test::Scratch scratch;
            const std::string part = scratch.path("snapshot.pickle");
            const std::string steps = std::to_string(first) + ":" + std::to_string(last);
            QCOMPARE(
                test::run({"export", test::runFolder(name), "--to", "snapshot", "--steps", steps, "-o", part}).status,
                exitDone);
            for (const QJsonValue& verdict :
                 {verdictOf({part}), verdictOf({part, test::runFolder(name) + "/train.log"})})
                QVERIFY2(isRightOrInDoubt(verdict, truth),
                         (steps + " " + verdict["cause"].toString().toStdString()).c_str());
        }
    }

    void aBatchThatNothingFixesIsLeftOut() {
        const QJsonValue answer =
            test::run({"fit", test::fixture("changes/gnn-large-graph/snapshot.pickle.zst"), "--card", "40GB", "--json"})
                .json();
        QVERIFY(answer["batch_size"].isNull() && answer["largest_batch"].isNull());
    }

    void aChangeThatIsLeftOutLeavesTheQuestionOpen() {
        const std::string run = test::fixture("changes/checkpointed-healthy");
        QCOMPARE(test::run({"whatif", run, "--card", "H200", "--json"}).json()["fits"], true);
        QVERIFY(test::run({"whatif", run, "--card", "H200", "--change", "checkpointing", "--json"})
                    .json()["fits"]
                    .isNull());
    }
};

QTEST_GUILESS_MAIN(PartialEvidenceTest)
#include "partial_evidence_test.moc"
