#pragma once

#include <QWidget>

namespace hw {

/// Covers the window while files are dragged over an open run, and shows what dropping them will do.
class DropTargets final : public QWidget {
    Q_OBJECT
public:
    enum class Target : std::uint8_t { Add, Compare };

    explicit DropTargets(QWidget* parent);

    /// With `only`, there is that one target in place of the two.
    void present(const QString& only = {});
    void hover(QPointF position);
    [[nodiscard]] Target targetAt(QPointF position) const {
        return position.x() < width() / 2.0 ? Target::Add : Target::Compare;
    }
    [[nodiscard]] const QStringList& labels() const { return m_labels; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QStringList m_labels;
    Target m_hovered = Target::Add;
};

} // namespace hw
