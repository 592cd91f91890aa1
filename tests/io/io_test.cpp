#include "core/base/limits.h"
#include "core/base/pipeline.h"
#include "core/io/decompress.h"
#include "core/io/line_reader.h"
#include "core/io/read_ahead.h"
#include "core/text/text.h"
#include "tests/support/files.h"

#include <QScopeGuard>
#include <zstd.h>

#include <random>
#include <ranges>

using namespace hw;

namespace {

std::string zstdOf(std::string_view bytes) {
    std::string packed(ZSTD_compressBound(bytes.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1));
    return packed;
}

std::string randomText(std::mt19937& random, std::size_t size, std::string_view alphabet) {
    std::string text(size, ' ');
    for (char& c : text) c = alphabet[random() % alphabet.size()];
    return text;
}

std::vector<std::string> linesOf(std::string_view text) {
    const StreamPtr stream = openMemory(text);
    LineReader reader(*stream);
    std::vector<std::string> lines;
    while (const auto line = reader.next()) lines.emplace_back(*line);
    return lines;
}

} // namespace

class IoTest : public QObject {
    Q_OBJECT
private slots:
    void unpacksConcatenatedFramesOnAnotherThread() {
        std::mt19937 random(1);
        const std::string first = randomText(random, 3'000'000, "abcdefgh");
        const std::string packed = zstdOf(first) + zstdOf("tail");
        QVERIFY(readUpTo(*readAhead(decompressed(openMemory(packed))), SIZE_MAX) == first + "tail");
    }

    void reportsTruncatedCompression() {
        const std::string gzip = test::bytesOf(test::fixture("pickles/protocol4.pickle.gz"));
        for (const std::string& packed : {zstdOf(std::string(5000, 'x') + "end"), gzip}) {
            const std::string cut = packed.substr(0, packed.size() - 3);
            QVERIFY_THROWS_EXCEPTION(Truncated, readUpTo(*readAhead(decompressed(openMemory(cut))), SIZE_MAX));
        }
    }

    void refusesADecompressionBomb() {
        const std::string frame = zstdOf(std::string(std::size_t{16} << 20, '\0'));
        std::string bomb;
        for (int i = 0; i < 1000; ++i) bomb += frame;
        const StreamPtr stream = decompressed(openMemory(bomb));
        std::vector<char> buffer(std::size_t{1} << 20);
        QVERIFY_THROWS_EXCEPTION(BadInput, while (stream->read(buffer) > 0){});
    }

    void splitsLinesLikeQt() {
        std::mt19937 random(2);
        for (const std::string& alphabet : {std::string("ab\n\r"), std::string(30'000, 'a') + "\n"}) {
            const std::string text = randomText(random, 400'000, alphabet);
            std::vector<std::string> expected;
            for (const QString& line : QString::fromStdString(text).replace('\r', '\n').split('\n', Qt::SkipEmptyParts))
                expected.push_back(line.toStdString());
            QVERIFY(linesOf(text) == expected);
        }
    }

    void cutsAnEndlessLineAndGoesOn() {
        const std::vector<std::string> lines = linesOf(std::string(limits::lineBytes + 99, 'x') + "\nnext");
        QCOMPARE(lines.size(), 2U);
        QCOMPARE(lines[0].size(), limits::lineBytes);
        QCOMPARE(lines[1], "next");
    }

    void printableKeepsTextAndDisarmsControls() {
        QCOMPARE(printable("größe 長さ"), "größe 長さ");
        QCOMPARE(printable("a\x1b[2J\n"), "a\uFFFD[2J\uFFFD");
        QCOMPARE(printable("\xC2\x9B \xFF \xC0\xAF"), "\uFFFD \uFFFD \uFFFD\uFFFD");
        QCOMPARE(printable(std::string{'\xE2', '\x80', '\xAE'}), "\uFFFD"); // right-to-left override
    }

    void replacesAFileWithoutLeavingADraft() {
        test::Scratch scratch;
        const std::string path = scratch.write("out.png", "old");
        writeAtomically(path, "new");
        QCOMPARE(test::bytesOf(path), "new");
        QVERIFY_THROWS_EXCEPTION(FileError, writeAtomically(scratch.path("missing/out.png"), "x"));
        QCOMPARE(std::distance(std::filesystem::directory_iterator(scratch.path()), {}), 1);
    }

    void findsEachFileOnceDespiteLinks() {
        test::Scratch scratch;
        const std::string log = scratch.write("a/train.log", "x");
        scratch.write(".git/config", "x");
        std::filesystem::create_directory_symlink(scratch.path(), scratch.path("a/loop"));
        std::vector<std::string> warnings;
        const std::vector<Source> sources = findSources({log, scratch.path()}, warnings, Progress());
        QCOMPARE(sources.size(), 1U);
        QVERIFY(sources.front().named);
    }

    void aLongPassReportsItsItemsAndCanBeCancelled() {
        Progress job;
        job.expect(1000);
        const Progress file(job, 1000);
        constexpr std::size_t items = std::size_t{1} << 20;
        const Progress pass = file.stage(0.5, items);
        for (std::size_t item = 0; item < items / 2; ++item) pass.count(item);
        QCOMPARE(job.share(), 0.25);
        job.cancel();
        const auto rest = [&pass] {
            for (std::size_t item = items / 2; item < items; ++item) pass.count(item);
        };
        QVERIFY_THROWS_EXCEPTION(Cancelled, rest());
    }

    void stagesAddUpToTheirJobAndAreCancelledWithIt() {
        Progress job;
        job.expect(1000);
        {
            const Progress file(job, 400);
            {
                const Progress reading = file.stage(0.5);
                reading.reach(0.5);
                QCOMPARE(job.share(), 0.1);
                reading.reach(0.25);
                QCOMPARE(job.share(), 0.1);
            }
            QCOMPARE(job.share(), 0.2);
            job.cancel();
            QVERIFY_THROWS_EXCEPTION(Cancelled, file.stage(0.1).reach(0));
        }
        QCOMPARE(job.share(), 0.4);
    }

    void aPipelineKeepsItsOrderUpToTheEndOrAnError() {
        const auto restore = qScopeGuard([] { setCoreCount(0); });
        for (const std::size_t cores : {1U, 2U, 16U})
            for (const std::string_view failing : {"none", "fill", "work", "take"})
                for (const int pieces : {0, 1, 2, 3, 50}) {
                    setCoreCount(cores);
                    const auto pass = [&](std::string_view stage, int piece) {
                        if (stage == failing && piece == pieces) throw Cancelled();
                        return piece;
                    };
                    int next = 0;
                    std::vector<int> taken;
                    const auto run = [&] {
                        runPipeline<int>(
                            [&](int& slot) { return slot = pass("fill", next++), failing != "none" || slot < pieces; },
                            [&](int& slot) { slot = -pass("work", slot); },
                            [&](int slot) { taken.push_back(pass("take", -slot)); });
                    };
                    if (failing == "none")
                        run();
                    else
                        QVERIFY_THROWS_EXCEPTION(Cancelled, run());
                    QVERIFY(std::ranges::equal(taken, std::views::iota(0, pieces)));
                }
    }

    void aCancelledSourceStopsReading() {
        Progress progress;
        std::atomic<bool> cutShort = false;
        const StreamPtr stream = memorySource("input", "some bytes").open(progress, cutShort);
        progress.cancel();
        QVERIFY_THROWS_EXCEPTION(Cancelled, readUpTo(*stream, 4));
    }
};

QTEST_APPLESS_MAIN(IoTest)
#include "io_test.moc"
