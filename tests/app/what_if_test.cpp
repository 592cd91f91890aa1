#include "app/commands/command.h"
#include "core/frameworks/gpu_models.h"
#include "tests/support/files.h"
#include "tests/support/redirection.h"

#include <QJsonArray>
#include <QJsonDocument>

#include <sstream>

using namespace hw;

namespace {

constexpr qint64 contextBytes = 620LL << 20; // outside the allocator, in the recorded runs

struct Result {
    int status = 0;
    std::string out;
    std::string err;
};

Result run(const std::vector<std::string>& arguments) {
    std::ostringstream out;
    std::ostringstream err;
    const int status = runCommandLine(arguments, {out, err});
    return {status, out.str(), err.str()};
}

QJsonObject ask(std::vector<std::string> arguments) {
    arguments.emplace_back("--json");
    return QJsonDocument::fromJson(QByteArray::fromStdString(run(arguments).out)).object();
}

std::string availableMemoryOf(const QString& name) {
    return std::to_string(test::truthOf(name)["capacity_bytes"].toInteger() - contextBytes);
}

const std::string vllmLog = "INFO 07-14 09:02:11 [utils.py:2] non-default args: {'gpu_memory_utilization': 0.5}\n"
                            "INFO 07-14 09:02:11 [worker.py:2] the current vLLM instance can use total_gpu_memory "
                            "(80.00GiB) x gpu_memory_utilization (0.50) = 40.00GiB\n"
                            "INFO 07-14 09:02:11 [runner.py:2] Model loading took 28.00 GiB memory and 4 seconds\n"
                            "INFO 07-14 09:02:11 [worker.py:2] Available KV cache memory: 10.00 GiB\n"
                            "INFO 07-14 09:02:11 [utils.py:2] GPU KV cache size: 100,000 tokens\n";

} // namespace

class WhatIfTest : public QObject {
    Q_OBJECT
private slots:
    void aCapThatNoSampleReachesFixesNothing() {
        VERIFY_CONTAINS(run({"whatif", test::runFolder("more-rows"), "--length", "2000"}).out, "Step 6 would run out");
    }

    void agreesWithRealReruns() {
        for (const char* name : {"fragmentation", "streams-stranded", "healthy-warmup"}) {
            const QJsonObject truth = test::truthOf(name);
            const QJsonObject reruns = truth["what_if"].toObject();
            QCOMPARE(reruns.size(), 3);
            for (const QString& conf : reruns.keys()) {
                const QJsonObject answer = ask({"whatif", test::runFolder(name), "--conf", conf.toStdString(),
                                                "--capacity", availableMemoryOf(name)});
                const QJsonValue failed = reruns[conf].toObject()["oom_steps"].toArray().at(0);
                const bool failsInTrace =
                    failed.isDouble() && failed.toInt() <= truth["steps"].toArray().last().toObject()["step"].toInt();
                QCOMPARE(answer["fits"], QJsonValue(!failsInTrace));
                QCOMPARE(answer["failing_step"], failsInTrace ? failed : QJsonValue());
                if (truth["failed_steps"].toArray().isEmpty())
                    QVERIFY(std::abs(answer["peak_reserved_bytes"].toDouble() /
                                         reruns[conf].toObject()["peak_reserved_bytes"].toDouble() -
                                     1) <= 0.02);
            }
        }
    }

    void explainsFiguresThatSeemToDisagree() {
        VERIFY_CONTAINS(run({"fit", test::runFolder("leak")}).out, "The rest is lost to rounding and fragmentation.");
        QVERIFY(run({"fit", "--demo"}).out.find("The rest is lost") == std::string::npos);
        VERIFY_CONTAINS(run({"whatif", "--demo", "--change", "fused_optimizer"}).out, "tokens, after a margin");
    }

    void triesACapAndAnotherGpu() {
        const std::string folder = test::runFolder("lora-outlier");
        const double longest = test::truthOf("lora-outlier")["longest_that_fits"].toDouble();
        const auto fitsAt = [&](double length) -> QJsonValue {
            return ask({"whatif", folder, "--length", std::to_string(std::lround(length))})["fits"];
        };
        QCOMPARE(fitsAt(longest * 0.9), QJsonValue(true));
        QCOMPARE(fitsAt(longest * 1.3), QJsonValue(false));
        QCOMPARE(ask({"whatif", folder, "--card", "NVIDIA H100 80GB"})["fits"], QJsonValue(true));
        QCOMPARE(ask({"whatif", folder, "--card", "t4"})["fits"], QJsonValue(false));
    }

    void warnsOfAFitWithNothingToSpare() {
        const std::string folder = test::runFolder("fragmentation");
        const auto warns = [&](const QString& capacity) {
            return run({"whatif", folder, "--conf", "max_split_size_mb:512", "--capacity", capacity.toStdString()})
                       .out.find("narrow fit") != std::string::npos;
        };
        QVERIFY(warns(QString::fromStdString(availableMemoryOf("fragmentation"))));
        QVERIFY(!warns("500GiB"));
    }

    void doesNotClaimThatAStepFitsWhoseEndIsUnknown() {
        // The failed request would be served, but the model shows that the rest of this first step would not.
        QCOMPARE(ask({"whatif", test::runFolder("too-large"), "--card", "25GB"})["fits"], QJsonValue(false));
        QVERIFY(ask({"whatif", test::runFolder("long-recurrence"), "--capacity", "8GB"})["fits"].isNull());
        VERIFY_CONTAINS(run({"whatif", test::runFolder("leak"), "--card", "H200"}).out, "still growing");
    }

    void listsTheSamplesThatWillNotFit() {
        test::Scratch scratch;
        const std::string folder = test::runFolder("lora-outlier");
        for (const char* text :
             {"id;seq_len\r\na;1000\r\nb;9000\r\nc;2000\r\nd;8000\r\n", "length\n1000\n9000\n2000\n8000\n",
              "id,length\na,1000\nb,9000\nc,2000\nd,8000\nTotal,20000\n",
              "{\"num_tokens\": 1000}\n{\"num_tokens\": \"9000\"}\n{\"num_tokens\": 2000}\n{\"num_tokens\": 8000}\n"}) {
            const std::string file = scratch.write("lengths", text);
            const QJsonArray tooLong =
                ask({"whatif", folder, "--lengths", file})["dataset"].toObject()["too_long"].toArray();
            QCOMPARE(tooLong.size(), 2);
            QCOMPARE(tooLong.first().toObject()["tokens"].toInt(), 9000);
            const QJsonObject capped =
                ask({"whatif", folder, "--lengths", file, "--length", "4000"})["dataset"].toObject();
            QCOMPARE(capped["too_long"], QJsonValue(QJsonArray()));
            QCOMPARE(capped["loss"].toObject()["share_of_samples"].toDouble(), 0.5);
            QCOMPARE(capped["loss"].toObject()["share_of_tokens_if_truncated"].toDouble(), 0.45);
            QCOMPARE(capped["loss"].toObject()["share_of_tokens_if_dropped"].toDouble(), 0.85);
        }
    }

    // In real reruns, 25 finishes and 26 fails, though a straight line would allow 30.
    void plansThroughTheSimulator() {
        std::vector<std::string> arguments{"plan", "--capacity", availableMemoryOf("sweep-batch8"), "--headroom", "0%"};
        for (const char* size : {"8", "16", "24"})
            arguments.push_back(size + ("=" + test::runFolder(QString("sweep-batch") + size)));
        QCOMPARE(ask(arguments)["largest_that_fits"].toInt(), 25);
        VERIFY_CONTAINS(run(arguments).out, "evaluation or saving");
        arguments.insert(arguments.end(), {"--multiple-of", "8"});
        QCOMPARE(ask(arguments)["largest_that_fits"].toInt(), 24);
    }

    void plansFromATable() {
        test::Scratch scratch;
        for (const char* text : {"batch,peak,status\n2,7 GB,ok\n4,10 GB,ok\n40,,OOM\n",
                                 "Sweep\n\nPeak (MiB);Batch size\r\n7168,0;2\r\n10240,0;4\r\n"}) {
            const QJsonObject plan = ask({"plan", scratch.write("sweep.csv", text), "--capacity", "40GB"});
            QCOMPARE(plan["largest_that_fits"].toInt(), 21); // 4 + 1.5 × 21 = 35.5, of 36
            QCOMPARE(plan["fixed_bytes"].toInteger(), 4LL << 30);
            QCOMPARE(plan["bytes_per_unit"].toInteger(), 3LL << 29);
        }
        const std::string failsEarly = scratch.write("early.csv", "batch,peak\n2,7 GB\n4,10 GB\n16,OOM\n");
        QCOMPARE(ask({"plan", failsEarly, "--capacity", "40GB"})["largest_that_fits"].toInt(), 15);
    }

    void plansFromAPipedTable() {
        test::Scratch scratch;
        const test::Redirection input(STDIN_FILENO, scratch.write("sweep", "batch,peak\n2,7 GB\n4,10 GB\n"), O_RDONLY);
        QCOMPARE(ask({"plan", "-", "--capacity", "40GB"})["largest_that_fits"].toInt(), 21);
    }

    void knowsGpusByTheNamesThatDriversPrint() {
        for (const auto& [printed, name] : {std::pair("NVIDIA H100 80GB HBM3", "H100"),
                                            {"NVIDIA A100-SXM4-80GB", "A100-80GB"},
                                            {"Tesla V100-PCIE-32GB", "V100-32GB"},
                                            {"A100", "A100-40GB"},
                                            {"NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada"},
                                            {"NVIDIA B300 SXM6 AC", "B300"},
                                            {"NVIDIA H100 NVL", "H100 NVL"},
                                            {"AMD Instinct MI300X OAM", "MI300X"}}) {
            QVERIFY2(findGpuModel(printed) != nullptr, printed);
            QCOMPARE(findGpuModel(printed)->name, name);
        }
    }

    void todaysVllmCountsItsGraphsWithinItsShare() {
        test::Scratch scratch;
        const std::string log =
            "Model loading took 16.00 GiB memory\nAvailable KV cache memory: 50.00 GiB\n"
            "CUDA graph memory profiling is enabled. The current --gpu-memory-utilization=0.9000 is equivalent to "
            "--gpu-memory-utilization=0.8625 without it.\nGraph capturing finished in 9 secs, took 3.00 GiB\n"
            "Free memory on device (79.50/80.00 GiB) on startup. Desired GPU memory utilization is (0.9, 72.00 GiB).\n";
        const QJsonValue engine = ask({"plan", scratch.write("vllm.log", log), "--utilization", "0.9"})["engine"];
        QCOMPARE(engine["utilization"].toDouble(), 0.9);
        QCOMPARE(engine["asked"]["left_bytes"].toInteger(), 8LL << 30);
    }

    void plansAnEnginesShare() {
        test::Scratch scratch;
        const QJsonObject engine = ask({"plan", scratch.write("vllm.log", vllmLog), "--utilization", "0.75",
                                        "--trainer", "15GB", "--headroom", "0%"})["engine"]
                                       .toObject();
        QCOMPARE(engine["activation_bytes"].toInteger(), 2LL << 30);
        QCOMPARE(engine["asked"].toObject()["kv_tokens"].toInt(), 300'000);
        QCOMPARE(engine["highest"].toObject()["utilization"].toDouble(), 0.81);

        const std::string sglang =
            "server_args=ServerArgs(mem_fraction_static=0.6)\nLoad weight end. avail mem=60.00 GB, mem usage=16.00 "
            "GB.\n"
            "KV Cache is allocated. #tokens: 300000, K size: 15.00 GB, V size: 15.00 GB\nmax_total_num_tokens=300000\n";
        const QJsonObject other =
            ask({"plan", scratch.write("sglang.log", sglang), "--card", "80GB", "--utilization", "0.7"})["engine"]
                .toObject();
        QCOMPARE(other["asked"].toObject()["kv_tokens"].toInt(), 380'000);
        QVERIFY(other["highest"].isNull());
    }

    void refusesWhatItCannotAnswer() {
        test::Scratch scratch;
        const std::string log = test::runFolder("demo") + "/train.log";
        const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
            {{"whatif", log}, "needs a history"},
            {{"whatif", "--demo", "--conf", "expandable_segments:true"}, "True or False"},
            {{"whatif", "--demo", "--card", "A101"}, "A100-40GB"},
            {{"whatif", "--demo", "--lengths", log}, "train.log: most of its rows have no length"},
            {{"whatif", test::runFolder("image-outlier"), "--length", "10"}, "cannot be simulated"},
            {{"plan", log}, "neither a sweep nor"},
            {{"plan", scratch.write("html.csv", "batch,peak\n2,<b>7 GB</b>\n4,9 GB\n"), "--card", "H100"},
             "and a size under"},
            {{"plan", scratch.write("one.csv", "batch,peak\n2,7 GB\n"), "--capacity", "40GB"},
             "one.csv: a plan needs the peaks of two runs"},
            {{"plan", scratch.write("two.csv", "batch,peak\n2,7 GB\n4,9 GB\n")}, "--capacity"},
            {{"plan", scratch.write("bare.csv", "batch,peak\n2,7000\n4,9000\n"), "--card", "H100"}, "has no unit"},
        };
        for (const auto& [arguments, reason] : cases) {
            const Result result = run(arguments);
            QCOMPARE(result.status, exitBadInput);
            VERIFY_CONTAINS(result.err, reason);
        }
    }
};

QTEST_APPLESS_MAIN(WhatIfTest)
#include "what_if_test.moc"
