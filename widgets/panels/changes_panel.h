#pragma once

#include "widgets/card.h"
#include "widgets/panels/fact_list.h"
#include "widgets/selection.h"

namespace hw {

/// The settings, sites, categories and phases in which two runs differ.
class ChangesPanel final : public Card {
    Q_OBJECT
public:
    explicit ChangesPanel(Selection& selection);
    [[nodiscard]] QString text() const { return m_list->text(); }

private:
    void reset(const Comparison& comparison);

    FactList* m_list;
};

} // namespace hw
