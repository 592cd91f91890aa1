#include "core/analysis/changes/complete.h"
#include "core/analysis/plan/what_if.h"
#include "tests/support/files.h"
#include "tests/support/table_text.h"
#include "tests/support/tiny_model.h"

#include <fstream>

using namespace hw;
using test::TinyModel;
using enum TinyModel::Gradients;

namespace {

void train(TinyModel& model, int steps = 1) {
    for (int step = 0; step < steps; ++step) {
        model.forward("main:2");
        model.backward();
        model.update();
    }
}

const StepFacts& factsOf(const StepTable& table, const StepSummary& step) {
    return table.around(table.history.blocks().madeIn(step.events).last());
}

QString kindsOf(const StepTable& table) {
    QString kinds;
    const Pass* previous = nullptr;
    for (const AllocId block : table.history.tracedBlocks())
        if (const Pass* pass = table.passOf(block); pass != nullptr && std::exchange(previous, pass) != pass)
            kinds += pass->trains()                       ? 'T'
                     : pass->kind == PassKind::Scoring    ? 'S'
                     : pass->kind == PassKind::Evaluation ? 'E'
                                                          : 'G';
    return kinds;
}

const Pass& lastPass(const StepTable& table) { return *table.passBefore(table.history.events().ids().last()); }

template <class Holds> Bytes bytesOf(const StepTable& table, AllocRange blocks, Holds holds) {
    Bytes total;
    for (const AllocId block : blocks)
        if (holds(table.around(block)[block])) total += table.history.sizeOf(block);
    return total;
}

constexpr Bytes weights{(TinyModel::vocabulary + TinyModel::layers * (2 + 14 * TinyModel::width)) * TinyModel::width *
                        2};

} // namespace

class TableTest : public QObject {
    Q_OBJECT
private slots:
    void inferenceOnlyFillsAGap() {
        Fact<int> fact;
        fact.infer(std::nullopt);
        QVERIFY(!fact.value());
        fact.infer(1);
        fact.infer(2);
        QVERIFY(fact.value() == 1 && fact.source() == FactSource::Inferred);
        fact.state(3);
        fact.infer(4);
        fact.state(5);
        QVERIFY(fact.value() == 3 && fact.source() == FactSource::Stated);
    }

    void findsUses() {
        TinyModel model;
        train(model, 2);
        const StepTable& table = model.table();
        const auto usedAs = [&](Use use) {
            return bytesOf(table, table.history.tracedBlocks(),
                           [use](const BlockFacts& row) { return row.use == use; });
        };
        QCOMPARE(usedAs(Use::Weights), weights);
        QCOMPARE(usedAs(Use::State), weights * 2);
        QCOMPARE(usedAs(Use::Gradient), weights * 2); // in each step
        QCOMPARE(usedAs(Use::Scratch), weights * 2);
    }

    void findsAPassForEachMicroBatch() {
        TinyModel model;
        for (int pass = 0; pass < 3; ++pass) {
            model.forward("main:2");
            model.backward();
        }
        model.update();
        QCOMPARE(kindsOf(model.table()), "TTT");
    }

    void callsThatOneBackwardPassUndoesAreOnePass() {
        TinyModel model;
        model.forward("main:2");
        model.forward("main:3");
        model.backward();
        model.update();
        const StepTable& table = model.table();
        QCOMPARE(kindsOf(table), "T");
        QCOMPARE(lastPass(table).calls.size(), 2U);
    }

    void aGradientScalerEndsNoPass() {
        TinyModel model;
        model.forward("main:2");
        model.trace.allocate(Bytes(4), "main:3 /torch/amp/grad_scaler.py|scale:1");
        model.backward();
        model.update();
        QCOMPARE(kindsOf(model.table()), "T");
    }

    void aRetryIsAPassOfItsOwn() {
        TinyModel model;
        train(model, 2);
        model.forward("main:2", On, 2);
        model.failInLayer("main:2");
        model.dropSaved();
        train(model);
        const StepTable& table = model.table();
        QCOMPARE(lastPass(table).layerCount(), TinyModel::layers);
        QVERIFY(table.passBefore(*table.failure)->cutShort && !lastPass(table).cutShort);
    }

    void findsKindsByFramesAndElseByPlace() {
        TinyModel model;
        model.forward("main:4 generate:1", Off);
        model.forward("main:5 score:1", Off);
        model.forward("main:2");
        model.backward();
        model.forward("main:6 look:1", Off);
        model.update();
        QCOMPARE(kindsOf(model.table()), "GSTE");
    }

    void numbersOnlyTheTrainedModelsLayers() {
        TinyModel model;
        model.forward("main:2");
        model.forward("main:3", Off);
        model.backward();
        model.update();
        const Pass& pass = lastPass(model.table());
        QCOMPARE(std::ssize(pass.layers), 2 * TinyModel::layers);
        QCOMPARE(pass.layerCount(), TinyModel::layers);
        QVERIFY(pass.layers.front().number == 1 && !pass.layers.back().number);
    }

    void namesTheLayerThatFailed() {
        TinyModel model;
        model.forward("main:2", On, 2);
        model.failInLayer("main:2");
        QVERIFY(lastPass(model.table()).failedLayer == 3);
    }

    void findsParts() {
        TinyModel model;
        train(model);
        const StepTable& table = model.table();
        const auto of = [&](ModelPart part) {
            return bytesOf(table, lastPass(table).forward, [part](const BlockFacts& row) { return row.part == part; });
        };
        QCOMPARE(of(ModelPart::Embedding), TinyModel::hidden);
        QCOMPARE(of(ModelPart::Norm), TinyModel::hidden * 2 * TinyModel::layers);
        QCOMPARE(of(ModelPart::AttentionScores), TinyModel::scores * TinyModel::layers);
        QCOMPARE(of(ModelPart::Mlp), TinyModel::hidden * 5 * TinyModel::layers);
        QCOMPARE(of(ModelPart::LogitsAndLoss) / mebibyte > 2 * (TinyModel::logits / mebibyte), true);
    }

    void aGradientThatIsAddedToAnotherIsAPiece() {
        TinyModel model;
        for (int pass = 0; pass < 2; ++pass) {
            model.forward("main:2");
            model.backward();
        }
        model.update();
        const StepTable& table = model.table();
        QCOMPARE(
            bytesOf(table, lastPass(table).blocks, [](const BlockFacts& row) { return row.use == Use::GradientPiece; }),
            weights);
    }

    void aCastOfTheLogitsGradientBelongsToThem() {
        TinyModel model;
        train(model);
        const StepTable& table = model.table();
        const AllocId cast = lastPass(table).backward;
        QCOMPARE(table.history.sizeOf(cast), TinyModel::logits / 2);
        QVERIFY(table.around(cast)[cast].part == ModelPart::LogitsAndLoss);
    }

    void findsThePrecisionAndTheMicroBatch() {
        TinyModel model;
        train(model, 2);
        const StepTable& table = model.table();
        QVERIFY(factsOf(table, table.steps.back()).halfPrecision.value() == true);
        const MicroBatch& batch = lastPass(table).batch;
        QVERIFY(batch.tokens == Tokens(TinyModel::tokens));
        QVERIFY(batch.rows.value() == TinyModel::rows && batch.rows.source() == FactSource::Inferred);
    }

    void anEmbeddingOfLabelsCountsNoTokens() {
        TinyModel model;
        model.embedded = TinyModel::hidden / 32;
        train(model, 2);
        QVERIFY(!lastPass(model.table()).batch.tokens);
    }

    void aFailedStepIsCompletedToWhatAWholeOneNeeds() {
        TinyModel whole;
        train(whole, 3);
        const Bytes need =
            std::ranges::max(whole.trace.counters(), {}, &test::TraceWriter::Counters::requested).requested;

        TinyModel model;
        train(model, 2);
        model.forward("main:2", On, 2);
        model.failInLayer("main:2");
        const StepTable& table = model.table();
        const Program step = complete(table, {table.steps.back().events.first, after(*table.failure)}, Rest::OrOfModel);
        QVERIFY(step.hasWholeSteps);
        QVERIFY(std::abs(step.demand() / need - 1) < 1e-3);
    }

    /// To accept a change, set HIGHWATER_WRITE_TABLES, run this, and read the difference.
    void matchesTheStoredTable_data() {
        QTest::addColumn<QString>("run");
        for (const char* run : {"changes/dpo-long-pair", "changes/eval-long", "changes/checkpointed-healthy",
                                "changes/homemade-first", "changes/vit-large-batch", "changes/gnn-large-graph"})
            QTest::newRow(run) << run;
    }
    void matchesTheStoredTable() {
        QFETCH(const QString, run);
        const RunPtr loaded = test::load({test::fixture(run.toStdString())});
        const auto table = tableToSimulate(loaded->analysis, *loaded->analysis.device(), *loaded->kept);
        std::string text;
        for (const StepSummary& step : std::span(table->steps).last(std::min<std::size_t>(2, table->steps.size())))
            text += test::textOf(*table, factsOf(*table, step));
        const std::string path = test::fixture("tables/" + run.section('/', 1).toStdString() + ".txt");
        if (qEnvironmentVariableIsSet("HIGHWATER_WRITE_TABLES")) std::ofstream(path) << text;
        QCOMPARE(QString::fromStdString(text).split('\n'), QString::fromStdString(test::bytesOf(path)).split('\n'));
    }
};

QTEST_GUILESS_MAIN(TableTest)
#include "table_test.moc"
