#include "core/analysis/plan/what_if.h"
#include "core/output/wording/verdict.h"
#include "tests/support/files.h"
#include "tests/support/made_up_run.h"

#include <random>

using namespace hw;

class DamagedTraceTest : public QObject {
    Q_OBJECT
private slots:
    /// A file can say anything, and the simulator and the causes work on what it says.
    void anyEventsGiveAVerdictAndAWhatIf() {
        std::mt19937_64 random(3);
        for (const char* name : {"packed-outlier", "streams-stranded", "chunk-list", "weight-sync"}) {
            const Recording original =
                test::read(test::bytesOf(test::runFolder(name) + "/snapshot.pickle.zst")).recordings.front();
            for (int round = 0; round < 12; ++round) {
                Recording recording = original;
                std::vector<Event> events;
                for (const EventId id : original.events.ids()) events.push_back(original.events.at(id));
                const auto anyEvent = [&]() -> Event& { return events[1 + random() % (events.size() - 1)]; };
                for (int change = 0; change < 1 << round / 2; ++change) {
                    anyEvent().action = static_cast<Action>(random() % 9);
                    anyEvent().size = Bytes(static_cast<std::int64_t>(random() >> random() % 64));
                    anyEvent().address = anyEvent().address;
                    anyEvent().stack = anyEvent().stack;
                }
                recording.events = {};
                recording.events.add(std::span(events).subspan(1));
                recording.settings.expandableSegments = round % 3 == 0;
                const History history(recording, Progress());
                const Analysis analysis = test::analysisOf({test::digestOf(recording)});
                QVERIFY(!headlineOf(analysis).empty());
                const Simulated result =
                    simulateWhatIf(analysis, analysis.devices.front(), history,
                                   {.conf = "max_split_size_mb:64", .available = gibibyte * 20}, Progress());
                QVERIFY(result.outcome.peakAllocated <= result.outcome.peakReserved &&
                        result.outcome.peakReserved <= gibibyte * 20);
            }
        }
    }
};

QTEST_APPLESS_MAIN(DamagedTraceTest)
#include "damaged_trace_test.moc"
