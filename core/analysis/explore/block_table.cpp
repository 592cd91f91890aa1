#include "core/analysis/explore/block_table.h"

#include "core/analysis/explore/flame.h"
#include "core/analysis/explore/word_filter.h"
#include "core/model/format.h"
#include "core/text/text.h"

namespace hw {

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

} // namespace hw
