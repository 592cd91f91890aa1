#include "core/output/wording/verdict.h"
#include "core/output/wording/warnings.h"
#include "tests/support/files.h"

#include <fmt/core.h>

#include <random>

using namespace hw;

namespace {

std::string textOf(std::string_view name) { return test::bytesOf(test::fixture(fmt::format("logs/{}.log", name))); }

/// What a log says, in one line that a row of a test can state.
std::string summaryOf(const Analysis& analysis) {
    std::string text = analysis.facts.framework;
    if (const Failure* failure = analysis.failure())
        text += fmt::format("; fails in {}{}{}{}", failure->step.value_or(-1),
                            failure->latestStep ? fmt::format("-{}", *failure->latestStep) : "",
                            failure->phase.name.empty() ? "" : " ", failure->phase.name);
    LoggedStep last;
    for (const auto& [number, step] : analysis.logged.steps)
        if (step.longest || step.meanLength || step.peakAllocated || step.peakReserved) last = step;
    if (last.longest) text += fmt::format("; longest {}", last.longest->count);
    if (last.meanLength) text += fmt::format("; mean {}", last.meanLength->count);
    if (last.peakAllocated) text += fmt::format("; allocated {}", *last.peakAllocated / gibibyte);
    if (last.peakReserved) text += fmt::format("; reserved {}", *last.peakReserved / gibibyte);
    if (last.peaksSinceStart) text += " so far";
    if (last.seconds) text += fmt::format("; {} s", *last.seconds);
    for (const auto& [name, value] : analysis.facts.settings) text += fmt::format("; {}={}", name, value);
    for (const auto& [name, value] : analysis.facts.figures)
        text += fmt::format("; {} {:g}", name, name.ends_with("_bytes") ? value / gibibyte.real() : value);
    return text;
}

RunPtr runOf(const std::string& text) { return test::loadFiles({{"train.log", text}}); }

std::string withPrefix(const std::string& text, std::string_view prefix, std::string_view ending) {
    std::string result;
    for (const QByteArray& line : QByteArray::fromStdString(text).split('\n'))
        result.append(prefix).append(line.toStdString()).append(ending);
    return result;
}

} // namespace

class DialectsTest : public QObject {
    Q_OBJECT
private slots:
    void reads_data() {
        QTest::addColumn<QString>("expected");
        QTest::newRow("verl")
            << "verl; fails in 2 update_actor; longest 8802; allocated 55.25 so far; 41.5 s; "
               "actor_rollout_ref.actor.ppo_max_token_len_per_gpu=16384; actor_rollout_ref.actor.use_dynamic_bsz=True; "
               "actor_rollout_ref.ref.log_prob_max_token_len_per_gpu=32768; data.max_response_length=8192";
        QTest::newRow("openrlhf")
            << "OpenRLHF; fails in 10 Train epoch; mean 1100; micro_train_batch_size=4; zero_stage=3";
        QTest::newRow("nemo-rl")
            << "NeMo-RL; fails in 3 Computing logprobs; mean 900; 61.25 s; policy.max_total_sequence_length=4096; "
               "policy.train_micro_batch_size=2";
        QTest::newRow("megatron") << "Megatron-LM; fails in 201-300; allocated 47; reserved 49 so far; 0.8125 s; "
                                     "micro_batch_size=2; seq_length=4096";
        QTest::newRow("torchtitan") << "torchtitan; fails in 21-30; reserved 41.25; local_batch_size=8; seq_len=2048; "
                                       "device_capacity_bytes 79.25";
        QTest::newRow("torchtune")
            << "torchtune; fails in 15; allocated 18.25; reserved 20.5; batch_size=2; packed=false";
        QTest::newRow("deepspeed")
            << "DeepSpeed; fails in 101-150 optimizer step; allocated 33.5; train_micro_batch_size_per_gpu=4; "
               "zero_optimization.stage=3";
        QTest::newRow("trainer")
            << "Hugging Face Trainer; fails in 7 evaluation; longest 1024; per_device_train_batch_size=2";
        QTest::newRow("lightning") << "Lightning; fails in 121; model_bytes 0.463799";
        QTest::newRow("vllm") << "vLLM; fails in -1; gpu_memory_utilization=0.8; max_model_len=32768; kv_cache_bytes "
                                 "1; weights_bytes 54.5";
        QTest::newRow("sglang")
            << "SGLang; context_length=None; mem_fraction_static=0.85; key_cache_bytes 20.5; kv_cache_tokens 300000; "
               "preemptions 3; value_cache_bytes 20.5; weights_bytes 15.25";
        QTest::newRow("jax") << "JAX; fails in 395; after_rematerialization_bytes 71";
        QTest::newRow("summary")
            << "; allocated_bytes 0.749999; allocation_retries 4; max_allocated_since_start_bytes 20; "
               "max_reserved_since_start_bytes 22; ooms 0; reserved_bytes 22";
    }

    void reads() {
        QFETCH(QString, expected);
        const RunPtr run = runOf(textOf(QTest::currentDataTag()));
        QCOMPARE(summaryOf(run->analysis), expected.toStdString());
        QVERIFY(run->analysis.failures.size() <= 1);
    }

    void launchersChangeNothing_data() { reads_data(); }
    void launchersChangeNothing() {
        QFETCH(QString, expected);
        const std::string text = textOf(QTest::currentDataTag());
        for (const char* prefix : {" 3: ", "2026-03-02T10:00:00.1234567Z ", "[default0]:", "\x1b[0m", "[0m"})
            QCOMPARE(summaryOf(runOf(withPrefix(text, prefix, "\r\n"))->analysis), expected.toStdString());
    }

    void noBreakSpacesChangeNothing() {
        const std::string pasted = QString::fromStdString(textOf("verl")).replace(' ', QChar::Nbsp).toStdString();
        QCOMPARE(summaryOf(runOf(pasted)->analysis), summaryOf(runOf(textOf("verl"))->analysis));
    }

    void utf16ChangesNothing() {
        const QString text = QString::fromStdString(textOf("nemo-rl"));
        const std::string bytes = "\xFF\xFE" + std::string(reinterpret_cast<const char*>(text.utf16()),
                                                           2 * static_cast<std::size_t>(text.size()));
        QCOMPARE(summaryOf(runOf(bytes)->analysis), summaryOf(runOf(text.toStdString())->analysis));
    }

    void tellsFailuresApart_data() {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("cause");
        QTest::addColumn<double>("gibibytes");
        const auto row = [](const char* name, const char* cause, double gibibytes, const char* text) {
            QTest::newRow(name) << text << cause << gibibytes;
        };
        row("1.x", "undetermined", 2,
            "CUDA out of memory. Tried to allocate 2.00 GiB (GPU 0; 8.00 GiB total capacity; 6.00 GiB already "
            "allocated; 1.00 GiB free; 9.00 MiB cached)");
        row("2.3.0", "undetermined", 2,
            "torch.cuda.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU ");
        row("NPU", "undetermined", 2,
            "NPU out of memory. Tried to allocate 2.00 GiB (NPU 1; 60.00 GiB total capacity; 58.00 GiB already "
            "allocated; 58.00 GiB current active; 1.00 GiB free; 59.00 GiB reserved in total by PyTorch)");
        row("XPU", "undetermined", 2,
            "XPU out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 16.00 GiB. Of the allocated "
            "memory 15.00 GiB is allocated by PyTorch, and 1.00 MiB is reserved by PyTorch but unallocated.");
        row("MPS", "undetermined", 0.5,
            "RuntimeError: MPS backend out of memory (MPS allocated: 17.00 GB, other allocations: 1.00 GB, max "
            "allowed: 18.00 GB). Tried to allocate 512.00 MB on private pool.");
        row("async", "undetermined", 2,
            "torch.OutOfMemoryError: Allocation on device 0 would exceed allowed memory. (out of memory)\nCurrently "
            "allocated     : 6.00 GiB\nRequested               : 2.00 GiB\nDevice limit            : 8.00 GiB\nFree "
            "(according to CUDA): 0 bytes\n");
        row("1EB", "absurd_request", 1 << 30, "CUDA out of memory. Tried to allocate more than 1EB memory.");
        row("TPU", "undetermined", 0.25,
            "ValueError: RESOURCE_EXHAUSTED: Error allocating device buffer: Attempting to allocate 256.00M. That was "
            "not possible. There are 20.00M free.");
        row("cuBLAS", "outside_allocator", 0,
            "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`");
        row("NCCL", "outside_allocator", 0, "NCCL WARN Cuda failure 'out of memory'");
        row("engine", "kv_cache", 0, "RuntimeError: Not enough memory. Please try to increase --mem-fraction-static.");
        row("kernel", "host_memory", 0,
            "[123.4] Out of memory: Killed process 4242 (python) total-vm:9kB, anon-rss:8kB");
        row("Slurm", "host_memory", 0, "slurmstepd: error: Detected 1 oom_kill event in StepId=77.0.");
        row("CPU", "host_memory", 0,
            "RuntimeError: DefaultCPUAllocator: not enough memory: you tried to allocate 9 bytes.");
        row("shm", "host_memory", 0, "RuntimeError: DataLoader worker (pid 51) is killed by signal: Bus error.");
        row("killed", "host_memory", 0, "step 1 loss 2\nKilled\n");
        row("killed after an OOM", "undetermined", 2,
            "[rank1]: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 1\n  exitcode  : -9 (pid: 5)\n");
        row("timeout after a host kill", "host_memory", 0,
            "Watchdog caught collective operation timeout\nsrun: error: n1: task 0: Out Of Memory");
        row("OOM while compiling", "undetermined", 2,
            "torch._dynamo.exc.BackendCompilerFailed: backend='inductor' raised:\nOutOfMemoryError: CUDA out of "
            "memory. Tried to allocate 2.00 GiB. GPU 1");
        row("fork", "host_memory", 0, "OSError: [Errno 12] Cannot allocate memory");
        row("bitsandbytes", "outside_allocator", 0, "Error out of memory at line 380 in file ops.cu");
        row("segfault", "not_memory", 0, "step 1 loss 2\nSegmentation fault (core dumped)\n");
        row("only the launcher's error", "not_memory", 0,
            "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ");
        row("a sandbox's error", "none", 0, "step 1 loss 2\nMemoryError\nstep 2 loss 2\nstep 3 loss 2\n");
        row("a quoted message", "none", 0,
            "step 1 loss 2\nprompt: why CUDA out of memory. Tried to allocate 2.00 GiB?\nstep 2 loss 2\n");
        row("noise at exit", "none", 0,
            "step 1 loss 2\nException ignored in: <function __del__>\nTraceback (most recent call "
            "last):\nAssertionError: x\n");
        row("assert", "not_memory", 0, "RuntimeError: CUDA error: device-side assert triggered");
        row("illegal access", "not_memory", 0, "RuntimeError: CUDA error: an illegal memory access was encountered");
        row("NaN", "not_memory", 0, "step 1 loss 2\nstep 2 loss nan\n");
        row("one overflow", "none", 0, "step 1 loss 2 grad_norm 1\nstep 2 loss 2 grad_norm inf\n");
        row("checkpoint", "not_memory", 0,
            "safetensors_rust.SafetensorError: Error while deserializing header: HeaderTooLarge");
        row("compile", "not_memory", 0, "torch._inductor.exc.InductorError: CppCompileError: C++ compile error");
        row("version", "not_memory", 0,
            "RuntimeError: CUDA error: no kernel image is available for execution on the device");
        row("dtype", "not_memory", 0, "RuntimeError: \"triu_tril_cuda_template\" not implemented for 'BFloat16'");
    }

    void tellsFailuresApart() {
        QFETCH(QString, text);
        const RunPtr run = runOf(text.toStdString());
        QTEST(QString::fromStdString(std::string(run->analysis.verdict.cause.key)), "cause");
        const Failure* failure = run->analysis.failure();
        QTEST(failure != nullptr ? failure->figures.requested.value_or(Bytes()) / gibibyte : 0, "gibibytes");
    }

    void aRestartReplacesTheStepsThatItMakesAgain() {
        const RunPtr run =
            runOf("step 1 max_len 10\nstep 2 max_len 900\nstep 3 max_len 30\nstep 4 max_len 40\nstep 2 max_len 20\n");
        QCOMPARE(run->analysis.logged.longestOf(1), Tokens(10));
        QCOMPARE(run->analysis.logged.longestOf(2), Tokens(20));
        VERIFY_CONTAINS(sentence(run->warnings.at(0)), "goes back");
    }

    void aTracebackGluedToABarKeepsTheBarsCount() {
        const RunPtr run = runOf(" 20%|x| 8/40 [00:02<00:08,  3.68it/s]Traceback (most recent call "
                                 "last):\nRuntimeError: CUDA error: out of memory\n");
        QCOMPARE(run->analysis.failure()->step, 9);
    }

    void anErrorFileTakesItsStepFromTheOutputFile() {
        QCOMPARE(test::loadFiles({{"job.err", "CUDA error: out of memory\n"},
                                  {"job.out", "Iter(train) [ 21/50] loss: 2\nIter(train) [ 22/50] loss: 2\n"}})
                     ->analysis.failure()
                     ->step,
                 23);
    }

    void aLateRankDoesNotTurnTheStepBack() {
        const RunPtr run =
            runOf("[rank0]: step 5 max_len 10\n[rank0]: step 6 max_len 10\n[rank1]: step 5 max_len 70\n"
                  "(W pid=3) step 2 max_len 9 [repeated 3x across cluster]\nCUDA error: out of memory\n");
        QCOMPARE(run->analysis.logged.longestOf(5), Tokens(70));
        QCOMPARE(run->analysis.failure()->step, 7);
    }

    void theUserExplainsAnUnknownLog() {
        const std::string text = "upd=1 L=100\nupd=2 L=200\nupd=3 L=300\n";
        VERIFY_CONTAINS(test::refusalOf(text), "--step-column (L, upd)");
        QCOMPARE(summarizeSteps(test::read(text, {.stepColumn = "upd", .lengthColumn = "L"}).log).longestOf(2),
                 Tokens(200));
        QCOMPARE(summarizeSteps(test::read("<7|450>\n", {.pattern = R"(<(?P<step>\d+)\|(?P<length>\d+)>)"}).log)
                     .longestOf(7),
                 Tokens(450));
        QVERIFY_THROWS_EXCEPTION(FileError,
                                 test::load({test::fixture("logs/plain.log")}, {.log = {.pattern = "(unclosed"}}));
    }

    void shuffledLinesAreReadWithoutInventingAFailure() {
        QByteArrayList lines;
        for (const char* name : {"verl", "nemo-rl", "megatron", "deepspeed", "trainer", "sglang", "summary"})
            for (const QByteArray& line : QByteArray::fromStdString(textOf(name)).split('\n'))
                if (!line.contains("Error")) lines.append(line);
        std::mt19937 random(5);
        for (int round = 0; round < 100; ++round) {
            std::ranges::shuffle(lines, random);
            QVERIFY(test::read("step 1 loss 1\n" + lines.join('\n').toStdString()).log.failures.empty());
        }
    }
};

QTEST_APPLESS_MAIN(DialectsTest)
#include "dialects_test.moc"
