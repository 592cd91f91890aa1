#pragma once

#include <QWidget>

namespace hw {

/// What the window shows before a run is open. Each action becomes a button.
QWidget* makeWelcome(const QList<QAction*>& actions);

} // namespace hw
