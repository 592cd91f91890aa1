#include "tests/support/command.h"
#include "tests/support/files.h"

#include <QDir>
#include <QJsonArray>

using namespace hw;

namespace {

std::string folderOf(const QString& name) { return test::fixture("jobs/" + name.toStdString()); }

QJsonValue truthOf(const QString& name) {
    return QJsonDocument::fromJson(QByteArray::fromStdString(test::bytesOf(folderOf(name) + ".json"))).object();
}

QStringList jobs() {
    return QDir(QString::fromStdString(folderOf(""))).entryList({"*.json"}).replaceInStrings(".json", "");
}

QJsonValue analyze(const QString& name) { return test::run({"analyze", "--full", folderOf(name), "--json"}).json(); }

QJsonValue whatIf(const QString& name, const QString& change) {
    const QJsonValue truth = truthOf(name);
    const qint64 available = truth["capacity_bytes"].toInteger() - truth["outside_bytes"].toInteger();
    return test::run({"whatif", folderOf(name), "--json", "--change", change.toStdString(), "--capacity",
                      std::to_string(available)})
        .json();
}

double errorOf(const QJsonValue& said, const QJsonValue& real) { return said.toDouble() / real.toDouble() - 1; }

void addRowForEachRerun(const char* key) {
    QTest::addColumn<QString>("job");
    QTest::addColumn<QString>("change");
    for (const QString& job : jobs())
        for (const QJsonObject changes = truthOf(job)["changes"].toObject(); const QString& change : changes.keys())
            if (changes[change][key].isDouble()) QTest::newRow(qPrintable(job + " " + change)) << job << change;
}

} // namespace

/// Ordinary scripts, on an H100 or on the rig. The right answers are PyTorch's own counters, and those of real reruns.
class JobsTest : public QObject {
    Q_OBJECT
private slots:
    void findsTheCauseAndTheModel_data() {
        QTest::addColumn<QString>("job");
        for (const QString& job : jobs()) QTest::newRow(qPrintable(job)) << job;
    }
    void findsTheCauseAndTheModel() {
        QFETCH(const QString, job);
        const QJsonValue truth = truthOf(job);
        const QJsonValue answer = analyze(job);
        QCOMPARE(answer["verdict"]["cause"], truth["cause"]);
        QCOMPARE(answer["failures"].toArray().size(), truth["cause"] == "none" ? 0 : 1);
        if (!truth["irregular"].toBool()) QCOMPARE(answer["model"]["layers"], truth["layers"]);
        for (const QString& part : truth["parts"].toObject().keys()) {
            const double real = truth["parts"][part].toDouble();
            QVERIFY2(std::abs(answer["model"][part + "_bytes"].toDouble(-1e12) - real) <= 0.03 * real,
                     qPrintable(part));
        }
        // PyTorch's counter leaves out the pools of CUDA graphs.
        if (truth["steady_peak_bytes"].isDouble() && !job.contains("graphs"))
            QVERIFY(std::abs(errorOf(answer["model"]["demand_bytes"], truth["steady_peak_bytes"])) < 0.02);
    }

    void predictsEachRerun_data() { addRowForEachRerun("peak_allocated_bytes"); }
    void predictsEachRerun() {
        QFETCH(const QString, job);
        QFETCH(const QString, change);
        const QJsonValue answer = whatIf(job, change);
        // These snapshots do not show how many samples a batch has.
        if (change.startsWith("batch_size") && (job.contains("volumes") || job.contains("compiled"))) {
            QVERIFY(answer["fits"].isNull());
            return;
        }
        const bool rough = change == "compile" || change == "autocast" || job.contains("resnet-too-large");
        const double error = errorOf(answer["demand_bytes"], truthOf(job)["changes"][change]["peak_allocated_bytes"]);
        QVERIFY2(std::abs(error) <= (rough ? 0.1 : 0.05), qPrintable(QString::number(error)));
    }

    void estimatesEachStepTime_data() { addRowForEachRerun("slowdown"); }
    void estimatesEachStepTime() {
        QFETCH(const QString, job);
        QFETCH(const QString, change);
        const QJsonValue answer = whatIf(job, change);
        if (job == "h100-gpt-compiled" && change == "chunked_loss=8") {
            QVERIFY(answer["slowdown"].isNull());
            return;
        }
        QEXPECT_FAIL("h100-gpt-eager optimizer=adafactor", "Its loop over the weights waits for the GPU", Continue);
        QEXPECT_FAIL("h100-volumes split_batch=2", "Smaller convolutions use the GPU less well", Continue);
        const double real = truthOf(job)["changes"][change]["slowdown"].toDouble();
        const double ratio = (1 + answer["slowdown"].toDouble(-1)) / (1 + real);
        QVERIFY2(std::abs(ratio - 1) <= 0.2, qPrintable(QString::number(ratio)));
    }

    void promisesNoRerunThatFailed() {
        int failed = 0;
        for (const QString& job : jobs())
            for (const QJsonObject changes = truthOf(job)["changes"].toObject();
                 const QString& change : changes.keys()) {
                if (changes[change]["fits"].toBool()) continue;
                ++failed;
                QVERIFY2(!whatIf(job, change)["fits"].toBool(), qPrintable(job + " " + change));
            }
        QVERIFY(failed > 0);
    }

    void promisesOnlyWhatWasMeasured() {
        QCOMPARE(whatIf("h100-gpt-eager", "optimizer=sgd")["fits"], true);
        for (const char* change : {"compile", "optimizer=adamw8bit"})
            QVERIFY2(whatIf("h100-gpt-eager", change)["fits"].isNull(), change);
        QVERIFY(whatIf("h100-gpt-graphs", "split_batch=2")["fits"].isNull());
        // The run does this already, and the compiler undoes the chunks.
        QVERIFY(whatIf("h100-gpt-eager", "optimizer=adamw")["fits"].isNull());
        QVERIFY(whatIf("h100-gpt-compiled", "chunked_loss=8")["fits"].isNull());
    }

    void aConvolutionalNetworkHasNoMatricesForLoraOrMuon() {
        for (const char* change : {"lora=16", "optimizer=muon"}) {
            const QJsonValue answer = whatIf("h100-resnet", change);
            QVERIFY2(answer["fits"].isNull() && answer["code"].isNull(), change);
        }
    }

    void namesTheOptimizersThatThereAre() {
        const test::Ended ended = test::run({"whatif", folderOf("volumes"), "--change", "optimizer=lion"});
        QCOMPARE(ended.status, 2);
        VERIFY_CONTAINS(ended.err, "adamw, adamw8bit, adafactor, sgd, muon");
    }

    /// The recorder dumped at the third of them, so the pass goes on in another file.
    void aCaughtFailureIsOnlyACaution() {
        const std::string text = test::run({"analyze", "--full", folderOf("volumes-probing")}).out;
        VERIFY_CONTAINS(text, "No failure in 6 steps");
        VERIFY_CONTAINS(text, "Memory ran out 3 times within a pass that then went on");
        VERIFY_CONTAINS(text, "A usual step needs 19.45 GiB");
        const test::Scratch scratch;
        QCOMPARE(test::run({"digest", folderOf("volumes-probing"), "-o", scratch.path("digest")}).status, 0);
        QCOMPARE(test::run({"analyze", scratch.path("digest"), "--json"}).json()["failures"].toArray().size(), 0);
    }

    /// By the snapshots' segments, the pools have 9.03 and 33.46 GiB. A replayed step peaks at 4.29 GiB beside the
    /// first.
    void countsThePoolOfCudaGraphs() {
        constexpr double gibibyte = 1 << 30;
        QVERIFY(std::abs(analyze("h100-gpt-graphs")["model"]["demand_bytes"].toDouble() / gibibyte - 9.03 - 4.29) <
                0.02);
        const std::string steady = test::run({"analyze", "--full", folderOf("h100-gpt-graphs")}).out;
        VERIFY_CONTAINS(steady, "Kept for CUDA graphs");
        VERIFY_CONTAINS(steady, "With the whole pool, the run needs 13.3");
        QVERIFY(steady.find("pool of the CUDA graphs grew") == std::string::npos);
        VERIFY_CONTAINS(test::run({"analyze", "--full", folderOf("h100-gpt-graphs-shapes")}).out, "GiB to 33.46 GiB");
    }

    void takesAFailingBatchsRowsFromItsPass() {
        QCOMPARE(analyze("gpt-layers-long")["verdict"]["sample"]["tokens"], 14'000);
    }

    void aRingFullOfDecodingStillGivesTheStep() { QCOMPARE(analyze("h100-generate-ring")["verdict"]["step"], 4); }

    /// The figures are those of the same script with a lasting workspace.
    void aWorkspaceInEachProductHidesNoPart() {
        const QJsonValue saved = analyze("gpt-workspaces")["model"]["saved_bytes_by_part"];
        QCOMPARE(saved["mlp"].toInteger(), 432LL << 20);
        QCOMPARE(saved["attention"].toInteger() >> 20, 241);
    }

    /// T5 calls SDPA already, with a bias that keeps it from a fused kernel. DeBERTa has an attention and a loss of its
    /// own.
    void advisesFirstWhatCanBePasted() {
        for (const auto& [job, change] :
             {std::pair("h100-summaries", "split_long_batch=2"), std::pair("h100-masked-words", "length=704")}) {
            const QJsonArray items = analyze(job)["verdict"]["advice_items"].toArray();
            QCOMPARE(items[0]["changes"].toArray(), QJsonArray({change}));
            QCOMPARE(items[0]["fits"], true);
            for (const QJsonValue item : items) QVERIFY(!item["code"].toString().contains("set_attn_implementation"));
        }
    }

    void aKvCacheIsNoAttentionScores() { QCOMPARE(analyze("../runs/generate-tokens")["waste"].toArray().size(), 0); }

    void aWeightsCopyIsNoLabel() {
        for (const auto& [job, batch] : {std::pair("h100-resnet", 256), std::pair("h100-resnet-too-large", 2560)})
            QCOMPARE(test::run({"fit", folderOf(job), "--card", "80GB", "--json"}).json()["batch_size"], batch);
    }
};

QTEST_GUILESS_MAIN(JobsTest)
#include "jobs_test.moc"
