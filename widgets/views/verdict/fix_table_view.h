#pragma once

#include "core/output/wording/fix_table.h"

#include <QWidget>

class QTableView;

namespace hw {

class RowsModel;

/// The fixes, each with a bar of the memory that it needs against what is available, and its cost.
class FixTableView final : public QWidget {
    Q_OBJECT
public:
    FixTableView();

    /// `sentences` are the advice's, for the tooltips. Rows beyond `mostRows` are scrolled to.
    void setFixes(FixTable fixes, std::vector<std::string> sentences, std::size_t mostRows);
    /// Without `chosen`.
    void pointAt(std::optional<std::size_t> advice);
    [[nodiscard]] QTableView& table() const { return *m_view; }

signals:
    /// Nothing for the run as it is.
    void chosen(std::optional<std::size_t> advice);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    class Bars;

    [[nodiscard]] QVariant cell(std::size_t row, int column, int role) const;
    void fitColumns();

    FixTable m_fixes;
    std::vector<std::string> m_sentences;
    RowsModel* m_model;
    QTableView* m_view;
    int m_shownRows = 0;
    bool m_pointing = false;
};

} // namespace hw
