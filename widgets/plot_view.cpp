#include "widgets/plot_view.h"

#include "widgets/theme.h"

#include <qcustomplot.h>

namespace hw {
namespace {

QCPAxis* axisOf(const QCustomPlot& plot, int side) {
    return std::array{plot.yAxis, plot.yAxis2, plot.xAxis}[static_cast<std::size_t>(side)];
}

} // namespace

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
        plain.drawText(clipRect(), Qt::AlignCenter | Qt::TextWordWrap, m_view.m_placeholder);
    }

private:
    const PlotView& m_view;
};

class PlotView::Overlay final : public QCPLayerable {
public:
    explicit Overlay(const PlotView& view) : QCPLayerable(view.m_plot, "overlay"), m_view(view) {}

protected:
    void applyDefaultAntialiasingHint(QCPPainter*) const override {}
    void draw(QCPPainter* painter) override {
        painter->setFont(theme::smallFont());
        if (m_view.m_placeholder.isEmpty()) m_view.drawOverlay(*painter);
    }

private:
    const PlotView& m_view;
};

PlotView::PlotView(const QString& title, QMargins margins) : Card(title), m_plot(new QCustomPlot), m_margins(margins) {
    m_plot->axisRect()->setAutoMargins(QCP::msNone);
    m_plot->axisRect()->setMinimumMargins({});
    m_plot->axisRect()->setMargins(margins);
    m_plot->setMinimumHeight(96);
    m_plot->setFocusPolicy(Qt::StrongFocus);
    for (QCPAxis* axis : m_plot->axisRect()->axes()) {
        axis->setBasePen(Qt::NoPen);
        axis->setTickPen(Qt::NoPen);
        axis->setSubTicks(false);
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
}

QWidget* PlotView::canvas() const { return m_plot; }
QRectF PlotView::area() const { return m_plot->rect().marginsRemoved(m_margins); }
void PlotView::redraw() { m_plot->replot(QCustomPlot::rpQueuedRefresh); }
void PlotView::redrawOverlay() { m_plot->layer("overlay")->replot(); }
void PlotView::setPlaceholder(const QString& text) { m_placeholder = text; }

void PlotView::setAxis(Side side, Span span, const std::vector<Tick>& ticks, QColor colour) {
    const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    for (const Tick& tick : ticks) ticker->addTick(tick.value, toQt(tick.label));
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

void PlotView::setBounds(Span bounds, double shortest) {
    m_bounds = m_span = bounds;
    m_shortest = std::min(shortest, bounds.length());
}

void PlotView::showSpan(Span span) {
    m_span = span.within(m_bounds);
    redraw();
}

void PlotView::zoom(double factor, double anchor) {
    if (m_shortest > 0) showSpan(m_span.zoomed(factor, anchor, m_shortest));
}

void PlotView::drawLimit(QPainter& painter, double bytes, const QString& label) const {
    const double y = std::round(pixelOf(Side::Left, bytes));
    QPen pen(theme::ink, 1);
    pen.setDashPattern({5, 4});
    painter.setPen(pen);
    painter.drawLine(QPointF(area().left(), y), QPointF(area().right(), y));
    const double height = painter.fontMetrics().height();
    const double top = y - height - 1 >= area().top() ? y - height - 1 : y + 2;
    const QRectF place(area().left() + 2, top, painter.fontMetrics().horizontalAdvance(label) + 4, height);
    painter.fillRect(place, QColor(255, 255, 255, 200));
    painter.drawText(place, Qt::AlignCenter, label);
}

bool PlotView::eventFilter(QObject* watched, QEvent* event) {
    if (!m_placeholder.isEmpty()) return Card::eventFilter(watched, event);
    switch (event->type()) {
    case QEvent::ToolTip: {
        const auto* help = static_cast<QHelpEvent*>(event);
        const QString text = describeAt(help->pos());
        QToolTip::showText(help->globalPos(), text.isEmpty() ? text : plainTip(text), m_plot);
        return true;
    }
    case QEvent::Wheel: {
        const auto* wheel = static_cast<QWheelEvent*>(event);
        zoom(std::pow(0.75, wheel->angleDelta().y() / 120.0), valueAt(wheel->position().x()));
        return true;
    }
    case QEvent::KeyPress: return handleKey(static_cast<QKeyEvent*>(event)->key());
    case QEvent::MouseButtonPress:
    case QEvent::MouseButtonDblClick:
    case QEvent::MouseMove:
    case QEvent::MouseButtonRelease: return handleMouse(*static_cast<QMouseEvent*>(event));
    default: return Card::eventFilter(watched, event);
    }
}

bool PlotView::handleMouse(const QMouseEvent& event) {
    if (event.type() == QEvent::MouseMove) {
        if (!m_pressedAt || m_shortest == 0) return true;
        const double moved = event.position().x() - m_pressedAt->x();
        m_dragging = m_dragging || std::abs(moved) >= QApplication::startDragDistance();
        const double shift = moved / area().width() * m_spanAtPress.length();
        if (m_dragging) showSpan({m_spanAtPress.low - shift, m_spanAtPress.high - shift});
    } else if (event.button() != Qt::LeftButton) {
        return false;
    } else if (event.type() != QEvent::MouseButtonRelease) {
        m_pressedAt = event.position();
        m_spanAtPress = m_span;
        m_dragging = false;
    } else if (std::exchange(m_pressedAt, std::nullopt) && !m_dragging) {
        clickAt(event.position());
    }
    return true;
}

bool PlotView::handleKey(int key) {
    if (m_shortest == 0) return false;
    const double middle = (m_span.low + m_span.high) / 2;
    const double stride = m_span.length() / 5;
    switch (key) {
    case Qt::Key_W: zoom(0.6, middle); return true;
    case Qt::Key_S: zoom(1 / 0.6, middle); return true;
    case Qt::Key_A: showSpan({m_span.low - stride, m_span.high - stride}); return true;
    case Qt::Key_D: showSpan({m_span.low + stride, m_span.high + stride}); return true;
    case Qt::Key_F: showAll(); return true;
    default: return false;
    }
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
