#include "core/io/decompress.h"
#include "core/io/line_reader.h"
#include "core/io/read_ahead.h"
#include "core/readers/log/line_filter.h"
#include "core/readers/pickle/machine.h"
#include "core/readers/snapshot/snapshot_builder.h"
#include "core/text/pattern.h"
#include "tests/support/files.h"

#include <fmt/core.h>

#include <random>

using namespace hw;
using Way = snapshot::SnapshotBuilder::Way;

namespace {

std::string unpacked(const std::string& path) {
    return readUpTo(*decompressed(openMemory(test::bytesOf(path))), SIZE_MAX);
}

/// All that the events of a pickle say, or why it is refused.
std::string eventsOf(std::string_view bytes, Way way) {
    std::string text;
    try {
        snapshot::SnapshotBuilder builder(way);
        const StreamPtr stream = way == Way::Fast ? readAhead(openMemory(bytes)) : openMemory(bytes);
        const snapshot::Parts parts = builder.takeParts(pickle::load(*stream, builder));
        for (const Events& events : parts.traces)
            for (const EventId id : events.ids()) {
                const Event event = events.at(id);
                std::size_t stack = 0;
                for (const FrameId frame : parts.stacks->frames(event.stack)) stack = stack * 31 + indexOf(frame) + 1;
                text += fmt::format("{} {} {} {} {} {}\n", static_cast<int>(event.action),
                                    static_cast<std::uint64_t>(event.address), event.size.count, event.time.count(),
                                    indexOf(event.stream), stack);
            }
        return text + fmt::format("{} {} {}", parts.skippedEntries, parts.segments.size(), parts.annotations.size());
    } catch (const BadInput& error) {
        return error.what();
    }
}

/// The launchers' prefixes, as patterns.
LogLine peeledByPatterns(std::string_view text) {
    static const Pattern label = R"(^(?:P\d+ )? *(\d{1,6}):(?: |$))";
    static const Pattern ray = R"(^\((?:[\w.:\-\[\]]+ )?pid=(\d+)(?:, ip=[^)]*)?\) ?|^\(raylet[^)]*\) )";
    static const Pattern torchrun = R"(^\[(rank|default)(\d+)\]: ?)";
    LogLine line{.text = text};
    while (true) {
        auto match = line.task ? std::nullopt : label.find(line.text);
        if (match) line.task = smallNumber((*match)[1]);
        if (!match) {
            match = ray.find(line.text);
            if (match && !line.pid) line.pid = smallNumber((*match)[1]);
        }
        if (!match) {
            match = torchrun.find(line.text);
            if (!match) return line;
            if ((*match)[1] == "rank" || !line.rank) line.rank = smallNumber((*match)[2]);
        }
        line.text.remove_prefix(match->front().size());
    }
}

/// The stamps, as a pattern: the time of day and its resolution, or nothing if the day does not exist.
std::optional<std::pair<Time, Time>> timeOfDayByPattern(std::string_view line) {
    static const Pattern stamp = R"((?:(\d{4})[-/]|[A-Z] )(\d\d)[-/](\d\d)[ T](\d\d):(\d\d):(\d\d)(?:[.,](\d{1,6}))?)";
    const auto match = stamp.find(line.substr(0, 160));
    if (!match) return std::nullopt;
    const auto field = [&](std::size_t group) { return smallNumber((*match)[group]).value_or(0); };
    using namespace std::chrono;
    if (!(month(static_cast<unsigned>(field(2))) / field(3)).ok()) return std::nullopt;
    Time resolution = seconds(1);
    for (std::size_t digit = 0; digit < (*match)[7].size(); ++digit) resolution /= 10;
    const Time time = hours(field(4)) + minutes(field(5)) + seconds(field(6)) + field(7) * resolution;
    return std::pair(time % days(1), resolution);
}

/// Some of its events hold what looks like the place between two events.
std::string profileOf(std::int64_t blocks, std::mt19937& random) {
    constexpr std::array decoys{"1", R"("}, {")", R"([{"a": 1}, {"a": 2}])"};
    std::string text = R"({"schemaVersion": 1, "traceEvents": [)";
    for (std::int64_t n = 1; n <= blocks; ++n)
        text += fmt::format(R"({{"ph": "i", "name": "[memory]", "pid": 1, "tid": 1, "ts": {}, "args": {{"Bytes": 512, )"
                            R"("Addr": {}, "Device Type": 1, "Device Id": 0, "Total Allocated": {}, )"
                            R"("Total Reserved": 1073741824, "x": {}}}}},)"
                            "\n",
                            n, n * 512, n * 512, decoys[random() % decoys.size()]);
    return text + R"({"ph": "M"}], "after": [{"b": 1}, {"b": 2}]})";
}

} // namespace

class FastPathsTest : public QObject {
    Q_OBJECT
private slots:
    void eventsFromOpcodesAreThoseOfTheMachine() {
        int files = 0;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(test::fixture(""))) {
            if (entry.path().stem().extension() != ".pickle") continue;
            const std::string bytes = unpacked(entry.path());
            QVERIFY2(eventsOf(bytes, Way::Fast) == eventsOf(bytes, Way::Plain), entry.path().c_str());
            ++files;
        }
        QVERIFY(files > 50);
    }

    void theMemoGivesBackValuesOfAnyWidth() {
        std::mt19937_64 random(11);
        pickle::Memo memo;
        std::vector<pickle::Value> expected;
        for (int round = 0; round < 20'000; ++round) {
            const auto value = pickle::Value::integer(static_cast<std::int64_t>(random()) >> (6 + random() % 58));
            if (round % 3 == 1) {
                const std::size_t slot = random() % expected.size();
                memo.replace(slot, expected[slot] = value);
            } else {
                memo.add(expected.emplace_back(value));
            }
        }
        QCOMPARE(memo.size(), expected.size());
        for (std::size_t slot = 0; slot < expected.size(); ++slot) QVERIFY(memo[slot] == expected[slot]);
    }

    // Damage that unbalances the marks is another matter: the fast way has by then kept events that the machine would
    // lose with their batch.
    void andSoTheyAreOfDamagedAndCutFiles() {
        std::mt19937 random(6);
        const std::string whole = unpacked(test::fixture("allocator/tight-default.pickle.zst"));
        int read = 0;
        for (int round = 0; round < 300; ++round) {
            std::string bytes = whole;
            for (auto changes = random() % 3; changes > 0; --changes)
                bytes[2 + random() % (bytes.size() - 2)] = static_cast<char>(random() | 0xA0U); // no opcode
            if (round % 4 == 0) bytes.resize(random() % bytes.size());
            const std::string events = eventsOf(bytes, Way::Plain);
            QVERIFY2(eventsOf(bytes, Way::Fast) == events, qPrintable(QString::number(round)));
            if (events.size() > 1000 && bytes != whole) ++read;
        }
        QVERIFY(read > 30);
    }

    void prefixesReadByHandAreThoseOfThePatterns() {
        constexpr std::array pieces{
            "(",  ")",   ") ",  " ",   "pid=",   "12",      ", ip=1.2", "Actor",      "raylet",   "[rank",  "[default",
            "]:", "]: ", "3: ", "P0 ", "x.y[1]", "1234567", ":",        "(A pid=7) ", "[rank2]:", "(pid=4)"};
        std::mt19937 random(7);
        int peeled = 0;
        for (int round = 0; round < 30'000; ++round) {
            std::string text;
            for (auto count = 1 + random() % 7; count > 0; --count) text += pieces[random() % pieces.size()];
            LogLine fast{.text = text};
            peelPrefixes(fast, true);
            const LogLine plain = peeledByPatterns(text);
            QVERIFY2(std::tie(fast.text, fast.pid, fast.rank, fast.task) ==
                         std::tie(plain.text, plain.pid, plain.rank, plain.task),
                     text.c_str());
            if (fast.text != text) ++peeled;
        }
        QVERIFY(peeled > 3000);
    }

    void stampsReadByHandAreThoseOfThePattern() {
        constexpr std::array pieces{"2026-", "2026/", "I ", "i ",       "03-14 ",   "12/01T", "13-01 ", "09:26:53",
                                    "09:26", ":",     ",1", ".2345678", "W 03/14 ", " ",      "7"};
        std::mt19937 random(12);
        int found = 0;
        for (int round = 0; round < 60'000; ++round) {
            std::string text(round % 4 == 0 ? 130 + random() % 20 : 0, 'x');
            for (auto count = 2 + random() % 8; count > 0; --count) text += pieces[random() % pieces.size()];
            const std::optional<Stamp> stamp = findStamp(text);
            const auto expected = timeOfDayByPattern(text);
            QVERIFY2(stamp.has_value() == expected.has_value(), text.c_str());
            if (!stamp) continue;
            QVERIFY2(std::pair(stamp->time % std::chrono::days(1), stamp->resolution) == expected, text.c_str());
            ++found;
        }
        QVERIFY(found > 1000);
    }

    void thePrefilterHidesNoLineFromThePatterns() {
        std::mt19937 random(13);
        std::string log;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(test::fixture("")))
            if (entry.path().extension() == ".log") log += test::bytesOf(entry.path()) + "\n";
        const std::string original = log;
        for (int round = 0; round < 40'000; ++round) {
            std::string piece = original.substr(random() % original.size(), 1 + random() % 150);
            char& changed = piece[random() % piece.size()];
            changed = static_cast<char>(changed ^ (round % 2 == 0 ? 0x20 : 0x80)); // another case, or no ASCII
            log += piece + "\n";
        }
        LineFilter plain;
        LineFilter filtered;
        const auto expected = plain.sift(log, false, LineFilter::Patterns::Shared);
        const auto lines = filtered.sift(log, false, LineFilter::Patterns::Own);
        QCOMPARE(lines.size(), expected.size());
        const auto identity = [](const Trigger& trigger) { return std::pair(trigger.signature, trigger.rule); };
        for (std::size_t n = 0; n < lines.size(); ++n)
            QVERIFY2(std::ranges::equal(lines[n].triggers, expected[n].triggers, {}, identity, identity),
                     std::string(lines[n].plain).c_str());
        QVERIFY(std::ranges::count_if(lines, [](const SiftedLine& line) { return !line.triggers.empty(); }) > 5000);
    }

    void thePrefilterKnowsAlternativesCasesAndPatternsWithoutWords() {
        const Prefilter filter({"(?i)out of (?:memory|space)", R"(^\d+/\d+$)", "rank . failed", "caf\xC9 ferm\xC9"});
        for (const char* text : {"OUT OF Memory", "is out of space", "3/40", "rank 3 failed", "caf\xC9 ferm\xC9"})
            QVERIFY2(filter.mayMatch(text), text);
        for (const char* text : {"", "out", "3/40 done", "all is well"}) QVERIFY2(!filter.mayMatch(text), text);
    }

    void thePrefilterAvoidsAWordThatIsCommonInTheLog() {
        const char* chatter = "Decode batch, 3 requests";
        const Prefilter filter({R"(batch\W+\d+.*loss)"}, chatter);
        QVERIFY(!filter.mayMatch(chatter));
        QVERIFY(filter.mayMatch("batch 3: loss 2"));
    }

    void aLogSiftedInPiecesKeepsEveryLineInOrder() {
        std::mt19937 random(8);
        std::string log;
        std::vector<std::string> written;
        for (int step = 1; log.size() < (std::size_t{7} << 20); ++step) {
            written.push_back(random() % 50 == 0 ? fmt::format("step {} | loss 1.5", step)
                                                 : std::string(1 + random() % 400, 'x') + std::to_string(step));
            log += written.back() + std::array{"\n", "\r\n", "\r"}[random() % 3];
        }
        std::vector<std::string> read;
        siftLog(*openMemory(log), [&read](const SiftedLine& line) { read.emplace_back(line.plain); });
        QVERIFY(read == written);
        QCOMPARE(std::ssize(test::read(log).log.steps),
                 std::ranges::count_if(written, [](const std::string& line) { return line.starts_with("step"); }));
    }

    void aProfileCutByGuessesKeepsEveryEventInOrder() {
        std::mt19937 random(9);
        for (const std::int64_t blocks : {3, 30'000, 31'000, 32'000}) {
            const std::string text = profileOf(blocks, random);
            const std::size_t cut = text.find(fmt::format(R"("ts": {},)", blocks - 1));
            for (const auto& [bytes, count] : {std::pair(text, blocks), std::pair(text.substr(0, cut), blocks - 2)}) {
                const Contents contents = test::read(bytes);
                const Events& events = contents.recordings.at(0).events;
                QCOMPARE(static_cast<std::ptrdiff_t>(events.recordedCount()), count);
                for (const EventId id : events.ids()) QCOMPARE(events.address[id], Address{indexOf(id) * 512});
            }
        }
    }
};

QTEST_APPLESS_MAIN(FastPathsTest)
#include "fast_paths_test.moc"
