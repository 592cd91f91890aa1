#include "core/analysis/explore/event_table.h"

#include "core/analysis/explore/word_filter.h"
#include "core/base/large_vector.h"
#include "core/model/format.h"

namespace hw {
namespace {

StackId stackOfEvent(const History& history, EventId event) {
    const AllocId block = history.replay.allocationOfEvent[event];
    return block != noAllocation ? history.stackOf(block) : history.events().stack[event];
}

/// The place of each stack's site in the alphabet.
std::vector<std::uint64_t> alphabeticalRanks(const History& history) {
    std::map<std::string, std::vector<StackId>> stacksBySite;
    for (const StackId stack : history.recording.stacks->stackIds())
        stacksBySite[locationOf(history.siteAt(never, stack))].push_back(stack);
    std::vector<std::uint64_t> ranks(history.recording.stacks->stackIds().size());
    std::uint64_t rank = 0;
    for (const auto& [site, stacks] : stacksBySite) {
        for (const StackId stack : stacks) ranks[indexOf(stack)] = rank;
        ++rank;
    }
    return ranks;
}

} // namespace

std::string_view keyOf(Action action) {
    constexpr std::array keys{"snapshot",       "alloc",         "free_requested",
                              "free_completed", "segment_alloc", "segment_free",
                              "segment_map",    "segment_unmap", "oom"};
    return keys.at(static_cast<std::size_t>(action));
}

Frame siteOfEvent(const History& history, EventId event) {
    const AllocId block = history.replay.allocationOfEvent[event];
    return block != noAllocation ? history.siteOf(block) : history.siteAt(event, history.events().stack[event]);
}

std::optional<std::size_t> EventTable::rowOf(EventId event) const {
    if (const std::size_t row = indexOf(event) - 1; row < rows.size() && rows[row] == event) return row;
    const auto found = std::ranges::find(rows, event);
    return found == rows.end() ? std::nullopt : std::optional(static_cast<std::size_t>(found - rows.begin()));
}

EventTable eventTableOf(const History& history, const TableQuery<EventTable::Order>& query, const Progress& progress) {
    using enum EventTable::Order;
    const Events& events = history.events();
    const WordFilter filter(history, query.filter);
    EventTable table;
    if (filter.empty()) reserveLarge(table.rows, events.recordedCount());
    for (const EventId event : EventRange{after(startOfRecording), events.ids().limit})
        if (filter.empty() ||
            filter.passes(stackOfEvent(history, event), events.size[event], {keyOf(events.action[event])}))
            table.rows.push_back(event);
    progress.throwIfCancelled();
    if (query.order == Event) {
        if (query.descending) std::ranges::reverse(table.rows);
        return table;
    }
    const std::vector<std::uint64_t> ranks =
        query.order == Site ? alphabeticalRanks(history) : std::vector<std::uint64_t>();
    query.sort(table.rows, [&](EventId event) -> std::uint64_t {
        switch (query.order) {
        case Action: return static_cast<std::uint64_t>(events.action[event]);
        case Size: return events.size[event].bits();
        case Allocated: return history.replay.allocated[event].bits();
        case Site: return ranks[indexOf(stackOfEvent(history, event))];
        case Reserved: return history.replay.reserved[event].bits();
        case Stream: return indexOf(events.stream[event]);
        case Event:
        case Address: break;
        }
        return static_cast<std::uint64_t>(events.address[event]);
    });
    return table;
}

} // namespace hw
