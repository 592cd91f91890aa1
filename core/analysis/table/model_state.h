#pragma once

#include "core/analysis/trace/history.h"

namespace hw {

/// What a model holds from step to step, as far as the trace shows it.
struct ModelState {
    Bytes parameters;
    Bytes gradients;
    Bytes optimizerState;
    /// The optimizer's last call that finished, or null.
    const EventRange* lastUpdate = nullptr;
    /// That call made most of the optimizer's state, so no pass has yet run beside it.
    bool stateIsNew = false;
};

/// Up to a failure, or else to the end of the trace.
ModelState modelStateOf(const History& history, std::optional<EventId> failure);

/// In order of allocation, without the copies that FSDP gathers.
std::vector<AllocId> parametersAt(const History& history, EventId moment);

} // namespace hw
