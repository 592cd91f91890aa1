#include "core/analysis/explore/block_identity.h"
#include "core/analysis/trace/backward_ties.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

#include <QJsonArray>

using namespace hw;
using test::run;

namespace {

const std::string gpt = test::fixture("models/gpt-late.pickle.zst");

} // namespace

class ModelCommandsTest : public QObject {
    Q_OBJECT
private slots:
    void aHealthyRunsVerdictExplainsItsPeak() {
        const std::string text = run({"analyze", "--full", gpt}).out;
        for (const char* part : {"Memory is highest in the backward pass", "Each of the 9 layers saves",
                                 "Attention stores its scores, at networks.py:", "Layers (Block)"})
            VERIFY_CONTAINS(text, part);
    }

    void aRunThatExceedsTheGpuSaysSo() {
        const test::Ended ended = run({"analyze", "--full", gpt, "--card", "8GB"});
        VERIFY_CONTAINS(ended.out, "The run would not fit in 8.00 GiB");
        QVERIFY(ended.out.find("Near miss") == std::string::npos);
    }

    void aSnapshotWithoutHistoryCannotTell() {
        const std::string path = test::fixture("models/no-history.snapshot");
        const std::string text = run({"analyze", "--full", path}).out;
        VERIFY_CONTAINS(text, "cannot tell");
        VERIFY_CONTAINS(text, "_record_memory_history");
        QVERIFY(text.find("No failure") == std::string::npos);
        QVERIFY(run({"analyze", "--full", path, "--json"}).json()["model"].isNull());
    }

    void exportsTheTreeOfCalls() {
        const test::Ended ended = run({"export", gpt, "--to", "csv", "--table", "model", "-o", "-"});
        QVERIFY(ended.out.starts_with("rank,device,depth,function,file,line,part,saved_bytes,layers,"));
        // The MLP saves two tensors of 6 × 1,024 tokens and width 3,072, in float32.
        constexpr std::int64_t each = std::int64_t{2} * 6 * 1024 * 3072 * 4;
        VERIFY_CONTAINS(ended.out, "\"mlp\"," + std::to_string(9 * each) + ",9," + std::to_string(each) + ",");
        QCOMPARE(run({"export", test::runFolder("no-stacks"), "--to", "csv", "--table", "model", "-o", "-"}).status, 2);
    }

    void comparesByPartAndLayer() {
        const QJsonValue saved =
            run({"compare", test::fixture("models/vit-late.pickle.zst"), gpt, "--json"}).json()["saved_for_backward"];
        const QJsonArray layers = saved["layers"].toArray();
        QCOMPARE(layers.size(), 12);
        QVERIFY(layers[8]["head_bytes"].toInteger() > 0 && layers[9]["head_bytes"].toInteger() == 0);
        const QJsonArray parts = saved["parts"].toArray();
        QVERIFY(std::any_of(parts.begin(), parts.end(), [](const QJsonValue& part) {
            return part["part"] == "attention_scores" && part["base_bytes"] == 0 && part["delta_bytes"].toInteger() > 0;
        }));
    }

    void readsWhatNewerPyTorchRecords() {
        const HistoryPtr history = test::load({test::fixture("models/newer-fields.snapshot")})->kept;
        const AllocId labelled{0};
        const AllocId compiled{1};
        const AllocId ofBackward{2};
        QCOMPARE(identityOf(*history, nullptr, labelled).label, "reward model");
        QCOMPARE(identityOf(*history, nullptr, labelled).operatorName, "softmax");
        QVERIFY(history->events().noteOf(history->blocks().allocatedAt[labelled]).pool != defaultPool);
        QCOMPARE(identityOf(*history, nullptr, compiled).label, "");
        QCOMPARE(history->siteOf(compiled), (Frame{"f", "net.py", 7}));
        QCOMPARE(tiedSiteOf(*history, ofBackward), (Site{{"forward", "net.py", 21}, false}));
    }
};

QTEST_APPLESS_MAIN(ModelCommandsTest)
#include "model_commands_test.moc"
