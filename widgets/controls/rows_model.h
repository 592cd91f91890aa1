#pragma once

#include <QAbstractTableModel>

#include <functional>

class QTableView;

namespace hw {

/// A table whose cells are asked for only as they are shown, so that a million rows cost no more than fifty.
class RowsModel final : public QAbstractTableModel {
public:
    using Cell = std::function<QVariant(std::size_t row, int column, int role)>;

    /// A title that ends in ">" is that of a column of numbers.
    RowsModel(QStringList titles, Cell cell, QObject* parent)
        : QAbstractTableModel(parent), m_titles(std::move(titles)), m_cell(std::move(cell)) {}
    /// Adds rows at the end, and leaves the selection and the scrolling as they are.
    void growTo(std::size_t rows);
    void setTitles(QStringList titles);
    void setRowCount(std::size_t count);

    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override { return parent.isValid() ? 0 : m_rows; }
    [[nodiscard]] int columnCount(const QModelIndex& /*parent*/ = {}) const override {
        return static_cast<int>(m_titles.size());
    }
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    QStringList m_titles;
    Cell m_cell;
    int m_rows = 0;
};

/// A plain view of it, in which Ctrl+C copies the selected rows. One column takes the spare width.
QTableView* tableOf(RowsModel& model, const QString& name, int wideColumn);

/// A row a line, with tabs between the columns.
QString textOf(const QAbstractItemModel& model, int first, int limit);

} // namespace hw
