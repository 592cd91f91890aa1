#pragma once

#include "widgets/budget_bar.h"
#include "widgets/selection.h"

class QGridLayout;

namespace hw {

/// The answer: one sentence, the evidence beside the advice, and the budget bar.
class VerdictPanel final : public QFrame {
    Q_OBJECT
public:
    explicit VerdictPanel(Selection& selection);

    /// All that it says, a paragraph a line.
    [[nodiscard]] QString text() const;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    void reset();

    Selection& m_selection;
    QColor m_colour;
    QLabel* m_headline;
    QLabel* m_cause;
    QGridLayout* m_evidence;
    QGridLayout* m_advice;
    BudgetBar* m_budget = new BudgetBar;
};

} // namespace hw
