#include "core/allocator/replay.h"

#include "core/allocator/active_blocks.h"
#include "core/allocator/rules.h"
#include "core/base/parallel.h"

#include <algorithm>
#include <numeric>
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
          m_active(m_blocks.address) {
        m_holders.values.resize(m_active.places().size());
    }

    [[gnu::flatten]] void run(const Progress& progress) {
        const EventRange ids = m_recording.events.ids();
        const bool stated = !m_recording.statedAllocated.empty();
        std::vector<EventId> changes;
        std::vector<Bytes> reserved;
        placeStartingBlocks();
        for (const EventId id : ids) {
            progress.count(indexOf(id));
            apply(id);
            if (!stated && id != m_lastChange) continue;
            const Bytes held = stated ? m_recording.statedReserved[indexOf(id)] : m_segments.reserved();
            if (!reserved.empty() && reserved.back() == held) continue;
            changes.push_back(id);
            reserved.push_back(held);
        }
        std::future<Curve> requested = std::async(
            launchFor(ids.size()), [&] { return totalOf(m_blocks.requested, m_blocks.reusableAt, progress); });
        m_result.allocated =
            stated ? Curve(m_recording.statedAllocated) : totalOf(m_blocks.size, m_blocks.freedAt, progress);
        m_result.requested = requested.get();
        m_result.reserved = SparseCurve(std::move(changes), reserved);
        m_result.segments = m_segments.takeLives();
        countUnexpectedSurvivors();
        // Without segments, or without the state that the trace leads to, there is nothing to check against.
        if (!m_recording.has.segments || !m_recording.has.end) m_result.mismatches = 0;
    }

private:
    /// The segment at a place, for as long as the segments stay as they are.
    struct Holder {
        const Segment* segment = nullptr;
        EventId lastChange = never;
    };

    /// Each block counts from its allocation to that end.
    [[nodiscard]] Curve totalOf(const Column<AllocId, Bytes>& bytes, const Column<AllocId, EventId>& end,
                                const Progress& progress) const {
        Bytes total;
        for (const AllocId block : AllocRange{{}, m_blocks.madeIn(m_recording.events.ids()).first})
            if (end[block] != startOfRecording) total += bytes[block];
        std::span<const AllocId> displaced = m_blocks.displaced;
        const auto fill = [&](EventRange events, std::span<Bytes> totals) {
            progress.count(indexOf(events.last()));
            auto change = totals.begin();
            for (const EventId id : events) {
                // Without a branch on the action, which would be guessed wrong half of the time.
                const AllocId block = m_result.allocationOfEvent[id];
                const int made = static_cast<int>(m_recording.events.action[id] == Action::Alloc);
                *change++ =
                    block == noAllocation ? Bytes() : bytes[block] * (made - static_cast<int>(end[block] == id));
            }
            for (; !displaced.empty() && m_blocks.reusableAt[displaced[0]] < events.limit;
                 displaced = displaced.subspan(1))
                if (const AllocId block = displaced[0]; end[block] == m_blocks.reusableAt[block])
                    totals[indexOf(end[block]) - indexOf(events.first)] -= bytes[block];
            totals.front() += total;
            std::partial_sum(totals.begin(), totals.end(), totals.begin());
            total = totals.back();
        };
        return {m_recording.events.ids().size(), fill};
    }

    void placeStartingBlocks() {
        const AllocRange starting{AllocId{}, m_blocks.madeIn(m_recording.events.ids()).first};
        m_startingBlocks = starting.size();
        for (const AllocId block : starting) m_active.add(block);
        for (const Place place : m_active.places()) {
            const AllocId block = m_active.blockAt(place);
            if (block != noAllocation && m_blocks.size[block] == Bytes()) m_blocks.size[block] = extentOf(block);
        }
    }

    void apply(EventId id) {
        const AllocId block = m_result.allocationOfEvent[id];
        if (block == noAllocation) {
            m_segments.apply(id);
            m_lastChange = id;
        } else if (m_blocks.allocatedAt[block] == id) {
            place(block);
        } else if (m_blocks.reusableAt[block] == id) {
            m_active.clear(m_active.placeOf(block));
        }
    }

    void place(AllocId block) {
        constexpr std::size_t ahead = 8;
        if (const auto later = idAt<AllocId>(indexOf(block) + ahead); m_blocks.ids().contains(later)) {
            __builtin_prefetch(&m_holders[m_active.placeOf(later)]);
            m_active.prefetch(m_active.placeOf(later));
        }
        const Place place = m_active.placeOf(block);
        if (m_active.blockAt(place) != noAllocation) ++m_result.mismatches;
        m_active.add(block);
        if (const std::optional<Place> below = m_startingBlocks > 0 ? m_active.below(place) : std::nullopt)
            revealTail(m_active.blockAt(*below), m_blocks.address[block]);
        const Bytes extent = extentOf(block);
        if (m_blocks.size[block] == Bytes()) m_blocks.size[block] = extent;
        if (m_blocks.size[block] != extent) ++m_result.mismatches;
    }

    /// A block older than the trace may have kept a tail that free space after it hides. A request takes the low
    /// end of a free block, so one that lands just behind it shows where it really ends.
    void revealTail(AllocId block, Address next) {
        if (indexOf(block) >= m_startingBlocks) return;
        const Bytes tail = next - (m_blocks.address[block] + m_blocks.size[block]);
        if (tail <= Bytes() || tail > allocator::largestSmallRequest) return;
        const Segment* segment = m_segments.segmentAt(next);
        if (segment == nullptr || segment->small || segment->expandable || m_blocks.address[block] < segment->address)
            return;
        m_blocks.size[block] += tail;
    }

    Bytes extentOf(AllocId block) {
        if (!m_recording.has.requestedSizes) return m_blocks.requested[block];
        const Bytes rounded = allocator::roundRequest(m_blocks.requested[block], m_recording.settings);
        const Address address = m_blocks.address[block];
        Holder& holder = m_holders[m_active.placeOf(block)];
        if (holder.lastChange != m_lastChange) holder = {m_segments.segmentAt(address), m_lastChange};
        if (const Segment* segment = holder.segment) {
            const std::optional<Place> next = m_active.above(m_active.placeOf(block));
            const Bytes available =
                (next ? std::min(segment->end(), m_active.addressOf(*next)) : segment->end()) - address;
            if (available >= rounded)
                return allocator::blockSizeFor(rounded, available, *segment, m_recording.settings);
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
};

} // namespace

std::vector<AllocId> Replay::activeAt(EventId moment) const {
    return activeAmong({{}, allocations.madeIn({startOfRecording, after(moment)}).limit}, moment);
}

std::vector<AllocId> Replay::activeAmong(AllocRange blocks, EventId moment) const {
    std::vector<AllocId> active;
    for (std::size_t run = indexOf(blocks.first) / runLength; run * runLength < indexOf(blocks.limit); ++run) {
        if (lastReusableOfRun[run] <= moment) continue;
        for (const AllocId id : AllocRange{std::max(blocks.first, idAt<AllocId>(run * runLength)),
                                           std::min(blocks.limit, idAt<AllocId>((run + 1) * runLength))})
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
    constexpr std::size_t passes = 3;
    Replayer(recording, result).run(progress.stage(1, passes * recording.events.ids().size()));
}

Replay replay(const Recording& recording, const Progress& progress) {
    Replay result = replayLifetimes(recording, progress);
    replaySizes(recording, result, progress);
    return result;
}

} // namespace hw
