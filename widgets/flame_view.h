#pragma once

#include "widgets/layout/flame_layout.h"
#include "widgets/plot_view.h"
#include "widgets/selection.h"

namespace hw {

/// The bytes allocated at the selected moment, by call. A click zooms into a frame, and on the top one, out.
class FlameView final : public PlotView {
    Q_OBJECT
public:
    explicit FlameView(Selection& selection);

    [[nodiscard]] QString describeAt(QPointF position) const override;

    /// What is drawn. There must be details to show.
    [[nodiscard]] const Flame& flame() const { return m_details->flame; }
    [[nodiscard]] const std::vector<FlameBox>& boxes() const { return m_boxes; }

private:
    void reset();
    void prepare() override;
    void draw(QPainter& painter) const override;
    void clickAt(QPointF position) override;
    [[nodiscard]] const FlameBox* boxAt(QPointF position) const;

    Selection& m_selection;
    std::shared_ptr<const MomentDetails> m_details;
    std::size_t m_focus = 0;
    std::vector<FlameBox> m_boxes;
};

} // namespace hw
