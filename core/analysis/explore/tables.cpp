#include "core/analysis/explore/tables.h"

#include "core/analysis/explore/word_filter.h"
#include "core/base/large_vector.h"
#include "core/model/format.h"
#include "core/text/text.h"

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

BlockTable blockTableAt(HistoryPtr history, EventId moment, const TableQuery<BlockTable::Order>& query) {
    BlockTable table{std::move(history), {}, {}, {}};
    const Allocations& blocks = table.history->blocks();
    const WordFilter wanted(*table.history, query.filter);
    std::map<Site, std::size_t> indexes;
    std::vector<std::string> texts;
    for (const AllocId block : table.history->inUseAt(moment)) {
        const auto [entry, added] = indexes.try_emplace(tiedSiteOf(*table.history, block), table.sites.size());
        if (added) {
            table.sites.push_back(entry->first);
            texts.push_back(lowercase(entry->first.frame.function + " " + locationOf(entry->first.frame)));
        }
        if (!wanted.passes(block, texts[entry->second])) continue;
        table.rows.push_back({block, entry->second});
        table.bytes += blocks.size[block];
    }
    query.sort(table.rows, [&](const BlockTable::Row& row) -> std::pair<std::uint64_t, std::string_view> {
        using enum BlockTable::Order;
        switch (query.order) {
        case Size: return {blocks.size[row.block].bits(), {}};
        case Category: return {static_cast<std::uint64_t>(table.history->categories[row.block]), {}};
        case Site: return {0, texts[row.site]};
        case Allocated: return {indexOf(blocks.allocatedAt[row.block]), {}};
        case Freed: return {indexOf(blocks.freedAt[row.block]), {}};
        case Address: break;
        }
        return {static_cast<std::uint64_t>(blocks.address[row.block]), {}};
    });
    return table;
}

std::string_view keyOf(Action action) {
    constexpr std::array keys{"snapshot",      "alloc",        "free_requested", "free_completed",
                              "segment_alloc", "segment_free", "segment_map",    "segment_unmap",
                              "oom",           "oom"};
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

SiteTable siteTableOf(const BlockSet& set, SiteTable::By by, const TableQuery<SiteTable::Order>& query) {
    const History& history = *set.history;
    const WordFilter filter(history, query.filter);
    SiteFinder finder(history, set.blocks.size());
    std::map<SiteFinder::Origin, SiteTable::Row> rows;
    std::vector<std::pair<SiteTable::Row*, std::string>> rowAndLabel; // by the finder's index
    SiteTable table;
    for (const AllocId block : set.blocks) {
        const std::size_t index = finder.find(block);
        if (index == rowAndLabel.size()) {
            const auto& [site, operatorName] = finder[index];
            const auto key =
                by == SiteTable::By::Site ? SiteFinder::Origin{site, {}} : SiteFinder::Origin{{}, operatorName};
            rowAndLabel.emplace_back(&rows.try_emplace(key, SiteTable::Row{key}).first->second,
                                     operatorName + " " + locationOf(site.frame));
        }
        if (!filter.passes(block, rowAndLabel[index].second)) continue;
        SiteTable::Row& row = *rowAndLabel[index].first;
        const Bytes size = history.blocks().size[block];
        row.bytes += size;
        row.largest = std::max(row.largest, size);
        row.categories[history.categories[block]] += size;
        row.blocks.push_back(block);
        table.bytes += size;
    }
    for (auto& [origin, row] : rows)
        if (!row.blocks.empty()) table.rows.push_back(std::move(row));
    query.sort(table.rows, [&](const SiteTable::Row& row) -> std::pair<std::int64_t, std::string> {
        using enum SiteTable::Order;
        switch (query.order) {
        case Name: return {0, lowercase(row.origin.operatorName + locationOf(row.origin.site.frame))};
        case Total: return {row.bytes.count, {}};
        case Blocks: return {std::ssize(row.blocks), {}};
        case Largest: return {row.largest.count, {}};
        case Category: break;
        }
        return {static_cast<std::int64_t>(row.categories.largest()), {}};
    });
    return table;
}

} // namespace hw
