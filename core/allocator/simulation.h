#pragma once

#include "core/allocator/machine.h"
#include "core/allocator/workload.h"

namespace hw {

struct SimulationResult {
    std::optional<Request> failed; ///< the simulation ends there
    Bytes peakAllocated;
    Bytes peakReserved;
    int retries = 0;
    bool feltLimit = false; ///< else all would go the same way with more memory
};

/// Called after each request that was served, with the allocator's counters.
using SimulationObserver = std::function<void(const Request&, Bytes allocated, Bytes reserved)>;

/// Plays a workload that was taken from a recording. Under the recording's own settings it starts from the recorded
/// segments. Under others, the blocks in use at its start are laid out afresh.
SimulationResult simulate(const Recording& recording, const Replay& replay, const Workload& workload,
                          const Machine& machine, const Progress& progress, const SimulationObserver& observer = {});

/// How the simulator does on what really happened.
struct SelfCheck {
    std::size_t requests = 0;
    std::size_t agreeing = 0; ///< those after which the reserved bytes are as recorded
    double peakError = 0;     ///< of the reserved bytes, as a share

    [[nodiscard]] bool exact() const { return agreeing == requests; }
    [[nodiscard]] bool reproduces() const { return exact() || peakError <= 0.02; }
};

/// The workload must be as recorded. Of the machine, only what the trace cannot show counts: the cap and the GPU.
SelfCheck checkSimulator(const Recording& recording, const Replay& replay, const Workload& workload,
                         const Machine& known, const Progress& progress);

} // namespace hw
