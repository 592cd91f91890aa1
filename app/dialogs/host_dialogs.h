#pragma once

#include <QStringList>

class QWidget;

namespace hw {

/// Asks for HOST:PATH. Empty if the user cancels.
QStringList chooseOnHost(QWidget* parent, const QString& title);

/// A workspace may be someone else's. Returns whether the user lets it connect to these hosts.
bool mayConnectTo(QWidget* parent, const std::vector<std::string>& hosts);

/// What ssh runs the program for: shows its question, prints the answer, and returns the exit status.
int answerSsh(const QString& question);

} // namespace hw
