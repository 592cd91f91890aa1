#include "core/analysis/trace/memory_state.h"

#include <algorithm>

namespace hw {

SegmentMap segmentMapAt(const History& history, EventId moment) {
    const Allocations& blocks = history.blocks();
    const auto addressOf = [&](AllocId block) { return blocks.address[block]; };
    std::vector<AllocId> active = history.replay.activeAt(moment);
    std::ranges::sort(active, {}, addressOf);

    SegmentMap map;
    for (const Segment& segment : history.replay.segmentsAt(moment)) {
        std::vector<SegmentMap::Piece> pieces;
        Bytes covered;
        const Bytes freeBefore = map.free;
        const auto leaveFreeUpTo = [&](Bytes offset) {
            if (offset <= covered) return;
            pieces.push_back({covered, offset - covered});
            map.free += offset - covered;
            map.largestFree = std::max(map.largestFree, offset - covered);
        };
        for (auto block = std::ranges::lower_bound(active, segment.address, {}, addressOf);
             block != active.end() && addressOf(*block) < segment.end(); ++block) {
            const Bytes offset = addressOf(*block) - segment.address;
            const Bytes size = std::min(blocks.size[*block], segment.size - offset);
            leaveFreeUpTo(offset);
            pieces.push_back({offset, size, *block, history.categories[*block], blocks.freedAt[*block] <= moment});
            covered = std::max(covered, offset + size);
        }
        leaveFreeUpTo(segment.size);
        map.reserved += segment.size;
        const Bytes free = map.free - freeBefore;
        const bool pinned =
            !segment.expandable && segment.size > mebibyte * 20 && free < segment.size && free / segment.size >= 0.75;
        if (pinned) map.pinnedFree += free;
        map.segments.push_back({segment, std::move(pieces), pinned});
    }
    std::ranges::stable_sort(map.segments, {}, [](const SegmentMap::Entry& entry) {
        return std::tuple(entry.segment.pool, entry.segment.stream, Bytes() - entry.segment.size);
    });
    if (history.events().action[moment] == Action::OutOfMemory) map.failedRequest = history.events().size[moment];
    return map;
}

} // namespace hw
