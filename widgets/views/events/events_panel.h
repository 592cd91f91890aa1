#pragma once

#include "core/analysis/explore/tables.h"
#include "widgets/controls/table_panel.h"

namespace hw {

/// The allocator's events. A row is the selected moment, so the arrow keys step the segment map through them.
class EventsPanel final : public TablePanel {
    Q_OBJECT
public:
    explicit EventsPanel(Selection& selection);

    /// Qt takes time and memory for each row of a table, so a longer one shows only so many.
    std::size_t mostRows = 1'000'000;

private:
    void fetch() override;
    [[nodiscard]] QVariant cell(std::size_t row, int column, int role) const override;
    void choose(std::size_t row) override;
    void follow();

    std::shared_ptr<const EventTable> m_table;
    std::size_t m_firstShown = 0;
    /// Then the rows that are shown lie around the selected one. Else they are the first.
    bool m_inOrder = true;
};

} // namespace hw
