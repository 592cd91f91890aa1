#include "core/analysis/diagnosis/step_rows.h"
#include "tests/support/files.h"
#include "tests/support/made_up_run.h"
#include "tests/support/worded.h"

#include <QJsonArray>
#include <fmt/format.h>

using namespace hw;

namespace {

using test::joined;
using test::Worded;
Worded verdictOf(const QString& name, const RunOptions& options = {}) {
    return test::load({test::runFolder(name)}, options);
}
Worded verdictOnLog(const std::string& log) { return test::loadFiles({{"train.log", log}}); }

/// In GiB, on a GPU of 80.
std::string message(double requested, double free, double allocated, double cached, std::string_view more = "") {
    return fmt::format("CUDA out of memory. Tried to allocate {:.2f} GiB. GPU 0 has a total capacity of 80.00 GiB of "
                       "which {:.2f} GiB is free. {}"
                       "Of the allocated memory {:.2f} GiB is allocated by PyTorch, and {:.2f} GiB is reserved by "
                       "PyTorch but unallocated.\n",
                       requested, free, more, allocated, cached);
}

std::string failedIn(std::string_view function) {
    return fmt::format("Traceback (most recent call last):\n  File \"/a/train.py\", line 4, in {}\n", function);
}

template <class Fields> std::string stepLines(int count, Fields fields) {
    std::string log;
    for (int step = 1; step <= count; ++step) log += fmt::format("step {} loss 1.0 {}\n", step, fields(step));
    return log;
}

} // namespace

class CausesTest : public QObject {
    Q_OBJECT
private slots:
    void namesThePlantedCause_data() {
        QTest::addColumn<QString>("name");
        for (const char* name : {"leak",
                                 "growth",
                                 "experts",
                                 "cap",
                                 "neighbour",
                                 "fragmentation",
                                 "too-large",
                                 "chunk-list",
                                 "resume-at-start",
                                 "resume-rollback",
                                 "weight-sync",
                                 "gc-cycles",
                                 "router-collapse",
                                 "streams-stranded",
                                 "video-outlier",
                                 "image-outlier",
                                 "healthy-warmup",
                                 "hook-slow-leak",
                                 "two-outlier-leak",
                                 "generate-kv-growth",
                                 "padded-growth",
                                 "long-recurrence",
                                 "leak-in-ring",
                                 "kept-checkpoint",
                                 "resume-named",
                                 "functional",
                                 "generate-tokens"})
            QTest::newRow(name) << name;
    }

    void namesThePlantedCause() {
        QFETCH(QString, name);
        const QJsonObject truth = test::truthOf(name);
        const RunPtr run = test::load({test::runFolder(name)});
        const Worded verdict = run;
        QCOMPARE(std::string(verdict.cause.key), truth["cause"].toString().toStdString());
        if (truth.contains("site")) QCOMPARE(verdict.site->function, truth["site"].toString().toStdString());
        if (const Failure* failure = run->analysis.failure()) QVERIFY(failure->traced->trials->reproduced);
    }

    void findsTheLongestThatFitsAsARealBisectionDoes() {
        for (const char* name : {"lora-outlier", "packed-outlier"})
            QVERIFY(
                std::abs(verdictOf(name).longestThatFits->real() / test::truthOf(name)["longest_that_fits"].toDouble() -
                         1) <= 0.03);
    }

    void aWorkspaceOfUnknownSizeAwayFromThePeakDoesNotHideTheLimit() {
        const std::optional<Tokens> longest = verdictOf("third-micro-batch").longestThatFits;
        QVERIFY(longest > Tokens(7000) && longest < Tokens(8000));
    }

    void aFirstStepOfActivationsIsNotBlamedOnTheWeights() {
        VERIFY_CONTAINS(verdictOf("functional").text.headline, "a normal step");
        QVERIFY(joined(verdictOf("functional").text.advice).find("batch will not help") == std::string::npos);
    }

    void aBatchOfMoreSamplesIsNotALongSample() {
        const Worded verdict = verdictOf("more-rows");
        VERIFY_CONTAINS(verdict.text.headline, "40 samples instead of 8");
        QVERIFY(!verdict.sample->tokens);
        VERIFY_CONTAINS(joined(verdict.text.advice), "20 samples instead of 40");
        QVERIFY(verdict.longestThatFits < Tokens(1390)); // the longest that failed
    }

    // A rerun of the first with expandable segments finishes.
    void layersThatBeginToTrainAreNoNormalStep() {
        QCOMPARE(verdictOf("unfreeze").cause, cause::fragmentation);
        QCOMPARE(verdictOf("unfreeze").runnerUp->cause, cause::stepChanged);
        const Worded verdict = verdictOf("unfreeze-large");
        QCOMPARE(verdict.cause, cause::stepChanged);
        QVERIFY(test::find(verdict.evidence, EvidenceKind::SitesGrew)->values["more"].bytes() > gibibyte);
        QCOMPARE(verdict.advice.front().kind, AdviceKind::FindChange);
        for (const char* name : {"unfreeze", "unfreeze-large"}) {
            const Worded each = verdictOf(name);
            QCOMPARE(each.confidence, Confidence::Medium);
            const std::string all = each.text.headline + joined(each.text.evidence) + joined(each.text.advice);
            for (const char* claim : {"normal step", "simulated", "square"})
                QVERIFY2(all.find(claim) == std::string::npos, claim);
        }
    }

    void findsTheLoopOfALineThatCallsAndAdds() {
        const Worded verdict = verdictOf("validation-graph");
        VERIFY_CONTAINS(verdict.text.headline, "the loop in validate");
        VERIFY_CONTAINS(verdict.text.advice.front(), "no_grad");
    }

    void blamesNoneOfABatchThatIsLoggedWithItsPadding() {
        std::string samples;
        for (int step = 1; step <= 6; ++step)
            for (int row = 0; row < 4; ++row)
                samples += fmt::format(R"({{"step": {}, "sample_id": "r{}", "seq_len": {}}})", step, 4 * step + row,
                                       step == 6 ? 30'000 : 800 + step) +
                           "\n";
        const std::string log = stepLines(5, [](int) { return ""; }) + message(20, 9, 70, 0.5);
        const Worded verdict = test::loadFiles({{"train.log", log}, {"samples.jsonl", samples}});
        QCOMPARE(verdict.sample->tokens, Tokens(30'000));
        QCOMPARE(verdict.sample->id, "");
        VERIFY_CONTAINS(verdict.text.evidence.front(), "r24, r25, r26 and r27");
    }

    void namesTheRunnerUp() {
        QCOMPARE(verdictOf("two-outlier-leak").runnerUp->cause, cause::leak);
        QCOMPARE(verdictOf("padded-growth").runnerUp->cause, cause::fragmentation);
        QVERIFY(!verdictOf("streams-stranded").runnerUp); // its streams' slots filling up is no leak
        VERIFY_CONTAINS(verdictOf("streams-stranded").text.headline, "other streams");
        VERIFY_CONTAINS(joined(verdictOf("gc-cycles").text.evidence), "reference cycles");
    }

    void pixelsAndFramesAreNotCalledTokens() {
        VERIFY_CONTAINS(verdictOf("video-outlier").text.headline, "clip_97c07b, has 610 frames");
        QVERIFY(!verdictOf("image-outlier").sample->batchTokens);
    }

    void anUnknownOutcomeIsNotWordedAsEnough() {
        const std::string drift =
            stepLines(15, [](int step) { return fmt::format("mem_allocated {:.2f} GiB", 10 + 0.03 * step); });
        const Worded verdict = verdictOnLog(drift + "CUDA out of memory. Tried to allocate 60.00 GiB\n");
        QCOMPARE(verdict.runnerUp->outcome.fits, Fits::Unknown);
        VERIFY_CONTAINS(joined(verdict.text.evidence), "would have been enough is unknown");
    }

    void aPhaseIsKnownByWholeWords() {
        const std::string steps = stepLines(8, [](int step) { return fmt::format("max_len {}", 800 + step); }) +
                                  "starting step 9 max_len 30000\n";
        const auto causeIn = [&](const std::string& phase) {
            return verdictOnLog(steps + "highwater: enter " + phase + "\n" + message(20, 9, 70, 0.5)).cause;
        };
        QCOMPARE(causeIn("generator"), cause::outlierSample);
        QCOMPARE(causeIn("value_head"), cause::outlierSample);
        QCOMPARE(causeIn("generate"), cause::undetermined);
        QCOMPARE(causeIn("eval_math"), cause::undetermined);
    }

    void forecastsWhenASlowLeakWillKillTheRun() {
        QVERIFY(!verdictOf("hook-slow-leak").leak->fatalStep);
        const QJsonObject last = test::truthOf("hook-slow-leak")["steps"].toArray().last().toObject();
        // Room for 100.5 more steps of 6 MiB, beside the 1 GiB that is taken to lie outside the allocator.
        const Bytes gpuSize = Bytes(last["peak_allocated_bytes"].toInteger()) + mebibyte * 603 + gibibyte;
        const LeakForecast leak = *verdictOf("hook-slow-leak", {.gpuSize = gpuSize}).leak;
        QCOMPARE(leak.perStep, mebibyte * 6);
        // The allocator's waste may bring it on earlier, and a smaller context later.
        QVERIFY(std::abs(*leak.fatalStep - (last["step"].toInteger() + 101)) <= 15);
    }

    void aBufferThatIsEmptiedOnPurposeIsNoLeak() {
        test::TraceWriter trace;
        std::vector<Address> buffer;
        for (int step = 1; step <= 30; ++step) {
            test::writeStep(trace, step, {{200, "main:1 forward:2"}});
            buffer.push_back(trace.allocate(mebibyte * 50, "main:3"));
            for (const Address block : step % 8 == 0 ? std::exchange(buffer, {}) : std::vector<Address>())
                trace.free(block);
        }
        QCOMPARE(test::analysisOf({test::digestOf(trace.recording())}).verdict.cause, cause::none);
    }

    void ranksFreeFixesFirstAndSaysWhatWillNotHelp() {
        const std::vector<std::string> advice = verdictOf("demo").text.advice;
        VERIFY_CONTAINS(advice.front(), "Pack the samples instead of padding");
        VERIFY_CONTAINS(advice.front(), "(simulated)");
        VERIFY_CONTAINS(advice[1], "Split only a batch that would not fit");
        VERIFY_CONTAINS(advice.back(), "expandable_segments alone will not help");
        VERIFY_CONTAINS(joined(verdictOf("trainer").text.advice), "per_device_train_batch_size");
    }

    // Real reruns of this run finish with the first two settings, and fail with the third.
    void offersOnlyTheSettingsThatFix() {
        const std::string advice = joined(verdictOf("fragmentation").text.advice);
        VERIFY_CONTAINS(advice, "expandable_segments:True");
        VERIFY_CONTAINS(advice, "max_split_size_mb:512");
        QVERIFY(advice.find("roundup") == std::string::npos);
    }

    void withholdsOrQualifiesAFixThatConflicts() {
        const std::string failure = message(12, 10, 20, 49);
        VERIFY_CONTAINS(verdictOnLog(failure).text.advice.front(), "expandable_segments:True (untested)");
        const std::string saver = joined(verdictOnLog("enable_memory_saver: True\n" + failure).text.advice);
        QVERIFY(saver.find("expandable_segments:True") == std::string::npos);
        VERIFY_CONTAINS(saver, "torch_memory_saver");
        VERIFY_CONTAINS(verdictOnLog("enable_sleep_mode: True\n" + failure).text.advice.front(), "sleep mode");
        QVERIFY(joined(verdictOnLog("PYTORCH_ALLOC_CONF=expandable_segments:True\n" + failure).text.advice)
                    .find("Set PYTORCH") == std::string::npos);
    }

    void marksNoNearMissAgainstARoomThatShrankLater() {
        const auto nearMisses = [](int highest) {
            const std::string steps =
                stepLines(9, [&](int step) { return fmt::format("peak_mem {} GiB", step == 4 ? highest : 29); });
            const auto run = test::loadFiles({{"train.log", steps + message(4, 1, 28, 1)}}); // 30 GiB of room
            return std::ranges::count_if(stepRows(run->analysis, nullptr), &StepRow::nearMiss);
        };
        QCOMPARE(nearMisses(20), 8);
        QCOMPARE(nearMisses(45), 0);
    }

    void warnsOfNearMissesAndRetries() {
        const std::string log =
            stepLines(9, [](int step) { return fmt::format("peak_mem {} GiB", step == 4 ? 76 : 50); });
        test::Scratch scratch;
        const Worded verdict = test::load({scratch.write("a.log", log)}, {.gpuSize = gibibyte * 80});
        QCOMPARE(verdict.cause, cause::none);
        VERIFY_CONTAINS(joined(verdict.text.cautions), "Near miss: step 4 peaked at 76.00 GiB");
        QVERIFY(verdictOnLog(log).text.cautions.empty());
        VERIFY_CONTAINS(joined(verdictOnLog(log + "| CUDA OOMs: 0  |  cudaMalloc retries: 12 |\n").text.cautions),
                        "retries of the allocator (12)");
    }

    void fromALogAlone_data() {
        QTest::addColumn<QString>("log");
        QTest::addColumn<QString>("cause");
        const auto row = [](const char* name, const std::string& log, const Cause& cause) {
            QTest::newRow(name) << QString::fromStdString(log) << QString::fromUtf8(cause.key);
        };
        const std::string full = message(2, 1, 76, 2);
        const std::string nccl = "Cuda failure 2 'out of memory'\n";
        const auto rising = [](int step) { return fmt::format("mem_allocated {} GiB", 40 + 2 * step); };
        row("a full card", full, cause::undetermined);
        row("cache in pieces", message(12, 10, 20, 49), cause::fragmentation);
        row("much cache, but little margin", message(25, 15, 48, 16), cause::undetermined);
        row("a cap", message(2, 58, 19, 1, "20.00 GiB allowed; "), cause::memoryCap);
        row("a cap that is not the limit", message(9, 1, 76, 2, "79.00 GiB allowed; "), cause::undetermined);
        row("a neighbour", message(2, 1, 30, 1), cause::otherProcess);
        row("a small neighbour",
            message(2, 1, 73, 1,
                    "Process 1 has 4.00 GiB memory in use. Including non-PyTorch memory, this process has 75.00 GiB "
                    "memory in use. "),
            cause::undetermined);
        row("an absurd size", message(3e7, 70, 8, 1), cause::absurdRequest);
        row("saving", failedIn("save_checkpoint") + full, cause::transition);
        row("the optimizer's state", failedIn("_init_group") + full, cause::tooLarge);
        row("a notebook's evaluation", "File /a/trainer_pt_utils.py:99, in torch_pad_and_concatenate(a, b)\n" + full,
            cause::accumulation);
        row("loading a model", failedIn("load_model") + full, cause::tooLarge);
        row("attention over a huge input", failedIn("get_attention_scores") + message(2048, 70, 8, 1),
            cause::undetermined);
        row("an engine that serves",
            "server_args=ServerArgs(mem_fraction_static=0.95)\nKV Cache is allocated. #tokens: 9, K size: 30.00 GB, V "
            "size: 30.00 GB\n"
            "Traceback (most recent call last):\n  File \"/a/sglang/srt/models/qwen2.py\", line 4, in forward\n" +
                full,
            cause::kvCache);
        row("sorted lengths that are not logged",
            stepLines(
                15,
                [](int step) { return fmt::format("mem_allocated {} GiB peak_mem {} GiB", 10 + step, 20 + 4 * step); }),
            cause::none);
        row("rising memory", stepLines(15, rising) + full, cause::leak);
        row("rising memory, no failure", stepLines(15, rising), cause::leak);
        row("a drift that is small beside the request",
            stepLines(15, [](int step) { return fmt::format("mem_allocated {:.2f} GiB", 10 + 0.03 * step); }) +
                "CUDA out of memory. Tried to allocate 60.00 GiB\n",
            cause::undetermined);
        row("a cap that leaves out little", message(0.5, 4.1, 75, 0.6, "76.00 GiB allowed; "), cause::undetermined);
        row("a peak that is never reset",
            stepLines(30,
                      [](int step) {
                          return fmt::format("max_mem {} GiB", 40 + std::bit_width(static_cast<unsigned>(step)));
                      }),
            cause::none);
        row("rising lengths",
            stepLines(
                15,
                [](int step) { return fmt::format("max_len {} peak_mem {} GiB", 1000 + 150 * step, 30 + 3 * step); }) +
                full,
            cause::lengthGrowth);
        row("NCCL beside a large cache", "step 1 loss 2 allocated 30 GiB reserved 75 GiB\n" + nccl,
            cause::outsideAllocator);
        row("NCCL on a full card", "step 1 loss 2 allocated 74.8 GiB reserved 75 GiB\n" + nccl, cause::undetermined);
    }

    void fromALogAlone() {
        QFETCH(QString, log);
        QFETCH(QString, cause);
        QCOMPARE(std::string(verdictOnLog(log.toStdString()).cause.key), cause.toStdString());
    }

    void factorsARequestInTheLossOnlyByAKnownVocabulary() {
        // 30 GiB is 32,212,254,720 bytes.
        const std::string failure = message(30, 10, 68, 1);
        QVERIFY(!test::find(verdictOnLog(failure).evidence, EvidenceKind::AsLogits));
        const std::string open = joined(verdictOnLog("    loss = cross_entropy(x, y)\n" + failure).text.evidence);
        QVERIFY2(open.find("× 4 B") == std::string::npos, open.c_str());
        VERIFY_CONTAINS(open, "Likely causes");
        VERIFY_CONTAINS(joined(verdictOnLog("vocab_size: 32768\ntensor_parallel_size: 1\n" + failure).text.evidence),
                        "about 245,760 tokens × 32,768 × 4 B.");
    }
};

QTEST_APPLESS_MAIN(CausesTest)
#include "causes_test.moc"
