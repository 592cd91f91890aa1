#pragma once

#include "widgets/state/selection.h"
#include "widgets/views/verdict/budget_bar.h"
#include "widgets/views/verdict/fix_table_view.h"

class QGridLayout;
class QHBoxLayout;
class QSpinBox;
class QToolButton;

namespace hw {

/// The answer: one sentence, the evidence beside the fixes, and the budget bar. For two runs, what changed.
/// Long lists are cut short until the user asks for the rest.
class VerdictPanel final : public QFrame {
    Q_OBJECT
public:
    explicit VerdictPanel(Selection& selection);

    /// All that it says, a paragraph a line.
    [[nodiscard]] QString text() const;
    void setCompact(bool compact);
    /// A line on the job that is being followed, or none.
    void setStatus(const QString& status);

signals:
    void swapWanted();
    /// 0 for A, 1 for B.
    void closeWanted(int run);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QWidget* makeComparisonBar();
    void reset();
    /// Beside the lines of evidence, which come after this many other lines.
    void addLinks(std::size_t firstLine);
    void addCodeButtons(const std::vector<std::string>& code);
    void showBudget();
    void fillLists(const QString& leftTitle, const std::vector<std::string>& left, const QString& rightTitle,
                   const std::vector<std::string>& right);

    Selection& m_selection;
    bool m_compact = false;
    QColor m_colour;
    QLabel* m_headline;
    QLabel* m_cause;
    QLabel* m_status;
    QToolButton* m_more;
    QGridLayout* m_evidence;
    QGridLayout* m_advice;
    FixTableView* m_fixes = new FixTableView;
    QHBoxLayout* m_columns;
    BudgetBar* m_budget = new BudgetBar;
    QSpinBox* m_offset = nullptr;
    QWidget* m_comparisonBar;
};

QColor colourOfVerdict(const Selection& selection);

} // namespace hw
