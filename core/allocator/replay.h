#pragma once

#include "core/allocator/allocations.h"
#include "core/allocator/curve.h"
#include "core/allocator/segment_tracker.h"
#include "core/base/progress.h"

namespace hw {

/// The allocator's state at every event of a recording. The counters are those of `torch.cuda.memory_stats()`.
struct Replay {
    Allocations allocations;
    Column<EventId, AllocId> allocationOfEvent;
    std::vector<SegmentLife> segments;
    Curve requested;
    Curve allocated;
    SparseCurve reserved;
    /// Blocks that the rules place otherwise than the file does. With any, `allocated` is approximate.
    std::size_t mismatches = 0;

    /// The blocks that are allocated, or freed but not yet reusable, in order of allocation.
    [[nodiscard]] std::vector<AllocId> activeAt(EventId moment) const;
    /// The same, among blocks that were all made by then.
    [[nodiscard]] std::vector<AllocId> activeAmong(AllocRange blocks, EventId moment) const;
    /// In address order.
    [[nodiscard]] std::vector<Segment> segmentsAt(EventId moment) const;

    /// For each run of allocations, when its last one became reusable. Lets `activeAmong` skip most runs.
    std::vector<EventId> lastReusableOfRun;
};

Replay replay(const Recording& recording, const Progress& progress);

/// Its two halves. The first gives the blocks' lifetimes, which others may read while the second works out the
/// blocks' sizes, the segments and the counters.
Replay replayLifetimes(const Recording& recording, const Progress& progress);
void replaySizes(const Recording& recording, Replay& result, const Progress& progress);

} // namespace hw
