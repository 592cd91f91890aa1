#pragma once

#include "widgets/state/selection.h"

#include <QWidget>

class QLabel;

namespace hw {

/// The sentence of the fix that is chosen, and the code of all that is asked for, with a button that copies it.
class FixCard final : public QWidget {
    Q_OBJECT
public:
    explicit FixCard(Selection& selection);

private:
    void refresh();

    Selection& m_selection;
    QLabel* m_sentence;
    QLabel* m_code;
    QWidget* m_copy;
    QWidget* m_lines = nullptr;
};

} // namespace hw
