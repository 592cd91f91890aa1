#include "widgets/views/blocks/blocks_panel.h"

#include "core/model/format.h"
#include "core/output/wording/names.h"
#include "widgets/controls/block_text.h"
#include "widgets/controls/theme.h"

namespace hw {

BlocksPanel::BlocksPanel(Selection& selection)
    : TablePanel(selection, "Blocks", "blocks.filter",
                 {{"Size>", 88},
                  {"Category (inferred)", 134},
                  {"Site", 0},
                  {"Allocated", 150},
                  {"Freed", 150},
                  {"Address", 120}}) {
    sortBy(0, Qt::DescendingOrder);
    connect(&selection, &Selection::detailsChanged, this, &BlocksPanel::refresh);
    connect(&selection, &Selection::blockChanged, this, &BlocksPanel::follow);
    connect(&selection, &Selection::historyChanged, this, [this] { m_table.reset(); });
}

void BlocksPanel::fetch() {
    if (!selection().moment()) return showNoRows();
    const auto work = [history = selection().history(), event = selection().moment()->event,
                       wanted = query<BlockTable::Order>()](Progress&) {
        return std::make_shared<const BlockTable>(blockTableAt(history, event, wanted));
    };
    job().start(work, [this](const std::shared_ptr<const BlockTable>& table) {
        m_table = table;
        showRows(table->rows.size(),
                 toQt(counted(table->rows.size(), "block") + ", " + formatBytes(table->bytes) + " · ") +
                     selection().describeMoment());
        follow();
    });
}

void BlocksPanel::choose(std::size_t row) { selection().selectBlock(m_table->rows[row].block); }

void BlocksPanel::follow() {
    if (!hasRows()) return;
    const auto row = std::ranges::find(m_table->rows, selection().block(), &BlockTable::Row::block);
    pointAt(row == m_table->rows.end() ? std::nullopt
                                       : std::optional(static_cast<std::size_t>(row - m_table->rows.begin())));
}

QVariant BlocksPanel::cell(std::size_t row, int column, int role) const {
    const auto [block, site] = m_table->rows[row];
    const Allocations& blocks = m_table->history->blocks();
    const Category category = m_table->history->categories[block];
    if (role == Qt::DecorationRole && column == 1) return swatchOf(theme::colourOf(category));
    if (role == Qt::FontRole && column == 5) return theme::fixedFont();
    if (role == Qt::ToolTipRole) return storyOf(selection(), block);
    if (role != Qt::DisplayRole) return {};
    switch (column) {
    case 0: return toQt(formatBytes(blocks.size[block]));
    case 1: return toQt(nameOf(category).label);
    case 2: return toQt(describe(m_table->sites[site]));
    case 3: return describeEvent(selection(), blocks.allocatedAt[block]);
    case 4: return describeEvent(selection(), blocks.freedAt[block]);
    default: return addressText(blocks.address[block]);
    }
}

} // namespace hw
