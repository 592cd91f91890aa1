#pragma once

#include "widgets/controls/panel.h"
#include "widgets/state/selection.h"

class QLabel;
class QTableView;

namespace hw {

class RowsModel;

/// A row for each open run. A click makes one A, and its second cell B; so does a drag from A's row to B's.
class RunsPanel final : public Panel {
    Q_OBJECT
public:
    explicit RunsPanel(Selection& selection);

    [[nodiscard]] QTableView& table() const { return *m_view; }

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void reset();
    [[nodiscard]] QVariant cell(std::size_t row, int column, int role) const;
    void makeA(std::size_t row);
    void toggleB(std::size_t row);
    void choose(RunList::Pair wanted);

    Selection& m_selection;
    QLabel* m_summary;
    RowsModel* m_model;
    QTableView* m_view;
    std::vector<std::vector<std::string>> m_cells;
    int m_pressedRow = -1;
};

} // namespace hw
