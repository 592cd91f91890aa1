#include "tests/support/files.h"
#include "tests/support/worded.h"

#include <fmt/core.h>

using namespace hw;

namespace {

const char* const message =
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 4.00 GiB. GPU 0 has a total capacity of 80.00 GiB "
    "of which 1.00 GiB is free. Including non-PyTorch memory, this process has 79.00 GiB memory in use. Of the "
    "allocated memory 77.50 GiB is allocated by PyTorch, and 512.00 MiB is reserved by PyTorch but unallocated.\n";

/// From "file function source" for each frame, outermost first.
std::string tracebackOf(const QStringList& frames) {
    std::string text = "Traceback (most recent call last):\n";
    for (const QString& frame : frames)
        text += QString("  File \"/env/site-packages/%1\", line 7, in %2\n    %3\n")
                    .arg(frame.section(' ', 0, 0), frame.section(' ', 1, 1), frame.section(' ', 2))
                    .toStdString();
    return text;
}

test::Worded verdictOf(const std::string& log) { return test::loadFiles({{"job.log", log}}); }

} // namespace

/// A traceback alone: what was running, and its cure.
class RunningTest : public QObject {
    Q_OBJECT
private slots:
    // Public reports on GitHub confirm these cures: NVIDIA-NeMo/Automodel#2336, CompVis/stable-diffusion#68,
    // deepspeedai/DeepSpeed#237, #2497 and #2977, lopuhin/transformer-lm#21, tatsu-lab/stanford_alpaca#65,
    // vllm-project/vllm#15598 and #24848, huggingface/diffusers#9648, kijai/ComfyUI-CogVideoXWrapper#190 and
    // sgrvinod/a-PyTorch-Tutorial-to-Image-Captioning#57.
    void theSiteGivesTheCure_data() {
        QTest::addColumn<QStringList>("frames");
        QTest::addColumn<QString>("where");
        QTest::addColumn<QString>("cure");
        QTest::addColumn<QString>("never");
        const auto row = [](const char* where, const char* cure, const char* never, const QStringList& frames) {
            QTest::addRow("%s: %s", where, cure) << frames << where << cure << never;
        };
        row("in the logits", "enable_liger_kernel", "no_grad",
            {"llamafactory/train/sft/workflow.py run_sft trainer.train()", "transformers/trainer.py compute_loss f()",
             "transformers/loss/loss_utils.py ForCausalLMLoss logits = logits.float()"});
        row("computing the entropy", "entropy_from_logits_with_chunking", "no_grad",
            {"verl/workers/actor.py compute_log_prob f()", "verl/utils/functional.py entropy_from_logits x = a * b"});
        row("in unfused attention", "SDPA", "logits",
            {"my/attention.py forward sim = einsum('b i d, b j d -> b i j', q, k) * self.scale"});
        row("foreach step", "fused=True", "micro-batch",
            {"torch/optim/adam.py step adam(", "torch/optim/adam.py _multi_tensor_adam s = torch._foreach_sqrt(v)"});
        row("foreach step", "foreach=False", "micro-batch",
            {"torch/optim/rmsprop.py step rmsprop(",
             "torch/optim/rmsprop.py _multi_tensor_rmsprop a = torch._foreach_sqrt(v)"});
        row("putting the model on the GPU", "auto_wrap_policy", "map_location",
            {"lightning/pytorch/strategies/single_device.py model_to_device self.model.to(self.root_device)",
             "torch/nn/modules/module.py convert return t.to(d)"});
        row("in the optimizer", "8-bit optimizer", "Checkpoint",
            {"torch/optim/adam.py _init_group state['exp_avg'] = torch.zeros_like(p)"});
        row("loading a checkpoint", "map_location", "Checkpoint",
            {"my/main.py load_model f(torch.load(path))", "torch/serialization.py _cuda_deserialize return s(n)"});
        row("putting the model on the GPU", "zero.Init", "map_location",
            {"deepspeed/runtime/engine.py __init__ self.module.to(self.device)",
             "torch/nn/modules/module.py convert return t.to(d)"});
        row("gathering a state dict", "offload_to_cpu", "Checkpoint",
            {"my/train.py finish s = model.state_dict()", "torch/nn/modules/module.py state_dict hook(self)"});
        row("during generation", "fewer sequences", "Checkpoint",
            {"transformers/generation/utils.py generate r = self._sample(", "transformers/cache_utils.py update f(k)"});
        row("engine's sampler", "max_num_seqs", "Checkpoint", {"vllm/v1/sample/sampler.py forward f(logits)"});
        row("capturing CUDA graphs", "enforce_eager", "micro-batch",
            {"vllm/v1/worker/gpu_model_runner.py capture_model self._dummy_run(n)", "my/model.py forward f(x)"});
        row("engine's trial run", "max_num_batched_tokens", "gpu_memory_utilization",
            {"vllm/v1/worker/gpu_model_runner.py profile_run self._dummy_run(n)", "my/model.py forward f(x)"});
        row("in the VAE", "enable_tiling", "Checkpoint",
            {"diffusers/pipelines/flux.py __call__ image = self.vae.decode(z)",
             "torch/nn/modules/conv.py _conv_forward return F.conv2d(x)"});
        row("in the vision tower", "--max_pixels", "logits",
            {"swift/trainers/trainers.py compute_loss f()", "my/model.py forward e = self.visual(pixels)",
             "my/model.py forward attn_weights = torch.matmul(q, k)"});
        row("in evaluation", "no_grad", "Checkpoint", {"my/train.py validate copy = scores.clone()"});
        row("pinning host memory", "pin_memory=False", "micro-batch", {"my/data.py fetch return x.pin_memory()"});
        row("merging an adapter", "Merge on the CPU", "batch", {"peft/tuners/lora/model.py merge_and_unload f()"});
        row("casting the weights", "Leave the weights in 16 bits", "micro-batch",
            {"peft/utils/other.py prepare_model_for_kbit_training f()"});
        row("FlexAttention's mask", "compile(create_block_mask)", "Checkpoint",
            {"torch/nn/attention/flex_attention.py create_block_mask f()"});
        row("timed its kernels", "max-autotune", "Checkpoint", {"torch/_inductor/select_algorithm.py get_inputs f()"});
        row("non-maximum suppression", "confidence", "anchor",
            {"my/ops.py nms_rotated ious = batch_probiou(b, b)", "my/metrics.py batch_probiou t = a * b"});
        row("ran out of memory", "a slice at a time", "Checkpoint", {"my/pairs.py <module> d = torch.cdist(x, x)"});
        row("in backward", "micro-batch", "no_grad",
            {"torch/utils/_contextlib.py decorate_context f()", "my/tune.py finetune loss.backward()"});
    }

    void theSiteGivesTheCure() {
        QFETCH(QStringList, frames);
        QFETCH(QString, where);
        QFETCH(QString, cure);
        QFETCH(QString, never);
        const test::Worded verdict = verdictOf(tracebackOf(frames) + message);
        VERIFY_CONTAINS(verdict.text.headline, where.toStdString());
        VERIFY_CONTAINS(verdict.text.advice.at(0), cure.toStdString());
        const std::string all = test::joined(verdict.text.advice);
        QVERIFY2(all.find(never.toStdString()) == std::string::npos, all.c_str());
    }

    void encodingSentencesIsInference() {
        const test::Worded verdict =
            verdictOf(tracebackOf({"sentence_transformers/SentenceTransformer.py encode out = self.forward(features)",
                                   "transformers/models/bert/modeling_bert.py forward h = self.act(h)"}) +
                      message);
        const std::string all = test::joined(verdict.text.advice);
        VERIFY_CONTAINS(all, "batch");
        QVERIFY2(all.find("Checkpoint") == std::string::npos, all.c_str());
    }

    void aCallerOfTheModelIsNotTheSite() {
        const RunPtr run =
            test::loadFiles({{"job.log", tracebackOf({"my/train.py compute_loss logits = model(x).logits.float()",
                                                      "my/model.py forward return self.down(self.up(x))"}) +
                                             message}});
        QVERIFY(run->analysis.running.activities.empty());
        QVERIFY(!test::find(run->analysis.verdict.evidence, EvidenceKind::AsLogits));
    }

    void aSourceLineAloneTellsTheSite() {
        VERIFY_CONTAINS(
            verdictOf(std::string("    loss = F.cross_entropy(x, y)\n           ^^^^^\n") + message).text.headline,
            "in the logits");
        VERIFY_CONTAINS(verdictOf(std::string("`logits.float()`\n\n") + message).text.headline, "in the logits");
        VERIFY_CONTAINS(verdictOf(std::string("loss.backward()\n") + message).text.headline, "in backward");
    }

    void logitsAreFactoredByTheModelThatTheLogNames() {
        const std::string failure = tracebackOf({"my/model.py forward logits = self.lm_head(h)"}) + message;
        const std::string evidence = test::joined(verdictOf("model_name=google/gemma-2-9b\n" + failure).text.evidence);
        VERIFY_CONTAINS(evidence, "about 4,194 tokens × 256,000 × 4 B."); // 2^32 / 4 / 256,000
    }

    void anOptimizersClosureIsTheForwardPass() {
        const std::string log = tracebackOf({"torch/optim/adam.py step loss = closure()",
                                             "lightning/pytorch/loops/automatic.py closure f()",
                                             "my/lit.py training_step x = torch.empty(n)"});
        QCOMPARE(test::loadFiles({{"job.log", log + message}})->analysis.failure()->phase.kind, Phase::Forward);
    }

    void noStepIsTakenFromAnEarlierLaunchOrALoopThatHasEnded_data() {
        QTest::addColumn<QString>("before");
        const QString steps = "step 1 loss 1\nstep 2 loss 1\nstep 3 loss 1\n";
        QTest::newRow("a launch's line") << steps + "***** Running training *****\n";
        QTest::newRow("loading") << steps + tracebackOf({"transformers/modeling_utils.py from_pretrained f()"}).c_str();
        QTest::newRow("an inner loop") << steps.repeated(3);
    }

    void noStepIsTakenFromAnEarlierLaunchOrALoopThatHasEnded() {
        QFETCH(QString, before);
        QCOMPARE(test::loadFiles({{"job.log", before.toStdString() + message}})->analysis.failure()->step,
                 std::nullopt);
    }

    void ofSeveralRanksTheFirstIsNamed() {
        const test::Worded verdict = verdictOf(fmt::format("[rank5]: {0}[rank2]: {0}[rank7]: {0}", message));
        VERIFY_CONTAINS(verdict.text.headline, "on rank 5 and 2 others");
        VERIFY_CONTAINS(test::joined(verdict.text.evidence),
                        "3 ranks failed in this way. The first to report it was rank 5.");
    }

    void theMessagesOwnFiguresAreHeeded() {
        const auto saidOf = [](const char* figures) {
            const test::Worded verdict = verdictOf(std::string("CUDA out of memory. Tried to allocate 20.00 MiB. GPU 0 "
                                                               "has a total capacity of 8.00 GiB of which ") +
                                                   figures);
            return verdict.text.headline + test::joined(verdict.text.evidence) + test::joined(verdict.text.advice);
        };
        VERIFY_CONTAINS(saidOf("0 bytes is free. 14.00 GiB is allocated by PyTorch, and 1.00 MiB is reserved by "
                               "PyTorch but unallocated."),
                        "more than the GPU's 8.00 GiB");
        VERIFY_CONTAINS(saidOf("6.00 GiB is free. 1.00 GiB is allocated by PyTorch, and 1.00 MiB is reserved by "
                               "PyTorch but unallocated."),
                        "in order: the machine's RAM");
        for (const char* figures :
             {"1.00 MiB is free. 7.50 GiB is allocated by PyTorch, with 4.00 GiB allocated in private pools (e.g., "
              "CUDA Graphs), and 1.00 MiB is reserved by PyTorch but unallocated.",
              "1.00 MiB is free. 3.50 GiB is allocated by PyTorch, and 4.00 GiB is reserved by PyTorch but "
              "unallocated. expandable_segments is enabled."}) {
            VERIFY_CONTAINS(saidOf(figures), "4.00 GiB of cache was");
            QVERIFY(saidOf(figures).find("expandable_segments:True") == std::string::npos);
        }
    }

    void oneStepIsEnoughForASampleThatFactorsTheRequest() {
        // 20,000 tokens × 151,936 × 4 B is 11.32 GiB.
        const std::string failure = QString(message).replace("4.00 GiB", "11.32 GiB").toStdString();
        const test::Worded verdict = test::loadFiles(
            {{"job.log", failure}, {"samples.csv", "step,sample_id,seq_len\n1,short,900\n1,long,20000\n"}});
        QCOMPARE(verdict.cause, cause::outlierSample);
        QCOMPARE(verdict.sample->id, "long");
    }

    void freeMemoryThatFallsSteadilyIsALeak() {
        std::string log;
        for (int block = 0; block < 9; ++block)
            log += fmt::format("{} MiB free out of 81920 MiB\n", 30'000 - 3000 * block);
        const test::Worded verdict = verdictOf(log + message);
        QCOMPARE(verdict.cause, cause::leak);
        QCOMPARE(verdict.confidence, Confidence::Low);
        const std::string holdsLess = QString(message).replace("77.50", "9.00").toStdString();
        QVERIFY(verdictOf(log + holdsLess).cause != cause::leak);
    }

    void eachVersionOfAFrameworkGetsItsOwnNames() {
        const std::string start = "Trainer is initialized with ";
        VERIFY_CONTAINS(verdictOf(start + "local batch size 8, sequence length 2048\n" + message).text.advice.at(0),
                        "training.local_batch_size");
        VERIFY_CONTAINS(
            verdictOf(start + "9 tokens per DP rank, maximum context length 9\n" + message).text.advice.at(0),
            "num_tokens_per_microbatch");
    }
};

QTEST_APPLESS_MAIN(RunningTest)
#include "running_test.moc"
