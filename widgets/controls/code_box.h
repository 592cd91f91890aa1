#pragma once

#include <QString>

class QLabel;

namespace hw {

/// Monospaced and selectable. Lines that are too long for it wrap.
QLabel* codeBox(const QString& code);

} // namespace hw
