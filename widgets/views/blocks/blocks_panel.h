#pragma once

#include "core/analysis/explore/tables.h"
#include "widgets/controls/table_panel.h"

namespace hw {

/// The blocks that are allocated at the selected moment.
class BlocksPanel final : public TablePanel {
    Q_OBJECT
public:
    explicit BlocksPanel(Selection& selection);

private:
    void fetch() override;
    [[nodiscard]] QVariant cell(std::size_t row, int column, int role) const override;
    void choose(std::size_t row) override;
    void follow();

    std::shared_ptr<const BlockTable> m_table;
};

} // namespace hw
