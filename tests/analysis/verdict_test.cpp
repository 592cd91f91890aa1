#include "core/output/wording/warnings.h"
#include "tests/support/files.h"
#include "tests/support/trace_writer.h"
#include "tests/support/worded.h"

#include <QJsonArray>
#include <fmt/format.h>

using namespace hw;

namespace {

QJsonObject failedStepOf(const QString& name) {
    const QJsonObject truth = test::truthOf(name);
    for (const auto& step : truth["steps"].toArray())
        if (step.toObject()["step"] == truth["failed_steps"].toArray().last()) return step.toObject();
    return {};
}

using test::joined;
using test::Worded;

std::string message(std::string_view requested, std::string_view rest = "") {
    return fmt::format("CUDA out of memory. Tried to allocate {}. GPU 0 has a total capacity of 80.00 GiB of which "
                       "1.00 GiB is free. {}"
                       "Of the allocated memory 76.00 GiB is allocated by PyTorch, and 2.00 GiB is reserved by PyTorch "
                       "but unallocated.\n",
                       requested, rest);
}

/// A log of steps with these longest samples, of which the last fails.
Worded verdictOnLengths(const std::vector<int>& lengths, const std::string& ending) {
    std::string log;
    std::string samples;
    for (std::size_t i = 0; i < lengths.size(); ++i) {
        samples += fmt::format("{{\"step\": {0}, \"id\": \"s{0}\", \"seq_len\": {1}}}\n", i + 1, lengths[i]);
        if (i + 1 < lengths.size()) log += fmt::format("step {} loss 1.0\n", i + 1);
    }
    return test::loadFiles({{"train.log", log + ending}, {"samples.jsonl", samples}});
}

} // namespace

class VerdictTest : public QObject {
    Q_OBJECT
private slots:
    void namesThePlantedSample_data() {
        QTest::addColumn<QString>("name");
        for (const char* name : {"demo", "skips", "ranks", "no-stacks", "ring"}) QTest::newRow(name) << name;
    }

    void namesThePlantedSample() {
        QFETCH(QString, name);
        const QJsonObject expected = failedStepOf(name);
        const RunPtr run = test::load({test::runFolder(name)});
        const Analysis& analysis = run->analysis;
        QCOMPARE(analysis.verdict.cause, cause::outlierSample);
        QCOMPARE(analysis.failures.size(), 1U);
        QCOMPARE(analysis.failure()->step, expected["step"].toInteger());
        QCOMPARE(analysis.failure()->rank, test::truthOf(name)["rank"].toInt());
        QCOMPARE(analysis.verdict.sample->id, expected["longest_sample"].toString().toStdString());
        QCOMPARE(analysis.verdict.sample->tokens, Tokens(expected["max_len"].toInteger()));
        QVERIFY(expected["microbatch_tokens"].toArray().contains(
            qint64{analysis.verdict.sample->batchTokens.value_or(Tokens()).count}));
    }

    void infersTheBatchFromASnapshotAlone() {
        for (const char* name : {"demo", "trainer"}) {
            const Worded verdict = test::load({test::runFolder(name) + "/snapshot.pickle.zst"});
            QCOMPARE(verdict.cause, cause::outlierSample);
            QVERIFY(verdict.sample->id.empty() && verdict.sample->inferred);
            QCOMPARE(verdict.sample->tokens, Tokens(failedStepOf(name)["max_len"].toInteger()));
            QCOMPARE(verdict.sample->batchTokens,
                     Tokens(failedStepOf(name)["microbatch_tokens"].toArray().last().toInteger()));
            VERIFY_CONTAINS(verdict.text.headline, "inferred");
        }
    }

    void blamesNoSampleForOtherFaults_data() {
        QTest::addColumn<QString>("name");
        for (const char* name : {"leak", "growth", "experts", "cap", "neighbour"}) QTest::newRow(name) << name;
    }

    void blamesNoSampleForOtherFaults() {
        QFETCH(QString, name);
        const std::string folder = test::runFolder(name);
        for (const std::string& path : {folder, folder + "/snapshot.pickle.zst", folder + "/train.log"}) {
            const RunPtr run = test::load({path});
            const std::string cause(run->analysis.verdict.cause.key);
            QVERIFY2(cause == "undetermined" || cause == test::truthOf(name)["cause"].toString().toStdString(),
                     std::string(path).append(": ").append(cause).c_str());
            QCOMPARE(run->analysis.failure()->step, failedStepOf(name)["step"].toInteger());
        }
    }

    void blamesNothingInAHealthyRun() {
        QCOMPARE(test::load({test::runFolder("rounding")})->analysis.verdict.cause, cause::none);
    }

    // The demo's model has 4 layers of width 1,536 and 8,960, and a vocabulary of 151,936, all in bfloat16.
    void accountsForTheDemosBytes() {
        const RunPtr run = test::load({test::runFolder("demo")});
        const Analysis& analysis = run->analysis;
        const Bytes parameters(2 *
                               (2 * 151'936LL * 1536 + 4 * (3 * 8960LL * 1536 + 2 * 1536LL * 1536 + 2 * 256LL * 1536)));
        const CategoryBytes& bytes = analysis.failure()->traced->state.categories;
        QVERIFY(std::abs(bytes[Category::Parameters] / parameters - 1) < 0.01);
        QVERIFY(std::abs(bytes[Category::OptimizerState] / parameters - 2) < 0.02);
        QCOMPARE(bytes[Category::LogitsAndLoss].roundedUpTo(mebibyte * 2),
                 Bytes(75'000LL * 151'936 * 2).roundedUpTo(mebibyte * 2));
        QCOMPARE(fill("{it}", {{"it", analysis.verdict.factoring->value()}}), "75,000 tokens × 151,936 × 4 B");
        QCOMPARE(fill("{one:logged}, {two:logged}", {{"one", 1}, {"two", 2}}), "1 logged step, 2 logged steps");
        QVERIFY(std::abs((analysis.budget.used() + *analysis.failure()->figures.free) / *analysis.budget.capacity - 1) <
                0.001);

        const std::vector<SiteUsage>& sites = analysis.device()->sites;
        const auto activation = std::ranges::find_if(
            sites, [](const SiteUsage& usage) { return usage.site.file.ends_with("activations.py"); });
        QCOMPARE(activation->bytesPerToken, Bytes(4LL * 8960 * 2));
    }

    void aStackThatServesEveryLayerIsNotAllLogits() {
        test::TraceWriter trace;
        for (int layer = 0; layer < 6; ++layer) trace.allocate(mebibyte * 20, "main:1 forward:5");
        trace.allocate(mebibyte * 100, "main:1 forward:5");
        trace.allocate(mebibyte * 200, "main:2 cross_entropy:9");
        const HistoryPtr history = trace.history();
        QCOMPARE(history->categoryBytesAt(history->events().ids().last())[Category::LogitsAndLoss], mebibyte * 300);
    }

    void gradientsAreAsLargeAsParameters() {
        const RunPtr run = test::load({test::runFolder("demo")});
        const CategoryBytes bytes = run->kept->categoryBytesAt(before(run->kept->optimizer.spans.at(3).first));
        QVERIFY(std::abs(bytes[Category::Gradients] / bytes[Category::Parameters] - 1) < 0.01);
    }

    void aLogAloneRevealsTheLengthThatSlimeHides() {
        const RunPtr run = test::load({test::runFolder("ranks") + "/train.log"});
        const Worded verdict = run;
        QCOMPARE(verdict.sample->tokens, Tokens(150'000));
        QVERIFY(verdict.sample->inferred);
        VERIFY_CONTAINS(verdict.text.headline, "Rollout 4 ran out of memory in actor_train");
        VERIFY_CONTAINS(joined(verdict.text.evidence), "response_len/max");
        VERIFY_CONTAINS(joined(verdict.text.evidence), "(max_tokens_per_gpu = 9,216) does not protect");
    }

    void aLogAloneNeedsALengthThatStandsOut() {
        // 30,000 × 128,256 × 4 B is 14.33 GiB.
        const Worded verdict = verdictOnLengths({900, 1100, 1000, 950, 30'000}, message("14.33 GiB"));
        QCOMPARE(verdict.sample->id, "s5");
        QCOMPARE(fill("{it}", {{"it", verdict.factoring->value()}}), "30,000 tokens × 128,256 × 4 B");

        QCOMPARE(verdictOnLengths({900, 1100, 1000, 950, 1500}, message("3.00 GiB")).cause, cause::undetermined);
        QCOMPARE(verdictOnLengths({500, 1000, 2000, 4000, 8000, 16'000}, message("3.00 GiB")).cause,
                 cause::lengthGrowth);
        QCOMPARE(verdictOnLengths({30'000}, message("14.33 GiB")).sample->id, "s1");
        QCOMPARE(verdictOnLengths({30'000}, message("14.33 GiB")).confidence, Confidence::Low);
        QCOMPARE(verdictOnLengths({30'000}, message("12.00 GiB")).cause, cause::undetermined);
        const std::string saving = "Traceback (most recent call last):\n  File \"/t.py\", line 4, in save_checkpoint\n";
        QCOMPARE(verdictOnLengths({900, 1100, 1000, 950, 30'000}, saving + message("3.00 GiB")).cause,
                 cause::transition);
    }

    void otherSamplesInTheFolderDoNotMislead_data() {
        QTest::addColumn<QString>("before");
        QTest::addColumn<QString>("otherName");
        QTest::addColumn<int>("shift");
        QTest::newRow("an earlier attempt") << "old" << "" << 0;
        QTest::newRow("evaluation") << "" << "eval_samples.jsonl" << 0;
        QTest::newRow("another rank") << "" << "samples_rank1.jsonl" << 0;
        QTest::newRow("counted from 0") << "" << "" << -1;
    }

    void otherSamplesInTheFolderDoNotMislead() {
        QFETCH(QString, before);
        QFETCH(QString, otherName);
        QFETCH(int, shift);
        const std::string folder = test::runFolder("demo");
        const TrainingLog original = test::read(test::bytesOf(folder + "/samples.jsonl")).log;
        const auto samples = [&](std::string_view prefix) {
            std::string text;
            for (const auto& [number, step] : original.steps)
                for (const Sample& sample : step.samples)
                    text +=
                        fmt::format("{{\"step\": {}, \"id\": \"{}{}\", \"length\": {}, \"num_tokens\": {}}}\n",
                                    number + shift, prefix, sample.id, 4 * sample.tokens.count, sample.tokens.count);
            return text;
        };
        test::Scratch scratch;
        scratch.write("samples.jsonl", (before.isEmpty() ? "" : samples("old-")) + samples(""));
        if (!otherName.isEmpty()) scratch.write(otherName.toStdString(), samples("other-"));
        VERIFY_CONTAINS(
            Worded(test::load({scratch.path(), folder + "/train.log", folder + "/snapshot.pickle.zst"})).text.headline,
            "because one sample, doc-700100, has 18,750 tokens");
    }

    void inputsOfDifferentRunsGiveNoConfidentVerdict() {
        const std::string log = "step 1 loss 2\nstep 2 loss 2\n" + message("3.00 GiB");
        test::Scratch scratch;
        const RunPtr mismatched =
            test::load({test::runFolder("rounding") + "/snapshot.pickle.zst", scratch.write("a.log", log)});
        QCOMPARE(mismatched->analysis.verdict.confidence, Confidence::Low);
        VERIFY_CONTAINS(joined(sentences(mismatched->warnings)), "different runs");
    }

    void anOutOfMemoryOutranksTheTimeoutsThatFollow() {
        const std::string timeout = "[rank0]: Watchdog caught collective operation timeout\n";
        QCOMPARE(test::loadFiles({{"a.log", timeout}})->analysis.verdict.cause, cause::notMemory);
        QCOMPARE(test::loadFiles({{"a.log", "[rank1]: " + message("3.00 GiB") + timeout}})->analysis.failure()->rank,
                 1);
    }
};

QTEST_APPLESS_MAIN(VerdictTest)
#include "verdict_test.moc"
