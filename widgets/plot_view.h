#pragma once

#include "widgets/card.h"
#include "widgets/layout/ticks.h"

#include <optional>

class QCustomPlot;

namespace hw {

/// A card around a QCustomPlot with one custom plottable, which draws by the pixel rather than by the datum.
/// It keeps QCustomPlot's large header out of the views.
class PlotView : public Card {
public:
    /// The widget that takes the mouse, and to which all positions are relative.
    [[nodiscard]] QWidget* canvas() const;
    [[nodiscard]] QRectF area() const;

    /// What a tooltip shows there, as plain text.
    [[nodiscard]] virtual QString describeAt(QPointF position) const = 0;
    [[nodiscard]] Span visibleSpan() const { return m_span; }

    /// Zooming and panning apply to views with a horizontal axis.
    void zoom(double factor, double anchor);
    void showAll() { showSpan(m_bounds); }

protected:
    enum class Side : std::uint8_t { Left, Right, Bottom };

    PlotView(const QString& title, QMargins margins);

    /// Sets the axes and works out the layout for the current size.
    virtual void prepare() = 0;
    virtual void draw(QPainter& painter) const = 0;
    /// Drawn on a layer of its own, which `redrawOverlay` repaints alone.
    virtual void drawOverlay(QPainter& /*painter*/) const {}
    virtual void clickAt(QPointF /*position*/) {}

    void redraw();
    void redrawOverlay();
    /// Shown instead of the drawing, unless it is empty.
    void setPlaceholder(const QString& text);

    void setAxis(Side side, Span span, const std::vector<Tick>& ticks, QColor colour);
    [[nodiscard]] double pixelOf(Side side, double value) const;
    [[nodiscard]] double valueAt(double x) const;

    void setBounds(Span bounds, double shortest);
    void showSpan(Span span);

    /// A dashed line across the plot, with its label.
    void drawLimit(QPainter& painter, double bytes, const QString& label) const;

    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    class Drawing;
    class Overlay;

    bool handleMouse(const QMouseEvent& event);
    bool handleKey(int key);

    QCustomPlot* m_plot;
    QMargins m_margins;
    QString m_placeholder;
    Span m_bounds;
    Span m_span;
    double m_shortest = 0; ///< 0 if the view does not zoom
    std::optional<QPointF> m_pressedAt;
    Span m_spanAtPress;
    bool m_dragging = false;
};

QRectF toRect(const PixelBox& box, QPointF origin);

/// The look of memory that was asked for and not given.
void drawFailedRequest(QPainter& painter, const QRectF& rect);

} // namespace hw
