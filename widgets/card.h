#pragma once

#include <QFrame>

class QLabel;
class QVBoxLayout;

namespace hw {

/// Says what each colour and line means. Entries that do not fit go to a second row.
class Legend : public QWidget {
public:
    enum class Mark : std::uint8_t { None, Square, Line, Upright, Dot, Ring, DashedBox };
    struct Entry {
        Mark mark;
        QColor colour;
        QString text;
    };

    Legend();
    void setEntries(std::vector<Entry> entries);
    [[nodiscard]] const std::vector<Entry>& entries() const { return m_entries; }

    [[nodiscard]] int heightForWidth(int width) const override;
    [[nodiscard]] QSize sizeHint() const override;
    [[nodiscard]] QSize minimumSizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    [[nodiscard]] std::vector<QRect> places(int width) const;
    std::vector<Entry> m_entries;
};

/// A white panel with a title, a legend and a note.
class Card : public QFrame {
public:
    explicit Card(const QString& title);

    void setTitle(const QString& title);
    void setNote(const QString& note);
    [[nodiscard]] QString note() const;
    [[nodiscard]] Legend& legend() const { return *m_legend; }

protected:
    void addBody(QWidget* body);

private:
    QLabel* m_title;
    Legend* m_legend = new Legend;
    QLabel* m_note;
    QVBoxLayout* m_layout;
};

} // namespace hw
