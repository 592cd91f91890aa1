#pragma once

#include "core/analysis/explore/flame.h"
#include "core/analysis/explore/site_finder.h"
#include "core/analysis/trace/backward_ties.h"
#include "core/analysis/trace/history.h"

#include <algorithm>
#include <string>
#include <vector>

namespace hw {

/// Which rows of a table to show, and in which order.
template <class Order> struct TableQuery {
    std::string filter; ///< see WordFilter
    Order order{};
    bool descending = false;

    /// Equal rows keep their order.
    template <class Row, class Key> void sort(std::vector<Row>& rows, Key keyOf) const {
        std::ranges::stable_sort(
            rows, [this](const auto& a, const auto& b) { return descending ? b < a : a < b; }, keyOf);
    }
};

/// The blocks in use at a moment, as a table.
struct BlockTable {
    enum class Order : std::uint8_t { Size, Category, Site, Allocated, Freed, Address };
    struct Row {
        AllocId block{};
        std::size_t site = 0;
    };

    HistoryPtr history;
    std::vector<Row> rows;
    std::vector<Site> sites;
    Bytes bytes; ///< of the rows
};

BlockTable blockTableAt(HistoryPtr history, EventId moment, const TableQuery<BlockTable::Order>& query);

/// The allocator's events, one a row.
struct EventTable {
    enum class Order : std::uint8_t { Event, Action, Size, Allocated, Site, Reserved, Stream, Address };

    std::vector<EventId> rows;

    [[nodiscard]] std::optional<std::size_t> rowOf(EventId event) const;
};

EventTable eventTableOf(const History& history, const TableQuery<EventTable::Order>& query, const Progress& progress);

/// As a snapshot spells it: "free_requested"
std::string_view keyOf(Action action);
/// That of the block which the event makes or frees, or else the event's own.
Frame siteOfEvent(const History& history, EventId event);

/// The totals of some blocks, by the line of user code or by the operator that made them.
struct SiteTable {
    enum class By : std::uint8_t { Site, Operator };
    enum class Order : std::uint8_t { Name, Total, Blocks, Largest, Category };
    struct Row {
        SiteFinder::Origin origin; ///< only the half that the table goes by
        Bytes bytes;
        Bytes largest;
        CategoryBytes categories;
        std::vector<AllocId> blocks;
    };

    std::vector<Row> rows;
    Bytes bytes; ///< of the rows
};

SiteTable siteTableOf(const BlockSet& set, SiteTable::By by, const TableQuery<SiteTable::Order>& query);

} // namespace hw
