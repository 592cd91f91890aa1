#include "core/analysis/explore/model_tree.h"
#include "core/analysis/explore/tables.h"
#include "tests/support/files.h"
#include "tests/support/made_up_run.h"
#include "widgets/layout/allocation_bands.h"
#include "widgets/layout/ticks.h"

using namespace hw;

class BandsTest : public QObject {
    Q_OBJECT

    /// A letter for each MiB, that of the block's site, with a word for each row of pixels.
    static std::string drawn(const HistoryPtr& history, std::span<const EventId> moments, Span mebibytes,
                             const Highlight* highlight = nullptr) {
        const BlockGroups groups(history, BlockGroups::By::Site, nullptr, moments);
        std::vector<BandColours> colours;
        for (const BlockGroups::Group& group : groups.groups()) {
            const std::uint32_t letter = static_cast<unsigned char>(group.site ? group.site->function.front() : '?');
            colours.push_back({{letter, letter, letter}, '-'});
        }
        std::vector<TimelineColumn> columns;
        for (const EventId moment : moments) columns.push_back({{moment, after(moment)}, moment, {}});
        const BandPicture picture = paintBands({*history,
                                                columns,
                                                groups,
                                                colours,
                                                highlight,
                                                std::nullopt,
                                                {mebibytes.low * mebibyte.real(), mebibytes.high * mebibyte.real()},
                                                static_cast<int>(mebibytes.length())});
        std::string text;
        for (std::size_t i = 0; i < picture.pixels.size(); ++i)
            text += std::string(1, picture.pixels[i] == 0 ? '.' : static_cast<char>(picture.pixels[i])) +
                    ((i + 1) % moments.size() == 0 ? " " : "");
        return text;
    }
    static EventId lastOf(const test::TraceWriter& trace) { return idAt<EventId>(trace.counters().size() - 1); }

private slots:
    void olderBandsLieLowerAndTheRestSinkWhenOneIsFreed() {
        test::TraceWriter trace;
        std::vector<EventId> moments;
        const auto allocate = [&](int size, const char* site) {
            const Address address = trace.allocate(mebibyte * size, site);
            moments.push_back(lastOf(trace));
            return address;
        };
        allocate(1, "a:1");
        const Address middle = allocate(2, "b:2");
        allocate(1, "c:3");
        trace.free(middle);
        moments.push_back(lastOf(trace));
        const HistoryPtr history = trace.history();
        QCOMPARE(drawn(history, moments, {0, 4}), "..c. .bb. .bbc aaaa ");
        QCOMPARE(drawn(history, moments, {1, 3}), ".bb. .bbc ");
        QCOMPARE(blockAtHeight(*history, moments.back(), mebibyte.real() * 1.5), AllocId{2});
        QVERIFY(!blockAtHeight(*history, moments.back(), mebibyte.real() * 2.5));
    }

    void aLongTraceIsPaintedAsEachColumnAloneWouldBe() {
        test::TraceWriter trace;
        std::vector<Address> live;
        for (std::size_t i = 0; i < 90'000; ++i) {
            live.push_back(
                trace.allocate(kibibyte * static_cast<std::int64_t>(256 + i * 7 % 700), i % 3 == 0 ? "a:1" : "b:2"));
            if (live.size() < 20) continue;
            const auto freed = live.begin() + static_cast<std::ptrdiff_t>(i * i % 19);
            trace.free(*freed);
            live.erase(freed);
        }
        const HistoryPtr history = trace.history();
        std::vector<EventId> moments;
        for (std::size_t column = 1; column <= 37; ++column) moments.push_back(idAt<EventId>(column * 7001));
        const std::string whole = drawn(history, moments, {0, 16});
        for (std::size_t column = 0; column < moments.size(); ++column)
            for (std::size_t row = 0; row < 16; ++row) {
                const auto block =
                    blockAtHeight(*history, moments[column], (15.5 - static_cast<double>(row)) * mebibyte.real());
                QCOMPARE(whole[row * (moments.size() + 1) + column],
                         block ? history->siteOf(*block).function.front() : '.');
            }
    }

    void thinBandsMergeInTheirOwnColours() {
        test::TraceWriter trace;
        for (const char* site : {"a:1", "b:2", "a:1"})
            for (int i = 0; i < 256; ++i) trace.allocate(kibibyte * 4, site);
        QCOMPARE(drawn(trace.history(), std::array{lastOf(trace)}, {0, 4}), ". a b a ");
    }

    void ofBlocksFromBeforeTheTraceTheLastingLieLowest() {
        test::TraceWriter trace;
        const Address brief = trace.allocate(mebibyte, "a:1");
        const Address lasting = trace.allocate(mebibyte, "b:2");
        const std::size_t dropped = indexOf(lastOf(trace));
        trace.free(brief);
        const HistoryPtr history = trace.history(dropped);
        QCOMPARE(history->blocks().address[*blockAtHeight(*history, startOfRecording, 100)], lasting);
    }

    void aSearchFindsCppFramesAndWholeLineNumbers() {
        test::TraceWriter trace;
        trace.allocate(mebibyte, "net.py|a:4 Operators.cpp|cublasGemm:0");
        trace.allocate(mebibyte, "net.py|b:47");
        const HistoryPtr history = trace.history();
        const auto lit = [&](const char* text) {
            const Highlight found = searchBlocks(*history, nullptr, text, nullptr);
            return drawn(history, std::array{lastOf(trace)}, {0, 2}, &found);
        };
        QCOMPARE(lit("CUBLAS"), "- a ");
        QCOMPARE(lit("net.py:4"), "- a ");
        QCOMPARE(lit("net.py"), "b a ");
        QCOMPARE(lit("net.py >1MiB"), "- - ");
    }

    void aMillionEventsAreFilteredAndSorted() {
        test::TraceWriter trace;
        for (int i = 0; i < 350'000; ++i) trace.free(trace.allocate(i == 123'456 ? mebibyte : kibibyte, "a:1"));
        const HistoryPtr history = trace.history();
        const EventTable table = eventTableOf(*history, {"free_completed", EventTable::Order::Size, true}, Progress());
        QCOMPARE(table.rows.size(), 350'000U);
        QCOMPARE(history->events().size[table.rows.front()], mebibyte);
        QCOMPARE(table.rowOf(table.rows[777]), 777U);
    }

    void namedTensorsAreAddedUpOverTheLayers() {
        test::TraceWriter trace;
        std::vector<NamedTensor> tensors;
        for (const char* name : {"layers.0.weight", "layers.1.weight", "layers.12.weight", "head.weight"})
            tensors.push_back({trace.allocate(mebibyte * 4, "a:1"), mebibyte * 4, Category::Parameters, true, name});
        Recording recording = trace.recording();
        recording.tensors = tensors;
        const Analysis analysis = test::analysisOf({test::digestOf(recording)});
        const History history(std::move(recording), Progress());
        const ModuleIndex modules(analysis, RecordingId{}, history, Progress());
        const ModelTree tree = modelTreeOf(history, modules, history.replay.activeAt(lastOf(trace)));
        const std::vector<ModelTree::Node>& names = tree.root.children.at(0).children;
        QCOMPARE(names.at(0).key.tensors, "layers.*.weight");
        QCOMPARE(names.at(0).bytes, mebibyte * 12);
        QCOMPARE(names.at(0).ofOneLayer(), mebibyte * 4);
        QVERIFY(!names.at(1).ofOneLayer());
    }

    void aZoomedAxisOfBytesKeepsItsUnit() {
        const std::vector<AxisTick> ticks = byteTicks(Span{20.04 * gibibyte.real(), 20.46 * gibibyte.real()}, 5);
        QCOMPARE(ticks.size(), 4U);
        QCOMPARE(ticks.front().label, "20.1 GiB");
    }
};

QTEST_APPLESS_MAIN(BandsTest)
#include "bands_test.moc"
