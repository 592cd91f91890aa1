#include "core/allocator/segment_tracker.h"

#include "core/allocator/rules.h"

#include <algorithm>
#include <ranges>

namespace hw {
namespace {

bool joins(const Segment& low, const Segment& high) {
    return low.expandable && high.expandable && low.end() == high.address && low.stream == high.stream;
}

} // namespace

SegmentTracker::SegmentTracker(const Recording& recording) : m_recording(recording) {
    const Events& events = recording.events;
    for (const Segment& segment : recording.finalSegments) add(segment, startOfRecording);
    for (const EventId id : events.rareIn(events.ids()) | std::views::reverse) {
        if (grows(events.action[id])) remove(events.address[id], events.size[id], startOfRecording);
        if (shrinks(events.action[id])) add(describe(id), startOfRecording);
    }
    const std::vector<SegmentLife> undone = std::move(m_lives);
    m_lives.clear();
    for (auto& [address, life] : m_current) {
        m_lives.push_back({undone[life].segment});
        life = m_lives.size() - 1;
    }
}

void SegmentTracker::apply(EventId id) {
    const Events& events = m_recording.events;
    if (grows(events.action[id])) add(describe(id), id);
    if (shrinks(events.action[id])) remove(events.address[id], events.size[id], id);
}

const Segment* SegmentTracker::segmentAt(Address address) const {
    if (m_lastFound < m_lives.size() && m_lives[m_lastFound].until == never)
        if (const Segment& last = m_lives[m_lastFound].segment; last.address <= address && address < last.end())
            return &last;
    const auto next = m_current.upper_bound(address);
    if (next == m_current.begin()) return nullptr;
    m_lastFound = std::prev(next)->second;
    const Segment& segment = m_lives[m_lastFound].segment;
    return address < segment.end() ? &segment : nullptr;
}

/// Events name no pool. A segment that lasts to the end has it; any other is taken to be of the default pool.
Segment SegmentTracker::describe(EventId id) const {
    const Event event = m_recording.events.at(id);
    const bool expandable = event.action == Action::SegmentMap || event.action == Action::SegmentUnmap;
    Segment segment{.address = event.address,
                    .size = event.size,
                    .stream = event.stream,
                    .small = expandable ? event.size.count % m_recording.settings.largeSegment.count != 0
                                        : event.size == allocator::smallSegment,
                    .expandable = expandable};
    const std::vector<Segment>& lasting = m_recording.finalSegments;
    const auto next = std::ranges::upper_bound(lasting, segment.address, {}, &Segment::address);
    if (next != lasting.begin()) {
        const Segment& candidate = *std::prev(next);
        const bool same = expandable ? candidate.expandable && segment.address < candidate.end()
                                     : candidate.address == segment.address && candidate.size == segment.size;
        if (same) {
            segment.small = candidate.small;

            segment.pool = candidate.pool;
        }
    }
    return segment;
}

void SegmentTracker::add(Segment segment, EventId at) {
    if (segment.end() <= segment.address) return;
    remove(segment.address, segment.size, at);
    if (const auto next = m_current.find(segment.end());
        next != m_current.end() && joins(segment, m_lives[next->second].segment))
        segment.size += close(next, at).size;
    if (const auto next = m_current.lower_bound(segment.address);
        next != m_current.begin() && joins(m_lives[std::prev(next)->second].segment, segment)) {
        const Bytes added = segment.size;
        segment = close(std::prev(next), at);
        segment.size += added;
    }
    open(segment, at);
}

void SegmentTracker::remove(Address start, Bytes size, EventId at) {
    const Address end = start + size;
    if (end <= start) return;
    while (true) {
        const auto next = m_current.lower_bound(end);
        if (next == m_current.begin() || m_lives[std::prev(next)->second].segment.end() <= start) return;
        const Segment whole = close(std::prev(next), at);
        Segment part = whole;
        if (whole.address < start) {
            part.size = start - whole.address;
            open(part, at);
        }
        if (end < whole.end()) {
            part.address = end;
            part.size = whole.end() - end;
            open(part, at);
        }
    }
}

void SegmentTracker::open(const Segment& segment, EventId at) {
    m_current[segment.address] = m_lives.size();
    m_lives.push_back({segment, at, never});
    m_reserved += segment.size;
}

Segment SegmentTracker::close(Position position, EventId at) {
    SegmentLife& life = m_lives[position->second];
    life.until = at;
    m_reserved -= life.segment.size;
    m_current.erase(position);
    return life.segment;
}

} // namespace hw
