#include "tests/support/files.h"
#include "tests/support/worded.h"

#include <fmt/core.h>

#include <random>

using namespace hw;

namespace {

const char* const oom =
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 4.00 GiB. GPU 0 has a total capacity of 80.00 GiB "
    "of which 1.00 GiB is free. Of the allocated memory 77.50 GiB is allocated by PyTorch, and 512.00 MiB is reserved "
    "by PyTorch but unallocated.\n";
const char* const frames = "Traceback (most recent call last):\n  File \"/job/run.py\", line 3, in main\n    go()\n";
const char* const steps = "step 1 loss 2.0\nstep 2 loss 1.9\n";

std::string barAt(std::string_view label, int done, int total) {
    return fmt::format("{}{:3}%|##   | {}/{} [00:01<00:09, 1.0it/s]\n", label, 100 * done / total, done, total);
}

RunPtr runOf(const std::string& log) { return test::loadFiles({{"job.log", log}}); }

} // namespace

/// Which lines are memory failures, how often they count, and in which step.
class FailuresTest : public QObject {
    Q_OBJECT
private slots:
    void anErrorThatSaysSoIsAMemoryFailure_data() {
        QTest::addColumn<QString>("kind");
        const auto rows = [](const char* kind, const QStringList& lines) {
            for (const QString& line : lines) QTest::newRow(qPrintable(line)) << kind;
        };
        rows("gpu",
             {"jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: Failed to allocate request for 1.00MiB",
              "cupy.cuda.memory.OutOfMemoryError: Out of memory allocating 1,024 bytes (allocated so far: 8 bytes).",
              "onnxruntime.capi.RuntimeException: [ONNXRuntimeError] : 6 : Failed to allocate memory for a buffer",
              ("ggml_backend_cuda_buffer_type_alloc_buffer: allocating 9.00 MiB on device 0: cudaMalloc failed: out of "
               "memory"),
              "[TRT] [E] Error Code 2: OutOfMemory (Requested size was 1024 bytes.)",
              "RuntimeError: cusolver error: CUSOLVER_STATUS_ALLOC_FAILED",
              "RuntimeError: cuFFT error: CUFFT_ALLOC_FAILED",
              "ValueError: Some modules are dispatched on the CPU or the disk. Make sure you have enough GPU RAM",
              "RuntimeError: Insufficient VRAM for model and cache", "ValueError: the weights do not fit in GPU memory",
              "[torch_memory_saver.cpp] CUresult error: 2 (out of memory)  file=csrc/utils.h func=cu_mem_create",
              "RuntimeError: Not enough memory, use lower resolution (max approx. 448x448).",
              "RuntimeError: Native API failed. Native API returns: -6 (PI_ERROR_OUT_OF_DEVICE_MEMORY)",
              "RuntimeError: HIP error: hipErrorOutOfMemory", "RuntimeError: Invalid buffer size: 58.07 GB",
              "RuntimeError: Workspace can't be allocated, no enough memory.",
              "- **Exception Message:** Allocation on device ",
              "RuntimeError: Could not allocate tensor with 9831040 bytes. There is not enough GPU video memory!"});
        rows("host", {"pyarrow.lib.ArrowMemoryError: malloc of size 1024 failed: out of memory",
                      "RuntimeError: unable to mmap 1024 bytes from file <a.bin>: Cannot allocate memory (12)",
                      "slurmstepd: error: Job 7 exceeded memory limit (900 > 800), being killed"});
        rows("other",
             {"triton.runtime.errors.OutOfResources: out of resource: shared memory, Required: 2, Hardware limit: 1.",
              "OutOfMemoryError: out of resource: triton_mm Required: 2 Hardware limit:1",
              "XlaRuntimeError: RESOURCE_EXHAUSTED: Ran out of memory in memory space vmem.",
              "OSError: failed to allocate a port", "RuntimeError: RESOURCE_EXHAUSTED: quota exceeded"});
    }

    void anErrorThatSaysSoIsAMemoryFailure() {
        QFETCH(QString, kind);
        const std::string line = QTest::currentDataTag();
        for (const std::string& before : {std::string(frames), std::string(steps) + frames, std::string()}) {
            if (before.empty() && kind == "other") continue;
            const std::vector<LoggedFailure> failures = test::read(before + line + "\n").log.failures;
            QCOMPARE(failures.size(), 1U);
            const FailureKind found = failures[0].kind;
            QCOMPARE(found == FailureKind::Other ? "other" : found == FailureKind::HostOom ? "host" : "gpu", kind);
        }
    }

    void proseAndNoticesAreNoFailure_data() {
        QTest::addColumn<QString>("line");
        for (const char* line :
             {"INFO If you are running out of memory, consider decreasing gpu_memory_utilization.",
              "WARNING: failed to allocate pinned memory", "Set a smaller batch to avoid out of memory errors.",
              "    raise RuntimeError(\"not enough memory\")", "retry_on_oom=True, error_if_oom=False",
              "Error count: 0, OOM count: 0",
              "[torch_memory_saver.cpp] cuMemCreate CUDA_ERROR_OUT_OF_MEMORY (may not be an issue e.g. it will retry)",
              ("I tensorflow/cuda_driver.cc:7] failed to allocate 1.00G (1073741824 bytes) from device: "
               "CUDA_ERROR_OUT_OF_MEMORY"),
              "CUDA out of memory, retrying with half the batch\nstep 3 loss 1.8",
              "ERROR: cudaMalloc failed: out of memory\nTraining finished."})
            QTest::newRow(line) << line;
    }

    void proseAndNoticesAreNoFailure() {
        QFETCH(QString, line);
        QVERIFY(test::read(steps + line.toStdString() + "\n").log.failures.empty());
    }

    void aRetryCountsOnlyIfItFails() {
        const std::string retried = std::string(steps) + oom + "Retrying with a smaller micro-batch\n";
        QVERIFY(test::read(retried + "step 3 loss 1.8\n").log.failures.empty());
        QCOMPARE(test::read(retried).log.failures.size(), 1U);
        QCOMPARE(test::read(std::string(steps) + oom + "Skipping it\nstep 4 loss 1.8\n").log.failures.size(), 1U);
    }

    void aRunThatRecoversAndCountsUpdatesHasNotFailed() {
        const std::string log = "INFO | epoch 001: 100 / 900 loss=9.1, num_updates=100\n" + std::string(oom) +
                                "WARNING | attempting to recover from OOM in forward/backward pass\n";
        QCOMPARE(test::read(log).log.failures.at(0).step, 101);
        QVERIFY(test::read(log + "INFO | epoch 001: 201 / 900 loss=8.1, num_updates=200\n").log.failures.empty());
    }

    void anotherWorkersBarDoesNotUndoAFailure() {
        for (const char* error :
             {"torch.cuda.OutOfMemoryError: CUDA out of memory. Tried to allocate 48.00 MiB. GPU \n",
              "RuntimeError: CUDA error: out of memory\n"})
            QCOMPARE(test::read(barAt("", 4, 90) + frames + error + barAt("", 60, 90) + barAt("", 61, 90))
                         .log.failures.size(),
                     1U);
    }

    void aFailureCountsOnceHoweverItIsRepeated() {
        const std::string message = oom;
        std::mt19937 random(25);
        for (int round = 0; round < 200; ++round) {
            const std::size_t cut = message.find(' ', 72 + random() % 170);
            std::vector<std::string> copies{
                "[rank1]: " + message, message.substr(0, cut) + "\nTraceback (most recent call last):\n",
                "ERROR: the worker died: it ran out of memory\n", "Killed\n", frames + message};
            std::ranges::shuffle(copies, random);
            std::string log = steps;
            for (const std::string& copy : copies) log += copy;
            const RunPtr run = runOf(log);
            QVERIFY2(run->analysis.failures.size() == 1, log.c_str());
            QCOMPARE(run->analysis.failure()->figures.reservedUnallocated, mebibyte * 512);
        }
        QCOMPARE(runOf(std::string(frames) + "MemoryError\nslurmstepd: error: Detected 1 oom_kill event\n")
                     ->analysis.failures.size(),
                 1U);
        const RunPtr nccl = runOf(std::string(frames) + "torch.distributed.DistBackendError: NCCL error in: a.cpp:3\n"
                                                        "ncclUnhandledCudaError: Call failed.\nLast error:\n"
                                                        "Cuda failure 2 'out of memory'\n");
        QCOMPARE(nccl->analysis.failures.size(), 1U);
        QCOMPARE(nccl->analysis.failure()->symptom, Symptom::NcclOom);
        QCOMPARE(nccl->analysis.failure()->subject, "");
    }

    void onlyACounterOfStepsGivesTheStep_data() {
        QTest::addColumn<QString>("before");
        QTest::addColumn<int>("step");
        const auto row = [](const char* name, const std::string& before, int step) {
            QTest::newRow(name) << before.c_str() << step;
        };
        const auto rounds = [](const char* lines) { return QString(lines).repeated(4).toStdString(); };
        row("loguru's line number", "INFO | net:training_step:341 - loss 0.9\n" + barAt("", 6, 90), 7);
        row("a step after it", "INFO | net:training_step:341 - step 5 loss 0.9\n", 6);
        row("numbers that never rise",
            rounds("[train_step:212] loss 1.5\n[train_step:218] loss 1.2\n") + barAt("", 4, 90), 5);
        row("a counter in that form", "[train_step:212] loss 1.5\n[train_step:213] loss 1.2\n", 214);
        row("a scan", barAt("", 0, 300) + barAt("val: Caching: ", 300, 300) + barAt("", 0, 47), 1);
        row("an evaluation before any step", barAt("", 0, 300) + barAt("", 2, 47), -1);
        row("bars of epochs", barAt("Epoch 1/9: ", 50, 50) + barAt("Epoch 2/9: ", 7, 50), 58);
        row("batches", "| batch 11 | loss 5.2\n| batch 12 | loss 5.1\n", 13);
        row("batches of epochs", "| epoch   2 |   201/ 1000 batches | loss  5.1\n", 1202);
        row("steps before batches", "batch 1, loss 2\nstep 1 loss 2\nbatch 9, loss 2\n", 2);
        row("an earlier launch", std::string(steps) + "Started a local Ray instance.\n", -1);
    }

    void onlyACounterOfStepsGivesTheStep() {
        QFETCH(QString, before);
        QFETCH(int, step);
        QCOMPARE(runOf(before.toStdString() + oom)->analysis.failure()->step.value_or(-1), step);
    }

    void theFramesDecideThePhase() {
        const auto phaseAfter = [](const std::string& before, const char* file, const char* function) {
            const std::string frame = fmt::format("  File \"{}\", line 9, in {}\n    f(x)\n", file, function);
            return runOf(before + frames + frame + oom)->analysis.failure()->phase.name;
        };
        QCOMPARE(phaseAfter("highwater: enter save\n", "/job/net.py", "forward"), "forward");
        QCOMPARE(phaseAfter("highwater: enter eval\n", "/job/net.py", "forward"), "eval");
        QCOMPARE(phaseAfter("highwater: enter eval\n", "/torch/_tensor.py", "backward"), "backward");
        const std::string waiting = "(Actor pid=2) timer.py:2 - Timer train_wait start\n";
        QCOMPARE(phaseAfter(waiting, "/slime/model.py", "train_one_step"), "actor_train");
        QVERIFY(phaseAfter(waiting, "/sglang/srt/managers/scheduler.py", "run_batch") != "train_wait");
    }

    void theRankOfAMatrixIsNoProcess() {
        QCOMPARE(test::loadFiles({{"low_rank8.log", oom}})->analysis.failure()->rank, std::nullopt);
        QCOMPARE(test::loadFiles({{"lora_rank8_rank3.log", oom}})->analysis.failure()->rank, 3);
    }
};

QTEST_APPLESS_MAIN(FailuresTest)
#include "failures_test.moc"
