#pragma once

#include "core/allocator/place_table.h"

namespace hw {

struct BlockAddresses {
    Column<AllocId, Place> placeOf;
    Column<Place, Address> at;

    Address operator[](AllocId block) const { return at[placeOf[block]]; }
};

/// One row for each block's lifetime, in order of allocation. Blocks older than the trace come first.
struct Allocations {
    Column<AllocId, EventId> allocatedAt;
    Column<AllocId, EventId> freedAt;    ///< when its owner let go, or `never`
    Column<AllocId, EventId> reusableAt; ///< later than `freedAt` while another stream may use it
    BlockAddresses address;
    Column<AllocId, Bytes> requested;
    Column<AllocId, Bytes> size; ///< of the block, with rounding and any tail
    Column<AllocId, StackId> stack;
    /// Blocks whose free went unrecorded, in the order in which others took their addresses.
    std::vector<AllocId> displaced;

    [[nodiscard]] AllocRange ids() const { return allocatedAt.ids(); }
    [[nodiscard]] AllocRange madeIn(EventRange events) const;
    [[nodiscard]] bool allocatedAtMoment(AllocId id, EventId moment) const {
        return allocatedAt[id] <= moment && moment < freedAt[id];
    }
};

/// Pairs each allocation with its frees, and finds the blocks that were there before the first event.
/// A size is left 0 unless the block lasts to the end, where the snapshot states it.
Allocations matchAllocations(const Recording& recording, Column<EventId, AllocId>& allocationOfEvent,
                             const Progress& progress);

} // namespace hw
