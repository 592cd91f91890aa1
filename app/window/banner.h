#pragma once

#include <QFrame>

#include <functional>

class QLabel;

namespace hw {

/// A message above the views, which never blocks them.
class Banner final : public QFrame {
    Q_OBJECT
public:
    /// `role` is "error" or "warning".
    explicit Banner(const char* role);

    /// Shows the first few, or hides the banner if there are none.
    void showMessages(const QStringList& messages);
    [[nodiscard]] QString text() const;
    /// The banner goes once it is clicked.
    void addButton(const QString& text, const std::function<void()>& act);

private:
    QLabel* m_label;
};

} // namespace hw
