#include "core/analysis/trace/memory_state.h"

#include "core/allocator/rules.h"
#include "core/analysis/trace/statistics.h"

#include <algorithm>

namespace hw {
namespace {

/// Whose cache counts as within reach.
struct Viewpoint {
    StreamId stream{};
    std::optional<bool> small;

    [[nodiscard]] bool reaches(const Segment& segment) const {
        return !segment.isPrivate() && segment.stream == stream && segment.small == small.value_or(segment.small);
    }
};

Viewpoint viewpointAt(const History& history, EventId moment, const SegmentMap& map) {
    if (map.failedRequest)
        return {history.events().stream[moment], *map.failedRequest <= allocator::largestSmallRequest};
    std::map<StreamId, Bytes> reserved{{StreamId{}, Bytes()}};
    for (const SegmentMap::Entry& entry : map.segments)
        if (!entry.segment.isPrivate()) reserved[entry.segment.stream] += entry.segment.size;
    return {keyOfLargest(reserved), std::nullopt};
}

void addBlock(MemoryState& state, const History& history, AllocId block, Bytes size) {
    const Bytes requested = std::min(size, history.sizeOf(block));
    state.categories[history.categories[block]] += requested;
    state.rounding += size - requested;
}

/// Nothing if the segments do not account for the counters, as in a profile or a trace that was cut off.
std::optional<MemoryState> bySegments(MemoryState state, const History& history, bool asleep) {
    const SegmentMap map = segmentMapAt(history, state.moment.event);
    const Viewpoint viewpoint = viewpointAt(history, state.moment.event, map);
    Bytes allocated;
    for (const auto& [segment, pieces, pinned] : map.segments) {
        const bool sleeps = asleep && history.sleeps(segment);
        for (const SegmentMap::Piece& piece : pieces) {
            const bool isFree = piece.block == noAllocation;
            if (!isFree && !piece.pendingFree) allocated += piece.size;
            if (isFree && viewpoint.reaches(segment))
                state.largestFreeBlock = std::max(state.largestFreeBlock, piece.size);

            if (sleeps)
                state.sleeping += piece.size;
            else if (piece.pendingFree)
                state.pendingFrees += piece.size;
            else if (!isFree)
                addBlock(state, history, piece.block, piece.size);
            else if (history.isOfGraph(segment.pool))
                state.graphPools += piece.size;
            else if (pieces.size() == 1 && !segment.isPrivate())
                state.freeSegments += piece.size;
            else
                (viewpoint.reaches(segment) ? state.freePieces : state.stranded) += piece.size;
        }
    }
    if (map.reserved != state.reserved || allocated != state.allocated) return std::nullopt;
    return state;
}

MemoryState byBlocks(MemoryState state, const History& history) {
    for (const AllocId block : history.inUseAt(state.moment.event))
        addBlock(state, history, block, history.blocks().size[block]);
    // A profile's totals include blocks that none of its events names.
    state.categories[Category::Unknown] +=
        std::max(Bytes(), state.allocated - state.categories.total() - state.rounding);
    state.otherCache = std::max(Bytes(), state.reserved - state.allocated);
    return state;
}

} // namespace

MemoryState stateAt(const History& history, Moment moment, Pools pools) {
    MemoryState state;
    state.moment = moment;
    state.allocated = history.replay.allocated[moment.event];
    state.reserved = history.replay.reserved[moment.event];
    state.partial = !history.recording.has.totals || !history.recording.has.end;
    const bool asleep = pools == Pools::AsInferred && poolsSleepAt(history, moment.event);
    const auto divided = history.recording.has.segments ? bySegments(state, history, asleep) : std::nullopt;
    return divided ? *divided : byBlocks(state, history);
}

} // namespace hw
