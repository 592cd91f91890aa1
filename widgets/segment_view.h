#pragma once

#include "widgets/layout/segment_layout.h"
#include "widgets/plot_view.h"
#include "widgets/selection.h"

namespace hw {

/// The allocator's segments and their blocks at the selected moment, with a failed request on the same scale.
class SegmentView final : public PlotView {
    Q_OBJECT
public:
    explicit SegmentView(Selection& selection);

    [[nodiscard]] QString describeAt(QPointF position) const override;

    /// What is drawn. There must be details to show.
    [[nodiscard]] const SegmentMap& map() const { return m_details->map; }
    [[nodiscard]] const SegmentLayout& placement() const { return m_placement; }

private:
    void reset();
    void prepare() override;
    void draw(QPainter& painter) const override;
    void drawRequest(QPainter& painter) const;

    Selection& m_selection;
    std::shared_ptr<const MomentDetails> m_details;
    SegmentLayout m_placement;
};

} // namespace hw
