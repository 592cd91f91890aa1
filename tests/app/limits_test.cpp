#include "core/frameworks/frame_roles.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

#include <QJsonArray>

using namespace hw;

namespace {

QJsonObject limitsOf(const QString& run, std::vector<std::string> flags = {}) {
    const test::Scratch scratch;
    flags.insert(flags.begin(), {"limits", test::runFolder(run), "-o", scratch.path("limits.json")});
    if (test::run(flags).status != 0) return {};
    return QJsonDocument::fromJson(QByteArray::fromStdString(test::bytesOf(scratch.path("limits.json")))).object();
}

} // namespace

class LimitsTest : public QObject {
    Q_OBJECT
private slots:
    /// The truth is from reruns with 3 samples.
    void aPaddedRunsLimitIsJustBelowTheRealOne() {
        const QJsonObject table = limitsOf("lora-outlier");
        const double real = test::truthOf("lora-outlier")["longest_that_fits"].toDouble();
        const QJsonValue row = table["limits"][2];
        QCOMPARE(row["samples"], 3);
        QVERIFY(row["whole"].toDouble() <= real && row["whole"].toDouble() > 0.9 * real);
        QVERIFY(limitsOf("lora-outlier", {"--card", "H100"})["limits"][2]["whole"].toDouble() > 3 * real);
    }

    void aPackHasOneLimitAndLessBesideTheGradients() {
        const QJsonObject table = limitsOf("packed-outlier");
        QCOMPARE(table["layout"], "packed");
        QCOMPARE(table["limits"].toArray().size(), 1);
        QVERIFY(table["limits"][0]["part"].toInt() < table["limits"][0]["whole"].toInt());
    }

    /// The Trainer's `_get_num_items_in_batch` is no loss across the batch, but BatchNorm is.
    void splitIsAdvisedOnlyWhereItKeepsTheGradients() {
        const auto mixes = [](const char* function) {
            return rolesOf({.function = function, .file = "model.py"}).has(FrameRole::MixesSamples);
        };
        QVERIFY(mixes("batch_norm") && mixes("info_nce_loss") && !mixes("_get_num_items_in_batch"));
        VERIFY_CONTAINS(test::run({"analyze", "--full", test::runFolder("lora-outlier")}).out,
                        "highwater_recorder.split");
        for (const char* run : {"runs/ranks", "jobs/h100-resnet-too-large"})
            QVERIFY(test::run({"analyze", "--full", test::fixture(run)}).out.find("recorder.split") ==
                    std::string::npos);
    }

    void itHasTheKeysThatTheRecorderReads() {
        const std::string stored = test::bytesOf(test::fixture("recorder/limits-1.json"));
        QCOMPARE(limitsOf("lora-outlier").keys(), QJsonDocument::fromJson(stored.c_str()).object().keys());
    }

    void aLogAloneIsRefusedAndNothingIsWritten() {
        const test::Scratch scratch;
        const test::Ended ended =
            test::run({"limits", test::runFolder("demo") + "/train.log", "-o", scratch.path("limits.json")});
        QCOMPARE(ended.status, 2);
        VERIFY_CONTAINS(ended.err, "needs a history of allocations");
        QVERIFY(!std::filesystem::exists(scratch.path("limits.json")));
    }
};

QTEST_GUILESS_MAIN(LimitsTest)
#include "limits_test.moc"
