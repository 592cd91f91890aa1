#include "core/analysis/explore/flame.h"
#include "core/analysis/plan/what_if.h"
#include "core/analysis/trace/memory_state.h"
#include "core/output/json/json_report.h"
#include "core/output/text/text_report.h"
#include "core/readers/format.h"
#include "core/readers/pickle/machine.h"
#include "core/readers/pickle/tree.h"
#include "core/readers/table/side_tables.h"

#include <cstdlib>

namespace {

const hw::Format* ownFormat = nullptr;

/// All that a command or the window does with a file.
void openAsARun(std::string_view bytes) {
    hw::Progress progress;
    const hw::RunPtr run = hw::loadRun("fuzz", {hw::memorySource("input", bytes)}, {}, progress);
    hw::jsonReport(*run);
    hw::textReport(*run);
    if (!run->kept) return;
    const hw::EventId peak = run->kept->replay.allocated.peakAt(run->kept->events().ids());
    hw::flameOf(hw::liveAt(*run->kept, peak));
    hw::segmentMapAt(*run->kept, peak);
    for (const hw::DeviceDigest& device : run->analysis.devices)
        if (hw::recordingToSimulate(device) == run->keptId)
            hw::simulateWhatIf(run->analysis, device, *run->kept,
                               {.conf = "expandable_segments:True", .available = hw::gibibyte}, progress);
}

} // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** arguments) {
    for (const hw::Format& format : hw::formats())
        if (std::string_view(**arguments).ends_with(format.key)) ownFormat = &format;
    if (ownFormat == nullptr) std::abort();
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    try {
        if (ownFormat->key == "csv" && size % 4 == 0) { // the tables that plan and whatif take
            if (!hw::readSweepTable(*hw::openMemory(bytes))) hw::readDatasetLengths(*hw::openMemory(bytes), {});
        } else if (ownFormat->read == nullptr || ownFormat->sniff(bytes)) {
            openAsARun(bytes);
        } else if (ownFormat->key == "rollout") { // a zip's checksum would keep most changes from the pickle in it
            hw::pickle::Tree tree;
            const hw::pickle::Value root = hw::pickle::load(*hw::openMemory(bytes), tree);
            for (const hw::pickle::Value row : tree.items(tree.field(root, "samples")))
                (void)tree.elementCount(tree.field(row, "tokens"));
        } else {
            ownFormat->read(*hw::openMemory(bytes), {});
        }
    } catch (const hw::BadInput&) {
        return 0;
    } catch (const hw::FileError&) {
        return 0;
    }
    return 0;
}
