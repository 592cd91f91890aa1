#include "widgets/card.h"

#include "widgets/theme.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>

namespace hw {
namespace {

constexpr int markWidth = 12;
constexpr int textOffset = 17;
constexpr int rowHeight = 18;

void drawMark(QPainter& painter, const Legend::Entry& entry, QPointF centre) {
    using enum Legend::Mark;
    QPen pen(entry.colour, entry.mark == DashedBox ? 1 : 1.5);
    if (entry.mark == DashedBox) pen.setDashPattern({2, 2});
    painter.setPen(entry.mark == Square ? QPen(Qt::NoPen) : pen);
    painter.setBrush(entry.mark == Ring ? theme::paper : entry.mark == DashedBox ? theme::failureTint : entry.colour);
    const QPointF half = entry.mark == Line ? QPointF(markWidth / 2.0, 0) : QPointF(0, markWidth / 2.0);
    if (entry.mark == Line || entry.mark == Upright)
        painter.drawLine(centre - half, centre + half);
    else if (entry.mark == Dot || entry.mark == Ring)
        painter.drawEllipse(centre, 3.5, 3.5);
    else
        painter.drawRoundedRect(QRectF(centre - QPointF(5, 5), QSizeF(10, 10)), 1.5, 1.5);
}

} // namespace

Legend::Legend() {
    QSizePolicy policy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    policy.setHeightForWidth(true);
    setSizePolicy(policy);
    setFont(theme::smallFont());
}

void Legend::setEntries(std::vector<Entry> entries) {
    m_entries = std::move(entries);
    if (isVisible()) setMinimumHeight(heightForWidth(width()));
    updateGeometry();
    update();
}

std::vector<QRect> Legend::places(int width) const {
    constexpr int gap = 16;
    std::vector<QRect> result;
    QPoint next;
    for (const Entry& entry : m_entries) {
        const int length =
            (entry.mark == Mark::None ? 0 : textOffset) + fontMetrics().horizontalAdvance(entry.text) + 1;
        if (next.x() > 0 && next.x() + length > width) next = {0, next.y() + rowHeight};
        result.emplace_back(next, QSize(length, rowHeight));
        next.rx() += length + gap;
    }
    return result;
}

int Legend::heightForWidth(int width) const {
    return m_entries.empty() ? rowHeight : places(width).back().bottom() + 1;
}

QSize Legend::sizeHint() const {
    return {m_entries.empty() ? 0 : places(QWIDGETSIZE_MAX).back().right() + 1, rowHeight};
}

QSize Legend::minimumSizeHint() const {
    int widest = 0;
    for (const QRect& place : places(QWIDGETSIZE_MAX)) widest = std::max(widest, place.width());
    return {widest, rowHeight};
}

// A splitter does not ask for the height at a width, so the rows are made a minimum.
void Legend::resizeEvent(QResizeEvent* /*event*/) { setMinimumHeight(heightForWidth(width())); }

void Legend::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    const std::vector<QRect> rects = places(width());
    for (std::size_t i = 0; i < rects.size(); ++i) {
        if (m_entries[i].mark != Mark::None)
            drawMark(painter, m_entries[i],
                     QPointF(rects[i].left() + markWidth / 2.0, rects[i].top() + rowHeight / 2.0));
        painter.setPen(theme::quietInk);
        painter.drawText(rects[i], Qt::AlignVCenter | Qt::AlignRight, m_entries[i].text);
    }
}

Card::Card(const QString& title)
    : m_title(plainLabel(title, theme::font(14, QFont::DemiBold), theme::ink)),
      m_note(plainLabel({}, theme::smallFont(), theme::quietInk)),
      m_layout(new QVBoxLayout(this)) {
    setProperty("role", "card");
    setAccessibleName(title);
    auto* header = new QHBoxLayout;
    header->setSpacing(18);
    header->addWidget(m_title, 0, Qt::AlignTop);
    header->addWidget(m_legend, 1);
    header->addWidget(m_note, 0, Qt::AlignTop);
    m_note->setMinimumSize(1, rowHeight);
    m_layout->setContentsMargins(12, 8, 12, 8);
    m_layout->setSpacing(4);
    m_layout->addLayout(header);
}

void Card::setTitle(const QString& title) { m_title->setText(title); }
void Card::setNote(const QString& note) { m_note->setText(note); }
QString Card::note() const { return m_note->text(); }
void Card::addBody(QWidget* body) { m_layout->addWidget(body, 1); }

} // namespace hw
