#include "core/allocator/replay.h"

#include "core/allocator/active_blocks.h"
#include "core/allocator/rules.h"
#include "core/io/large_vector.h"
#include "core/io/parallel.h"

#include <algorithm>
#include <utility>

namespace hw {
namespace {

constexpr std::size_t runLength = 128;

/// Events carry requested sizes. A block's extent follows from the free space at its address and the split rule.
class Replayer {
public:
    Replayer(const Recording& recording, Replay& result)
        : m_recording(recording),
          m_result(result),
          m_blocks(result.allocations),
          m_segments(recording),
          m_active(m_blocks) {
        m_holders.values.resize(m_active.places().size());
    }

    void run(const Progress& progress) {
        const EventRange ids = m_recording.events.ids();
        const bool stated = !m_recording.statedAllocated.empty();
        std::vector<Bytes> requested;
        std::vector<Bytes> allocated;
        reserveLarge(requested, ids.size());
        reserveLarge(allocated, ids.size());
        std::vector<EventId> changes;
        std::vector<Bytes> reserved;
        placeStartingBlocks();
        for (const EventId id : ids) {
            if (indexOf(id) % (std::size_t{1} << 16) == 0)
                progress.reach(static_cast<double>(indexOf(id)) / static_cast<double>(ids.size()));
            apply(id);
            requested.push_back(m_requested);
            allocated.push_back(stated ? m_recording.statedAllocated[indexOf(id)] : m_allocated);
            const Bytes held = stated ? m_recording.statedReserved[indexOf(id)] : m_segments.reserved();
            if (!reserved.empty() && reserved.back() == held) continue;
            changes.push_back(id);
            reserved.push_back(held);
        }
        if (!stated) addRevealedTails(allocated);
        std::future<Curve> other = std::async(launchFor(ids.size()), [&] { return Curve(std::move(requested)); });
        m_result.allocated = Curve(std::move(allocated));
        m_result.requested = other.get();
        m_result.reserved = SparseCurve(std::move(changes), std::move(reserved));
        m_result.segments = m_segments.takeLives();
        countUnexpectedSurvivors();
        // Without segments, or without the state that the trace leads to, there is nothing to check against.
        if (!m_recording.has.segments || !m_recording.has.end) m_result.mismatches = 0;
    }

private:
    using Place = ActiveBlocks::Place;
    /// The segment at a place, for as long as the segments stay as they are.
    struct Holder {
        const Segment* segment = nullptr;
        EventId lastChange = never;
    };

    void placeStartingBlocks() {
        const AllocRange starting{AllocId{}, m_blocks.madeIn(m_recording.events.ids()).first};
        m_startingBlocks = starting.size();
        for (const AllocId block : starting) m_active.add(block);
        for (const Place place : m_active.places()) {
            const AllocId block = m_active.blockAt(place);
            if (block == noAllocation) continue;
            if (m_blocks.size[block] == Bytes()) m_blocks.size[block] = extentOf(block);
            m_requested += m_blocks.requested[block];
            if (m_blocks.freedAt[block] != startOfRecording) m_allocated += m_blocks.size[block];
        }
    }

    void apply(EventId id) {
        const AllocId block = m_result.allocationOfEvent[id];
        if (block == noAllocation) {
            m_segments.apply(id);
            m_lastChange = id;
        } else if (m_blocks.allocatedAt[block] == id) {
            place(block, id);
        } else if (release(block, id)) {
            m_active.clear(m_active.placeOf(block));
        }
    }

    void place(AllocId block, EventId id) {
        const Place place = m_active.placeOf(block);
        if (const AllocId former = m_active.blockAt(place); former != noAllocation) {
            release(former, id);
            ++m_result.mismatches;
        }
        m_active.add(block);
        if (const std::optional<Place> below = m_startingBlocks > 0 ? m_active.below(place) : std::nullopt)
            revealTail(m_active.blockAt(*below), m_blocks.address[block], id);
        const Bytes extent = extentOf(block);
        if (m_blocks.size[block] == Bytes()) m_blocks.size[block] = extent;
        if (m_blocks.size[block] != extent) ++m_result.mismatches;
        m_requested += m_blocks.requested[block];
        m_allocated += m_blocks.size[block];
    }

    /// A block older than the trace may have kept a tail that free space after it hides. A request takes the low
    /// end of a free block, so one that lands just behind it shows where it really ends.
    void revealTail(AllocId block, Address next, EventId now) {
        if (indexOf(block) >= m_startingBlocks) return;
        const Bytes tail = next - (m_blocks.address[block] + m_blocks.size[block]);
        if (tail <= Bytes() || tail > allocator::largestSmallRequest) return;
        const Segment* segment = m_segments.segmentAt(next);
        if (segment == nullptr || segment->small || segment->expandable || m_blocks.address[block] < segment->address)
            return;
        m_blocks.size[block] += tail;
        if (m_blocks.freedAt[block] > now) m_allocated += tail;
        m_tailsUntil[std::min(now, m_blocks.freedAt[block])] += tail;
    }

    void addRevealedTails(std::vector<Bytes>& allocated) const {
        Bytes tails;
        for (const auto& entry : m_tailsUntil) tails += entry.second;
        std::size_t event = 0;
        for (const auto& [until, bytes] : m_tailsUntil) {
            for (; event < indexOf(until); ++event) allocated[event] += tails;
            tails -= bytes;
        }
    }

    /// Returns whether the block's space can be used again.
    bool release(AllocId block, EventId id) {
        if (m_blocks.freedAt[block] == id) m_allocated -= m_blocks.size[block];
        if (m_blocks.reusableAt[block] != id) return false;
        m_requested -= m_blocks.requested[block];
        return true;
    }

    Bytes extentOf(AllocId block) {
        if (!m_recording.has.requestedSizes) return m_blocks.requested[block];
        const Bytes rounded = allocator::roundRequest(m_blocks.requested[block], m_recording.settings);
        const Address address = m_blocks.address[block];
        Holder& holder = m_holders[m_active.placeOf(block)];
        if (holder.lastChange != m_lastChange) holder = {m_segments.segmentAt(address), m_lastChange};
        if (const Segment* segment = holder.segment) {
            const std::optional<Place> next = m_active.above(m_active.placeOf(block));
            const Bytes room = (next ? std::min(segment->end(), m_active.addressOf(*next)) : segment->end()) - address;
            if (room >= rounded) return allocator::blockSizeFor(rounded, room, *segment, m_recording.settings);
        }
        ++m_result.mismatches;
        return rounded;
    }

    void countUnexpectedSurvivors() {
        for (const Place place : m_active.places())
            if (m_active.blockAt(place) != noAllocation &&
                !std::ranges::binary_search(m_recording.finalBlocks, m_active.addressOf(place), {},
                                            &LiveBlock::address))
                ++m_result.mismatches;
    }

    const Recording& m_recording;
    Replay& m_result;
    Allocations& m_blocks;
    SegmentTracker m_segments;
    ActiveBlocks m_active;
    Column<Place, Holder> m_holders;
    EventId m_lastChange = startOfRecording;
    std::size_t m_startingBlocks = 0;
    std::map<EventId, Bytes> m_tailsUntil;
    Bytes m_requested;
    Bytes m_allocated;
};

} // namespace

std::vector<AllocId> Replay::activeAt(EventId moment) const {
    std::vector<AllocId> active;
    const std::size_t limit = indexOf(allocations.madeIn({startOfRecording, after(moment)}).limit);
    for (std::size_t first = 0; first < limit; first += runLength) {
        if (lastReusableOfRun[first / runLength] <= moment) continue;
        for (const AllocId id : AllocRange{idAt<AllocId>(first), idAt<AllocId>(std::min(first + runLength, limit))})
            if (moment < allocations.reusableAt[id]) active.push_back(id);
    }
    return active;
}

std::vector<Segment> Replay::segmentsAt(EventId moment) const {
    std::vector<Segment> result;
    for (const SegmentLife& life : segments)
        if (life.from <= moment && moment < life.until) result.push_back(life.segment);
    std::ranges::sort(result, {}, &Segment::address);
    return result;
}

Replay replayLifetimes(const Recording& recording, const Progress& progress) {
    Replay result;
    result.allocations = matchAllocations(recording, result.allocationOfEvent, progress);
    result.lastReusableOfRun.resize(result.allocations.ids().size() / runLength + 1);
    for (const AllocId id : result.allocations.ids()) {
        EventId& last = result.lastReusableOfRun[indexOf(id) / runLength];
        last = std::max(last, result.allocations.reusableAt[id]);
    }
    return result;
}

void replaySizes(const Recording& recording, Replay& result, const Progress& progress) {
    Replayer(recording, result).run(progress);
}

Replay replay(const Recording& recording, const Progress& progress) {
    Replay result = replayLifetimes(recording, progress);
    replaySizes(recording, result, progress);
    return result;
}

} // namespace hw
