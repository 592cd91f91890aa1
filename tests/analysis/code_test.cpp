#include "core/analysis/diagnosis/advice/advice.h"
#include "core/output/code/code.h"
#include "core/output/text/text_report.h"
#include "core/output/wording/hidden_names.h"
#include "tests/support/files.h"
#include "tests/support/worded.h"

#include <QProcess>
#include <QRegularExpression>

using namespace hw;
using enum Change::Kind;

#define VERIFY_LACKS(text, part) QVERIFY2(std::string(text).find(part) == std::string::npos, std::string(text).c_str())

namespace {

/// A run of 12 layers of one class, whose steps have 3 micro-batches of 8 samples.
Analysis runOf(const std::string& framework, const std::string& layerClass = "Block") {
    Analysis analysis;
    analysis.facts.framework = framework;
    analysis.deviceIndex = 0;
    DeviceDigest& device = analysis.devices.emplace_back();
    device.model = ModelSummary{.layers = 12, .layerClass = layerClass, .calls = {{.layers = 12}}};
    device.remedies = Remedies{.habits = {.samples = 8, .microBatches = 3, .layers = 12}};
    device.steps.emplace_back().complete = true;
    return analysis;
}

Analysis ranIn(Analysis analysis, const std::string& file) {
    analysis.devices.front().siteSummary.sites.push_back({.frame = {.file = "/env/site-packages/" + file}});
    return analysis;
}

std::string codeFor(const Analysis& analysis, const Changes& changes) { return codeOf({.changes = changes}, analysis); }

std::string sentenceFor(const Analysis& analysis, const Change& change) {
    return sentence(adviceFor(analysis, analysis.device(), change), Wording(analysis.facts));
}

std::string failureIn(const std::string& file) {
    return "Traceback (most recent call last):\n  File \"/env/site-packages/" + file +
           "\", line 7, in forward\n    y = f(x)\ntorch.OutOfMemoryError: CUDA out of memory. Tried to allocate 4.00 "
           "GiB. GPU 0 has a total capacity of 80.00 GiB of which 1.00 GiB is free. Including non-PyTorch memory, this "
           "process has 79.00 GiB memory in use. Of the allocated memory 77.50 GiB is allocated by PyTorch, and 512.00 "
           "MiB is reserved by PyTorch but unallocated.\n";
}

const std::string trainer = "Hugging Face Trainer";

} // namespace

/// tests/rig/paste_fixes.py runs the code. Here, it is only read.
class CodeTest : public QObject {
    Q_OBJECT
private slots:
    void aSplitHasTheRunsValuesInItsFrameworksWords() {
        const Changes split{{SplitBatch, 4}};
        VERIFY_CONTAINS(codeFor(runOf(""), split), "\npart_rows = 2\n");
        VERIFY_CONTAINS(codeFor(runOf(trainer), split), "batch_size=2,\ngradient_accumulation_steps=12,");
        VERIFY_CONTAINS(codeFor(runOf("Lightning"), split), "\nbatch_size=2,");
        VERIFY_CONTAINS(codeFor(runOf("Lightning"), split), "\naccumulate_grad_batches=12,");
        QCOMPARE(codeFor(runOf("Megatron-LM"), split), "# On the job's command line:\n--micro-batch-size 2");
        QCOMPARE(codeFor(runOf("JAX"), split), "");
    }

    void whatIsUnknownIsScaledAndNotGuessed() {
        Analysis analysis = runOf(trainer);
        analysis.devices.front().steps.clear();
        VERIFY_CONTAINS(codeFor(analysis, {{SplitBatch, 4}}), "args.gradient_accumulation_steps *= 4");
        analysis.facts.settings["gradient_accumulation_steps"] = "5";
        VERIFY_CONTAINS(codeFor(analysis, {{SplitBatch, 4}}), "gradient_accumulation_steps=20,");
    }

    void changesCompose() {
        const std::string code =
            codeFor(runOf(""), {{SplitBatch, 2}, {Autocast}, {OffloadActivations}, {Checkpointing, 3}, {Lora, 16}});
        VERIFY_CONTAINS(code, "\n    with torch.autocast(\"cuda\", torch.bfloat16), torch.autograd.graph.save_on_cpu(");
        VERIFY_CONTAINS(code, "for layer in layers[:3]:");
        VERIFY_CONTAINS(code, "LoraConfig(r=16,");
        QCOMPARE(QString::fromStdString(code).count("\nlayers = ["), 1);
        QCOMPARE(QString::fromStdString(code).count("loss = compute_loss("), 1);

        const std::string both = codeFor(runOf(trainer), {{SplitBatch, 4}, {BatchSize, 16}});
        VERIFY_CONTAINS(both, "per_device_train_batch_size=4,");
        VERIFY_LACKS(both, "=16");
    }

    void aSetHasCodeForAllOfItOrNone() {
        QVERIFY(!codeFor(runOf("Axolotl"), {{Checkpointing}}).empty());
        QCOMPARE(codeFor(runOf("Axolotl"), {{Checkpointing}, {Bf16}}), "");
        QCOMPARE(codeFor(runOf(trainer), {{Compile}, {OffloadActivations}}), "");
        QVERIFY(isRuledOut({{Compile}, {OffloadActivations}}, {}));
    }

    void everyChangeIsValidPythonInEachKindOfScript() {
        const Changes changes{{Packing},          {FusedAttention},     {FusedOptimizer}, {NoGrad},
                              {SplitBatch, 2},    {BatchSize, 4},       {ChunkedLoss, 8}, {SplitEvaluation, 2},
                              {Checkpointing},    {Checkpointing, 6},   {Bf16},           {NoCheckpointing, 6},
                              {OffloadOptimizer}, {Shard, 4},           {Autocast},       {Compile},
                              {Lora, 8},          {OffloadActivations}, {LengthCap, 64},  {Optimizer, 1},
                              {Optimizer, 2},     {Optimizer, 3},       {Optimizer, 4},   {Optimizer, 5}};
        QString program;
        for (const std::string& framework : {std::string(), trainer, std::string("Lightning")})
            for (const Change& change : changes) {
                const Analysis analysis = ranIn(runOf(framework, ""), "transformers/models/llama/modeling_llama.py");
                const QString code = QString::fromStdString(codeFor(analysis, {change}));
                QVERIFY2(!code.isEmpty(), sentenceFor(analysis, change).c_str());
                // A longer line would wrap in a PDF, from which it could then not be copied.
                QVERIFY2(!code.contains(QRegularExpression(".{105}")), qPrintable(code));
                for (const QString& section : code.split("\n\n"))
                    program += section.contains(QRegularExpression(R"(^# In .*(?:\(\.\.\.\)|tokenizer))"))
                                   ? "f(\n" + section + "\n)\n"
                                   : section + "\n";
            }
        QProcess python;
        python.start("python3", {"-c", "import sys; compile(sys.stdin.read(), 'code', 'exec')"});
        if (!python.waitForStarted()) QSKIP("Python is not installed");
        python.write(program.toUtf8());
        python.closeWriteChannel();
        QVERIFY(python.waitForFinished());
        QVERIFY2(python.exitCode() == 0, python.readAllStandardError());
    }

    void noTextFromAFileBecomesCode_data() {
        QTest::addColumn<QString>("name");
        for (const char* name :
             {"Evil\"]; import os #", "Evil\nimport os", "Evil\n", "Evil$amount", "Evil```", "Evilé"})
            QTest::newRow(name) << name;
    }
    void noTextFromAFileBecomesCode() {
        QFETCH(QString, name);
        Analysis analysis = runOf("", name.toStdString());
        analysis.facts.settings["gradient_accumulation_steps"] = "2, " + name.toStdString();
        const std::string code = codeFor(
            analysis,
            {{Checkpointing}, {SplitBatch, 2}, {AllocatorConf, 0, expandableConf + ("," + name.toStdString())}});
        VERIFY_CONTAINS(code, "layers = list(layers_of(model))");
        VERIFY_CONTAINS(code, "= \"expandable_segments:True\"\n");
        VERIFY_LACKS(code, "Evil");
    }

    void theClassIsUsedOnlyIfItPicksOutTheLayers() {
        VERIFY_CONTAINS(codeFor(runOf(""), {{Checkpointing}}), "type(m).__name__ == \"Block\"]");
        VERIFY_CONTAINS(codeFor(runOf("", "FSDPBlock"), {{Checkpointing, 3}}), "in layers[-12:][:3]:");
        Analysis twoStacks = runOf("", "BartDecoderLayer");
        twoStacks.devices.front().model->calls = {{.layers = 6}, {.layers = 6}};
        VERIFY_LACKS(codeFor(twoStacks, {{Checkpointing}}), "Bart");
    }

    void hiddenNamesLeaveNoClassInTheCode() {
        Run run;
        run.analysis = runOf("", "SecretBlock");
        run.analysis.verdict.advice = {adviceFor(run.analysis, run.analysis.device(), {Checkpointing})};
        VERIFY_CONTAINS(VerdictText(run.analysis).code.front(), "SecretBlock");
        const std::string hidden = VerdictText(HiddenNames({}).copyOf(run, "a run")->analysis).code.front();
        VERIFY_CONTAINS(hidden, "use_reentrant=False");
        VERIFY_LACKS(hidden, "Secret");
    }

    void onlyAnOptimizerWithAFusedKernelIsToldToUseIt() {
        Analysis analysis = runOf("");
        analysis.devices.front().remedies->habits.optimizers = {"RMSprop"};
        VERIFY_LACKS(codeFor(analysis, {{FusedOptimizer}}) + sentenceFor(analysis, {FusedOptimizer}), "fused=");
        analysis.devices.front().remedies->habits.optimizers = {"AdamW"};
        VERIFY_CONTAINS(codeFor(analysis, {{FusedOptimizer}}), "fused=True");
    }

    void trlsPreferenceTrainersAreNotToldToPack() {
        const Analysis dpo = ranIn(runOf(""), "trl/trainer/dpo_trainer.py");
        QVERIFY(isRuledOut({{Packing}}, changesRuledOut(dpo, dpo.device())));
        QCOMPARE(codeFor(dpo, {{Packing}}), "");
        Analysis pairs = runOf(trainer);
        pairs.devices.front().remedies->habits.pairs = true;
        QVERIFY(isRuledOut({{Packing}}, changesRuledOut(pairs, pairs.device())));
        VERIFY_CONTAINS(codeFor(ranIn(runOf(""), "trl/trainer/sft_trainer.py"), {{Packing}}), "padding_free=True,");
    }

    void verlOnMegatronIsToldMegatronsSetting() {
        const std::string log = "{'actor_rollout_ref': {'actor': {'megatron': {'context_parallel_size': 1}}, 'model': "
                                "{'enable_gradient_checkpointing': True}}}\nstep:1 - actor/loss:0.5\n";
        const test::Worded verdict = test::loadFiles({{"job.log", log + failureIn("verl/workers/engine.py")}});
        VERIFY_CONTAINS(test::joined(verdict.text.advice), "recompute_granularity=full");
        VERIFY_CONTAINS(test::joined(verdict.text.code), "override_transformer_config.recompute_num_layers=1");
    }

    void megatronAndTorchtitanKeepTheirGlobalBatch() {
        VERIFY_CONTAINS(sentenceFor(runOf("torchtitan"), {SplitBatch, 2}), "set training.num_tokens_per_train_step");
        VERIFY_LACKS(sentenceFor(runOf("Megatron-LM"), {SplitBatch, 2}), "accumulation");
        VERIFY_CONTAINS(sentenceFor(runOf("Megatron-LM"), {Checkpointing, 3}), "block --recompute-num-layers 3");
    }

    void inferenceGetsOnlyItsOwnAdvice() {
        for (const char* name : {"generate-kv-growth", "generate-tokens"}) {
            const test::Worded verdict = test::load({test::runFolder(name)});
            const QString all = QString::fromStdString(test::joined(verdict.text.advice));
            QVERIFY2(!all.contains(QRegularExpression(R"((?i)checkpoint|accumulation|optimizer|\S  )")),
                     qPrintable(all));
            VERIFY_CONTAINS(verdict.text.code.front(), "outputs.append(infer(part))");
            VERIFY_LACKS(test::joined(verdict.text.code), "backward()");
        }
    }

    void theTextHasEachFixsCodeAsItIs() {
        const RunPtr run = test::load({test::runFolder("demo")});
        const std::string text = textReport(*run);
        const VerdictText verdict(run->analysis);
        for (std::size_t i = 0; i < 3; ++i)
            VERIFY_CONTAINS(text, "\nCode for advice " + std::to_string(i + 1) + "\n" + verdict.code[i] + "\n");
    }
};

QTEST_GUILESS_MAIN(CodeTest)
#include "code_test.moc"
