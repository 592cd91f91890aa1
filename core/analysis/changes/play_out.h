#pragma once

#include "core/allocator/simulation.h"
#include "core/analysis/changes/change.h"
#include "core/analysis/structure/size_model.h"

#include <absl/container/btree_map.h>

namespace hw {

/// A stretch of a trace as requests to the allocator, in which each failed step goes on as a whole step did.
struct PlayedOut {
    Workload workload;
    Ending ending = Ending::Modelled; ///< the least known of its failures'
    /// What its last failed step held that a whole step does not account for.
    Bytes unexplained;
    /// By how much a request of a failed step is larger than its batch accounts for.
    absl::btree_map<RequestId, Bytes> surpluses;
    /// The failed requests and those after them, with the scale of the batch of each.
    absl::btree_map<RequestId, double> scales;
    /// The requests before a failure, with the blocks of the whole step that they match, or `noAllocation`.
    absl::btree_map<RequestId, AllocId> models;
};

PlayedOut playOut(const SizeModel& sizes, EventRange events);

/// Checks the simulator on a stretch of a trace.
SelfCheck checkSimulator(const History& history, EventRange events, const Machine& known, const Progress& progress);

} // namespace hw
