#include "core/analysis/explore/block_identity.h"
#include "core/analysis/trace/categories.h"
#include "core/analysis/trace/model_calls.h"
#include "core/output/wording/model.h"
#include "tests/support/files.h"
#include "tests/support/made_up_run.h"
#include "tests/support/worded.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>

using namespace hw;

namespace {

std::string pathOf(const QString& name) { return test::fixture("models/" + name.toStdString() + ".pickle.zst"); }

QJsonObject truthOfModel(const QString& name) {
    const std::string text = test::bytesOf(test::fixture("models/" + name.toStdString() + ".json"));
    return QJsonDocument::fromJson(QByteArray::fromStdString(text)).object();
}

/// As PyTorch alone would have written it.
Recording withoutNames(const QString& name) {
    Recording recording = test::load({pathOf(name)})->kept->recording;
    recording.tensors.clear();
    return recording;
}

bool isNear(Bytes found, const QJsonValue& truth, double share) {
    return std::abs(found.real() - truth.toDouble()) <= share * truth.toDouble();
}

void addModels(const QStringList& patterns) {
    QTest::addColumn<QString>("name");
    for (const QString& file : QDir(QString::fromStdString(test::fixture("models"))).entryList(patterns))
        QTest::newRow(qPrintable(file.section('.', 0, 0))) << file.section('.', 0, 0);
}

const std::string modelCall = "main:5 forward:10";
const std::string adamStep = "main:8 /torch/optim/optimizer.py|wrapper:1 /adam.py|step:";

} // namespace

class ModelTest : public QObject {
    Q_OBJECT
private slots:
    void isInferredFromTheTraceAlone_data() { addModels({"*.json"}); }
    void isInferredFromTheTraceAlone() {
        QFETCH(const QString, name);
        const QJsonObject truth = truthOfModel(name);
        const DeviceDigest device = test::digestOf(withoutNames(name));
        QVERIFY(device.model);
        const ModelSummary& model = *device.model;
        QCOMPARE(model.layers, truth["layers"].toInt());
        QCOMPARE(model.failedLayer.value_or(0), truth["failing_layer"].toInt());
        QVERIFY(isNear(model.parameters, truth["parts"]["parameters"], 0.03)); // with the buffers
        QVERIFY(isNear(model.gradients, truth["parts"]["gradients"], 0.01));
        QVERIFY(isNear(model.optimizerState, truth["parts"]["optimizer_state"], 0.01));
        QVERIFY(isNear(model.demand, truth["demand_bytes"], 0.01));
        QStringList waste;
        for (const Waste& each : model.waste) waste << QString::fromUtf8(keyOf(each.kind).data());
        waste.sort();
        QCOMPARE(waste, truth["waste"].toVariant().toStringList());
    }

    void callsThatFollowEachOtherAreSearchedForOnce() {
        test::TraceWriter trace;
        for (int stretch = 0; stretch < 2; ++stretch) {
            for (int call = 0; call < 5; ++call)
                for (const char* line : {"forward:10 /torch/nn/functional.py|embedding:1", "forward:11", "forward:12"})
                    trace.free(trace.allocate(mebibyte, std::string("main:5 ") + line));
            trace.free(trace.allocate(mebibyte, "main:6"));
        }
        const HistoryPtr history = trace.history();
        const std::span<const AllocRange> calls = modelCallsAround(*history, AllocId{14});
        QCOMPARE(calls.size(), 5U);
        QCOMPARE(modelCallsAround(*history, AllocId{0}).data(), calls.data());
        QVERIFY(modelCallOf(*history, AllocId{5}) == (AllocRange{AllocId{3}, AllocId{6}}));
        QVERIFY(modelCallOf(*history, AllocId{16}) == (AllocRange{AllocId{16}, AllocId{19}}));
    }

    void inferenceAgreesWithTheRecordersNames_data() { addModels({"*-start.json", "*-late.json"}); }
    void inferenceAgreesWithTheRecordersNames() {
        QFETCH(const QString, name);
        const HistoryPtr named = test::load({pathOf(name)})->kept;
        const History inferred(withoutNames(name), Progress());
        // Old blocks of one size cannot be told apart, so only their sums can be right.
        CategoryBytes stated;
        CategoryBytes found;
        for (const AllocId block : named->blocks().ids())
            if (const NamedTensor* tensor = tensorIn(*named, block)) {
                QCOMPARE(named->categories[block], tensor->category);
                stated[tensor->category] += named->blocks().requested[block];
                found[inferred.categories[block]] += named->blocks().requested[block];
            }
        QVERIFY(stated.total() > mebibyte * 100);
        for (const CategoryName& each : categories)
            QVERIFY2(std::abs((found[each.category] - stated[each.category]) / stated.total()) < 0.03, each.key.data());
    }

    void aWholeStepAtTheEndsOfTheTraceIsWhole() {
        const DeviceDigest device = test::digestOf(withoutNames("gpt-late"));
        QCOMPARE(device.steps.size(), 1);
        QVERIFY(device.steps[0].complete);
    }

    void equalPassesAreSteps() {
        QCOMPARE(test::digestOf(withoutNames("forward-with-grad")).steps.size(), 4);
    } // of five, the first is not recorded

    // The script's GPT has 9 layers of 12 heads, and gets 6 rows of 1,024 tokens.
    void namesScoresWithTheirLayerAndShape() {
        const RunPtr run = test::load({pathOf("gpt-start")});
        const History& history = *run->kept;
        constexpr Bytes scores{std::int64_t{6} * 12 * 1024 * 1024 * 4};
        const ModelSummary& model = *run->analysis.model();
        QCOMPARE(model.savedByPart.at(ModelPart::AttentionScores).count % (scores * 9).count, 0);
        QCOMPARE(model.layerClass, "Block");
        const ModuleIndex modules(run->analysis, run->keptId, history, Progress());
        std::set<std::int64_t> layers;
        for (const AllocId block : history.blocks().madeIn(run->analysis.device()->steps.at(1).events)) {
            if (history.blocks().requested[block] != scores || history.madeByBackward(block)) continue;
            const BlockIdentity identity = identityOf(history, &modules, block);
            QCOMPARE(identity.part, ModelPart::AttentionScores);
            QCOMPARE(shapeTextOf(identity), "6 × 12 × 1,024 × 1,024 × float32");
            layers.insert(identity.layer.value_or(0));
        }
        QCOMPARE(layers, (std::set<std::int64_t>{1, 2, 3, 4, 5, 6, 7, 8, 9}));
    }

    void tellsAttentionFromTheMlpWithoutAnyName() {
        const ModelSummary model = *test::digestOf(withoutNames("translator-late")).model;
        for (const ModelPart part : {ModelPart::Attention, ModelPart::Mlp, ModelPart::Norm})
            QVERIFY(model.savedByPart.contains(part));
        QVERIFY(!model.savedByPart.contains(ModelPart::AttentionScores));
        // Each MLP keeps tensors of 6, 3 and 3 times the width of 512, for 32 rows of 320 or 256 tokens in float32.
        constexpr std::int64_t ofMlps = std::int64_t{12} * 512 * 4 * 32 * (6 * 320 + 4 * 256);
        QCOMPARE(model.savedByPart.at(ModelPart::Mlp), Bytes(ofMlps));
    }

    void saysWhenNoBatchCanFit() {
        const test::Worded verdict = test::load({pathOf("first-forward-model")});
        QCOMPARE(verdict.cause.key, "too_large");
        VERIFY_CONTAINS(verdict.text.headline, "in layer 14 of 24 because the model is too large for any batch");
        QVERIFY(test::find(verdict.advice, AdviceKind::SplitBatch) == nullptr);
        const test::Worded smaller = test::load({pathOf("first-forward-batch")});
        QVERIFY(test::find(smaller.evidence, EvidenceKind::NoBatchFits) == nullptr);
    }

    void aParameterThatTheOptimizerReplacesStaysOne() {
        test::TraceWriter trace;
        Address weight = trace.allocate(mebibyte * 20, "main:1 net.py|__init__:3 linear.py|__init__:9");
        trace.free(trace.allocate(mebibyte * 30, modelCall));
        trace.allocate(mebibyte * 20, adamStep + "4");
        trace.free(std::exchange(weight, trace.allocate(mebibyte * 20, adamStep + "7")));
        const HistoryPtr history = trace.history();
        const CategoryBytes held = history->categoryBytesAt(history->events().ids().last());
        QCOMPARE(held[Category::Parameters], mebibyte * 20);
        QCOMPARE(held[Category::OptimizerState], mebibyte * 20);
    }

    void aHomemadeKvCacheIsKnownByItsGrowth() {
        test::TraceWriter trace;
        std::array<std::optional<Address>, 3> layers;
        for (int length = 10; length < 15; ++length)
            for (std::optional<Address>& cache : layers)
                if (const auto old = std::exchange(cache, trace.allocate(mebibyte * 2 * length, modelCall)))
                    trace.free(*old);
        const HistoryPtr history = trace.history();
        QCOMPARE(history->categoryBytesAt(history->events().ids().last()).largest(), Category::KvCache);
    }

    void aLargerBatchAfterTwoStepsIsNoNormalStep() {
        test::TraceWriter trace;
        const std::string embedding = modelCall + " /torch/nn/functional.py|embedding:1";
        for (const int step : {1, 2, 3}) {
            const std::int64_t rows = step == 3 ? 5 : 2;
            trace.open("step " + std::to_string(step));
            const Address input = trace.allocate(mebibyte * 10 * rows, embedding);
            if (step == 3)
                trace.fail(gibibyte * rows, "main:5 forward:11", gibibyte * 2);
            else
                trace.free(trace.allocate(gibibyte * rows, "main:5 forward:11"));
            trace.free(input);
            trace.close();
        }
        QCOMPARE(test::analysisOf({test::digestOf(trace.recording())}).verdict.cause.key, "step_changed");
    }

    void aRingThatBeginsWithinAPassGivesNoCountOfLayers() {
        test::TraceWriter trace;
        std::vector<Address> saved;
        for (int layer = 0; layer < 6; ++layer)
            for (const char* line : {" layer.py|forward:3", " layer.py|forward:4"})
                saved.push_back(trace.allocate(mebibyte * 20, modelCall + line));
        trace.allocate(mebibyte * 20);
        for (const Address block : saved) trace.free(block);
        QCOMPARE(test::digestOf(trace.recording()).model->layers, 6);
        QCOMPARE(test::digestOf(trace.recording(8)).model->layers, std::nullopt);
    }

    void aRiseInEachOfThreeStepsIsALeakAtLowConfidence() {
        for (const bool keeps : {true, false}) {
            test::TraceWriter trace;
            std::optional<Address> last;
            for (int step = 1; step <= 3; ++step) {
                trace.open("step " + std::to_string(step));
                const auto old = std::exchange(last, trace.allocate(mebibyte * 40, "main:7"));
                if (old && !keeps) trace.free(*old);
                trace.close();
            }
            const Verdict verdict = test::analysisOf({test::digestOf(trace.recording())}).verdict;
            QCOMPARE(verdict.cause.key, keeps ? "leak" : "none");
            QCOMPARE(verdict.confidence == Confidence::Low, keeps);
        }
    }
};

QTEST_APPLESS_MAIN(ModelTest)
#include "model_test.moc"
