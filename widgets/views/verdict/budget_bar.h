#pragma once

#include "core/analysis/diagnosis/budget.h"
#include "core/analysis/explore/blame.h"
#include "widgets/controls/panel.h"

namespace hw {

/// One bar that accounts for the whole GPU, with its legend.
class BudgetBar final : public QWidget {
public:
    BudgetBar();
    /// `blame` may be null. What it blames gets a part of its own.
    void setBudget(const Budget& budget, const Blame* blame);
    /// On what is unknown or inferred.
    [[nodiscard]] std::size_t noteCount() const { return m_budget.notes.size(); }
    void showNotes(bool shown);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    struct Piece {
        QString label;
        Bytes bytes;
        QColor colour; ///< invalid for what is free
    };
    static std::vector<Piece> piecesOf(const Budget& budget, const Blame* blame);

    std::vector<Piece> m_pieces;
    Budget m_budget;
    Legend* m_legend = new Legend;
    QLabel* m_notes;
};

} // namespace hw
