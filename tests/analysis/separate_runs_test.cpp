#include "core/output/json/json_report.h"
#include "core/output/wording/warnings.h"
#include "tests/support/files.h"

#include <QJsonDocument>
#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <filesystem>

using namespace hw;
using namespace std::chrono_literals;

namespace {

using Files = std::vector<std::pair<std::string, std::string>>;

constexpr std::chrono::seconds noon{1'767'614'400}; // 2026-01-05 12:00 UTC
constexpr std::chrono::seconds stepTime = 10s;

/// A made-up process: 1 GiB of weights, 2 GiB of optimizer state, and one activation in each step.
struct Job {
    std::chrono::seconds start = noon;
    int firstStep = 1; ///< after a later one, it has loaded its state
    int steps = 6;
    int activation = 4; ///< in GiB, as all sizes here
    int refused = 0;    ///< the request that fails after those steps
    int gpu = 80;
    std::string script = "train.py";
    bool trains = true;

    /// Its history from the start of one of its steps, counted from 1, or else from the very start.
    [[nodiscard]] std::string snapshot(int fromStep = 0) const {
        std::vector<std::string> events;
        std::vector<std::string> segments;
        Time now = start;
        bool recording = fromStep == 0;
        const auto add = [&](const char* action, std::int64_t place, std::int64_t size, const std::string& frames) {
            now += 1ms;
            if (recording)
                events.push_back(fmt::format(
                    R"({{"action":"{}","addr":{},"size":{},"stream":0,"time_us":{},"device_free":{},"frames":[{}]}})",
                    action, place << 40, size << 30, now.count(), 1 << 30, frames));
        };
        const auto frame = [](const std::string& file, const char* name) {
            return fmt::format(R"({{"filename":"/job/{}","name":"{}","line":7}})", file, name);
        };
        const auto keep = [&](std::int64_t place, std::int64_t size, const std::string& frames) {
            for (const char* action : {"segment_alloc", "alloc"}) add(action, place, size, frames);
            segments.push_back(fmt::format(
                R"({{"device":0,"address":{0},"total_size":{1},"stream":0,"segment_type":"large","blocks":[)"
                R"({{"address":{0},"size":{1},"requested_size":{1},"state":"active_allocated","frames":[{2}]}}]}})",
                place << 40, size << 30, frames));
        };
        const auto borrow = [&](std::int64_t size, const std::string& frames) {
            for (const char* action : {"segment_alloc", "alloc", "free_requested", "free_completed", "segment_free"})
                add(action, 3, size, frames);
        };
        const std::string forward = frame(script, "forward");
        const std::string update = frame("torch/optim/adam.py", "step") + "," + frame(script, "main");
        keep(1, 1, frame(script, "__init__"));
        if (firstStep > 1) keep(2, 2, frame(script, "load_checkpoint"));
        for (int step = 1; step <= steps; ++step) {
            now = start + stepTime * (step - 1) + 1s;
            recording = recording || step == fromStep;
            borrow(activation, forward);
            now += stepTime - 2s;
            if (trains && step == 1 && firstStep == 1) keep(2, 2, update);
            if (trains) borrow(1, update);
        }
        now = start + stepTime * steps + 1s;
        if (refused > 0) borrow(1, forward);
        if (refused > 0) add("oom", 0, refused, forward);
        return fmt::format(R"({{"segments":[{}],"device_traces":[[{}]]}})", fmt::join(segments, ","),
                           fmt::join(events, ","));
    }

    [[nodiscard]] std::string traceback() const {
        return refused == 0
                   ? ""
                   : fmt::format("Traceback (most recent call last):\n  File \"/job/{}\", line 9, in <module>\n    "
                                 "main()\ntorch.OutOfMemoryError: CUDA out of memory. Tried to allocate {}.00 GiB. GPU "
                                 "0 has a total capacity of {}.00 GiB of which 1.00 GiB is free.\n",
                                 script, refused, gpu);
    }

    [[nodiscard]] std::string output(std::chrono::minutes zone = {}, int offset = 0) const {
        std::string text;
        for (int i = 0; i < steps; ++i)
            text += fmt::format("{:%F %T} step {} | loss 2.5 | peak_mem {}.00 GiB\n",
                                fmt::gmtime((start + zone + stepTime * (i + 1)).count()), firstStep + i + offset,
                                3 + activation);
        return text;
    }

    [[nodiscard]] std::string log() const { return output() + traceback(); }
};

std::vector<std::string> leftOutOf(const RunPtr& run) {
    std::vector<std::string> texts;
    for (const Warning& warning : run->warnings)
        if (warning.kind == WarningKind::OtherRun) texts.push_back(sentence(warning));
    return texts;
}

/// All but the warnings.
QJsonObject resultOf(const RunPtr& run) {
    QJsonObject json = QJsonDocument::fromJson(QByteArray::fromStdString(jsonReport(*run))).object();
    for (const char* key : {"warnings", "warning_kinds"}) json.remove(key);
    return json;
}

} // namespace

class SeparateRunsTest : public QObject {
    Q_OBJECT
private slots:
    void theRunsOfASweepAreKeptApartInAnyOrder() {
        std::vector<std::string> paths{test::runFolder("sweep-batch16"), test::runFolder("sweep-batch24"),
                                       test::runFolder("sweep-batch8")};
        do {
            const RunPtr run = test::load(paths);
            QCOMPARE(resultOf(run), resultOf(test::load({paths[0]})));
            QCOMPARE(run->name, std::filesystem::path(paths[0]).filename().string());
            const std::vector<std::string> leftOut = leftOutOf(run);
            QCOMPARE(leftOut.size(), 2U);
            VERIFY_CONTAINS(leftOut[0], paths[1] + ": left out");
            VERIFY_CONTAINS(leftOut[1], "highwater compare");
        } while (std::ranges::next_permutation(paths).found);
    }

    void aFolderOfRunsShowsTheLatestAndProtectsTheOthers() {
        const Job first{.refused = 90};
        const Job second{.start = noon + 2h, .activation = 8};
        test::Scratch folder;
        folder.write("a/rank0/dump.json", first.snapshot());
        folder.write("a/train.log", first.log());
        const std::string config = folder.write("a/hparams.yaml", "batch_size: 8\n");
        folder.write("b/rank0/dump.json", second.snapshot());
        folder.write("b/train.log", second.log());
        const RunPtr run = test::load({folder.path()});
        QCOMPARE(resultOf(run), resultOf(test::load({folder.path("b")})));
        VERIFY_CONTAINS(leftOutOf(run).at(0), "/a: left out");
        QVERIFY_THROWS_EXCEPTION(FileError, refuseToOverwriteInput(*run, config));
    }

    void aForeignInputChangesNothing_data() {
        QTest::addColumn<Files>("own");
        QTest::addColumn<std::string>("foreign");
        QTest::addColumn<std::string>("reason");
        const auto row = [](const char* name, const Files& own, const std::string& foreign, const std::string& reason) {
            QTest::newRow(name) << own << foreign << reason;
        };
        const Job failed{.start = noon + 100min, .refused = 90};
        const Job healthy{.start = failed.start};
        const Files whole{{"dump.json", failed.snapshot()}, {"train.log", failed.log()}};
        const Files dump{{"dump.json", healthy.snapshot()}};
        const Files log{{"train.log", healthy.log()}};
        row("GPU", whole, Job{.refused = 30, .gpu = 40}.traceback(), "its GPU has 40.00 GiB, not 80.00 GiB");
        row("failure", whole, Job{.refused = 70}.traceback(), "different failures");
        row("failure beside a snapshot", {whole[0]}, Job{.refused = 70}.traceback(), "different failures");
        row("code of a traceback", dump, Job{.refused = 70, .script = "other.py"}.traceback(), "different code");
        row("code of a snapshot", dump, Job{.script = "other.py"}.snapshot(3), "different code");
        row("another week", dump, Job{.start = noon - 200h}.log(), "different times");
        row("no time zone", dump, Job{}.log(), "different times");
        row("another batch size", log, Job{.activation = 8}.log(), "differ in memory");
        row("the same again", log, Job{}.log(), "starts from the first step");
        row("steps go back", log, Job{.firstStep = 500}.log(), "lower step numbers");
        row("two snapshots", dump, Job{.activation = 8}.snapshot(), "starts from the first step");
        row("two recorded after the set-up", {{"dump.json", healthy.snapshot(1)}}, Job{.activation = 8}.snapshot(1),
            "starts from the first step");
        row("side by side", dump, Job{.start = healthy.start - 3s, .activation = 8}.snapshot(), "two processes");
    }

    void aForeignInputChangesNothing() {
        QFETCH(Files, own);
        QFETCH(std::string, foreign);
        QFETCH(std::string, reason);
        for (const std::string name : {"a.txt", "z.txt", "sub/a.txt"}) {
            Files files = own;
            files.emplace_back(name, foreign);
            const RunPtr run = test::loadFiles(files);
            QCOMPARE(leftOutOf(run).size(), 1U);
            VERIFY_CONTAINS(leftOutOf(run)[0], name + ": left out");
            VERIFY_CONTAINS(leftOutOf(run)[0], reason);
            QCOMPARE(resultOf(run), resultOf(test::loadFiles(own)));
        }
    }

    void aLaunchThatFailsAtOnceDoesNotEndAnother() {
        const RunPtr run =
            test::loadFiles({{"batch32/train.log", Job{.refused = 90}.traceback()}, {"batch8/train.log", Job{}.log()}});
        QVERIFY(run->analysis.failures.empty());
        VERIFY_CONTAINS(leftOutOf(run).at(0), "batch32/train.log: left out");
    }

    void aRunWinsOverATracebackThatIsNamedFirst() {
        test::Scratch scratch;
        const std::string pasted = scratch.write("pasted.txt", Job{.refused = 9, .gpu = 16}.traceback());
        QCOMPARE(resultOf(test::load({pasted, test::runFolder("ranks")})),
                 resultOf(test::load({test::runFolder("ranks")})));
    }

    void oneRunIsNotSplit_data() {
        QTest::addColumn<Files>("files");
        const auto row = [](const char* name, const Files& files) { QTest::newRow(name) << files; };
        const Job job{.refused = 90};
        const Job peer{.start = noon + 5s, .activation = 9, .refused = 60};
        const Job resumed{.start = noon + 50h, .firstStep = 5, .activation = 5, .refused = 70};
        const Job restarted{.start = noon + 5min, .steps = 9};
        const Job goesOn{.steps = 400, .refused = 70};
        const Job engine{.start = noon + 3s, .activation = 40, .gpu = 40, .script = "serve.py", .trains = false};
        row("ranks", {{"rank0.json", job.snapshot()},
                      {"rank1.json", peer.snapshot()},
                      {"rank0.log", job.log()},
                      {"rank1.log", peer.log()}});
        row("nodes without ranks", {{"left.log", job.log()}, {"right.log", peer.log()}});
        row("output and errors", {{"o.txt", job.output()}, {"e.txt", job.traceback()}, {"d.json", job.snapshot()}});
        row("a node that only fails", {{"node0/out.log", job.output()}, {"node1/out.log", job.traceback()}});
        row("its own traceback", {{"a/d.json", job.snapshot()}, {"b/pasted.txt", job.traceback()}});
        row("a time zone", {{"d.json", job.snapshot()}, {"a.log", job.output(-570min)}, {"b.log", job.output(345min)}});
        row("an offset", {{"d.json", job.snapshot()}, {"a.log", job.output()}, {"b.log", job.output(60min, 1000)}});
        row("resumed", {{"1/d.json", job.snapshot()},
                        {"1/a.log", job.log()},
                        {"2/d.json", resumed.snapshot()},
                        {"2/a.log", resumed.log()}});
        row("resumed, without logs", {{"1.json", job.snapshot()}, {"2.json", resumed.snapshot()}});
        row("resumed, with one snapshot",
            {{"a.log", job.log()}, {"b.log", resumed.log()}, {"d.json", resumed.snapshot()}});
        row("restarted", {{"1/d.json", job.snapshot()},
                          {"1/a.log", job.log()},
                          {"2/d.json", restarted.snapshot()},
                          {"2/a.log", restarted.log()}});
        row("two dumps", {{"1.json", Job{.steps = 3}.snapshot()}, {"2.json", job.snapshot()}});
        row("a dump of the set-up", {{"1.json", Job{.steps = 0}.snapshot()}, {"2.json", job.snapshot()}});
        row("the first failure and the latest",
            {{"1.json", job.snapshot()}, {"2.json", goesOn.snapshot(396)}, {"pasted.txt", goesOn.traceback()}});
        row("an early dump", {{"1.json", Job{}.snapshot()}, {"a.log", goesOn.output(120min) + goesOn.traceback()}});
        row("an engine", {{"a.json", job.snapshot()},
                          {"b.json", engine.snapshot()},
                          {"a.log", job.log()},
                          {"vllm.log", "Model loading took 16.00 GiB memory\nAvailable KV cache memory: 50.00 GiB\n"}});
    }

    void oneRunIsNotSplit() {
        QFETCH(Files, files);
        const RunPtr run = test::loadFiles(files);
        QCOMPARE(fmt::format("{}", fmt::join(leftOutOf(run), "\n")), "");
        QCOMPARE(run->inputs.size(), files.size());
    }
};

QTEST_APPLESS_MAIN(SeparateRunsTest)
#include "separate_runs_test.moc"
