#include "widgets/controls/plot_view.h"

#include "widgets/controls/limit.h"
#include "widgets/controls/record_hint.h"
#include "widgets/controls/theme.h"

#include <qcustomplot.h>

namespace hw {
namespace {

QCPAxis* axisOf(const QCustomPlot& plot, int side) {
    return std::array{plot.yAxis, plot.yAxis2, plot.xAxis}[static_cast<std::size_t>(side)];
}

std::string textOfSpan(Span span) {
    return QString("%1 %2").arg(span.low, 0, 'g', 17).arg(span.high, 0, 'g', 17).toStdString();
}

Span spanOfText(const QString& text) { return {text.section(' ', 0, 0).toDouble(), text.section(' ', -1).toDouble()}; }

} // namespace

/// A layout may resize a view several times in a row, and only its last size is worth drawing.
class PlotView::Canvas final : public QCustomPlot {
public:
    explicit Canvas(const PlotView& view) : m_view(view) {}

protected:
    void resizeEvent(QResizeEvent* /*event*/) override {
        setViewport(rect());
        replot(m_view.isStatic() ? rpQueuedRefresh : rpQueuedReplot);
    }

private:
    const PlotView& m_view;
};

class PlotView::Drawing final : public QCPAbstractPlottable {
public:
    explicit Drawing(const PlotView& view)
        : QCPAbstractPlottable(view.m_plot->xAxis, view.m_plot->yAxis), m_view(view) {
        setAntialiased(false);
    }

    double selectTest(const QPointF&, bool, QVariant*) const override { return -1; }
    QCPRange getKeyRange(bool& found, QCP::SignDomain) const override { return found = false, QCPRange(); }
    QCPRange getValueRange(bool& found, QCP::SignDomain, const QCPRange&) const override {
        return found = false, QCPRange();
    }

protected:
    void drawLegendIcon(QCPPainter*, const QRectF&) const override {}
    [[nodiscard]] QRect clipRect() const override { return mParentPlot->viewport(); }
    void draw(QCPPainter* painter) override {
        QPainter& plain = *painter;
        plain.setFont(theme::smallFont());
        if (m_view.m_placeholder.isEmpty()) return m_view.draw(plain);
        plain.setPen(theme::quietInk);
        plain.drawText(clipRect().adjusted(8, 0, -8, m_view.m_copyHint->isHidden() ? 0 : -28),
                       Qt::AlignCenter | Qt::TextWordWrap, m_view.m_placeholder);
    }

private:
    const PlotView& m_view;
};

class PlotView::Overlay final : public QCPLayerable {
public:
    explicit Overlay(PlotView& view) : QCPLayerable(view.m_plot, "overlay"), m_view(view) {}

protected:
    void applyDefaultAntialiasingHint(QCPPainter*) const override {}
    void draw(QCPPainter* painter) override {
        painter->setFont(theme::smallFont());
        if (!m_view.m_placeholder.isEmpty()) return;
        QPainter& plain = *painter;
        if (const std::optional<Span> marked = m_view.m_marked) {
            const QRectF area = m_view.area();
            const QRectF band(QPointF(m_view.xAt(marked->low), area.top()),
                              QPointF(m_view.xAt(marked->high), area.bottom()));
            plain.fillRect(band & area, theme::translucent(theme::accent, 0.18));
        }
        m_view.drawOverlay(plain);
        m_view.m_notes.draw(plain);
    }

private:
    PlotView& m_view;
};

PlotView::PlotView(Selection& selection, std::string key, const QString& title, QMargins margins)
    : Panel(title),
      m_selection(selection),
      m_key(std::move(key)),
      m_plot(new Canvas(*this)),
      m_copyHint(copyRecordingLinesButton()),
      m_margins(margins) {
    m_plot->setBackground(theme::paper);
    m_plot->setAttribute(Qt::WA_OpaquePaintEvent);
    m_plot->setAccessibleName(title + " plot");
    setFocusProxy(m_plot);
    auto* middle = new QVBoxLayout(m_plot);
    middle->setContentsMargins(0, 40, 0, 0);
    middle->addWidget(m_copyHint, 0, Qt::AlignCenter);
    m_copyHint->hide();
    m_plot->axisRect()->setAutoMargins(QCP::msNone);
    m_plot->axisRect()->setMinimumMargins({});
    m_plot->axisRect()->setMargins(margins);
    m_plot->setMinimumHeight(76);
    m_plot->setFocusPolicy(Qt::StrongFocus);
    for (QCPAxis* axis : m_plot->axisRect()->axes()) {
        axis->setBasePen(Qt::NoPen);
        axis->setTickPen(Qt::NoPen);
        axis->setSubTicks(false);
        axis->setTicker(QSharedPointer<QCPAxisTickerText>::create()); // even a hidden axis works out its ticks
        axis->setTickLabelFont(theme::smallFont());
        axis->setTickLabelPadding(4);
        axis->grid()->setPen(QPen(theme::band, 0));
        axis->grid()->setZeroLinePen(QPen(theme::rule, 0));
        axis->grid()->setVisible(axis == m_plot->yAxis);
    }
    // The plot owns both.
    new Drawing(*this);
    new Overlay(*this);
    connect(m_plot, &QCustomPlot::beforeReplot, this, [this] {
        for (QCPAxis* axis : m_plot->axisRect()->axes()) axis->setVisible(false);
        if (m_placeholder.isEmpty()) prepare();
    });
    m_placeholder = " ";
    m_plot->installEventFilter(this);
    addBody(m_plot);
    connect(&selection, &Selection::runEnding, this, [this] { setPlaceholder(" "); });
    connect(&selection.notes(), &NoteBook::changed, this, &PlotView::redrawOverlay);
    connect(&selection, &Selection::collecting, this, [this](ViewState& state) {
        if (hasAxis() && isZoomed() && m_placeholder.isEmpty()) state.options[m_key + ".span"] = textOfSpan(m_span);
        if (m_heights && m_placeholder.isEmpty()) state.options[m_key + ".heights.span"] = textOfSpan(*m_heights);
    });
}

QWidget* PlotView::canvas() const { return m_plot; }
QRectF PlotView::area() const { return m_plot->rect().marginsRemoved(m_margins + m_calloutMargins); }

bool PlotView::putsOffDrawing() {
    m_stale = !isStatic() && !isVisibleTo(window());
    return m_stale;
}

void PlotView::redraw() {
    if (!putsOffDrawing()) m_plot->replot(QCustomPlot::rpQueuedRefresh);
}

void PlotView::redrawOverlay() {
    if (m_stale) return redraw();
    if (!putsOffDrawing()) m_plot->layer("overlay")->replot();
}

void PlotView::showEvent(QShowEvent* /*event*/) {
    if (m_stale) redraw();
}

void PlotView::setPixelRatio(double ratio) {
    m_plot->setBufferDevicePixelRatio(ratio);
    m_plot->setPlottingHint(QCP::phCacheLabels, false);
    redraw();
}

void PlotView::setPlaceholder(const QString& text) {
    m_placeholder = text;
    m_copyHint->hide();
}

void PlotView::setRecordingHint(const QString& text) {
    m_placeholder = text;
    m_copyHint->setVisible(!isStatic());
}

void PlotView::setMargins(QMargins margins) {
    m_margins = margins;
    m_plot->axisRect()->setMargins(m_margins + m_calloutMargins);
}

void PlotView::makeRoomForCallouts() {
    // A view without an axis is laid out from the top left corner.
    constexpr int row = 24;
    m_calloutMargins = hasAxis() ? QMargins(0, row, 0, 0) : QMargins(0, 0, 0, row);
    setMargins(m_margins);
}

QRectF PlotView::calloutRow() const {
    return QRect(0, m_calloutMargins.bottom() > 0 ? m_plot->height() - m_calloutMargins.bottom() : 0, m_plot->width(),
                 m_calloutMargins.top() + m_calloutMargins.bottom());
}

void PlotView::setAxis(Side side, Span span, const std::vector<AxisTick>& ticks, QColor colour) {
    const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    for (const AxisTick& tick : ticks) ticker->addTick(tick.value, toQt(tick.label));
    QCPAxis* axis = axisOf(*m_plot, static_cast<int>(side));
    axis->setVisible(true);
    axis->setRange(span.low, span.high);
    axis->setTicker(ticker);
    axis->setTickLabelColor(colour);
}

double PlotView::pixelOf(Side side, double value) const {
    return axisOf(*m_plot, static_cast<int>(side))->coordToPixel(value);
}

double PlotView::valueAt(double x) const { return m_span.low + (x - area().left()) / area().width() * m_span.length(); }
double PlotView::xAt(double value) const {
    return area().left() + (value - m_span.low) / m_span.length() * area().width();
}

// A view without an axis of bytes, such as one of lengths alone, takes the plot to be a gibibyte high.
Bytes PlotView::heightAt(double y) const {
    const QCPRange range = m_plot->yAxis->visible() ? m_plot->yAxis->range() : QCPRange(0, gibibyte.real());
    return Bytes::from(range.lower + range.size() * (area().bottom() - y) / area().height()).value_or(Bytes());
}

double PlotView::yOfHeight(std::optional<Bytes> height) const {
    const QCPRange range = m_plot->yAxis->visible() ? m_plot->yAxis->range() : QCPRange(0, gibibyte.real());
    return area().bottom() -
           area().height() * (height ? std::clamp((height->real() - range.lower) / range.size(), 0.0, 1.0) : 0.5);
}

double PlotView::pixelRatio() const { return m_plot->bufferDevicePixelRatio(); }

void PlotView::showHeights(Span heights) {
    m_heights = heights.length() < m_tallest
                    ? std::optional(heights.within({0, std::max(m_tallest, visibleHeights().high)}))
                    : std::nullopt;
}

void PlotView::zoomHeights(double factor, double anchor) {
    if (!m_heightsZoom) return;
    showHeights(visibleHeights().zoomed(factor, anchor, (kibibyte * 16).real()));
    redraw();
}

void PlotView::showAll() {
    m_heights.reset();
    showSpan(m_bounds);
}

void PlotView::setBounds(Span bounds, double shortest) {
    m_bounds = m_span = bounds;
    m_shortest = std::min(shortest, bounds.length());
    m_marked.reset();
    m_heights.reset();
}

void PlotView::moveBounds(Span bounds, double shortest) {
    m_span = isZoomed() ? m_span.within(bounds) : bounds;
    m_bounds = bounds;
    m_shortest = std::min(shortest, bounds.length());
}

void PlotView::showSpan(Span span) {
    m_span = span.within(m_bounds);
    redraw();
}

void PlotView::restoreSpan() {
    const Span heights = spanOfText(m_selection.takeOption(m_key + ".heights.span"));
    if (m_heightsZoom && heights.low >= 0 && heights.length() >= 1 && heights.high < 1e15) m_heights = heights;
    const Span span = spanOfText(m_selection.takeOption(m_key + ".span"));
    if (span.length() >= m_shortest / 2 && span.length() > 0 && std::isfinite(span.length()))
        m_span = span.within(m_bounds);
}

void PlotView::zoom(double factor, double anchor) {
    if (hasAxis()) showSpan(m_span.zoomed(factor, anchor, m_shortest));
}

void PlotView::drawLimit(QPainter& painter, double bytes, const QString& label) const {
    drawLevel(painter, pixelOf(Side::Left, bytes), label, theme::ink, Qt::AlignLeft);
}

void PlotView::drawOtherLimit(QPainter& painter) const {
    if (const auto limit = otherLimitOf(m_selection);
        limit && m_plot->yAxis->visible() && m_plot->yAxis->range().contains(limit->bytes))
        drawLevel(painter, pixelOf(Side::Left, limit->bytes), limit->label, theme::otherRun, Qt::AlignRight);
}

void PlotView::drawLevel(QPainter& painter, double y, const QString& label, QColor colour, Qt::Alignment side) const {
    y = std::round(y);
    QPen pen(colour, 1);
    pen.setDashPattern({5, 4});
    painter.setRenderHint(QPainter::Antialiasing, false);
    painter.setPen(pen);
    painter.drawLine(QPointF(area().left(), y), QPointF(area().right(), y));
    const double height = painter.fontMetrics().height();
    const double width = painter.fontMetrics().horizontalAdvance(label) + 4;
    const QRectF place(side == Qt::AlignLeft
                           ? area().left() + 2
                           : area().left() + area().width() * (side == Qt::AlignRight ? 0.75 : 0.5) - width / 2,
                       y - height - 1 >= area().top() ? y - height - 1 : y + 2, width, height);
    painter.fillRect(place, theme::translucent(theme::paper, 0.9));
    painter.drawText(place, Qt::AlignCenter, label);
    // A line that is drawn later passes under the label.
    painter.setClipRegion((painter.hasClipping() ? painter.clipRegion() : QRegion(m_plot->rect())) - place.toRect());
}

QRectF toRect(const PixelBox& box, QPointF origin) {
    return {origin.x() + box.left, origin.y() + box.top, box.width, box.height};
}

void drawFailedRequest(QPainter& painter, const QRectF& rect) {
    QPen pen(theme::failure, 1);
    pen.setDashPattern({3, 2});
    painter.setPen(pen);
    painter.setBrush(theme::failureTint);
    painter.drawRect(rect.adjusted(0, 0, rect.width() > 2 ? -1 : 0, rect.height() > 2 ? -1 : 0));
}

} // namespace hw
