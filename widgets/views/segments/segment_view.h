#pragma once

#include "widgets/controls/plot_view.h"
#include "widgets/layout/segment_layout.h"

namespace hw {

/// The allocator's segments and their blocks at the selected moment, with a failed request on the same scale.
class SegmentView final : public PlotView {
    Q_OBJECT
public:
    /// In a comparison, one view shows each run.
    enum class Of : std::uint8_t { Run, OtherRun };
    SegmentView(Selection& selection, Of of);

    [[nodiscard]] QString describeAt(QPointF position) const override;
    [[nodiscard]] std::optional<Anchor> anchorAt(QPointF position) const override;
    [[nodiscard]] std::optional<QPointF> placeOf(const Anchor& anchor) const override;
    [[nodiscard]] QPointF cursorPlace() const override;
    /// Both maps then have one scale.
    void pairWith(SegmentView& other);

    /// What is drawn. There must be details to show.
    [[nodiscard]] const SegmentMap& map() const { return m_details->map; }
    [[nodiscard]] const SegmentLayout& placement() const { return m_placement; }

private:
    void reset();
    void describeMarks();
    void prepare() override;
    void clickAt(QPointF position) override;
    bool handleOwnKey(int key) override;
    [[nodiscard]] const SegmentLayout::Cell* cellAt(QPointF position) const;
    [[nodiscard]] const SegmentMap::Piece& pieceOf(const SegmentLayout::Cell& cell) const {
        return map().segments[cell.segment].pieces[cell.piece];
    }

    // In segment_drawing.cpp.
    void draw(QPainter& painter) const override;
    void drawOverlay(QPainter& painter) const override;
    /// Null if there is none to show.
    [[nodiscard]] const Blame* blame() const;
    void drawMarks(QPainter& painter) const;
    void drawRequest(QPainter& painter) const;

    Of m_of;
    SegmentView* m_partner = nullptr;
    std::shared_ptr<const MomentDetails> m_details;
    SegmentLayout m_placement;
};

} // namespace hw
