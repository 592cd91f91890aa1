#pragma once

#include "widgets/layout/timeline_layout.h"
#include "widgets/plot_view.h"
#include "widgets/selection.h"

namespace hw {

/// Allocated memory by category, event by event, with the steps above it and the failures marked.
class TimelineView final : public PlotView {
    Q_OBJECT
public:
    explicit TimelineView(Selection& selection);

    [[nodiscard]] QString describeAt(QPointF position) const override;
    [[nodiscard]] QPoint positionOf(EventId event) const;

private:
    void reset();
    void follow();
    void prepare() override;
    void draw(QPainter& painter) const override;
    void drawOverlay(QPainter& painter) const override;
    void clickAt(QPointF position) override;

    void drawSteps(QPainter& painter) const;
    void drawFailures(QPainter& painter) const;
    [[nodiscard]] double xOf(double event) const;
    /// A failure within a few pixels, else the event that the column shows.
    [[nodiscard]] std::optional<EventId> eventAt(double x) const;

    Selection& m_selection;
    std::vector<TimelineColumn> m_columns;
    std::vector<const StepSummary*> m_steps; ///< those of this recording
    std::vector<EventId> m_failures;
    double m_top = 1;
};

} // namespace hw
