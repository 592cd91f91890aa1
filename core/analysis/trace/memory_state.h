#pragma once
#include "core/analysis/trace/history.h"

namespace hw {

/// The state of a device at one moment.
struct MemoryState {
    Moment moment;
    Bytes allocated; ///< as PyTorch counts it, with sleeping pools
    Bytes reserved;  ///< likewise

    // These add up to `reserved`.
    CategoryBytes categories; ///< requested bytes
    Bytes rounding;
    Bytes pendingFrees;
    Bytes freePieces;   ///< in partly used segments of the request's stream and pool
    Bytes stranded;     ///< cache that only other streams or pools can use
    Bytes graphPools;   ///< kept for the replays of CUDA graphs
    Bytes freeSegments; ///< wholly free, so that a flush would release them
    Bytes otherCache;   ///< all of the cache, if the recording does not show the segments
    Bytes sleeping;

    bool partial = false;   ///< the recording lacks blocks from before its start
    Bytes largestFreeBlock; ///< of the request's stream and pool
};

/// What to assume of pools that can sleep.
enum class Pools : std::uint8_t { AsInferred, Awake };

/// Divides the reserved bytes at a moment. At a failure, the cache is seen from the failed request's stream and pool;
/// elsewhere, from the stream that has reserved the most.
MemoryState stateAt(const History& history, Moment moment, Pools pools = Pools::AsInferred);

/// The private segments that hold an engine's weights or KV cache in a process that also trains, by their addresses.
/// A trainer's own pool, as slime makes with torch_memory_saver, is awake whenever the trainer runs, so it is not one.
std::vector<Address> findSleepingSegments(const History& history);

bool liesInSleepingPool(const History& history, AllocId block);
std::vector<AllocId> blocksInSleepingPools(const History& history);

/// No event says so. They are taken to sleep unless the engine runs, or is being given weights.
bool poolsSleepAt(const History& history, EventId moment);

/// The segments at one moment, with what lies in them.
struct SegmentMap {
    struct Piece {
        Bytes offset;
        Bytes size;
        AllocId block = noAllocation; ///< none if the piece is free
        Category category = Category::Unknown;
        bool pendingFree = false;
    };
    struct Entry {
        Segment segment;
        std::vector<Piece> pieces; ///< cover it in order
        /// A few small blocks keep a large, mostly free segment from going back to the driver.
        bool pinned = false;
    };

    std::vector<Entry> segments; ///< by pool and stream, then largest first
    Bytes reserved;
    Bytes free;
    Bytes largestFree;
    Bytes pinnedFree;                   ///< the free bytes of pinned segments
    std::optional<Bytes> failedRequest; ///< if the moment is a failure
};

SegmentMap segmentMapAt(const History& history, EventId moment);

} // namespace hw
