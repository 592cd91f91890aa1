#include "core/analysis/explore/flame.h"
#include "core/analysis/trace/memory_state.h"
#include "core/output/wording/names.h"
#include "tests/support/files.h"
#include "tests/support/trace_writer.h"

#include <fmt/core.h>

using namespace hw;

namespace {

using Parts = std::map<std::string_view, Bytes>;

Parts partsOf(const Budget& budget) {
    Parts parts;
    for (const Budget::Part& part : budget.parts) parts[keyOf(part)] = part.bytes;
    return parts;
}

Bytes sumOf(const Budget& budget) {
    Bytes sum;
    for (const Budget::Part& part : budget.parts) sum += part.bytes;
    return sum;
}

/// A failed request of 8 GiB on a GPU of 80, with 1 GiB of cache.
std::string message(int free, std::string_view processes, int allocated) {
    return fmt::format("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 8.00 GiB. GPU 0 has a total "
                       "capacity of 80.00 GiB of which {}.00 GiB is free. {} Of the allocated memory {}.00 GiB is "
                       "allocated by PyTorch, and 1.00 GiB is reserved by PyTorch but unallocated.\n",
                       free, processes, allocated);
}

std::string thisProcessHas(int size) {
    return fmt::format("Including non-PyTorch memory, this process has {}.00 GiB memory in use.", size);
}

Analysis analysisOf(const std::string& log) { return test::loadFiles({{"train.log", log}})->analysis; }

Analysis analysisOf(const History& history, const std::string& text) {
    const TrainingLog log = text.empty() ? TrainingLog() : test::read(text).log;
    const LoggedSteps logged = summarizeSteps(log);
    const StepOptions options;
    return analyze({digest(history, RecordingId{}, {log, logged, options}, Progress())}, log, logged, {});
}

/// An engine's 10 GiB of weights and 40 of KV cache in private pools, then a trainer's 20 that fails with 3 free.
HistoryPtr colocated(std::string_view failingCalls = "main:3 forward:1", bool trains = true) {
    test::TraceWriter trace;
    trace.allocate(gibibyte * 10, "main:1 /vllm/model_executor/layers/linear.py|create_weights:1");
    trace.allocate(gibibyte * 40, "main:1 /vllm/v1/worker/gpu_model_runner.py|_allocate_kv_cache_tensors:1");
    trace.allocate(gibibyte * 20, trains ? "main:2 /torch/optim/adam.py|_init_group:1" : "main:2 forward:1");
    trace.fail(gibibyte * 8, failingCalls, gibibyte * 3);
    Recording recording = trace.recording();
    recording.finalSegments[0].pool = recording.finalSegments[1].pool = PoolId{1};
    return std::make_shared<const History>(std::move(recording), Progress());
}

} // namespace

class BudgetTest : public QObject {
    Q_OBJECT
private slots:
    void dividesTheReservedBytes() {
        test::TraceWriter trace;
        trace.allocate(mebibyte * 5 - Bytes(100), "main:1 forward:1"); // in a segment of 20 MiB, with the next two
        const Address hole = trace.allocate(mebibyte * 6, "main:1 forward:1");
        const Address pending = trace.allocate(mebibyte * 4, "main:1 forward:1");
        trace.allocate(mebibyte * 2, "main:1 forward:2", 1); // in 20 MiB
        trace.allocate(mebibyte, "main:1 forward:3");        // in 2 MiB of the small pool
        trace.free(trace.allocate(mebibyte * 30, "main:1 forward:4"));
        trace.free(hole);
        trace.requestFree(pending);
        const MemoryState before = stateAt(*trace.history(), {{}, trace.history()->events().ids().last()});
        QCOMPARE(before.freeSegments, mebibyte * 30);
        QCOMPARE(before.freePieces, mebibyte * (6 + 5 + 1));
        QCOMPARE(before.stranded, mebibyte * 18);

        trace.emptyCache();
        trace.fail(mebibyte * 12, "main:1 forward:5", mebibyte * 7);
        const Analysis analysis = analysisOf(*trace.history(), "");
        const Parts expected{{"activations", mebibyte * 8 - Bytes(100)},
                             {"rounding", Bytes(100)},
                             {"pending_frees", mebibyte * 4},
                             {"free_pieces", mebibyte * (6 + 5)},
                             {"stranded", mebibyte * (18 + 1)},
                             {"free", mebibyte * 7}};
        QCOMPARE(partsOf(analysis.budget), expected);
        QCOMPARE(analysis.failure()->traced->state.largestFreeBlock, mebibyte * 6);
        QVERIFY(!analysis.budget.capacity);
        VERIFY_CONTAINS(notesOf(analysis.budget).at(0), "No input gives the GPU's size");
    }

    void addsUpToTheGpuInRecordedRuns() {
        for (const char* name : {"demo", "cap", "neighbour", "ring", "ranks", "no-stacks", "leak"}) {
            const RunPtr run = test::load({test::runFolder(name)});
            const Budget& budget = run->analysis.budget;
            QCOMPARE(sumOf(budget), budget.capacity);
            const Parts parts = partsOf(budget);
            QVERIFY2(!parts.contains("cached"), name);
            // The stand-in driver charges 620 MiB for the context, and the message is good to 5 MiB a figure.
            QVERIFY2(std::abs(parts.at("outside_allocator") / mebibyte - 620) < 11, name);
        }
    }

    void findsThisProcessAmongAContainersEntries() {
        const Analysis analysis =
            analysisOf(message(5, "Process 7 has 25.00 GiB memory in use. Process 8 has 50.00 GiB memory in use.", 47));
        const Parts expected{{"allocated", gibibyte * 47},
                             {"cached", gibibyte},
                             {"outside_allocator", gibibyte * 2},
                             {"other_processes", gibibyte * 25},
                             {"free", gibibyte * 5}};
        QCOMPARE(partsOf(analysis.budget), expected);
        VERIFY_CONTAINS(notesOf(analysis.budget).at(0), "inferred");
    }

    void doesNotGuessWhichProcessItIs() {
        for (const std::string& processes :
             {std::string("Process 7 has 37.00 GiB memory in use. Process 8 has 38.00 GiB memory in use."),
              std::string("Process 7 has 75.00 GiB memory in use."), thisProcessHas(0)}) {
            const Analysis analysis = analysisOf(message(5, processes, 35));
            QVERIFY(!analysis.failure()->figures.thisProcess);
            QCOMPARE(partsOf(analysis.budget).at("outside_or_other_processes"), gibibyte * 39);
            QCOMPARE(analysis.budget.sleeping, Bytes());
        }
    }

    void aLogAloneShowsThatPoolsSleep() {
        const Analysis analysis = analysisOf(message(5, thisProcessHas(72), 119));
        QCOMPARE(analysis.budget.sleeping, gibibyte * 48);
        QCOMPARE(sumOf(analysis.budget), gibibyte * 80);
        QCOMPARE(analysis.failure()->usable(), gibibyte * 77);
        QCOMPARE(analysis.failure()->otherProcesses(), gibibyte * 3);
        QVERIFY(!analysis.failure()->outsideAllocator());
        QCOMPARE(analysisOf(message(5, "", 119)).budget.sleeping, gibibyte * 45);
    }

    void aFullGpuThatSpillsIsNotCalledAsleep() {
        const Budget budget = analysisOf(message(0, "", 99)).budget;
        QCOMPARE(budget.sleeping, Bytes());
        VERIFY_CONTAINS(notesOf(budget).at(0), "20.00 GiB more than the GPU has");
    }

    void leavesSleepingPoolsOut() {
        const HistoryPtr history = colocated();
        QVERIFY(history->sleeps(history->recording.finalSegments[1]));
        QVERIFY(!history->sleeps(history->recording.finalSegments[2]));
        const Analysis analysis = analysisOf(*history, message(3, thisProcessHas(22), 69));
        QVERIFY(analysis.device()->hasSleepingPools);
        QCOMPARE(analysis.budget.sleeping, gibibyte * 50);
        const Parts expected{{"optimizer_state", gibibyte * 20},
                             {"outside_allocator", gibibyte * 2},
                             {"other_processes", gibibyte * 55},
                             {"free", gibibyte * 3}};
        QCOMPARE(partsOf(analysis.budget), expected);
        QCOMPARE(analysis.failure()->usable(), gibibyte * 23);
        QCOMPARE(analysis.failure()->outsideAllocator(), gibibyte * 2);
    }

    void theFlameShowsSleepingPoolsApart() {
        const HistoryPtr history = colocated();
        const Flame flame = flameOf(liveAt(*history, history->events().ids().last()));
        const Flame::Node& largest = flame.nodes.at(flame.nodes.front().children.at(0));
        QCOMPARE(largest.frame.function, "sleeping pools (inferred)");
        QCOMPARE(largest.bytes, gibibyte * 50);
    }

    void poolsAreAwakeWhereAnythingShowsIt() {
        for (const Analysis& analysis : {analysisOf(*colocated(), message(3, thisProcessHas(72), 69)),
                                         analysisOf(*colocated("/vllm/v1/worker/gpu_worker.py|execute_model:1"), ""),
                                         analysisOf(*colocated("main:3 forward:1", false), "")}) {
            QCOMPARE(analysis.budget.sleeping, Bytes());
            QCOMPARE(partsOf(analysis.budget).at("kv_cache"), gibibyte * 40);
            QCOMPARE(analysis.failure()->usable(), gibibyte * 73);
        }
    }
};

QTEST_APPLESS_MAIN(BudgetTest)
#include "budget_test.moc"
