#include "core/allocator/allocations.h"

#include <algorithm>
#include <unordered_map>

namespace hw {
namespace {

class Matcher {
public:
    Matcher(const Recording& recording, Column<EventId, AllocId>& ofEvent)
        : m_recording(recording), m_ofEvent(ofEvent) {}

    Allocations run() {
        const Events& events = m_recording.events;
        m_ofEvent.values.assign(events.ids().size(), noAllocation);
        // A recording can be told to leave out either kind of free.
        m_completesFrees =
            std::ranges::find(events.action.values, Action::FreeCompleted) != events.action.values.end() ||
            std::ranges::any_of(m_recording.finalBlocks, &LiveBlock::pendingFree);
        addStartingBlocks();
        for (const EventId id : events.ids()) {
            if (events.action[id] == Action::Alloc) allocate(id);
            if (events.action[id] == Action::FreeRequested || events.action[id] == Action::FreeCompleted) release(id);
        }
        for (const LiveBlock& block : m_recording.finalBlocks)
            if (const auto live = m_live.find(block.address); live != m_live.end())
                m_table.size[live->second] = block.size;
        return std::move(m_table);
    }

private:
    /// A block was there at the start if the first thing heard of its address is a free, or the final snapshot.
    void addStartingBlocks() {
        const Events& events = m_recording.events;
        const bool requestsFrees =
            std::ranges::find(events.action.values, Action::FreeRequested) != events.action.values.end();
        std::unordered_map<Address, bool> seen;
        for (const EventId id : events.ids()) {
            const Action action = events.action[id];
            if (action != Action::Alloc && action != Action::FreeRequested && action != Action::FreeCompleted) continue;
            if (!seen.try_emplace(events.address[id]).second || action == Action::Alloc) continue;
            const AllocId block = add(startOfRecording, events.address[id], events.size[id], emptyStack);
            if (action == Action::FreeCompleted && requestsFrees) m_table.freedAt[block] = startOfRecording;
        }
        for (const LiveBlock& block : m_recording.finalBlocks) {
            if (!seen.try_emplace(block.address).second) continue;
            const AllocId id = add(startOfRecording, block.address, block.requested, block.stack);
            if (block.pendingFree) m_table.freedAt[id] = startOfRecording;
        }
    }

    AllocId add(EventId at, Address address, Bytes requested, StackId stack) {
        m_table.allocatedAt.add(at);
        m_table.freedAt.add(never);
        m_table.reusableAt.add(never);
        m_table.requested.add(requested);
        m_table.size.add({});
        m_table.stack.add(stack);
        return m_live[address] = m_table.address.add(address);
    }

    void allocate(EventId id) {
        const Events& events = m_recording.events;
        if (const auto stale = m_live.find(events.address[id]); stale != m_live.end()) { // its free went unrecorded
            m_table.freedAt[stale->second] = std::min(m_table.freedAt[stale->second], id);
            m_table.reusableAt[stale->second] = id;
        }
        m_ofEvent[id] = add(id, events.address[id], events.size[id], events.stack[id]);
    }

    void release(EventId id) {
        const auto live = m_live.find(m_recording.events.address[id]);
        if (live == m_live.end()) return;
        const AllocId block = m_ofEvent[id] = live->second;
        m_table.freedAt[block] = std::min(m_table.freedAt[block], id);
        if (m_recording.events.action[id] == Action::FreeRequested && m_completesFrees) return;
        m_table.reusableAt[block] = id;
        m_live.erase(live);
    }

    const Recording& m_recording;
    Column<EventId, AllocId>& m_ofEvent;
    Allocations m_table;
    std::unordered_map<Address, AllocId> m_live;
    bool m_completesFrees = true;
};

} // namespace

AllocRange Allocations::madeIn(EventRange events) const {
    const auto firstFrom = [this](EventId event) {
        const auto found = std::ranges::lower_bound(allocatedAt.values, std::max(event, after(startOfRecording)));
        return idAt<AllocId>(static_cast<std::size_t>(found - allocatedAt.values.begin()));
    };
    return {firstFrom(events.first), firstFrom(events.limit)};
}

Allocations matchAllocations(const Recording& recording, Column<EventId, AllocId>& allocationOfEvent) {
    return Matcher(recording, allocationOfEvent).run();
}

} // namespace hw
