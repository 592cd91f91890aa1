#pragma once

#include "widgets/state/selection.h"

#include <QWidget>

class QGridLayout;
class QLabel;

namespace hw {

/// A checkbox for each change that applies, with what the run then needs, and the search for the cheapest set.
class ChangeList final : public QWidget {
    Q_OBJECT
public:
    explicit ChangeList(Selection& selection);

protected:
    void showEvent(QShowEvent* event) override;

private:
    [[nodiscard]] bool canSimulate() const;
    void fetch();
    void showChoices(std::vector<Advice> choices);
    void addRow(const Advice& choice, QGridLayout& grid);
    void choose(Change change, bool made);
    void search();

    Selection& m_selection;
    JobRunner& m_choicesJob;
    JobRunner& m_searchJob;
    QWidget* m_rows = nullptr;
    QLabel* m_found;
    std::vector<Advice> m_choices;
    bool m_stale = true;
};

} // namespace hw
