#include "tests/support/command.h"
#include "tests/support/files.h"

#include <QDir>
#include <QJsonArray>

using namespace hw;

namespace {

constexpr qint64 contextBytes = 620LL << 20; // outside the allocator, in the recorded runs

std::string folderOf(const QString& name) { return test::fixture("changes/" + name.toStdString()); }

QJsonValue rerunsOf(const QString& name) {
    QFile file(QString::fromStdString(folderOf(name)) + ".json");
    return file.open(QIODevice::ReadOnly) ? QJsonDocument::fromJson(file.readAll()).object() : QJsonObject();
}

QStringList recordedRuns() {
    QStringList names = QDir(QString::fromStdString(folderOf(""))).entryList({"*.json"});
    return names.replaceInStrings(".json", "");
}

QJsonValue ask(const std::string& command, const QString& name, std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {command, folderOf(name), "--json"});
    return test::run(flags).json();
}

std::vector<std::string> onItsOwnGpu(const QString& name, std::vector<std::string> flags = {}) {
    flags.insert(flags.end(),
                 {"--capacity", std::to_string(rerunsOf(name)["capacity_bytes"].toInteger() - contextBytes)});
    return flags;
}

QJsonArray adviceOf(const QString& name) { return ask("analyze", name)["verdict"]["advice_items"].toArray(); }

QString changesOf(const QJsonValue& item) { return item["changes"].toVariant().toStringList().join('+'); }

QStringList allChangesOf(const QJsonArray& items) {
    QStringList all;
    for (const QJsonValue item : items) all.append(changesOf(item));
    return all;
}

} // namespace

/// The right answers are those of real reruns, which tests/rig/measure_changes.py made.
class ChangesTest : public QObject {
    Q_OBJECT
private slots:
    void predictsEachRerun_data() {
        QTest::addColumn<QString>("run");
        QTest::addColumn<QString>("changes");
        for (const QString& run : recordedRuns())
            for (const QString& changes : rerunsOf(run)["changes"].toObject().keys())
                QTest::newRow(qPrintable(run + " " + changes)) << run << changes;
    }
    void predictsEachRerun() {
        QFETCH(const QString, run);
        QFETCH(const QString, changes);
        const QJsonObject real = rerunsOf(run)["changes"][changes].toObject();
        const QJsonValue answer = ask("whatif", run, onItsOwnGpu(run, {"--change", changes.toStdString()}));
        QVERIFY(!answer["fits"].toBool() || real["fits"].toBool());

        QEXPECT_FAIL("dpo-long-pair packing", "The shorter answer of each pair is not logged", Continue);
        QEXPECT_FAIL("checkpointed-healthy batch_size=8", "More samples have a longer one among them", Continue);
        QEXPECT_FAIL("first-optimizer-step offload_optimizer", "The second step has longer samples", Continue);
        for (const char* row : {"homemade-first checkpointing", "homemade-first fused_attention", "homemade-first bf16",
                                "homemade-first fused_attention+chunked_loss=8"})
            QEXPECT_FAIL(row, "A loss that never ran is taken to be in float32", Continue);
        const double error = answer["demand_bytes"].toDouble() / real["peak_allocated_bytes"].toDouble() - 1;
        QVERIFY2(std::abs(error) <= 0.05, qPrintable(QString::number(error)));
    }

    void theDemandOfAnUnchangedRunIsTheModels() {
        for (const QString& run : recordedRuns()) {
            const double real = rerunsOf(run)["demand_bytes"].toDouble();
            QVERIFY2(std::abs(ask("whatif", run)["demand_bytes"].toDouble() / real - 1) < 0.04, qPrintable(run));
            QVERIFY2(std::abs(ask("analyze", run)["model"]["demand_bytes"].toDouble() / real - 1) < 0.04,
                     qPrintable(run));
        }
    }

    /// Packed, its rows are longer than its sliding window, and the rerun ran out of memory for the masks.
    void promisesNoPackThatMayNeedMasks() {
        QVERIFY(!ask("whatif", "mistral-growth", {"--change", "packing", "conf=expandable_segments:True"})["fits"]
                     .toBool());
    }

    void resizesThePromptsOfARunThatOnlyGenerates() {
        const QString run = "../jobs/generate-long";
        for (const char* change : {"length=8192", "split_batch=4"}) {
            const double real = rerunsOf(run)["changes"][change]["peak_allocated_bytes"].toDouble();
            QVERIFY2(std::abs(ask("whatif", run, {"--change", change})["demand_bytes"].toDouble() / real - 1) < 0.05,
                     change);
        }
    }

    void shorterLengthsFitToo() {
        const QString run = "../jobs/generate-long";
        const int longest = ask("whatif", run)["longest_that_fits"].toInt();
        for (int length = longest; length > longest - 600; length -= 50)
            QCOMPARE(ask("whatif", run, {"--length", std::to_string(length)})["fits"], true);
    }

    void aChangeThatEndsALeakNeedsNoMoreThanItReserves() {
        const QJsonValue answer = ask("whatif", "../loops/leak-and-long-sample", {"--change", "no_grad"});
        QVERIFY(answer["demand_bytes"].toDouble() <= answer["peak_reserved_bytes"].toDouble());
    }

    void morePartsThanSamplesCostNoMore() {
        QCOMPARE(ask("whatif", "dpo-long-pair", {"--change", "split_batch=16"})["slowdown"],
                 ask("whatif", "dpo-long-pair", {"--change", "split_batch=4"})["slowdown"]);
    }

    void wordsACostWithoutAFigure() {
        const std::string text = test::run({"whatif", folderOf("gpt2-long"), "--change", "checkpointing"}).out;
        VERIFY_CONTAINS(text, "It may be slower, as it recomputes the layers.");
        QVERIFY(ask("whatif", "gpt2-long", {"--change", "checkpointing"})["slowdown"].toDouble() > 0);
    }

    void aFewRisingBatchesAreNotSurelyNormal() {
        QCOMPARE(ask("analyze", "mistral-growth")["verdict"]["confidence"], "medium");
    }

    void aChangeThatCannotApplyLeavesTheRunAsItIs() {
        const QJsonValue answer = ask("whatif", "checkpointed-healthy", {"--change", "checkpointing", "bf16"});
        QCOMPARE(answer["demand_bytes"], ask("whatif", "checkpointed-healthy")["demand_bytes"]);
        const QString notes = answer["devices"][0]["notes"].toVariant().toStringList().join(' ');
        VERIFY_CONTAINS(notes.toStdString(), "checkpointing is left out");
        VERIFY_CONTAINS(notes.toStdString(), "bf16 is left out");
    }

    void namesWhatIsWrongWithAChange() {
        for (const auto& [change, message] : {std::pair("checkpoint", "is no change"),
                                              {"split_batch", "needs a whole number"},
                                              {"split_batch=0", "needs a whole number"},
                                              {"shard=2.5", "needs a whole number"},
                                              {"bf16=1", "takes no value"},
                                              {"shard=2,shard=4", "contradicts"}}) {
            const test::Ended ended = test::run({"whatif", folderOf("gemma-late"), "--change", change});
            QCOMPARE(ended.status, exitBadInput);
            VERIFY_CONTAINS(ended.err, message);
        }
        QCOMPARE(test::run({"whatif", "--change", "bf16", folderOf("gemma-late")}).status, exitDone);
    }

    void theFirstAdviceOnAFailureFits() {
        for (const QString& run : recordedRuns()) {
            if (ask("analyze", run)["failures"].toArray().isEmpty()) continue;
            const QJsonValue first = adviceOf(run).first();
            QVERIFY2(first["fits"].toBool() && !first["loses_data"].toBool(), qPrintable(run));
            // What advice names, whatif takes, and says the same of.
            const QJsonValue again = ask("whatif", run, {"--change", changesOf(first).toStdString()});
            QVERIFY2(again["fits"].toBool(), qPrintable(run));
            QCOMPARE(again["demand_bytes"], first["demand_bytes"]);
        }
    }

    void adviceIsInTheUsersOwnUnits() {
        const auto text = [](const char* run) { return test::run({"analyze", "--full", folderOf(run)}).out; };
        VERIFY_CONTAINS(text("dpo-long-pair"), "micro-batches of 2 pairs instead of 4");
        VERIFY_CONTAINS(text("eval-long"), "Evaluate in batches of 4 instead of 8");
        VERIFY_CONTAINS(text("whisper-long"), "micro-batches of 8 samples instead of 16");
        VERIFY_CONTAINS(text("opt-first-pass"), "samples instead of 8"); // its mask is as large as the positions of 2
        VERIFY_CONTAINS(text("vit-large-batch"), "samples instead of 256");
    }

    /// Whisper's cap cuts one sample in 80, and checkpointing slows every step.
    void adviceIsRankedByItsCostOverTheWholeRun() {
        for (const char* run : {"dpo-long-pair", "gpt2-long", "whisper-long"}) {
            const QStringList changes = allChangesOf(adviceOf(run));
            const auto placeOf = [&](const QString& kind) { return changes.indexOf(QRegularExpression(kind + ".*")); };
            QVERIFY(placeOf("length=") >= 0);
            QVERIFY(placeOf("split_long_batch=") >= 0 && placeOf("split_long_batch=") < placeOf("split_batch="));
            if (run == std::string_view("whisper-long")) QVERIFY(placeOf("length=") < placeOf("checkpointing"));
        }
        QCOMPARE(adviceOf("whisper-long").at(2)["reach"].toDouble(), 1.0 / 80);
    }

    void aHealthyRunIsToldWhatIsFreeFirst() {
        const QJsonArray items = adviceOf("late-one-step");
        QCOMPARE(allChangesOf(items).mid(0, 2), QStringList({"fused_attention", "early_zero_grad"}));
        QVERIFY(allChangesOf(items).contains("checkpointing"));
        QVERIFY(items[0]["fits"].isNull());
        QVERIFY(items[2]["slowdown"].toDouble() > 0);
    }

    void theUsualBatchIsSimulatedAsItRan() {
        for (const char* run : {"dpo-long-pair", "gpt2-long", "whisper-long", "gnn-large-graph"}) {
            QList<double> peaks;
            for (const QJsonValue peak : rerunsOf(run)["step_peaks"].toArray()) peaks.append(peak.toDouble());
            peaks = peaks.mid(1, peaks.size() - 2); // the first has no optimizer's state, and the last failed
            std::ranges::sort(peaks);
            double simulated = 0;
            for (const QJsonValue item : ask("analyze", run)["verdict"]["evidence_items"].toArray())
                if (item["values"]["usual_batch"].toBool()) simulated = item["values"]["peak"].toDouble();
            QVERIFY2(simulated > 0.95 * peaks[(peaks.size() - 1) / 2] && simulated < 1.05 * peaks[peaks.size() / 2],
                     run);
        }
    }

    void fitRanksByCost() {
        const QJsonArray options = ask("fit", "late-one-step", {"--card", "32GB"})["options"].toArray();
        const QStringList order{"free", "slower", "other_numerics", "more_gpus", "loses_data"};
        QList<qsizetype> ranks;
        for (const QJsonValue option : options) {
            QVERIFY(option["fits"].toBool());
            ranks.append(order.indexOf(option["cost"].toString()));
        }
        QCOMPARE(changesOf(options.first()), "fused_attention");
        QVERIFY(std::ranges::is_sorted(ranks));
        QCOMPARE(ranks.last(), 4);
    }

    void fitLeavesOutWhatItIsToldTo() {
        const QJsonArray options =
            ask("fit", "late-one-step",
                {"--card", "32GB", "--without", "fused_attention", "checkpointing,length"})["options"]
                .toArray();
        QVERIFY(!options.isEmpty());
        QVERIFY(!allChangesOf(options).join(' ').contains(QRegularExpression("fused_attention|checkpointing|length")));
    }

    void fitGivesTheLimitsOfOneRun() {
        // Reruns with 4 samples need 41.2 GiB, and with samples of 700 tokens 10.7 GiB.
        QCOMPARE(ask("fit", "gemma-late", {"--capacity", "40GB", "--headroom", "0%"})["largest_batch"].toInt(), 3);
        const int longest =
            ask("fit", "gemma-late", {"--capacity", "10.7GB", "--headroom", "0%"})["longest_that_fits"].toInt();
        QVERIFY2(longest > 500 && longest < 700, qPrintable(QString::number(longest)));
    }

    void fitSaysWhatCheckpointingCanGo() {
        const QJsonValue roomy = ask("fit", "checkpointed-healthy", {"--card", "40GB"});
        QVERIFY(roomy["fits"].toBool());
        QCOMPARE(changesOf(roomy["less_checkpointing"]), "no_checkpointing");
        QVERIFY(changesOf(ask("fit", "checkpointed-healthy", {"--card", "16GB"})["less_checkpointing"])
                    .startsWith("no_checkpointing="));
    }

    void fitPromisesNothingToALeak() {
        const QJsonObject answer = test::run({"fit", test::runFolder("leak"), "--card", "80GB", "--json"}).json();
        QVERIFY(answer["fits"].isNull());
        for (const QJsonValue option : answer["options"].toArray()) QVERIFY(!option["fits"].toBool());
    }

    void fitSaysWhatItLacks() {
        VERIFY_CONTAINS(test::run({"fit", folderOf("late-one-step")}).err, "no input states the GPU's size");
        VERIFY_CONTAINS(test::run({"fit", folderOf("gpt2-long") + "/train.log"}).err, "needs a history");
    }

    void theGatePassesTheRunThatCuredAFailure() {
        const test::Ended ended = test::run({"compare", folderOf("second-micro-batch"),
                                             folderOf("second-micro-batch-cured"), "--fail-above", "0%", "--json"});
        QCOMPARE(ended.status, exitDone);
        QVERIFY(QJsonValue(ended.json())["gate"]["passed"].toBool());
        QCOMPARE(changesOf(QJsonValue(ended.json())), "split_batch=2");
    }

    void compareNamesAChangeThatWasUndone() {
        const QJsonValue answer = ask("compare", "late-one-step-fused", {folderOf("late-one-step")});
        QCOMPARE(answer["changes_undone"].toVariant().toStringList(), QStringList{"fused_attention"});
        QVERIFY(answer["changes"].toArray().isEmpty());
    }
};

QTEST_GUILESS_MAIN(ChangesTest)
#include "changes_test.moc"
