#pragma once

#include "core/analysis/explore/tables.h"
#include "widgets/controls/panel.h"
#include "widgets/controls/rows_model.h"
#include "widgets/state/selection.h"

class QLineEdit;

namespace hw {

/// A table that is filtered and sorted off the GUI thread, and only while it is in view.
class TablePanel : public Panel {
    Q_OBJECT
public:
    [[nodiscard]] QTableView& table() const { return *m_view; }

protected:
    struct Heading {
        const char* title; ///< see RowsModel
        int width;         ///< 0 for the one that takes the spare width
    };

    TablePanel(Selection& selection, const QString& title, const char* filterOption, std::vector<Heading> headings);

    /// Starts `job`, which ends in `showRows`; or calls `showNoRows`.
    virtual void fetch() = 0;
    [[nodiscard]] virtual QVariant cell(std::size_t row, int column, int role) const = 0;
    /// The user has moved to a row.
    virtual void choose(std::size_t row) = 0;

    void refresh();
    void sortBy(int column, Qt::SortOrder order);
    void showRows(std::size_t count, const QString& note);
    void showNoRows();
    /// Moves to a row without choosing it.
    void pointAt(std::optional<std::size_t> row);
    /// The columns must be in the order of the enum.
    template <class Order> [[nodiscard]] TableQuery<Order> query() const {
        const TableQuery<int> plain = plainQuery();
        return {plain.filter, static_cast<Order>(plain.order), plain.descending};
    }
    [[nodiscard]] Selection& selection() const { return m_selection; }
    [[nodiscard]] JobRunner& job() const { return m_job; }
    [[nodiscard]] bool hasRows() const { return m_model->rowCount() > 0; }

    void showEvent(QShowEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    [[nodiscard]] TableQuery<int> plainQuery() const;

    Selection& m_selection;
    std::vector<Heading> m_headings;
    QLineEdit* m_filter;
    JobRunner& m_job;
    RowsModel* m_model = nullptr;
    QTableView* m_view = nullptr;
    bool m_pointing = false;
};

} // namespace hw
