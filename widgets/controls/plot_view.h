#pragma once

#include "widgets/controls/panel.h"
#include "widgets/layout/ticks.h"
#include "widgets/notes/note_layer.h"
#include "widgets/state/selection.h"

class QCustomPlot;
class QKeyEvent;
class QWheelEvent;

namespace hw {

/// A panel around a QCustomPlot with one custom plottable, which draws by the pixel rather than by the datum.
/// It keeps QCustomPlot's large header out of the views.
class PlotView : public Panel {
    Q_OBJECT
public:
    [[nodiscard]] Selection& selection() const { return m_selection; }
    /// Its name in notes and options.
    [[nodiscard]] const std::string& key() const { return m_key; }
    /// The widget that takes the mouse, and to which all positions are relative.
    [[nodiscard]] QWidget* canvas() const;
    [[nodiscard]] QRectF area() const;
    [[nodiscard]] const QString& placeholder() const { return m_placeholder; }

    /// What a tooltip shows there, as plain text.
    [[nodiscard]] virtual QString describeAt(QPointF position) const = 0;
    /// The datum at a position, and the position of a datum, for notes.
    [[nodiscard]] virtual std::optional<Anchor> anchorAt(QPointF /*position*/) const { return std::nullopt; }
    [[nodiscard]] virtual std::optional<QPointF> placeOf(const Anchor& /*anchor*/) const { return std::nullopt; }
    /// Where the selection is, for what is done by keyboard.
    [[nodiscard]] virtual QPointF cursorPlace() const { return area().center(); }
    NoteLayer& notes() { return m_notes; }
    /// Over the stretch that is marked, else at the selection.
    void addNote();

    /// Zooming and panning apply to views with a horizontal axis.
    [[nodiscard]] bool hasAxis() const { return m_shortest > 0; }
    [[nodiscard]] Span visibleSpan() const { return m_span; }
    void zoom(double factor, double anchor);
    void showAll();
    /// Of the axis of bytes, in a view that lets it zoom.
    [[nodiscard]] Span visibleHeights() const { return m_heights.value_or(Span{0, m_tallest}); }
    void zoomHeights(double factor, double anchor);
    /// Marks a stretch of the axis, or clears the mark.
    void mark(std::optional<Span> span);

    /// For drawing into a picture of another resolution than the screen's.
    void setPixelRatio(double ratio);
    void redrawOverlay();
    /// For a report: notes are then numbers in a row beside the plot, and so cover nothing.
    void makeRoomForCallouts();
    /// Empty unless there is one.
    [[nodiscard]] QRectF calloutRow() const;

protected:
    enum class Side : std::uint8_t { Left, Right, Bottom };

    PlotView(Selection& selection, std::string key, const QString& title, QMargins margins);

    /// Sets the axes and works out the layout for the current size.
    virtual void prepare() = 0;
    virtual void draw(QPainter& painter) const = 0;
    /// Drawn on a layer of its own, which `redrawOverlay` repaints alone.
    virtual void drawOverlay(QPainter& /*painter*/) const {}
    virtual void clickAt(QPointF /*position*/) {}
    /// Returns whether a drag that began at `start` is the view's own, rather than a pan.
    virtual bool dragTo(QPointF /*start*/, QPointF /*position*/) { return false; }
    /// The user has marked a stretch of the axis with Shift, or cleared the mark.
    virtual void marked(std::optional<Span> /*span*/) {}
    virtual bool handleOwnKey(int /*key*/) { return false; }
    virtual void addOwnActions(QMenu& /*menu*/, QPointF /*position*/) {}

    void redraw();
    /// Shown instead of the drawing, unless it is empty.
    void setPlaceholder(const QString& text);
    /// With a button that copies the lines which record a snapshot.
    void setRecordingHint(const QString& text);
    void setMargins(QMargins margins);

    void setAxis(Side side, Span span, const std::vector<AxisTick>& ticks, QColor colour);
    [[nodiscard]] double pixelOf(Side side, double value) const;
    [[nodiscard]] double valueAt(double x) const;
    [[nodiscard]] double xAt(double value) const;
    [[nodiscard]] Bytes heightAt(double y) const;
    [[nodiscard]] double yOfHeight(std::optional<Bytes> height) const;

    void letHeightsZoom() { m_heightsZoom = true; }
    /// The top of the axis of bytes for as long as it is not zoomed.
    void setTallest(double bytes) { m_tallest = bytes; }
    [[nodiscard]] double pixelRatio() const;

    void setBounds(Span bounds, double shortest);
    /// For data that has grown: a zoom stays as it is.
    void moveBounds(Span bounds, double shortest);
    [[nodiscard]] Span bounds() const { return m_bounds; }
    void showSpan(Span span);
    /// Applies the zoom that a workspace or the window had, if there is one to apply.
    void restoreSpan();

    /// A dashed line across the plot, with its label. Until the painter is restored, nothing is drawn over the label.
    void drawLimit(QPainter& painter, double bytes, const QString& label) const;
    /// In a comparison, if it is in view.
    void drawOtherLimit(QPainter& painter) const;
    void drawLevel(QPainter& painter, double y, const QString& label, QColor colour, Qt::Alignment side) const;

    bool eventFilter(QObject* watched, QEvent* event) override;
    void showEvent(QShowEvent* event) override;

private:
    [[nodiscard]] bool isZoomed() const { return m_span.length() < m_bounds.length() * (1 - 1e-9); }

    class Canvas;
    class Drawing;
    class Overlay;

    /// A view that lies under another is drawn when it comes up.
    bool putsOffDrawing();
    bool handleMouse(const QMouseEvent& event);
    void drag(QPointF position);
    bool handleKey(const QKeyEvent& event);
    bool handleHeightKey(int key);
    void showMenu(QPointF position);
    void showHeights(Span heights);
    void turnWheel(const QWheelEvent& event);

    Selection& m_selection;
    std::string m_key;
    QCustomPlot* m_plot;
    QWidget* m_copyHint;
    NoteLayer m_notes{*this};
    QMargins m_margins;
    QMargins m_calloutMargins;
    QString m_placeholder;
    Span m_bounds;
    Span m_span;
    std::optional<Span> m_marked;
    double m_shortest = 0; ///< 0 if the view does not zoom
    std::optional<QPointF> m_pressedAt;
    Span m_spanAtPress;
    Span m_heightsAtPress;
    std::optional<Span> m_heights; ///< if they are zoomed
    double m_tallest = 1;
    bool m_heightsZoom = false;
    bool m_stale = false;
    bool m_dragging = false;
    bool m_marking = false;
};

QRectF toRect(const PixelBox& box, QPointF origin);

/// The look of memory that was asked for and not given.
void drawFailedRequest(QPainter& painter, const QRectF& rect);

} // namespace hw
