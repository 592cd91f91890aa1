#pragma once

#include "core/analysis/explore/tables.h"
#include "widgets/controls/table_panel.h"

namespace hw {

class Choice;

/// Totals by site or by operator. A row lights up its blocks.
class SitesPanel final : public TablePanel {
    Q_OBJECT
public:
    explicit SitesPanel(Selection& selection);

private:
    void fetch() override;
    [[nodiscard]] QVariant cell(std::size_t row, int column, int role) const override;
    void choose(std::size_t row) override;

    Choice* m_by;
    Choice* m_scope;
    std::shared_ptr<const SiteTable> m_table;
};

} // namespace hw
