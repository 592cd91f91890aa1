#include "widgets/controls/block_colours.h"
#include "widgets/controls/limit.h"
#include "widgets/controls/theme.h"
#include "widgets/views/timeline/timeline_view.h"

#include <QPainter>

namespace hw {
namespace {

/// Fills columns of one colour from left to right, with one call for each run of equal ones.
class Band {
public:
    Band(QPainter& painter, QColor colour) : m_painter(&painter), m_colour(colour) {}

    void add(double x, double top, double bottom) {
        if (m_run.right() == x && m_run.top() == top && m_run.bottom() == bottom) return m_run.setRight(x + 1);
        finish();
        m_run = {x, top, 1, bottom - top};
    }
    void finish() const {
        if (!m_run.isEmpty()) m_painter->fillRect(m_run.toRect(), m_colour);
    }

private:
    QPainter* m_painter;
    QColor m_colour;
    QRectF m_run;
};

} // namespace

void TimelineView::paintAllocations() {
    BandPicture earlier = std::exchange(m_bands, {});
    if (!m_groups || !showsAllocations()) return;
    std::vector<BandColours> colours;
    for (std::size_t group = 0; group < m_groups->groups().size(); ++group) {
        const QColor colour = colourAt(group);
        colours.push_back(
            {{colour.rgb(), colour.darker(110).rgb(), theme::tinted(colour, 0.14).rgb()}, dimmed(colour).rgb()});
    }
    m_bands = paintBands({history(), m_columns, *m_groups, colours, selection().lookup().highlight().get(),
                          selection().block(), visibleHeights(), static_cast<int>(area().height() * pixelRatio())},
                         std::move(earlier));
}

void TimelineView::drawAllocations(QPainter& painter) const {
    if (m_bands.pixels.empty()) return;
    const auto width = static_cast<int>(m_columns.size());
    const QImage picture(reinterpret_cast<const uchar*>(m_bands.pixels.data()), width,
                         static_cast<int>(m_bands.pixels.size() / m_columns.size()),
                         QImage::Format_ARGB32_Premultiplied);
    painter.drawImage(QRectF(area().topLeft(), QSizeF(width, area().height())), picture);
    Band selected(painter, theme::ink);
    double x = area().left();
    for (const std::optional<Span>& bytes : m_bands.selected) {
        if (bytes && bytes->high > visibleHeights().low && bytes->low < visibleHeights().high) {
            const double bottom = std::round(yOfHeight(Bytes::from(bytes->low)));
            selected.add(x, std::min(bottom - 2, std::round(yOfHeight(Bytes::from(bytes->high)))), bottom);
        }
        ++x;
    }
    selected.finish();
}

/// Only near the failure, since nothing tells what they were before.
void TimelineView::drawBlamedGap(QPainter& painter) const {
    const Failure& failure = *selection().run()->analysis.failure();
    const EventId end = failureHere()->state.moment.event;
    const bool ofPieces = m_blame->kind == Blame::Kind::FreePieces;
    const std::optional<Bytes> gpuSize = selection().run()->analysis.budget.capacity;
    const std::optional<Bytes> held =
        m_blame->kind == Blame::Kind::Outside ? failure.outsideAllocator() : failure.otherProcesses();
    if (!ofPieces && (!gpuSize || !held)) return;
    EventId first = eventsAround(end, 0).first;
    // Whole segments stay in the cache until a retry releases them.
    for (const EventId retry : ofPieces&& m_index ? m_index->retries : std::vector<EventId>())
        if (retry < end) first = std::max(first, retry);
    Band band(painter, theme::tinted(colourOfBlame(*m_blame), 0.25));
    double x = area().left();
    for (const TimelineColumn& column : m_columns) {
        if (column.peak >= first && column.peak <= end)
            band.add(x, std::round(yOfHeight(ofPieces ? history().replay.reserved[column.peak] : *gpuSize)),
                     std::round(yOfHeight(ofPieces ? history().replay.allocated[column.peak] : *gpuSize - *held)));
        ++x;
    }
    band.finish();
}

void TimelineView::drawTotals(QPainter& painter) const {
    const QRectF plot = area();
    const Span heights = visibleHeights();
    const auto yOf = [&](Bytes bytes) {
        return std::round(plot.bottom() -
                          std::clamp((bytes.real() - heights.low) / heights.length(), 0.0, 1.0) * plot.height());
    };
    std::vector<Band> bands;
    bands.reserve(m_groups->groups().size());
    for (std::size_t group = 0; group < m_groups->groups().size(); ++group)
        bands.emplace_back(painter, colourAt(group));
    double x = plot.left();
    for (const TimelineColumn& column : m_columns) {
        const BlockGroups::GroupBytes bytes = m_groups->bytesAt(column.peak);
        Bytes below;
        double bottom = yOf(below);
        for (std::size_t group = 0; group < bands.size(); ++group) {
            const double top = bytes[group] == Bytes() ? bottom : yOf(below += bytes[group]);
            bands[group].add(x, top, std::exchange(bottom, top));
        }
        ++x;
    }
    std::ranges::for_each(bands, &Band::finish);
}

void TimelineView::drawLine(QPainter& painter, const Line& line) const {
    const double thickness = line.colour == theme::quietInk ? 1 : 2;
    std::optional<double> previous;
    const double left = area().left();
    Band band(painter, line.colour);
    for (std::size_t column = 0; column < line.values.size(); ++column) {
        if (!line.values[column]) {
            previous.reset();
            continue;
        }
        const double y = std::round(std::clamp(pixelOf(Side::Left, line.values[column]->real()), -4.0, 1e4));
        const double from = std::exchange(previous, y).value_or(y);
        band.add(left + static_cast<double>(column), std::min(y, from) - thickness, std::max(y, from));
    }
    band.finish();
}

void TimelineView::drawEvents(QPainter& painter) const {
    const auto drawAll = [&](const std::vector<EventId>& events, Legend::Mark mark, QColor colour) {
        double drawnTo = 0;
        for (auto event = std::ranges::lower_bound(events, m_columns.front().events.first);
             event != events.end() && *event < m_columns.back().events.limit; ++event)
            if (xOf(*event) >= drawnTo) {
                drawMark(painter, mark, colour, {xOf(*event), area().top() + 6});
                drawnTo = xOf(*event) + 6;
            }
    };
    if (m_index) {
        drawAll(m_index->flushes, Legend::Mark::Diamond, theme::quietInk);
        drawAll(m_index->retries, Legend::Mark::Triangle, theme::warning);
    }
    painter.setRenderHint(QPainter::Antialiasing, false);
    painter.setFont(theme::smallFont(QFont::DemiBold));
    painter.setPen(theme::failure);
    double labelledTo = 0;
    for (const EventId failure : m_failures) {
        // The deciding one is drawn with its request.
        if (!visibleSpan().contains(m_axis->middleOf(failure)) ||
            (failureHere() != nullptr && failure == failureHere()->state.moment.event))
            continue;
        const double x = std::round(xOf(failure));
        // The mark stops above the curve, whose last spike may be one pixel wide.
        const double level = yOfHeight(history().replay.allocated[failure]);
        painter.fillRect(QRectF(QPointF(x - 1, area().top() - 2), QPointF(x + 1, level)), theme::failure);
        const QRectF label(x + 4, area().top(), painter.fontMetrics().horizontalAdvance("OOM") + 4, 16);
        if (label.left() < labelledTo) continue;
        painter.fillRect(label, theme::paper);
        painter.drawText(label, Qt::AlignCenter, "OOM");
        labelledTo = label.right();
    }
}

void TimelineView::drawOverview(QPainter& painter) const {
    const QRectF strip = overviewArea();
    const auto across = [&](double place) { return strip.left() + strip.width() * place / bounds().length(); };
    painter.fillRect(strip, theme::band);
    const QRectF window(QPointF(across(visibleSpan().low), strip.top()),
                        QPointF(std::max(across(visibleSpan().high), across(visibleSpan().low) + 2), strip.bottom()));
    painter.fillRect(window, theme::selected);
    const double most = std::max(1.0, m_overview.empty() ? 0 : std::ranges::max(m_overview).real());
    double x = strip.left();
    Band band(painter, theme::bar);
    for (const Bytes bytes : m_overview)
        band.add(x++, strip.bottom() - std::round(bytes.real() / most * strip.height()), strip.bottom());
    band.finish();
    for (const EventId failure : m_failures)
        painter.fillRect(QRectF(across(m_axis->middleOf(failure)) - 2, strip.top(), 2, strip.height()), theme::failure);
    painter.setPen(theme::accent);
    painter.setBrush(Qt::NoBrush);
    painter.drawRect(window.adjusted(0, 0, -1, -1));
}

void TimelineView::draw(QPainter& painter) const {
    if (m_columns.empty()) return;
    painter.save();
    painter.setClipRect(area());
    if (m_groups) showsAllocations() ? drawAllocations(painter) : drawTotals(painter);
    if (m_groups && m_blame && !m_blame->isOfBlocks() && failureHere() != nullptr) drawBlamedGap(painter);
    for (const Line& line : m_lines) drawLine(painter, line);
    if (const auto limit = limitOf(selection()); limit && visibleHeights().contains(limit->bytes))
        drawLimit(painter, limit->bytes, limit->label);
    drawOtherLimit(painter);
    drawSimulated(painter);
    painter.restore();
    drawLanes(painter);
    if (!isStatic()) drawOverview(painter);
    drawEvents(painter);
    drawOtherFailure(painter);
}

void TimelineView::drawOverlay(QPainter& painter) const {
    if (m_columns.empty()) return;
    drawSteps(painter);
    if (const std::optional<AllocId> block = selection().block()) {
        const Allocations& blocks = history().blocks();
        const double until = xAt(m_axis->startOf(std::min(blocks.freedAt[*block], history().events().ids().limit)));
        const QRectF life(QPointF(xOf(blocks.allocatedAt[*block]) - 1, area().bottom()),
                          QPointF(until + 1, area().bottom() + 3));
        painter.fillRect(life & area().adjusted(0, 0, 0, 3), theme::ink);
    }
    const std::optional<Moment> moment = selection().moment();
    if (!moment || !calloutRow().isEmpty() || !visibleSpan().contains(m_axis->middleOf(moment->event))) return;
    const double x = std::round(xOf(moment->event));
    if (!std::ranges::binary_search(m_failures, moment->event)) {
        // Faint over the stack, whose peak may be one pixel wide.
        const double level = std::round(cursorPlace().y());
        painter.fillRect(QRectF(QPointF(x, area().top() - 4), QPointF(x + 1, level)), theme::accent);
        painter.fillRect(QRectF(QPointF(x, level), QPointF(x + 1, area().bottom())),
                         theme::translucent(theme::accent, 0.3));
    }
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme::accent);
    painter.drawPolygon(QPolygonF({{x - 4, area().top() - 6}, {x + 5, area().top() - 6}, {x + 0.5, area().top() + 1}}));
}

} // namespace hw
