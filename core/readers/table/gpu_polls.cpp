#include "core/readers/table/gpu_polls.h"

#include <cmath>

namespace hw {

bool GpuPolls::addTo(RunFacts& facts, std::optional<Time> time) const {
    bool added = false;
    for (const auto& [gpu, reading] : m_gpus) {
        const std::optional<Bytes> used = reading.bytes ? Bytes::from(*reading.bytes) : std::nullopt;
        if (!used) continue;
        PolledDevice& device = facts.polledDevices[gpu];
        // Old releases round the percentage, so it tells the GPU's size best where it is highest.
        constexpr double leastPercent = 5;
        const bool tellsSize = reading.percent >= leastPercent && reading.percent <= 100;
        const double mebibytes = tellsSize ? std::round(*used / mebibyte * 100 / reading.percent) : 0;
        if (tellsSize && (!device.capacity || used > device.polls.back().used))
            device.capacity = Bytes::from(mebibytes * mebibyte.real());
        device.polls.push_back({time, *used});
        added = true;
    }
    return added;
}

} // namespace hw
