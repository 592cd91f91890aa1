#include "core/allocator/allocations.h"

#include "core/base/large_vector.h"
#include "core/base/parallel.h"

#include <algorithm>
#include <utility>

namespace hw {
namespace {

template <class... Columns> void reserveEach(std::size_t count, Columns&... columns) {
    (reserveLarge(columns.values, count), ...);
}

class Matcher {
public:
    Matcher(const Recording& recording, Column<EventId, AllocId>& ofEvent, const Progress& progress)
        : m_recording(recording), m_events(recording.events), m_ofEvent(ofEvent), m_progress(progress) {}

    Allocations run() {
        const std::size_t eventCount = m_events.ids().size();
        const Progress filling = m_progress.stage(0.1);
        reserveEach(eventCount, m_ofEvent);
        for (const EventRange part : partsOf(m_events.ids(), 16)) {
            m_ofEvent.values.resize(indexOf(part.limit), noAllocation);
            filling.reach(static_cast<double>(m_ofEvent.size()) / static_cast<double>(eventCount));
        }
        // A recording can be told to leave out either kind of free.
        m_completesFrees =
            has(Action::FreeCompleted) || std::ranges::any_of(m_recording.finalBlocks, &LiveBlock::pendingFree);
        m_places = findPlaces(m_recording, m_ofEvent, m_progress.stage(0.4, 2 * eventCount));
        m_live.values.assign(m_places.addresses.size(), noAllocation);
        const std::vector<StartingBlock> starting = findStartingBlocks();
        const std::size_t count =
            starting.size() + static_cast<std::size_t>(std::ranges::count(m_events.action.values, Action::Alloc));
        // A block's row has two halves, which two threads fill.
        const Progress matching = m_progress.stage(0.5, 2 * eventCount);
        std::future<void> described = std::async(launchFor(count), [&] { describe(starting, count, matching); });
        reserveEach(count, m_table.allocatedAt, m_table.freedAt, m_table.reusableAt, m_table.address.placeOf);
        for (const StartingBlock& block : starting)
            if (const AllocId id = addLife(startOfRecording, block.place); block.pendingFree)
                m_table.freedAt[id] = startOfRecording;
        for (const EventId id : m_events.ids()) {
            matching.count(indexOf(id));
            if (!concernsBlock(m_events.action[id])) continue;
            const auto place = idAt<Place>(indexOf(m_ofEvent[id]));
            m_events.action[id] == Action::Alloc ? allocate(id, place) : release(id, m_live[place]);
        }
        described.get();
        for (const LiveBlock& block : m_recording.finalBlocks)
            if (const AllocId live = m_live[m_places.of(block.address)]; live != noAllocation)
                m_table.size[live] = block.size;
        m_table.address.at = std::move(m_places.addresses);
        return std::move(m_table);
    }

private:
    [[nodiscard]] bool has(Action action) const {
        return std::ranges::find(m_events.action.values, action) != m_events.action.values.end();
    }

    struct StartingBlock {
        Place place{};
        Bytes requested;
        StackId stack = emptyStack;
        bool pendingFree = false;
    };

    /// A block was there at the start if the first thing heard of its address is a free, or the final snapshot.
    [[nodiscard]] std::vector<StartingBlock> findStartingBlocks() const {
        std::vector<std::pair<EventId, Place>> firstFrees;
        for (const Place place : m_live.ids())
            if (const EventId id = m_places.firstEvent[place]; id != never && m_events.action[id] != Action::Alloc)
                firstFrees.emplace_back(id, place);
        std::ranges::sort(firstFrees);
        const bool requestsFrees = has(Action::FreeRequested);
        std::vector<StartingBlock> blocks;
        blocks.reserve(firstFrees.size());
        for (const auto& [id, place] : firstFrees)
            blocks.push_back(
                {place, m_events.size[id], emptyStack, m_events.action[id] == Action::FreeCompleted && requestsFrees});
        for (const LiveBlock& block : m_recording.finalBlocks)
            if (const Place place = m_places.of(block.address);
                m_places.firstEvent[place] == never && (blocks.empty() || blocks.back().place != place))
                blocks.push_back({place, block.requested, block.stack, block.pendingFree});
        return blocks;
    }

    void describe(std::span<const StartingBlock> starting, std::size_t count, const Progress& progress) {
        Allocations own; // the table's columns share their cache lines with the other thread's
        reserveEach(count, own.size, own.requested, own.stack);
        const auto add = [&own](Bytes requested, StackId stack) {
            own.size.add({});
            own.requested.add(requested);
            own.stack.add(stack);
        };
        for (const StartingBlock& block : starting) add(block.requested, block.stack);
        for (const EventId id : m_events.ids()) {
            progress.count(indexOf(id));
            if (m_events.action[id] == Action::Alloc) add(m_events.size[id], m_events.stack[id]);
        }
        m_table.size = std::move(own.size);
        m_table.requested = std::move(own.requested);
        m_table.stack = std::move(own.stack);
    }

    AllocId addLife(EventId at, Place place) {
        m_table.freedAt.add(never);
        m_table.reusableAt.add(never);
        m_table.address.placeOf.add(place);
        return m_live[place] = m_table.allocatedAt.add(at);
    }

    void allocate(EventId id, Place place) {
        if (const AllocId live = m_live[place]; live != noAllocation) {
            m_table.freedAt[live] = std::min(m_table.freedAt[live], id);
            m_table.reusableAt[live] = id;
            m_table.displaced.push_back(live);
        }
        m_ofEvent[id] = addLife(id, place);
    }

    void release(EventId id, AllocId& live) {
        m_ofEvent[id] = live;
        if (live == noAllocation) return;
        m_table.freedAt[live] = std::min(m_table.freedAt[live], id);
        if (m_events.action[id] == Action::FreeRequested && m_completesFrees) return;
        m_table.reusableAt[live] = id;
        live = noAllocation;
    }

    const Recording& m_recording;
    const Events& m_events;
    Column<EventId, AllocId>& m_ofEvent;
    const Progress& m_progress;
    /// In cache lines of its own, since the other thread keeps reading the members before it.
    alignas(64) Allocations m_table;
    PlaceTable m_places;
    Column<Place, AllocId> m_live;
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

Allocations matchAllocations(const Recording& recording, Column<EventId, AllocId>& allocationOfEvent,
                             const Progress& progress) {
    return Matcher(recording, allocationOfEvent, progress).run();
}

} // namespace hw
