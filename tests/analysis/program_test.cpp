#include "core/analysis/changes/rewrites.h"
#include "core/analysis/digest/digest.h"
#include "core/analysis/plan/what_if.h"
#include "core/run/run.h"
#include "tests/support/files.h"

#include <random>

using namespace hw;

class ProgramTest : public QObject {
    Q_OBJECT
private slots:
    void anyChangesLeaveAProgramWhole_data() {
        QTest::addColumn<QString>("run");
        for (const char* run : {"changes/late-one-step", "changes/gnn-large-graph", "changes/forward-with-grad",
                                "changes/checkpointed-healthy", "changes/homemade-first", "runs/no-stacks",
                                "runs/experts", "runs/generate-tokens", "runs/ring"})
            QTest::newRow(run) << run;
    }
    void anyChangesLeaveAProgramWhole() {
        QFETCH(const QString, run);
        Progress progress;
        const RunPtr loaded = test::load({test::fixture(run.toStdString())});
        const DeviceDigest& device = *loaded->analysis.device();
        const RecordingId recording = recordingToSimulate(device);
        const HistoryPtr history = loaded->history(recording, progress);
        const auto table = tableOf(device, recording, *history, loaded->analysis.logged);
        const PlayedOut requests =
            playOut(table->sizes, table->steps.empty() ? history->events().ids() : table->steps.back().events);
        const Program recorded = readProgram(*table, requests);
        QVERIFY(std::abs(recorded.demand() / requests.workload.memoryNeeded() - 1) < 1e-4);

        std::mt19937 random(14);
        constexpr int rounds = 40;
        for (int round = 0; round < rounds; ++round) {
            Program program = recorded;
            for (const Rewrite& rewrite : rewrites()) {
                if (random() % 3 != 0) continue;
                const Bytes before = program.demand();
                const std::int64_t amount = std::array{1, 2, 3, 8, 1000, 1'000'000'000}.at(random() % 6);
                if (!rewrite.apply(program, amount)) QCOMPARE(program.demand(), before);
            }
            Tick next = 0;
            for (const Tensor& tensor : program.tensors) {
                QCOMPARE(tensor.born, next++);
                QVERIFY(tensor.dies > tensor.born && tensor.size > Bytes());
            }
            // The allocator's own count of the same requests.
            if (!program.has(Use::EmptyCache)) QCOMPARE(program.workload().memoryNeeded(), program.demand());
        }
    }
};

QTEST_GUILESS_MAIN(ProgramTest)
#include "program_test.moc"
