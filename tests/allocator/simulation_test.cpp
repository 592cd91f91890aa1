#include "core/allocator/caching_allocator.h"
#include "core/allocator/simulation.h"
#include "core/model/allocator_conf.h"
#include "tests/support/files.h"
#include "tests/support/trace_writer.h"

#include <QJsonArray>
#include <QJsonDocument>

#include <random>

using namespace hw;

namespace {

QJsonArray realRuns() {
    return QJsonDocument::fromJson(QByteArray::fromStdString(test::bytesOf(test::fixture("allocator/truth.json"))))
        .array();
}

Bytes sizeIn(const QJsonObject& truth, const char* key) { return Bytes(truth[key].toInteger()); }

/// A snapshot of a random sequence on PyTorch's own allocator.
struct Sequence {
    explicit Sequence(const QJsonObject& truth)
        : recording(
              std::move(test::read(test::bytesOf(test::fixture("allocator/" + truth["file"].toString().toStdString())))
                            .recordings.front())),
          replayed(replay(recording, Progress())) {}

    [[nodiscard]] Workload from(EventId start) const {
        WorkloadBuilder builder(recording, replayed, start, [](const Segment&) { return false; });
        builder.addUntil(recording.events.ids().limit);
        return builder.take();
    }

    [[nodiscard]] Machine machineOf(const QJsonObject& truth) const {
        const AllocatorSettings settings = reconfigured(recording.settings, truth["conf"].toString().toStdString());
        const Bytes gpuSize = sizeIn(truth, "card_bytes");
        return {settings, sizeIn(truth, "room_bytes"),
                settings.fraction < 1 ? Bytes::from(gpuSize.real() * settings.fraction) : std::nullopt, gpuSize};
    }

    Recording recording;
    Replay replayed;
};

} // namespace

class SimulationTest : public QObject {
    Q_OBJECT
private slots:
    void followsTheRealAllocator_data() {
        QTest::addColumn<QJsonObject>("truth");
        for (const auto& run : realRuns())
            QTest::newRow(qPrintable(run.toObject()["file"].toString())) << run.toObject();
    }

    void followsTheRealAllocator() {
        QFETCH(QJsonObject, truth);
        const Sequence real(truth);
        const Machine machine = real.machineOf(truth);
        QVERIFY(machine.settings == real.recording.settings);
        const SelfCheck check =
            checkSimulator(real.recording, real.replayed, real.from(startOfRecording), machine, Progress());
        QCOMPARE(check.requests, 700U);
        QCOMPARE(check.agreeing, check.requests);
    }

    void predictsARerunUnderOtherSettings_data() {
        QTest::addColumn<QJsonObject>("truth");
        for (const auto& run : realRuns())
            if (run.toObject()["sequence"] == realRuns().first().toObject()["sequence"])
                QTest::newRow(qPrintable(run.toObject()["file"].toString())) << run.toObject();
    }

    void predictsARerunUnderOtherSettings() {
        QFETCH(QJsonObject, truth);
        const Sequence base(realRuns().first().toObject());
        const SimulationResult outcome =
            simulate(base.recording, base.replayed, base.from(startOfRecording), base.machineOf(truth), Progress());
        QVERIFY(!outcome.failed);
        QVERIFY(std::abs(outcome.peakReserved / sizeIn(truth, "peak_reserved_bytes") - 1) <= 0.02);
        QVERIFY(std::abs(outcome.peakAllocated / sizeIn(truth, "peak_allocated_bytes") - 1) <= 0.02);
    }

    void aLimitThatIsNotFeltChangesNothing() {
        int unfelt = 0;
        for (const auto& run : realRuns()) {
            const Sequence real(run.toObject());
            const Workload workload = real.from(real.replayed.allocations.allocatedAt[idAt<AllocId>(100)]);
            const auto within = [&](Bytes limit) {
                return simulate(real.recording, real.replayed, workload,
                                real.machineOf(run.toObject()).limitedTo(limit), Progress());
            };
            const Bytes roomy = within(gibibyte * 1000).peakReserved;
            for (const double share : {0.7, 0.9, 1.0, 1.5}) {
                const SimulationResult outcome = within(roomy.times(share));
                unfelt += outcome.feltLimit ? 0 : 1;
                QVERIFY(outcome.feltLimit || (!outcome.failed && outcome.peakReserved == roomy));
            }
        }
        QVERIFY(unfelt > 0);
    }

    void goesOnFromAnyMoment() {
        for (const int index : {0, 1, 2}) {
            const QJsonObject truth = realRuns()[index].toObject();
            const Sequence real(truth);
            for (const std::size_t block : {100U, 333U, 600U}) {
                const EventId start = real.replayed.allocations.allocatedAt[idAt<AllocId>(block)];
                QVERIFY(
                    checkSimulator(real.recording, real.replayed, real.from(start), real.machineOf(truth), Progress())
                        .exact());
            }
        }
    }

    void saysWhenItCannotReproduceATrace() {
        test::TraceWriter trace;
        for (int i = 1; i < 10; ++i) trace.free(trace.allocate(mebibyte * 100 * i));
        Recording recording = trace.recording();
        recording.settings.expandableSegments = true; // which these segments belie
        const Replay replayed = replay(recording, Progress());
        WorkloadBuilder builder(recording, replayed, startOfRecording, [](const Segment&) { return false; });
        builder.addUntil(recording.events.ids().limit);
        QVERIFY(!checkSimulator(recording, replayed, builder.take(), {}, Progress()).reproduces());
    }

    void keepsItsInvariantsOnRandomSequences() {
        for (const char* conf : {"", "expandable_segments:True", "max_split_size_mb:40",
                                 "roundup_power2_divisions:2,garbage_collection_threshold:0.5"}) {
            std::mt19937_64 random(7);
            const Machine machine{parseAllocatorConf(conf), gibibyte, mebibyte * 900};
            CachingAllocator allocator(machine, Address{std::uint64_t{1} << 46});
            std::map<Address, BlockId> live;
            for (int i = 0; i < 4000; ++i) {
                const Bytes size(static_cast<std::int64_t>(1 + random() % (std::uint64_t{2} << random() % 28)));
                const BlockId id = allocator.allocate(size, idAt<StreamId>(random() % 2));
                if (id != noBlock)
                    QVERIFY(allocator.block(id).size >= size && live.emplace(allocator.block(id).address, id).second);
                Address end{};
                Bytes total;
                for (const auto& [address, block] : live) {
                    QVERIFY(address >= end);
                    end = address + allocator.block(block).size;
                    total += allocator.block(block).size;
                }
                QVERIFY(total == allocator.allocated() && total <= allocator.reserved() &&
                        allocator.reserved() <= machine.available);
                while (!live.empty() && (live.size() > 60 || random() % 5 < 2))
                    allocator.free(
                        live.extract(std::next(live.begin(), static_cast<std::ptrdiff_t>(random() % live.size())))
                            .mapped());
            }
            for (const auto& [address, block] : live) allocator.free(block);
            allocator.emptyCache();
            QCOMPARE(allocator.reserved(), Bytes());
        }
    }

    void aPrivatePoolsCacheServesNobodyElseAndSurvivesAFlush() {
        CachingAllocator allocator({{}, mebibyte * 150, {}}, Address{std::uint64_t{1} << 46});
        allocator.free(allocator.allocate(mebibyte * 100, {}, PoolId{1}));
        QCOMPARE(allocator.allocate(mebibyte * 100), noBlock);
        QVERIFY(allocator.allocate(mebibyte * 100, {}, PoolId{1}) != noBlock);
    }

    void theLargeSegmentsSizeCanBeSet() {
        CachingAllocator allocator({parseAllocatorConf("max_split_size_mb:256,large_segment_size_mb:128")},
                                   Address{std::uint64_t{1} << 46});
        allocator.allocate(mebibyte * 2);
        QCOMPARE(allocator.reserved(), mebibyte * 128);
        QVERIFY_THROWS_EXCEPTION(BadInput, parseAllocatorConf("max_split_size_mb:64,large_segment_size_mb:128"));
    }

    void refusesSettingsThatItCannotSimulate() {
        for (const char* conf : {"expandable_segments:true", "max_split_size_mb:10", "max_split_size_mb:nan",
                                 "roundup_power2_divisions:3", "roundup_power2_divisions:[1:2",
                                 "backend:cudaMallocAsync", "garbage_collection_threshold:1", "nonsense", "typo:1"})
            QVERIFY_THROWS_EXCEPTION(BadInput, parseAllocatorConf(conf));
        QVERIFY(parseAllocatorConf("PYTORCH_ALLOC_CONF=backend:native, expandable_segments:True").expandableSegments);
    }
};

QTEST_APPLESS_MAIN(SimulationTest)
#include "simulation_test.moc"
