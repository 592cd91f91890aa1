#include "widgets/segment_view.h"

#include "core/analysis/backward_ties.h"
#include "core/model/format.h"
#include "widgets/theme.h"

#include <QPainter>

namespace hw {
namespace {

QColor colourOf(const SegmentMap::Piece& piece) {
    if (piece.block == noAllocation) return theme::cached;
    return piece.pendingFree ? theme::outside : theme::colourOf(piece.category);
}

} // namespace

SegmentView::SegmentView(Selection& selection) : PlotView("Segments", {}), m_selection(selection) {
    connect(&selection, &Selection::detailsChanged, this, &SegmentView::reset);
}

void SegmentView::reset() {
    m_details = m_selection.details();
    m_placement = {};
    std::vector<Legend::Entry> entries;
    if (m_details && map().free > Bytes())
        entries.push_back(
            {Legend::Mark::Square, theme::cached,
             toQt("Free " + formatBytes(map().free, 1) + ", largest " + formatBytes(map().largestFree, 1))});
    const auto hasPending = [](const SegmentMap::Entry& entry) {
        return std::ranges::any_of(entry.pieces, &SegmentMap::Piece::pendingFree);
    };
    if (m_details && std::ranges::any_of(map().segments, hasPending))
        entries.push_back({Legend::Mark::Square, theme::outside, "Free pending"});
    legend().setEntries(std::move(entries));
    const Capabilities has = m_details ? m_details->history->recording.has : Capabilities();
    if (!has.segments) {
        setNote({});
        setPlaceholder("A profiler trace has no segments. A snapshot has them: call "
                       "torch.cuda.memory._record_memory_history() and _dump_snapshot().");
        return redraw();
    }
    setNote(m_details ? toQt(formatBytes(map().reserved, 1) + " in " + counted(map().segments.size(), "segment"))
                      : QString());
    setPlaceholder(!m_details                                       ? m_selection.whyNoDetails()
                   : map().segments.empty() && !map().failedRequest ? "No memory is reserved at this moment."
                                                                    : "");
    redraw();
}

void SegmentView::prepare() { m_placement = layoutSegments(map(), area().width(), area().height()); }

void SegmentView::draw(QPainter& painter) const {
    constexpr double narrowestWithEdge = 5;
    const auto edgeOf = [this](const PixelBox& box, double width) {
        return QRectF(std::round(area().left() + box.left + box.width) - width, area().top() + box.top, width,
                      box.height);
    };
    for (const SegmentLayout::Cell& cell : m_placement.cells) {
        const QColor colour = colourOf(map().segments[cell.segment].pieces[cell.piece]);
        const double left = std::round(cell.box.left);
        painter.fillRect(
            toRect({left, cell.box.top, std::round(cell.box.left + cell.box.width) - left, cell.box.height},
                   area().topLeft()),
            colour);
        if (cell.box.width >= narrowestWithEdge) painter.fillRect(edgeOf(cell.box, 1), theme::tinted(colour, 0.45));
    }
    for (const SegmentLayout::Strip& strip : m_placement.strips)
        if (strip.box.width >= narrowestWithEdge && strip.box.width < area().width())
            painter.fillRect(edgeOf(strip.box, strip.box.width > 20 ? 3 : 1), theme::paper);
    drawRequest(painter);
}

void SegmentView::drawRequest(QPainter& painter) const {
    if (m_placement.request.empty()) return;
    for (const PixelBox& box : m_placement.request)
        drawFailedRequest(painter, toRect({box.left, box.top, std::max(2.0, box.width), box.height}, area().topLeft()));
    painter.setFont(theme::smallFont(QFont::DemiBold));
    painter.setPen(theme::failure);
    const QString label = toQt("The failed request, " + formatBytes(*map().failedRequest) + ", to scale");
    QRectF place = toRect(m_placement.request.front(), area().topLeft());
    if (painter.fontMetrics().horizontalAdvance(label) + 12 > place.width()) place.translate(place.width(), 0);
    painter.drawText(place.adjusted(6, -2, area().width(), 2), Qt::AlignVCenter, label);
}

QString SegmentView::describeAt(QPointF position) const {
    const auto cell = std::ranges::find_if(m_placement.cells, [&](const SegmentLayout::Cell& each) {
        return each.box.contains(position.x(), position.y());
    });
    if (cell == m_placement.cells.end()) return {};
    const Segment& segment = map().segments[cell->segment].segment;
    const SegmentMap::Piece& piece = map().segments[cell->segment].pieces[cell->piece];
    std::string text = formatBytes(piece.size);
    if (piece.block == noAllocation)
        text += " free";
    else
        text += " · " + std::string(nameOf(piece.category).label) +
                (piece.pendingFree ? ", freed but in use on another stream" : "") + "\n" +
                describe(tiedSiteOf(*m_details->history, piece.block));
    text +=
        "\nIn " + std::string(segment.expandable ? "an expandable" : "a") + " segment of " + formatBytes(segment.size);
    if (segment.stream != StreamId{}) text += ", on side stream " + std::to_string(indexOf(segment.stream));
    if (segment.isPrivate()) text += ", in a private pool";
    if (m_details->history->sleeps(segment)) text += " that sleeps while the trainer runs (inferred)";
    return toQt(text);
}

} // namespace hw
