#include "core/model/format.h"
#include "widgets/controls/block_colours.h"
#include "widgets/controls/theme.h"
#include "widgets/views/segments/segment_view.h"

#include <QPainter>

namespace hw {
namespace {

QColor colourOf(const SegmentMap::Piece& piece) {
    if (piece.block == noAllocation) return theme::cached;
    return piece.pendingFree ? theme::pendingFrees : theme::colourOf(piece.category);
}

QColor colourOf(const SegmentMap::Piece& piece, const Blame* blame) {
    if (blame == nullptr) return colourOf(piece);
    if (piece.block == noAllocation)
        return blame->kind == Blame::Kind::FreePieces ? colourOfBlame(*blame) : theme::band;
    return blame->blocks.contains(piece.block) ? colourOfBlame(*blame) : besideBlame(colourOf(piece));
}

} // namespace

const Blame* SegmentView::blame() const {
    return m_details && m_details->history == selection().history() ? selection().lookup().shownBlame() : nullptr;
}

void SegmentView::draw(QPainter& painter) const {
    constexpr double narrowestWithEdge = 5;
    const Selection* source = m_of == Of::Run ? &selection() : selection().otherRun();
    const Highlight* highlight =
        source != nullptr && m_details->history == source->history() ? source->lookup().highlight().get() : nullptr;
    const auto edgeOf = [this](const PixelBox& box, double width) {
        return QRectF(std::round(area().left() + box.left + box.width) - width, area().top() + box.top, width,
                      box.height);
    };
    for (const SegmentLayout::Cell& cell : m_placement.cells) {
        const AllocId block = pieceOf(cell).block;
        const bool isDimmed = highlight != nullptr && block != noAllocation && !highlight->contains(block);
        const QColor colour = isDimmed ? dimmed(colourOf(pieceOf(cell))) : colourOf(pieceOf(cell), blame());
        const double left = std::round(cell.box.left);
        painter.fillRect(
            toRect({left, cell.box.top, std::round(cell.box.left + cell.box.width) - left, cell.box.height},
                   area().topLeft()),
            colour);
        if (cell.box.width >= narrowestWithEdge) painter.fillRect(edgeOf(cell.box, 1), theme::tinted(colour, 0.45));
    }
    for (const SegmentLayout::Strip& strip : m_placement.strips)
        if (strip.box.width >= narrowestWithEdge && strip.box.left + strip.box.width < area().width())
            painter.fillRect(edgeOf(strip.box, strip.box.width > 20 ? 3 : 1), theme::paper);
    drawRequest(painter);
    drawMarks(painter);
}

void SegmentView::drawRequest(QPainter& painter) const {
    if (m_placement.request.empty()) return;
    for (const PixelBox& box : m_placement.request)
        drawFailedRequest(painter, toRect({box.left, box.top, std::max(2.0, box.width), box.height}, area().topLeft()));
    painter.setFont(theme::smallFont(QFont::DemiBold));
    painter.setPen(theme::failure);
    QRectF place = toRect(m_placement.request.front(), area().topLeft());
    const auto fits = [&](const QString& text, double width) {
        return painter.fontMetrics().horizontalAdvance(text) + 12 <= width;
    };
    const QString size = toQt(formatBytes(*map().failedRequest));
    QString label = "The failed request, " + size + ", to scale";
    if (!fits(label, std::max(place.width(), area().right() - place.right()))) label = "Failed: " + size;
    if (!fits(label, place.width())) place.translate(place.width(), 0);
    painter.drawText(place.adjusted(6, -2, area().width(), 2), Qt::AlignVCenter, label);
}

void SegmentView::drawMarks(QPainter& painter) const {
    painter.setFont(theme::smallFont());
    painter.setPen(theme::quietInk);
    for (const SegmentLayout::Group& group : m_placement.groups) {
        const Segment& first = map().segments[group.segment].segment;
        const Segment& last = map().segments.back().segment;
        const bool takesTheRest =
            &group == &m_placement.groups.back() && (first.stream != last.stream || first.pool != last.pool);
        const QString name = takesTheRest        ? "others"
                             : first.isPrivate() ? "private"
                                                 : "stream " + QString::number(indexOf(first.stream));
        painter.drawText(QRectF(0, group.top, m_placement.left - 2, 15), Qt::AlignVCenter, name);
    }
    std::optional<std::pair<std::size_t, std::size_t>> largest;
    for (const SegmentLayout::Cell& cell : m_placement.cells) {
        if (!largest && pieceOf(cell).block == noAllocation && pieceOf(cell).size == map().largestFree)
            largest = {cell.segment, cell.piece};
        if (largest != std::pair(cell.segment, cell.piece)) continue;
        painter.setPen(theme::ink);
        painter.setBrush(Qt::NoBrush);
        painter.drawRect(toRect(cell.box, area().topLeft()).adjusted(0, 0, cell.box.width > 2 ? -1 : 0, -1));
    }
    // The blocks that pin a segment are often too narrow for a cell.
    for (const SegmentLayout::Strip& strip : m_placement.strips) {
        const SegmentMap::Entry& entry = map().segments[strip.segment];
        double markedTo = -1;
        for (const SegmentMap::Piece& piece :
             entry.pinned&& strip.box.width >= 12 ? entry.pieces : std::span<const SegmentMap::Piece>()) {
            const double x = (piece.offset + piece.size / 2 - strip.offset).real() * m_placement.pixelsPerByte;
            if (piece.block == noAllocation || x <= markedTo || x > strip.box.width) continue;
            drawMark(painter, Legend::Mark::Triangle, theme::warning,
                     {strip.box.left + std::clamp(x, 5.0, strip.box.width - 5), strip.box.top + strip.box.height - 4});
            markedTo = x + 12;
        }
    }
}

void SegmentView::drawOverlay(QPainter& painter) const {
    painter.setPen(QPen(theme::ink, 2));
    for (const SegmentLayout::Cell& cell : m_placement.cells)
        if (m_of == Of::Run && pieceOf(cell).block == selection().block())
            painter.drawRect(toRect(cell.box, area().topLeft()));
}

} // namespace hw
