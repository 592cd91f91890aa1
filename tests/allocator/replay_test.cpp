#include "core/allocator/active_blocks.h"
#include "core/allocator/rules.h"
#include "core/analysis/trace/memory_state.h"
#include "core/base/parallel.h"
#include "tests/support/files.h"
#include "tests/support/trace_writer.h"

#include <QJsonArray>

#include <random>
#include <set>

using namespace hw;

namespace {

/// Requests from bytes to 64 MiB on two streams, with deferred frees and flushes.
test::TraceWriter randomTrace(std::mt19937& random) {
    test::TraceWriter trace;
    std::vector<Address> live;
    std::vector<Address> pending;
    const auto takeAny = [&](std::vector<Address>& from) {
        std::swap(from[random() % from.size()], from.back());
        const Address taken = from.back();
        from.pop_back();
        return taken;
    };
    for (int i = 0; i < 600; ++i) {
        const auto choice = random() % 100;
        if (choice < 50 || live.empty())
            live.push_back(trace.allocate(Bytes(static_cast<std::int64_t>(1 + random() % (1U << (16 + random() % 11)))),
                                          {}, static_cast<int>(random() % 2)));
        else if (choice < 80)
            trace.free(takeAny(live));
        else if (choice < 90)
            trace.requestFree(pending.emplace_back(takeAny(live)));
        else if (choice < 98 && !pending.empty())
            trace.completeFree(takeAny(pending));
        else
            trace.emptyCache();
    }
    return trace;
}

} // namespace

class ReplayTest : public QObject {
    Q_OBJECT
private slots:
    void activeBlocksOfAnyRangeAreThoseNotYetReusable() {
        for (unsigned seed = 0; seed < 60; ++seed) {
            std::mt19937 random(seed);
            const HistoryPtr history = randomTrace(random).history();
            const auto moment = idAt<EventId>(random() % history->events().ids().size());
            const auto first = idAt<EventId>(random() % (indexOf(moment) + 1));
            const AllocRange made = history->blocks().madeIn({first, after(moment)});
            std::vector<AllocId> expected;
            for (const AllocId block : made)
                if (moment < history->blocks().reusableAt[block]) expected.push_back(block);
            QVERIFY(history->replay.activeAmong(made, moment) == expected);
        }
    }

    void countersMatchAtEveryEventWhereverTheRingBegins() {
        for (unsigned seed = 0; seed < 60; ++seed) {
            std::mt19937 random(seed);
            const test::TraceWriter trace = randomTrace(random);
            const std::size_t dropped = seed % 3 == 0 ? 0 : random() % trace.counters().size();
            const HistoryPtr history = trace.history(dropped);
            QCOMPARE(history->replay.mismatches, 0U);
            std::vector<AllocId> unstated = history->replay.activeAt(startOfRecording);
            std::erase_if(unstated, [&](AllocId block) {
                return history->blocks().reusableAt[block] == never || history->blocks().requested[block] <= mebibyte;
            });
            for (const EventId event : history->events().ids()) {
                const test::TraceWriter::Counters expected = trace.counters()[dropped + indexOf(event)];
                QCOMPARE(history->replay.requested[event], expected.requested);
                // No file records the tail, of up to 1 MiB, of a block that began and ended without a neighbour in the
                // ring.
                const Bytes hidden = expected.allocated - history->replay.allocated[event];
                QVERIFY(hidden >= Bytes() && hidden <= mebibyte * std::ranges::count_if(unstated, [&](AllocId block) {
                                                           return event < history->blocks().freedAt[block];
                                                       }));
                QCOMPARE(history->replay.reserved[event], expected.reserved);
            }
        }
    }

    void aLaterNeighbourRevealsTheTailOfAnOldBlock() {
        test::TraceWriter trace;
        const Address first = trace.allocate(mebibyte * 5);
        const Address second = trace.allocate(mebibyte * 5);
        trace.free(first);
        const Address old = trace.allocate(kibibyte * 4500); // gets all 5 MiB
        trace.free(second);
        const std::size_t dropped = trace.counters().size() - 1;
        trace.allocate(mebibyte * 6);
        trace.free(old);
        const HistoryPtr history = trace.history(dropped);
        for (const EventId event : history->events().ids())
            QCOMPARE(history->replay.allocated[event], trace.counters()[dropped + indexOf(event)].allocated);
    }

    void theMapAtAnyMomentAddsUpToTheCounters() {
        std::mt19937 random(7);
        const test::TraceWriter trace = randomTrace(random);
        const HistoryPtr history = trace.history();
        for (const EventId event : history->events().ids()) {
            Bytes covered;
            Bytes allocated;
            for (const SegmentMap::Entry& entry : segmentMapAt(*history, event).segments)
                for (const SegmentMap::Piece& piece : entry.pieces) {
                    covered += piece.size;
                    if (piece.block != noAllocation && !piece.pendingFree) allocated += piece.size;
                }
            QCOMPARE(covered, trace.counters()[indexOf(event)].reserved);
            QCOMPARE(allocated, trace.counters()[indexOf(event)].allocated);
            QCOMPARE(history->categoryBytesAt(event)[Category::Unknown], allocated);
        }
    }

    void aPackedColumnGivesBackNumbersOfAnyWidth() {
        std::mt19937_64 random(7);
        std::vector<Bytes> values;
        PackedColumn<EventId, Bytes> column;
        for (unsigned width = 0; width <= 64; ++width)
            for (const unsigned shift : {0U, (64 - width) / 2, 64 - width}) {
                const std::uint64_t shared = random();
                column.add(512 + random() % 100, [&](std::size_t) {
                    const std::uint64_t own = width == 0 ? 0 : random() >> (64 - width) << shift;
                    return values.emplace_back(static_cast<std::int64_t>(shared ^ own));
                });
            }
        QCOMPARE(column.ids().size(), values.size());
        for (const EventId id : column.ids()) QCOMPARE(column[id], values[indexOf(id)]);
    }

    /// Frees are missing, doubled, or of blocks from before the trace, and the threads each take a part of it.
    void requestedBytesAreThoseOfAMapByAddress() {
        std::mt19937 random(11);
        std::vector<Event> events(100'000);
        std::map<Address, Bytes> held;
        std::set<Address> seen;
        for (Event& event : events) {
            event = {random() % 2 == 0 ? Action::Alloc : Action::FreeCompleted, Address{random() % 30'000 * 512},
                     Bytes(1 + static_cast<std::int64_t>(random() % 512))};
            if (seen.insert(event.address).second && event.action != Action::Alloc) held[event.address] = event.size;
        }
        std::vector<Bytes> expected(1);
        for (const auto& [address, size] : held) expected.front() += size;
        for (const Event& event : events) {
            const Bytes size = event.action == Action::Alloc ? event.size : Bytes();
            expected.push_back(expected.back() + size - std::exchange(held[event.address], size));
        }
        Recording recording;
        recording.events.add(events);
        for (const std::size_t cores : {1U, 5U, 0U}) {
            setCoreCount(cores);
            const Replay result = replay(recording, Progress());
            for (const EventId id : recording.events.ids()) QCOMPARE(result.requested[id], expected[indexOf(id)]);
        }
    }

    void aCurveFindsTheFirstPeakOfAnyRange() {
        std::mt19937 random(8);
        std::vector<Bytes> values(40'000);
        for (Bytes& value : values) value = Bytes(static_cast<std::int64_t>(random() % 5000));
        const Curve curve(values);
        for (int round = 0; round < 2000; ++round) {
            const std::size_t first = random() % values.size();
            const std::span<const Bytes> range =
                std::span(values).subspan(first, 1 + random() % (values.size() - first));
            const auto expected = first + static_cast<std::size_t>(std::ranges::max_element(range) - range.begin());
            QCOMPARE(indexOf(curve.peakAt({idAt<EventId>(first), idAt<EventId>(first + range.size())})), expected);
        }
    }

    void aSparseCurveIsTheDenseOne() {
        std::mt19937 random(9);
        std::vector<Bytes> dense;
        std::vector<EventId> changes;
        std::vector<Bytes> values;
        while (dense.size() < 20'000) {
            changes.push_back(idAt<EventId>(dense.size()));
            values.emplace_back(static_cast<std::int64_t>(random() % 5000));
            dense.insert(dense.end(), 1 + random() % 40, values.back());
        }
        const SparseCurve curve(changes, values);
        for (int round = 0; round < 2000; ++round) {
            const std::size_t first = random() % dense.size();
            const std::size_t count = 1 + random() % std::min<std::size_t>(dense.size() - first, 3000);
            QCOMPARE(curve[idAt<EventId>(first)], dense[first]);
            QCOMPARE(curve.peak({idAt<EventId>(first), idAt<EventId>(first + count)}),
                     std::ranges::max(std::span(dense).subspan(first, count)));
        }
    }

    void activeBlocksHaveTheNeighboursThatASortedSetGives() {
        std::mt19937 random(10);
        for (const std::size_t count : {1U, 64U, 65U, 4096U, 20'000U}) {
            BlockAddresses addresses;
            for (std::size_t n = 0; n < count; ++n) {
                addresses.at.add(Address{(n + 1) * 512});
                addresses.placeOf.add(idAt<Place>(n * 7919 % count));
            }
            ActiveBlocks active(addresses);
            std::set<Address> expected;
            for (std::size_t round = 0; round < 600; ++round) {
                const auto block = idAt<AllocId>(random() % count);
                const Place place = active.placeOf(block);
                const Address address = addresses[block];
                const auto addressAt = [&](auto found) { return found ? active.addressOf(*found) : Address{}; };
                const auto above = expected.upper_bound(address);
                const auto rest = expected.lower_bound(address);
                QCOMPARE(addressAt(active.above(place)), above == expected.end() ? Address{} : *above);
                QCOMPARE(addressAt(active.below(place)), rest == expected.begin() ? Address{} : *std::prev(rest));
                expected.insert(address);
                active.add(block);
                if (round % 3 == 0) continue;
                expected.erase(address);
                active.clear(place);
            }
        }
    }

    void roundsAsPyTorchDocuments() {
        AllocatorSettings settings;
        QCOMPARE(allocator::roundRequest(Bytes(1), settings), Bytes(512));
        QCOMPARE(allocator::roundRequest(Bytes(1200), settings), Bytes(1536));
        settings.roundupDivisions.fill(4);
        QCOMPARE(allocator::roundRequest(mebibyte * 1200, settings), mebibyte * 1280);
        QCOMPARE(allocator::segmentSizeFor(Bytes(512)), mebibyte * 2);
        QCOMPARE(allocator::segmentSizeFor(kibibyte * 1536), mebibyte * 20);
        QCOMPARE(allocator::segmentSizeFor(mebibyte * 11), mebibyte * 12);
    }

    void peaksEqualPyTorchsCounters_data() {
        QTest::addColumn<QString>("name");
        for (const char* name : {"demo", "skips", "rounding", "ranks", "leak", "experts", "no-stacks", "trainer"})
            QTest::newRow(name) << name;
    }

    void peaksEqualPyTorchsCounters() {
        QFETCH(QString, name);
        const QJsonObject truth = test::truthOf(name);
        const RunPtr run = test::load({test::runFolder(name)});
        const DeviceDigest& device = *run->analysis.device();
        QVERIFY(device.warnings.empty());
        QCOMPARE(std::ssize(device.steps), truth["steps"].toArray().size());
        int retries = 0;
        for (const auto& entry : truth["steps"].toArray()) {
            const QJsonObject expected = entry.toObject();
            const StepSummary* step = device.findStep(expected["step"].toInteger());
            QVERIFY(step != nullptr);
            QCOMPARE(step->peaks.requested.count, expected["peak_requested_bytes"].toInteger());
            QCOMPARE(step->peaks.allocated.count, expected["peak_allocated_bytes"].toInteger());
            QCOMPARE(step->peaks.reserved.count, expected["peak_reserved_bytes"].toInteger());
            QCOMPARE(step->complete, !truth["failed_steps"].toArray().contains(expected["step"]));
            retries += step->retries;
        }
        QCOMPARE(retries, truth["alloc_retries"].toInt());
    }
};

QTEST_APPLESS_MAIN(ReplayTest)
#include "replay_test.moc"
