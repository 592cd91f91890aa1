#pragma once

#include "widgets/controls/fact_list.h"
#include "widgets/controls/panel.h"
#include "widgets/state/selection.h"

namespace hw {

/// The settings, sites, categories and phases in which two runs differ.
class ChangesPanel final : public Panel {
    Q_OBJECT
public:
    explicit ChangesPanel(Selection& selection);
    [[nodiscard]] QString text() const { return m_list->text(); }

private:
    void reset(Selection& selection);

    FactList* m_list;
};

} // namespace hw
