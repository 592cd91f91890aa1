#pragma once

#include "widgets/plot_view.h"
#include "widgets/selection.h"

namespace hw {

/// Peak memory for each step, with the longest sample over it.
class StepsView final : public PlotView {
    Q_OBJECT
public:
    explicit StepsView(Selection& selection);

    [[nodiscard]] QString describeAt(QPointF position) const override;
    /// The middle of a step's slot.
    [[nodiscard]] QPoint positionOf(StepNumber step) const;

private:
    /// The steps that share a pixel are drawn as one: the highest of each, so that no outlier is lost.
    struct Slot {
        double x = 0;
        const StepRow* highest = nullptr;
        const StepRow* longest = nullptr;
    };

    void reset();
    void follow();
    void prepare() override;
    void draw(QPainter& painter) const override;
    void clickAt(QPointF position) override;

    void drawBar(QPainter& painter, const Slot& slot) const;
    void drawLengths(QPainter& painter) const;
    void drawCallout(QPainter& painter) const;
    [[nodiscard]] const StepRow* rowAt(double x) const;
    [[nodiscard]] double xOf(const StepRow& row) const;
    [[nodiscard]] double slotWidth() const;

    Selection& m_selection;
    std::vector<Slot> m_slots;
    double m_mostBytes = 0;
    double m_mostTokens = 0;
    bool m_meanLengths = false;
    double m_interval = 1; ///< between logged steps
};

} // namespace hw
