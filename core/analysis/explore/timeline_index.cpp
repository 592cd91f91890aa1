#include "core/analysis/explore/timeline_index.h"

#include "core/allocator/workload.h"
#include "core/analysis/explore/flame.h"

#include <algorithm>

namespace hw {
namespace {

constexpr std::size_t checkpointEvents = 128;

template <class Value> Value valueAt(const std::vector<std::pair<EventId, Value>>& changes, EventId moment) {
    const auto next = std::ranges::upper_bound(changes, moment, {}, &std::pair<EventId, Value>::first);
    return next == changes.begin() ? Value() : std::prev(next)->second;
}

} // namespace

TimelineIndex::TimelineIndex(HistoryPtr history, std::span<const EventId> moments) : m_history(std::move(history)) {
    chooseSites(moments);
    const Allocations& blocks = m_history->blocks();
    SiteBytes bytes{};
    for (const AllocId block : m_history->replay.activeAt(startOfRecording))
        if (blocks.allocatedAtMoment(block, startOfRecording))
            bytes[m_siteOfBlock[block]] += blocks.size[block];
        else
            m_pending.emplace_back(startOfRecording, pendingAt(startOfRecording) + blocks.size[block]);
    for (const EventId event : m_history->events().ids()) {
        count(event, bytes);
        note(event);
        if (indexOf(event) % checkpointEvents == 0) m_checkpoints.push_back(bytes);
    }
}

void TimelineIndex::chooseSites(std::span<const EventId> moments) {
    const Allocations& blocks = m_history->blocks();
    std::map<Frame, CategoryBytes> held;
    for (const EventId moment : moments)
        for (const AllocId block : liveAt(*m_history, moment).blocks)
            held[m_history->siteOf(block)][m_history->categories[block]] += blocks.size[block];
    sites.reserve(held.size());
    for (const auto& [frame, bytes] : held) sites.push_back({frame, bytes.largest()});
    std::ranges::stable_sort(sites, std::greater(), [&](const Site& site) { return held.at(site.frame).total(); });
    sites.resize(std::min(sites.size(), mostSites));
    std::ranges::stable_sort(sites, {}, &Site::category);

    // A block older than the trace has another site than a newer one of its stack.
    std::vector<std::optional<std::uint8_t>> known(2 * m_history->recording.stacks->stackIds().size());
    for (const AllocId block : blocks.ids()) {
        std::optional<std::uint8_t>& index =
            known[2 * indexOf(blocks.stack[block]) + (blocks.allocatedAt[block] == startOfRecording ? 1 : 0)];
        if (!index) {
            const auto site = std::ranges::find(sites, m_history->siteOf(block), &Site::frame);
            index = static_cast<std::uint8_t>(site == sites.end() ? mostSites
                                                                  : static_cast<std::size_t>(site - sites.begin()));
        }
        m_siteOfBlock.add(*index);
    }
}

void TimelineIndex::count(EventId event, SiteBytes& bytes) const {
    const Replay& replay = m_history->replay;
    if (const AllocId block = replay.allocationOfEvent[event]; block != noAllocation)
        bytes[m_siteOfBlock[block]] += replay.allocated[event] - replay.allocated[before(event)];
}

void TimelineIndex::note(EventId event) {
    const Events& events = m_history->events();
    const Allocations& blocks = m_history->blocks();
    if (endsEmptyCache(events, event)) flushes.push_back(event);
    if (events.action[event] != Action::OutOfMemory && endsRetry(events, event)) retries.push_back(event);
    const AllocId block = m_history->replay.allocationOfEvent[event];
    if (block == noAllocation) return;
    if (blocks.allocatedAt[block] == event) {
        const Phase phase = m_history->phaseAt(event);
        if (m_phases.empty() || m_phases.back().second != phase) m_phases.emplace_back(event, phase);
    } else if (indexOf(blocks.reusableAt[block]) > indexOf(blocks.freedAt[block]) + 1) {
        const Bytes change = blocks.freedAt[block] == event ? blocks.size[block] : Bytes() - blocks.size[block];
        m_pending.emplace_back(event, pendingAt(event) + change);
    }
}

TimelineIndex::SiteBytes TimelineIndex::siteBytesAt(EventId moment) const {
    const std::size_t checkpoint = indexOf(moment) / checkpointEvents;
    SiteBytes bytes = m_checkpoints[checkpoint];
    for (const EventId event : EventRange{idAt<EventId>(checkpoint * checkpointEvents + 1), after(moment)})
        count(event, bytes);
    return bytes;
}

Bytes TimelineIndex::pendingAt(EventId moment) const { return valueAt(m_pending, moment); }
Phase TimelineIndex::phaseAt(EventId moment) const { return valueAt(m_phases, moment); }

} // namespace hw
