#pragma once

#include "core/analysis/explore/length_fit.h"
#include "widgets/controls/plot_view.h"

namespace hw {

/// Each step's peak against its length, with the fitted curve and where that meets the available memory.
class LengthsView final : public PlotView {
    Q_OBJECT
public:
    explicit LengthsView(Selection& selection);

    [[nodiscard]] QString describeAt(QPointF position) const override;
    [[nodiscard]] std::optional<Anchor> anchorAt(QPointF position) const override;
    [[nodiscard]] std::optional<QPointF> placeOf(const Anchor& anchor) const override;
    [[nodiscard]] QPointF cursorPlace() const override;

private:
    void reset(bool keepsZoom);
    void prepare() override;
    void draw(QPainter& painter) const override;
    void drawOverlay(QPainter& painter) const override;
    void drawFit(QPainter& painter) const;
    void clickAt(QPointF position) override;
    [[nodiscard]] QPointF positionOf(const LengthFit::Point& point) const;
    [[nodiscard]] const LengthFit::Point* pointNear(QPointF position, double reach) const;
    [[nodiscard]] const StepRow& rowOf(const LengthFit::Point& point) const { return selection().steps()[point.row]; }

    LengthFit m_fit;
    LengthFit m_otherFit;
    std::optional<Bytes> m_available;
    std::optional<double> m_meetsLimitAt;
    double m_top = 1;
};

} // namespace hw
