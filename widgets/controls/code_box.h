#pragma once

#include <QString>

class QLabel;
class QWidget;

namespace hw {

/// Monospaced and selectable. Lines that are too long for it wrap.
QLabel* codeBox(const QString& code);

/// Shows the code below a widget, with a button that copies it, until the user clicks elsewhere.
void popUpCode(QWidget& anchor, const QString& code);

} // namespace hw
