#pragma once

#include "core/analysis/backward_ties.h"
#include "widgets/card.h"
#include "widgets/selection.h"

class QTreeWidget;
class QTreeWidgetItem;

namespace hw {

/// The facts of the selected step and moment, as a list.
class Inspector final : public Card {
    Q_OBJECT
public:
    explicit Inspector(Selection& selection);

    /// A row a line, with a tab between its columns.
    [[nodiscard]] QString text() const;

private:
    void reset();
    void addStep(const StepRow& step);
    void addSamples(const StepRow& step);
    void addFailure(const Failure& failure);
    void addStack(std::span<const Frame> stack);
    void addBlocks(const MomentDetails& details);
    void addGrowth();
    [[nodiscard]] const Failure* selectedFailure() const;

    void addSection(std::string_view title, std::string_view note = {});
    QTreeWidgetItem* addRow(std::string_view name, std::string_view value);
    void addSiteRow(std::string_view value, const Site& site, Category category);

    Selection& m_selection;
    QTreeWidget* m_list;
};

} // namespace hw
