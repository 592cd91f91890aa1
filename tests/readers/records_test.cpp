#include "tests/support/files.h"
#include "tests/support/gpu_table.h"
#include "tests/support/worded.h"

#include <random>

using namespace hw;

namespace {

std::string varint(std::uint64_t number) {
    std::string bytes;
    for (; number >= 0x80; number >>= 7U) bytes += static_cast<char>(number | 0x80U);
    return bytes + static_cast<char>(number);
}

std::string field(unsigned number, const std::string& bytes) {
    return varint(number << 3U | 2U) + varint(bytes.size()) + bytes;
}

std::string item(unsigned number, const std::string& key, double value) {
    return field(number, field(1, key) + field(16, fmt::format("{}", value)));
}

std::string history(int step) { return field(2, item(1, "_step", step) + item(1, "loss", 2.5)); }
std::string printed(const std::string& text) { return field(13, field(3, text)); }

std::uint32_t checksumOf(std::string_view bytes) {
    std::uint32_t crc = ~0U;
    for (const char c : bytes) {
        crc ^= static_cast<unsigned char>(c);
        for (int bit = 0; bit < 8; ++bit) crc = crc >> 1U ^ ((crc & 1U) != 0 ? 0xEDB88320U : 0);
    }
    return ~crc;
}

/// As wandb's datastore cuts records into blocks.
std::string wandbFile(const std::vector<std::string>& records) {
    constexpr std::size_t block = 32768;
    std::string file(":W&B\xE1\xBE\0", 7);
    for (std::string_view rest : records)
        for (bool first = true; first || !rest.empty(); first = false) {
            if (block - file.size() % block < 7) file.append(block - file.size() % block, '\0');
            const std::string_view part = rest.substr(0, block - file.size() % block - 7);
            rest.remove_prefix(part.size());
            const char type = first ? (rest.empty() ? '\1' : '\2') : (rest.empty() ? '\4' : '\3');
            const std::string checked = type + std::string(part);
            const std::uint64_t header = checksumOf(checked) | std::uint64_t{part.size()} << 32U;
            for (unsigned byte = 0; byte < 6; ++byte) file += static_cast<char>(header >> 8 * byte);
            file += checked;
        }
    return file;
}

RunPtr runOf(const std::string& bytes) { return test::loadFiles({{"record", bytes}}); }

} // namespace

/// The records of memory that other tools keep.
class RecordsTest : public QObject {
    Q_OBJECT
private slots:
    void readsTheFileThatWandbWrote() {
        const RunPtr run = test::load({test::fixture("formats/run.wandb")});
        QCOMPARE(run->analysis.failure()->step, 13);
        QCOMPARE(run->analysis.failure()->figures.requested, gibibyte * 4);
        QCOMPARE(run->analysis.failure()->site->function, "forward");
        QCOMPARE(run->analysis.logged.steps.size(), 12U);
        QCOMPARE(run->analysis.logged.find(12)->peakAllocated, gibibyte * 20);
        QCOMPARE(run->analysis.facts.settings,
                 (Settings{{"ds.zero_stage", "2"}, {"per_device_train_batch_size", "2"}}));
    }

    void recordsOfAnySizeAreReadAndDamageIsReported() {
        std::mt19937 random(25);
        for (int round = 0; round < 60; ++round) {
            constexpr std::size_t steps = 40;
            std::vector<std::string> records;
            records.reserve(steps);
            for (std::size_t step = 0; step < steps; ++step)
                records.push_back(history(static_cast<int>(step)) +
                                  field(19, std::string(random() % (step % 9 == 8 ? 90'000 : 3000), 'x')));
            std::string file = wandbFile(records);
            const Contents whole = test::read(file);
            QCOMPARE(whole.log.steps.size(), steps);
            QVERIFY(whole.warnings.empty());

            const Contents cut = test::read(file.substr(0, file.size() - 1 - random() % 9));
            QCOMPARE(cut.log.steps.size(), steps - 1);
            QVERIFY(test::find(cut.warnings, WarningKind::RecordsCut));

            file[file.find("loss", file.size() / 2)] = 'L';
            const Contents damaged = test::read(file);
            QVERIFY(damaged.log.steps.size() < steps);
            QVERIFY(test::find(damaged.warnings, WarningKind::DamagedRecords));
        }
        VERIFY_CONTAINS(test::refusalOf(std::string(":W&B\xE1\xBE\7")), "unknown version");
        VERIFY_CONTAINS(test::refusalOf(wandbFile({})), "no steps");
    }

    void theConsolesStepsWinOverACountOfCalls() {
        const RunPtr run = runOf(wandbFile({history(70), printed("step 7 lo"), printed("ss 2.5\n"), history(71),
                                            printed("RuntimeError: CUDA error: out of memory")}));
        QCOMPARE(run->analysis.failure()->step, 8);
        QCOMPARE(run->analysis.logged.steps.size(), 1U);
    }

    void aRunThatExitedBadlyIsNotCalledHealthy() {
        QVERIFY(runOf(wandbFile({history(1), field(18, "\x08\x01")}))->analysis.failure());
        QVERIFY(runOf(wandbFile({history(1), field(18, "")}))->analysis.hasEnded());
    }

    void pollsThatKeepRisingAreARisk() {
        for (const int rise : {0, 100}) {
            std::string tables;
            std::string chart =
                "Relative Time (Process),a - system/gpu.0.memoryAllocatedBytes,a - system/gpu.0.memoryAllocated\n";
            std::vector<std::string> records;
            for (int minute = 0; minute < 100; ++minute) {
                const int used = 20'000 + rise * minute + 2 * (minute % 3);
                const double bytes = (mebibyte * used).real();
                tables += test::gpuTable(minute, used);
                chart += fmt::format("{},{:.0f},{}\n", 60 * minute, bytes, used / 409.6);
                records.push_back(
                    field(7, field(2, "\x08" + varint(1'800'000'000U + 60U * static_cast<unsigned>(minute))) +
                                 item(3, "gpu.0.memoryAllocatedBytes", bytes) +
                                 item(3, "gpu.0.memoryAllocated", used / 409.6)));
            }
            for (const std::string& bytes : {tables, chart, wandbFile(records)}) {
                const RunPtr run = runOf(bytes);
                const PolledDevice& device = run->analysis.facts.polledDevices.at(0);
                QCOMPARE(device.polls.size(), 100U);
                QCOMPARE(device.capacity, gibibyte * 40);
                QCOMPARE(run->analysis.risk.value().atRisk, rise > 0);
                const double full = (40'960 - 29'900) / 100.0 * 60;
                QVERIFY(rise == 0 ||
                        (run->analysis.risk->earliestSeconds < full && run->analysis.risk->latestSeconds > full));
            }
        }
    }

    void aChartInPercentSaysWhatToExport() {
        VERIFY_CONTAINS(test::refusalOf("Relative Time (Process),a - system/gpu.0.memoryAllocated\n30,51.5\n60,52.5\n"),
                        "in bytes");
    }

    void rowsUnderAHeadingAreSteps() {
        std::mt19937 random(25);
        for (const char* gap : {" ", "  ", "      "})
            for (const int firstEpoch : {0, 1}) {
                std::string log = fmt::format("{0}Epoch{0}GPU_mem{0}box_loss{0}Size\n", gap);
                std::vector<int> sizes;
                for (int epoch = 0; epoch < 3; ++epoch)
                    log +=
                        fmt::format("{0}{1}/9{0}{2}G{0}1.5{0}640: 100%|####| 50/50 [00:09<00:00, 5it/s]\n"
                                    "{0}all{0}190{0}0.4{0}0.3\n12 images were skipped here\n",
                                    gap, firstEpoch + epoch, sizes.emplace_back(static_cast<int>(1 + random() % 70)));
                const RunPtr run = runOf(log);
                QCOMPARE(run->analysis.logged.steps.size(), 3U);
                QCOMPARE(run->analysis.logged.find(100)->peakAllocated, gibibyte * sizes[1]);
            }
        QCOMPARE(
            runOf("Step   Train loss   Peak mem (MiB)\n  10   2.5   2048\n")->analysis.logged.find(10)->peakAllocated,
            gibibyte * 2);
    }

    void thousandsAmongDecimalCommasAreNeverDecimals() {
        QCOMPARE(runOf("step;loss;peak_mem_mb\n1;2,5;90.000\n")->analysis.logged.find(1)->peakAllocated,
                 mebibyte * 90'000);
        QCOMPARE(runOf("step 1 | loss 2,31 | max_len 90.000\n")->analysis.logged.longestOf(1), Tokens(90'000));
        QCOMPARE(runOf("step 1 | loss 2.31 | max_len 90.000\n")->analysis.logged.longestOf(1), Tokens(90));
        for (const char* table :
             {"step;loss;peak_mem_mb\n1;2,345;90.000\n", "step\tloss\tpeak_mem_mb\n1\t2,345\t90.000\n",
              "step;lr;loss;max_len\n1;0.5;2,5;90.000\n"})
            VERIFY_CONTAINS(test::refusalOf(table), "\"90.000\"");
    }
};

QTEST_APPLESS_MAIN(RecordsTest)
#include "records_test.moc"
