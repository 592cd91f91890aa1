#pragma once

#include "core/analysis/explore/table_query.h"
#include "core/analysis/trace/backward_ties.h"

namespace hw {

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

} // namespace hw
