#include "core/analysis/compare/comparison.h"
#include "core/output/wording/comparison.h"
#include "tests/support/files.h"
#include "tests/support/made_up_run.h"

#include <QJsonArray>

using namespace hw;
using namespace std::chrono_literals;

namespace {

using Files = std::vector<std::pair<std::string, std::string>>;

Recording traceOf(const std::vector<test::Request>& step, int first = 1) {
    test::TraceWriter trace;
    for (int number = first; number < first + 3; ++number) test::writeStep(trace, number, step);
    return trace.recording();
}

/// A comparison with its sentences.
struct Compared : Comparison {
    Compared(const Analysis& base, const Analysis& head, StepNumber shift = 0)
        : Comparison(compare(base, head, shift)), text(*this, base, head) {}

    ComparisonText text;
};

Compared compareTraces(const Recording& base, const Recording& head, StepNumber offset = 0) {
    return {test::analysisOf({test::digestOf(base)}), test::analysisOf({test::digestOf(head)}), offset};
}

Compared compareFiles(const Files& base, const Files& head) {
    return {test::loadFiles(base)->analysis, test::loadFiles(head)->analysis};
}
Compared compareLogs(const std::string& base, const std::string& head) {
    return compareFiles({{"a.log", base}}, {{"b.log", head}});
}

const PhaseChange& changeOfPhase(const Comparison& comparison, std::string_view name) {
    return comparison.phases.at(static_cast<std::size_t>(
        std::ranges::find(comparison.phases, name, &PhaseChange::name) - comparison.phases.begin()));
}

Bytes truePeakOf(const QString& name, const char* key = "peak_allocated_bytes") {
    Bytes peak;
    for (const auto& step : test::truthOf(name)["steps"].toArray())
        peak = std::max(peak, Bytes(step.toObject()[key].toInteger()));
    return peak;
}

} // namespace

class CompareTest : public QObject {
    Q_OBJECT
private slots:
    void peaksArePyTorchsAndThePartsAddUpToTheChange() {
        const Comparison result = compare(test::load({test::runFolder("sweep-batch8")})->analysis,
                                          test::load({test::runFolder("healthy-warmup")})->analysis);
        const Bytes delta = truePeakOf("healthy-warmup") - truePeakOf("sweep-batch8");
        QCOMPARE(deltaOf(result.peakAllocated), delta);
        Bytes bySites;
        Bytes byCategories;
        for (const SiteChange& site : result.sites) bySites += site.delta();
        for (const CategoryChange& category : result.categories) byCategories += category.delta();
        QCOMPARE(bySites, delta);
        QCOMPARE(byCategories, truePeakOf("healthy-warmup", "peak_requested_bytes") -
                                   truePeakOf("sweep-batch8", "peak_requested_bytes"));
    }

    void sitesAreMatchedAlthoughLinesAndFoldersMoved() {
        // Line 11 of B is line 10 of A, and not its line 11.
        const Compared result = compareTraces(traceOf({{20, "/old/net/model.py|forward:10"},
                                                       {40, "/old/net/model.py|forward:11"},
                                                       {60, "/old/net/model.py|forward:30"},
                                                       {10, "/old/net/util.py|run:5"},
                                                       {12, "/old/data/util.py|run:5"}}),
                                              traceOf({{20, "/new/net/model.py|forward:11"},
                                                       {40, "/new/net/model.py|forward:12"},
                                                       {80, "/new/net/model.py|forward:30"},
                                                       {60, "/new/net/model.py|forward:33"},
                                                       {10, "/new/net/util.py|run:7"},
                                                       {12, "/new/data/util.py|run:5"}}));
        QCOMPARE(result.sites.size(), 6);
        QCOMPARE(result.sites[0].frame().line, 30);
        QVERIFY(!result.sites[0].site.base);
        QCOMPARE(result.sites[0].delta(), mebibyte * 80);
        for (const SiteChange& site : std::span(result.sites).subspan(1)) QCOMPARE(site.delta(), Bytes());
        VERIFY_CONTAINS(result.text.headline, "rose by 80.00 MiB (56%)");
        VERIFY_CONTAINS(result.text.headline, "model.py:30");
    }

    void aSiteThatGrewIsStillOneSite() {
        const Compared result = compareTraces(traceOf({{20, "forward:10"}, {40, "forward:15"}}),
                                              traceOf({{40, "forward:15"}, {80, "forward:20"}}));
        QCOMPARE(result.sites.size(), 2);
        QCOMPARE(result.sites[0].site.base->line, 15);
        QCOMPARE(result.sites[0].delta(), mebibyte * 40);
    }

    void aTraceTimesItsStepsAndPhases() {
        const auto step = [](Time backward) {
            return traceOf(
                {{20, "forward:1", 1s}, {20, "forward:2", 500ms}, {20, "backward:3", backward}, {20, "backward:4"}});
        };
        const Compared result = compareTraces(step(2500ms), step(4500ms));
        QVERIFY(std::abs(*ratioOf(result.stepSeconds) - 1.5) < 0.001);
        QVERIFY(std::abs(*changeOfPhase(result, "forward").seconds.head - 1) < 0.001);
        QVERIFY(std::abs(*deltaOf(changeOfPhase(result, "backward").seconds) - 2) < 0.001);
        QVERIFY(std::abs(*changeOfPhase(result, "other").seconds.base - 0.5) < 0.001);
    }

    void aResumedRunIsComparedByPhaseOrWithAnOffset() {
        const Recording fresh = traceOf({{20, "forward:1"}, {20, "backward:3"}});
        const Recording resumed = traceOf({{20, "forward:1"}, {60, "backward:3"}}, 1201);
        const Compared apart = compareTraces(fresh, resumed);
        QVERIFY(apart.steps.empty());
        VERIFY_CONTAINS(apart.text.caveats.at(0), "--offset 1200");
        QCOMPARE(deltaOf(changeOfPhase(apart, "forward").peakAllocated), Bytes());
        QCOMPARE(deltaOf(changeOfPhase(apart, "backward").peakAllocated), mebibyte * 40);
        const Compared aligned = compareTraces(fresh, resumed, 1200);
        QCOMPARE(aligned.steps.size(), 3);
        QCOMPARE(aligned.steps[0].number.head, 1201);
    }

    void logsTimeTheirPhases() {
        const auto verl = [](const std::string& gen) {
            return "step:1 - timing_s/gen:" + gen +
                   " - timing_s/update_actor:5.0 - timing_per_token_ms/gen:0.2 - timing_s/step:40\n";
        };
        const Compared result = compareLogs(verl("10"), verl("30"));
        QCOMPARE(result.phases.size(), 2);
        QCOMPARE(ratioOf(changeOfPhase(result, "gen").seconds), 3.0);

        const Files others{
            {"actor_train",
             "rollout.py:1 - perf 0: {'perf/rollout_time': 9}\ntimer.py:32 - Timer actor_train end (elapsed: 1.5s)\n"},
            {"generation", "============ Step 1/2 ============\n  • generation: 1.50s (29.2%)\n"},
            {"forward-backward",
             " iteration 1/ 9 | consumed samples: 8 | lm loss: 2\n    forward-backward .......: (1400.00, 1500.00)\n"},
            {"backward", "[Rank 0] step=1, skipped=0, lr=1\n[Rank 0] time (ms) | fwd: 1.0 | bwd: 1500.00 | bwd_inner: "
                         "2.0 | step: 3.0\n"}};
        for (const auto& [phase, log] : others) QCOMPARE(changeOfPhase(compareLogs(log, log), phase).seconds.head, 1.5);
    }

    void aCoarseClockTimesNoShortSteps() {
        const auto log = [](const char* second) {
            return std::string("2026-01-05 10:00:00 step 1 loss 2\n2026-01-05 10:00:") + second + " step 3 loss 1\n";
        };
        QCOMPARE(compareLogs(log("40"), log("50")).stepSeconds.head, 25.0);
        QVERIFY(!ratioOf(compareLogs(log("01"), log("02")).stepSeconds));
    }

    void retriesComeFromLogs() {
        const std::string step =
            "[Rank 0] step=1, skipped=0, lr=1\n2 pytorch allocator cache flushes since last step\n";
        const Compared result = compareLogs(
            step, step + "[Rank 0] step=2, skipped=0, lr=1\n3 pytorch allocator cache flushes since last step\n");
        QCOMPARE(result.retries.base, 2);
        QCOMPARE(result.retries.head, 5);
    }

    void settingsComeFromLogsAndConfigs() {
        const Compared result = compareFiles({{"train.log", "max_length: 512\nstep 1 loss 2\n"},
                                              {"small.yaml", "lr: 1.0e-4\nseed: 1\nbf16: True\n"},
                                              {"checkpoint-9/config.json", R"({"hidden_size": 32})"},
                                              {"checkpoint-10/config.json", R"({"hidden_size": 64})"}},
                                             {{"train.log", "max_length: 1024\nstep 1 loss 2\n"},
                                              {"large.json", R"({"lr": 0.0001, "seed": 2, "bf16": true})"},
                                              {"checkpoint-50/config.json", R"({"hidden_size": 128})"}});
        std::vector<std::string> changes;
        changes.reserve(result.settings.size());
        for (const SettingChange& each : result.settings)
            changes.push_back(each.name + " " + *each.value.base + " " + *each.value.head);
        QCOMPARE(changes, (std::vector<std::string>{"max_length 512 1024", "hidden_size 64 128", "seed 1 2"}));
    }

    void allocatorSettingsCountOnlyWhereBothStateThem() {
        Recording base = traceOf({{20, "forward:1"}});
        Recording head = base;
        head.settings.stated = head.settings.expandableSegments = true;
        QVERIFY(compareTraces(base, head).settings.empty());
        base.settings.stated = true;
        QCOMPARE(compareTraces(base, head).settings.at(0).name, "expandable_segments");
    }

    void theGateIsExactAtItsEdge() {
        const Compared result = compareTraces(traceOf({{100, "forward:1"}}), traceOf({{102, "forward:1"}}));
        QCOMPARE(applyGate(result, 0.02).outcome, Gate::Outcome::Passed);
        QCOMPARE(applyGate(result, 0.019).outcome, Gate::Outcome::Failed);
        QCOMPARE(applyGate(result, mebibyte * 2).outcome, Gate::Outcome::Passed);
        QCOMPARE(applyGate(result, mebibyte * 2 - Bytes(1)).outcome, Gate::Outcome::Failed);
    }

    void theGateNeverPassesOnAPeakThatItDoesNotKnow() {
        const std::string finished = "step 1 loss 2 peak_mem 10.0 GiB\n";
        const std::string died = "step 1 loss 2 peak_mem 5.0 GiB\nRuntimeError: CUDA error: out of memory\n";
        QCOMPARE(applyGate(compareLogs(finished, "step 1 loss 2\n"), 0.02).outcome, Gate::Outcome::Undecided);
        QCOMPARE(applyGate(compareLogs(finished, died), 0.02).outcome, Gate::Outcome::Undecided);
        VERIFY_CONTAINS(compareLogs(finished, died).text.headline, "B ran out of memory");
    }

    void aPeakOutsideTheTraceIsTakenFromTheLog() {
        const std::string folder = test::runFolder("ring");
        const Files files{{"snapshot.zst", test::bytesOf(folder + "/snapshot.pickle.zst")},
                          {"metrics.csv", "step,peak_mem\n1,5000 GiB\n"},
                          {"train.log", test::bytesOf(folder + "/train.log")}};
        const Comparison result = compare(test::load({folder})->analysis, test::loadFiles(files)->analysis);
        QCOMPARE(result.peakAllocated.head, gibibyte * 5000);
        QCOMPARE(result.runs.head.peakFrom, FigureSource::Log);
    }
};

QTEST_APPLESS_MAIN(CompareTest)
#include "compare_test.moc"
