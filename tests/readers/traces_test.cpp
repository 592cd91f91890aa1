#include "core/analysis/trace/backward_ties.h"
#include "core/io/decompress.h"
#include "core/output/wording/names.h"
#include "core/output/wording/verdict.h"
#include "core/output/wording/warnings.h"
#include "tests/support/files.h"

#include <QJsonArray>
#include <fmt/core.h>

using namespace hw;

namespace {

// The files' values are in make_files.py.
std::string pathOf(std::string_view name) { return test::fixture(fmt::format("formats/{}", name)); }

std::string demoSnapshot() {
    return readUpTo(*decompressed(openFile(test::runFolder("demo") + "/snapshot.pickle.zst")), SIZE_MAX);
}

} // namespace

class TracesTest : public QObject {
    Q_OBJECT
private slots:
    void aSnapshotOpensInAnyWrapping_data() {
        QTest::addColumn<int>("rank");
        QTest::newRow("snapshot.json") << 1;
        QTest::newRow("snapshot.html") << 1;
        QTest::newRow("run.zip") << 3;
        QTest::newRow("run.tar") << 3;
        for (const char* packed : {"run.tar.gz", "run.tar.xz", "run.tar.bz2", "run.7z"}) QTest::newRow(packed) << 3;
    }

    void aSnapshotOpensInAnyWrapping() {
        const RunPtr run = test::load({pathOf(QTest::currentDataTag())});
        QTEST(run->analysis.device()->rank, "rank");
        QCOMPARE(run->analysis.device()->peaks.requested, mebibyte * 3072 - Bytes(100));
        QCOMPARE(run->analysis.failure()->site->function, "main");
        Run withoutHistory = *run;
        withoutHistory.kept.reset();
        Progress progress;
        QCOMPARE(withoutHistory.history(RecordingId{}, progress)->events().recordedCount(), 3U);
    }

    void anEncryptedMemberIsNamedAndTheRestIsRead() {
        std::string zip = test::bytesOf(pathOf("run.zip"));
        zip[zip.find("PK\3\4") + 6] = zip[zip.find("PK\1\2") + 8] = 1; // the first member's flags
        const RunPtr run = test::loadFiles({{"run.zip", zip}});
        QCOMPARE(run->analysis.logged.steps.size(), 1U);
        VERIFY_CONTAINS(sentence(run->warnings.at(0)), "snapshot.pickle.gz: it is encrypted");
    }

    void anUnknownAllocatorKeyLeavesTheOthersInForce() {
        const Contents contents = test::read(
            R"({"segments": [{"device": 0, "address": 4096, "total_size": 4096, "blocks": []}], "allocator_settings":
                {"max_split_size": -1,
                 "PYTORCH_ALLOC_CONF": "new_key:1,per_process_memory_fraction:0.5,large_segment_size_mb:128"}})");
        QCOMPARE(contents.recordings.at(0).settings.fraction, 0.5);
        QCOMPARE(contents.recordings.at(0).settings.largeSegment, mebibyte * 128);
        VERIFY_CONTAINS(sentence(contents.warnings.at(0)), "new_key:1 is not simulated");
    }

    void aHistoryWithoutFreesIsNotUsed() {
        const Contents contents = test::read(
            R"({"segments": [{"device": 0, "address": 4096, "total_size": 4096, "blocks": []}], "device_traces": [[
                {"action": "alloc", "addr": 4096, "size": 512}, {"action": "alloc", "addr": 4096, "size": 512}]]})");
        QCOMPARE(contents.recordings.at(0).events.recordedCount(), 0U);
        VERIFY_CONTAINS(sentence(contents.warnings.at(0)), "skip_actions");
    }

    void aProfileFromThePythonExporterIsRead() {
        const QString profile = QString::fromStdString(test::bytesOf(pathOf("profile.json")));
        const std::string exported = QString(profile).replace(R"("ph": "i")", R"("ph": "X")").toStdString();
        QVERIFY(exported != profile.toStdString());
        QCOMPARE(test::read(exported).recordings.at(0).events.recordedCount(), 12U);
    }

    void anOldListOfSegmentsHasItsBlocksAndStacks() {
        const RunPtr run = test::load({pathOf("segments-2.0.pickle")});
        QCOMPARE(run->analysis.device()->peaks.allocated, Bytes(1024));
        QCOMPARE(run->analysis.device()->peaks.requested, Bytes(1000 + 512));
        QCOMPARE(run->analysis.device()->sites.at(0).site.function, "load");
        QCOMPARE(run->kept->recording.finalBlocks.at(0).address, Address{0x7F0000000000 + 512});
    }

    void npuPaddingPagesAndEventAnnotations() {
        const RunPtr run = test::load({pathOf("npu.pickle")});
        const DeviceDigest& device = *run->analysis.device();
        QCOMPARE(sentences(run->warnings), std::vector<std::string>());
        QCOMPARE(device.findStep(5)->peaks.allocated, Bytes(1024 + 5 * 1024 + 512));
        QCOMPARE(device.peaks.reserved, mebibyte * 6);
        const std::vector<Segment> segments = run->kept->replay.segmentsAt(run->kept->events().ids().last());
        QVERIFY(segments.size() == 1 && segments[0].size == mebibyte * 4 && segments[0].isPrivate());
    }

    void aProfilesScopesAreItsStacks() {
        const RunPtr run = test::load({pathOf("profile.json")});
        const DeviceDigest& device = *run->analysis.device();
        QCOMPARE(sentences(run->warnings), std::vector<std::string>());
        QCOMPARE(std::tuple(device.rank, device.device, device.events), std::tuple(6, 2, 12U));
        QCOMPARE(run->analysis.budget.capacity, gibibyte * 16);
        QCOMPARE(device.findStep(2)->peaks.allocated, Bytes(1000 + 2 * 2048));
        QCOMPARE(device.findStep(2)->start->count(), 1'700'000'000'000'213);
        std::map<std::string, Bytes> sites;
        for (const SiteUsage& usage : device.sites) sites[describe(Site{usage.site, usage.siteInferred})] = usage.bytes;
        QCOMPARE(sites, (std::map<std::string, Bytes>{{"forward (model.py:7)", Bytes(3072)},
                                                      {"gradient of forward (model.py:7), inferred", Bytes(3072)},
                                                      {"before recording", Bytes(1000)}}));
    }

    void aFileCutAnywhereIsShownInPartOrRefused() {
        for (const std::string& path :
             {test::fixture("pickles/protocol2.pickle"), test::fixture("pickles/protocol4.pickle"),
              pathOf("snapshot.json"), pathOf("profile.json")}) {
            const std::string whole = test::bytesOf(path);
            const Recording original = test::read(whole).recordings.at(0);
            int shown = 0;
            for (std::size_t size = 40; size + 1 < whole.size(); size += 1 + whole.size() / 700) {
                const std::string cut = whole.substr(0, size);
                if (const std::string refusal = test::refusalOf(cut); !refusal.empty()) {
                    VERIFY_CONTAINS(refusal, "truncated");
                    continue;
                }
                ++shown;
                const Contents contents = test::read(cut);
                VERIFY_CONTAINS(sentence(contents.warnings.at(0)), "truncated");
                const auto sizesOf = [](const Events& events) {
                    std::set<Bytes> sizes;
                    for (const EventId id : events.ids()) sizes.insert(events.size[id]);
                    return sizes;
                };
                QVERIFY(std::ranges::includes(sizesOf(original.events), sizesOf(contents.recordings.at(0).events)));
            }
            QVERIFY(shown > 50);
        }
    }

    void aCutTraceKeepsItsWholeStepsAndTheFinalState() {
        const std::string whole = demoSnapshot();
        const RunPtr run = test::loadFiles({{"snapshot.pickle", whole.substr(0, whole.size() / 2)}});
        const DeviceDigest& device = *run->analysis.device();
        VERIFY_CONTAINS(sentence(run->warnings.at(0)), "the rest of the trace");
        QCOMPARE(run->analysis.verdict.confidence, Confidence::Low);
        VERIFY_CONTAINS(headlineOf(run->analysis), "cut off");
        QCOMPARE(device.findStep(7)->peaks.allocated.count,
                 test::truthOf("demo")["steps"][6]["peak_allocated_bytes"].toInteger());
        QVERIFY(!device.steps.back().complete);
        QCOMPARE(device.finalReserved, test::load({test::runFolder("demo")})->analysis.device()->finalReserved);
    }

    void twoDumpsOfOneRankShowEachStepOnce() {
        const std::string whole = demoSnapshot();
        const RunPtr run =
            test::loadFiles({{"b/rank2.pickle", whole.substr(0, whole.size() / 2)}, {"a/rank2.pickle", whole}});
        QCOMPARE(run->analysis.devices.size(), 1U);
        QCOMPARE(run->analysis.device()->steps.size(), 19U);
        QCOMPARE(run->analysis.failures.size(), 1U);
        QCOMPARE(run->analysis.verdict.cause, cause::outlierSample);
    }

    void namesGiveTheRankAndTheStep_data() {
        QTest::addColumn<int>("rank");
        QTest::addColumn<int>("step"); // 0 if the name has none
        QTest::newRow("memory_snapshot_time1771.5_rank12_snapshot.pickle") << 12 << 0;
        QTest::newRow("step40/torch_memory_rank3_pid99.pickle") << 3 << 40;
        QTest::newRow("snapshot_oom_rank-7.pickle") << 7 << 0;
        QTest::newRow("snapshot_5.pickle") << 5 << 0;
        QTest::newRow("step_000000000020_exit/000009_step_20.pickle") << 9 << 21;
        QTest::newRow("1771.5-TP-2-memory.pickle") << 2 << 0;
        QTest::newRow("rank_6/dump.pickle") << 6 << 0;
    }

    void namesGiveTheRankAndTheStep() {
        const std::string bytes = test::bytesOf(test::runFolder("cap") + "/snapshot.pickle.zst");
        const RunPtr run = test::loadFiles({{QTest::currentDataTag(), bytes}});
        QTEST(run->analysis.device()->rank, "rank");
        QFETCH(int, step);
        QCOMPARE(run->analysis.failure()->step, step == 0 ? test::truthOf("cap")["failed_steps"][0].toInteger() : step);
    }

    void sharedReferencesDoNotMultiply() {
        // 1,000 segments that all refer to one list of 50,000 blocks.
        std::string bytes = "\x80\x04](}(\x8c\x0atotal_size\x94K\x09\x8c\x06"
                            "blocks\x94]\x94(}\x94(\x8c\x05state\x8c\x10"
                            "active_allocated\x8c\x04sizeK\x01u";
        for (int i = 1; i < 50'000; ++i) bytes += "h\x03";
        bytes += "eu";
        for (int i = 1; i < 1000; ++i) bytes += std::string("}(h\0K\x09h\x01h\x02u", 11);
        QCOMPARE(test::read(bytes + "e.").recordings.at(0).finalBlocks.size(), 50'000U);
    }

    void deepJsonIsRefused() {
        for (const char* opening : {R"({"segments": [)", R"({"traceEvents": [)"})
            VERIFY_CONTAINS(test::refusalOf(opening + std::string(100'000, '[')), "nested");
    }
};

QTEST_APPLESS_MAIN(TracesTest)
#include "traces_test.moc"
