#include "tests/support/files.h"
#include "tests/support/gpu_table.h"
#include "tests/support/worded.h"

using namespace hw;

namespace {

/// On a GPU of 40 GiB, with 1 GiB free.
std::string oom(double requested, double own = 39, const char* others = "") {
    return fmt::format("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {:.2f} GiB. GPU 0 has a total "
                       "capacity of 40.00 GiB of which 1.00 GiB is free. {}Including non-PyTorch memory, this process "
                       "has {:.2f} GiB memory in use. Of the allocated memory {:.2f} GiB is allocated by PyTorch, and "
                       "1.00 MiB is reserved by PyTorch but unallocated.\n",
                       requested, others, own, own - 0.5);
}

std::string frame(const char* file, const char* function, const char* source) {
    return fmt::format("Traceback (most recent call last):\n  File \"{}\", line 7, in {}\n    {}\n", file, function,
                       source);
}

test::Worded verdictOf(const std::string& log) { return test::loadFiles({{"job.log", log}}); }

std::string allOf(const std::string& log) {
    const VerdictText text = verdictOf(log).text;
    return text.headline + "\n" + test::joined(text.evidence) + test::joined(text.advice);
}

bool advises(const std::string& log, AdviceKind kind) { return test::find(verdictOf(log).advice, kind) != nullptr; }

} // namespace

/// What a log's own figures add to the verdict.
class FiguresTest : public QObject {
    Q_OBJECT
private slots:
    void oneStepWithALongSampleNamesIt_data() {
        QTest::addColumn<QString>("line");
        QTest::addColumn<QString>("said");
        QTest::newRow("slime")
            << "perf 3: {'rollout/response_len/median': 1000.0, 'rollout/response_len/max': %1}\n"
            << "Rollout 3 ran out of memory, probably because one sample has 30,011 tokens: 30× that rollout's median";
        QTest::newRow("verl")
            << "step:3 - response_length/mean:1000.0 - response_length/max:%1.0 - prompt_length/max:100.0\n"
            << "Step 3, the last whose lengths are logged, had one of about 30,111 tokens: 30× that step's mean";
        QTest::newRow("TRL") << " 3%|#  | 3/90 [00:09<00:99, 1it/s]\n{'loss': 0.1, 'completions/mean_length': 1000.0, "
                                "'completions/max_length': %1.0, 'epoch': 0.1}\n"
                             << "had one of 30,011 tokens: 30× that step's mean";
    }

    void oneStepWithALongSampleNamesIt() {
        QFETCH(QString, line);
        QFETCH(QString, said);
        const auto logWith = [&](const char* longest) {
            return QString(line)
                       .replace(": %1", QString(": ") + longest)
                       .replace(":%1", QString(":") + longest)
                       .toStdString() +
                   oom(1.77);
        };
        const test::Worded verdict = verdictOf(logWith("30011"));
        QCOMPARE(verdict.cause, cause::outlierSample);
        QCOMPARE(verdict.confidence, Confidence::Low);
        VERIFY_CONTAINS(verdict.text.headline, said.toStdString());
        QCOMPARE(verdictOf(logWith("3011")).cause, cause::undetermined);
    }

    void aLengthThatEveryStepReachesIsNoOutlier() {
        std::string log;
        for (int step = 1; step < 6; ++step)
            log += fmt::format("step:{} - response_length/mean:900.0 - response_length/max:32768.0\n", step);
        QCOMPARE(verdictOf(log + oom(1.77)).cause, cause::undetermined);
    }

    void nothingThatOnlyMakesRoomHelpsARequestLargerThanTheGpu() {
        const std::string site = frame("/job/train.py", "forward", "y = f(x)");
        VERIFY_CONTAINS(allOf(site + oom(64)), "is larger than the whole GPU (40.00 GiB)");
        QVERIFY(!advises(site + oom(64), AdviceKind::Checkpoint));
        QVERIFY(advises(site + oom(2), AdviceKind::Checkpoint));
    }

    void onlyALargeRequestShowsTheMathKernel() {
        const std::string site = frame("/job/net.py", "forward", "y = F.scaled_dot_product_attention(q, k, v)");
        VERIFY_CONTAINS(allOf(site + oom(2000)), "fell back to its math kernel");
        QVERIFY(!advises(site + oom(1.5), AdviceKind::FuseAttention));
    }

    void aSettingAtItsLeastIsNotLowered() {
        const std::string failure = frame("/job/train.py", "forward", "y = f(x)") + oom(2);
        QVERIFY(!advises("micro_batch_size: 1\n" + failure, AdviceKind::SplitBatch));
        VERIFY_CONTAINS(allOf("python train.py --per_device_train_batch_size 1 --bf16\n" + failure), "it is 1 already");
        QVERIFY(advises("micro_batch_size: 2\n" + failure, AdviceKind::SplitBatch));
        QVERIFY(advises("micro_batch_size: 1\nuse_dynamic_batch_size: True\n" + failure, AdviceKind::SplitBatch));
    }

    void aPastedTableNamesTheOtherProcess() {
        const std::string table = test::gpuTable(0, 30 * 1024);
        for (const std::string& failure : {oom(2, 9), std::string("RuntimeError: CUDA error: out of memory\n")}) {
            QCOMPARE(verdictOf(table + failure).cause, cause::otherProcess);
            VERIFY_CONTAINS(allOf(failure + table), "process 48213 (/opt/bin/python) with 30.00 GiB");
        }
        // Its one process is the job itself.
        QVERIFY(!test::find(verdictOf(test::gpuTable(0, 9 * 1024) + oom(2, 9)).evidence, EvidenceKind::ListedProcess));
    }

    void ranksThatLoadOntoOneGpuAreToldSo() {
        const std::string others = "Process 1 has 13.00 GiB memory in use. Process 2 has 13.00 GiB memory in use. ";
        const test::Worded verdict =
            verdictOf(frame("/torch/serialization.py", "load", "f()") + oom(2, 13, others.c_str()));
        QCOMPARE(verdict.advice.at(0).kind, AdviceKind::LoadToCpu);
        QCOMPARE(verdict.advice.at(1).kind, AdviceKind::UseOwnGpu);
    }

    void aPodsLimitIsNamed() {
        VERIFY_CONTAINS(
            allOf("Name: trainer-0\nContainers:\n  main:\n    Last State: Terminated\n      Reason: OOMKilled\n"
                  "    Limits:\n      cpu: 8\n      memory: 16Gi\n    Requests:\n      memory: 8Gi\n"),
            "RAM was limited to 16.00 GiB");
    }

    void jaxGetsItsBuffersAndItsOwnFixes() {
        const auto logWith = [](const char* temporaries) {
            return fmt::format(
                "XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 9 bytes.\n"
                "BufferAssignment stats:\n   parameter allocation:  4.00GiB\n"
                "   preallocated temp allocation:  {}GiB\nPeak buffers:\n\tBuffer 1:\n\t\tSize: 2.00GiB\n"
                "\t\tXLA Label: fusion\n\t\tShape: f32[8,8192,8192]\n",
                temporaries);
        };
        const std::string all = allOf(logWith("30.00"));
        VERIFY_CONTAINS(all, "f32[8,8192,8192] (2.00 GiB)");
        VERIFY_CONTAINS(all, "XLA_PYTHON_CLIENT_MEM_FRACTION");
        QVERIFY2(all.find("torch") == std::string::npos, all.c_str());
        QCOMPARE(verdictOf(logWith("30.00")).advice.at(1).kind, AdviceKind::Rematerialize);
        QCOMPARE(verdictOf(logWith("4.00")).advice.at(0).kind, AdviceKind::ShardArrays);
    }

    void anotherLibraryGetsNoAdviceOfPyTorchs() {
        for (const char* error : {"RuntimeError: Insufficient VRAM for model and cache\n",
                                  "llama_init: failed to allocate the KV cache: cudaMalloc failed: out of memory\n",
                                  "cupy.cuda.memory.OutOfMemoryError: Out of memory allocating 1,024 bytes\n"}) {
            const std::string all = allOf(error);
            QVERIFY2(!QString(all.c_str()).contains("torch", Qt::CaseInsensitive), all.c_str());
        }
    }

    void anEnginesTrialHasNoGradients() {
        const std::string all = allOf(frame("/vllm/v1/worker/gpu_worker.py", "profile_run", "f()") +
                                      "  File \"/moe.py\", line 3, in __init__\n    g()\n" + oom(2));
        VERIFY_CONTAINS(all, "the weights and the largest batch do not fit");
        QVERIFY2(all.find("optimizer") == std::string::npos, all.c_str());
    }
};

QTEST_APPLESS_MAIN(FiguresTest)
#include "figures_test.moc"
