#include "core/frameworks/model_inputs.h"
#include "core/frameworks/optimizers.h"
#include "core/output/json/json_report.h"
#include "core/output/text/text_report.h"
#include "tests/support/files.h"

#include <QJsonDocument>

using namespace hw;

namespace {

/// A recording's table, with or without what its recorder states.
struct Table {
    Table(const std::string& file, bool stated) : history(read(file, stated), Progress()) {
        const TrainingLog log;
        table = tableOf(digest(history, {}, {log, logged, {}}, Progress()), {}, history, logged);
    }
    static Recording read(const std::string& file, bool stated) {
        Recording recording = test::read(test::bytesOf(test::fixture("recorder/" + file))).recordings.at(0);
        if (!stated) recording.stated.reset();
        return recording;
    }
    [[nodiscard]] std::vector<const Pass*> passes() const {
        std::vector<const Pass*> all;
        for (const AllocId block : history.tracedBlocks())
            if (const Pass* pass = table->passOf(block); pass != nullptr && !pass->calls.empty())
                if (all.empty() || all.back() != pass) all.push_back(pass);
        return all;
    }
    [[nodiscard]] bool copiesWeights(const Pass& pass) const {
        bool copies = false;
        for (const AllocId block : pass.forward) copies = copies || table->around(block)[block].use == Use::WeightCopy;
        return copies;
    }

    History history;
    LoggedSteps logged;
    std::unique_ptr<const StepTable> table;
};

/// JSON with single quotes, since moc cannot read raw strings.
std::shared_ptr<const StatedFacts> statedIn(const std::string& facts) {
    std::string json = "{'segments': [{'address': 0, 'total_size': 2097152, 'blocks': []}], 'device_traces': [], "
                       "'highwater_facts': " +
                       facts + "}";
    std::ranges::replace(json, '\'', '"');
    return test::read(json).recordings.at(0).stated;
}

std::int64_t rowsIn(std::vector<StatedInput> inputs, bool sequenceFirst = false, bool hasOthers = false) {
    StatedCall call;
    call.inputs = std::move(inputs);
    call.sequenceFirst = sequenceFirst;
    call.hasOtherInputs = hasOthers;
    return rowsOf(call).value_or(-1);
}

} // namespace

class StatedTest : public QObject {
    Q_OBJECT
private slots:
    // The values are those in tests/recorder/real/stated.py.
    void eachPassGetsItsOwnCallsFacts() {
        const Table stated("facts-1/rank0/oom.pickle.zst", true);
        QString passes;
        for (const Pass* pass : stated.passes()) {
            QCOMPARE(pass->batch.rows.source(), FactSource::Stated);
            passes += QString::number(*pass->batch.rows.value()) + (pass->meansToTrain.value().value() ? "T " : " ");
        }
        QCOMPARE(passes, "6T 10 6T 10 6T 10 6T ");
    }

    void inferenceAgreesOrIsSilent_data() {
        QTest::addColumn<QString>("file");
        for (const char* file : {"facts-1/rank0/oom.pickle.zst", "facts-1-first-step/rank0/oom.pickle.zst",
                                 "facts-1-trainer/rank0/snapshot.pickle.zst"})
            QTest::newRow(file) << file;
    }

    void inferenceAgreesOrIsSilent() {
        QFETCH(QString, file);
        const Table stated(file.toStdString(), true);
        const Table inferred(file.toStdString(), false);
        QVERIFY(!stated.passes().empty());
        for (const Pass* pass : stated.passes()) {
            const Pass& guess = *inferred.table->passOf(pass->forward.first);
            QVERIFY(!guess.meansToTrain.isKnown() && guess.batch.rows.source() != FactSource::Stated);
            const std::int64_t rows = pass->batch.rows.value().value();
            QCOMPARE(guess.batch.rows.value().value_or(rows), rows);
            // Before a second layer, nothing shows whether results are kept.
            if (!guess.cutShort || guess.layers.size() > 1)
                QCOMPARE(isTraining(inferred.history, guess), pass->meansToTrain.value().value());
            // These scripts use autocast only where they train.
            QVERIFY(!inferred.copiesWeights(guess) || pass->meansToTrain.value().value());
        }
    }

    void aFirstStepThatFailsEarlyIsTrainingWithItsOptimizer() {
        const Table stated("facts-1-first-step/rank0/oom.pickle.zst", true);
        QVERIFY(isTraining(stated.history, *stated.passes().at(0)));
        QCOMPARE(optimizerClassesOf(stated.history.recording), std::vector<std::string>{"SGD"});
        QVERIFY(optimizerClassesOf(Table::read("facts-1-first-step/rank0/oom.pickle.zst", false)).empty());
    }

    void rowsAreStatedOnlyWhereTheBatchSurelyComesFirst() {
        QCOMPARE(rowsIn({{"x", {2560, 3, 224, 224}, "float16"}, {"t", {2560}, "int64"}, {"n", {}, "int64"}}), 2560);
        QCOMPARE(rowsIn({{"input_ids", {64, 1}, "int64"}, {"position_ids", {1, 1}, "int64"}}, false, true), 64);
        QCOMPARE(rowsIn({{"x", {512, 40}, "float32"}}), 512);
        QCOMPARE(rowsIn({}), -1);
        QCOMPARE(rowsIn({{"tokens", {4096}, "int64"}}), -1);
        QCOMPARE(rowsIn({{"tokens", {35, 20}, "int64"}}), -1);
        QCOMPARE(rowsIn({{"source", {10, 32, 512}, "float32"}}, true), -1);
        QCOMPARE(rowsIn({{"x", {900, 16}, "float32"}, {"edge_index", {2, 5000}, "int64"}}), -1);
        QCOMPARE(rowsIn({{"x", {900, 16}, "float32"}, {"adjacency", {900, 900}, "float32"}}), -1);
        QCOMPARE(rowsIn({{"features", {900, 16}, "float32"}}, false, true), -1);
        QCOMPARE(rowsIn({{"images.0", {3, 800, 600}, "float32"}, {"images.1", {3, 640, 480}, "float32"}}), -1);
    }

    void theReportsShowTheSitesSourceAndTheModules() {
        const auto sourceIn = [](const Run& run) {
            return QJsonDocument::fromJson(QByteArray::fromStdString(jsonReport(run)))["verdict"]["site"]["source"];
        };
        const RunPtr run = test::load({test::fixture("recorder/facts-1")});
        const std::string source = "loss = nn.CrossEntropyLoss()(model.train()(ids).flatten(0, 1), ids.flatten())";
        QCOMPARE(sourceIn(*run).toString().toStdString(), source);
        VERIFY_CONTAINS(textReport(*run), "stated.py:41 reads: " + source);
        VERIFY_CONTAINS(textReport(*run), "forward (stated.py:17): norm, up");
        VERIFY_CONTAINS(textReport(*run), "forward (stated.py:30): blocks.*");
        QVERIFY(sourceIn(*test::load({test::fixture("recorder/version-1")})).isNull());
    }

    void anotherVersionAndWrongTypesAreIgnored() {
        for (const char* facts : {"{'version': 2, 'passes': [{'start_us': 5}]}", "[1]", "'text'", "null"})
            QVERIFY(!statedIn(facts));
        const auto stated = statedIn(
            "{'version': 1, 'passes': [7, {'start_us': 'x'}, {'start_us': 9, 'gradients': 'yes', 'autocast': 3, "
            "'inputs': [1, {'shape': [-4, 'x'], 'dtype': 2}]}, {'start_us': 5, 'end_us': 6, 'inputs': 1}], "
            "'optimizers': [{'class': 'f(); import os'}, {'class': 1}, {'class': 'Muon'}], "
            "'lines': [{'file': 'a.py', 'line': -1}, {'file': 'a.py', 'line': 3, 'source': 'x\\u001b[2J\\ny'}, "
            "{'file': 'a.py', 'line': 4, 'source': 'x', 'modules': 4}, {'file': 'a.py', 'line': 4, 'source': 'y'}]}");
        QCOMPARE(stated->calls.size(), 2U);
        QVERIFY(stated->callAt(Time(6)) == stated->calls.data() && stated->callAt(Time(7)) == nullptr);
        const StatedCall& open = *stated->callAt(Time(99));
        QVERIFY(!open.gradients && !rowsOf(open));
        QCOMPARE(stated->optimizers, std::vector<std::string>{"Muon"});
        const std::string source = stated->lines.at({"f", "a.py", 3}).source;
        QVERIFY(source.starts_with('x') && source.find_first_of("\x1b\n") == std::string::npos);
        QVERIFY(stated->lines.at({"f", "a.py", 4}).source.empty());
    }
};

QTEST_APPLESS_MAIN(StatedTest)
#include "stated_test.moc"
