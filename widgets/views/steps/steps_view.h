#pragma once

#include "widgets/controls/plot_view.h"
#include "widgets/layout/step_overlay.h"

namespace hw {

class Choice;

/// Peak memory for each step, with a length or a metric over it.
class StepsView final : public PlotView {
    Q_OBJECT
public:
    explicit StepsView(Selection& selection);

    [[nodiscard]] QString describeAt(QPointF position) const override;
    [[nodiscard]] std::optional<Anchor> anchorAt(QPointF position) const override;
    [[nodiscard]] std::optional<QPointF> placeOf(const Anchor& anchor) const override;
    [[nodiscard]] QPointF cursorPlace() const override;
    /// The middle of a step's slot.
    [[nodiscard]] QPoint positionOf(StepNumber step) const;

private:
    /// The steps that share a pixel are drawn as one: the highest of each, so that no outlier is lost.
    struct Slot {
        double x = 0;
        const StepRow* highest = nullptr;
        const StepRow* marked = nullptr;
        std::optional<Bytes> reserved;
        std::optional<StepOverlay::Value> overlay;
    };

    void reset();
    void grow();
    /// Those of many open runs that have peaks, each with its place among them.
    [[nodiscard]] std::vector<std::pair<std::size_t, const RunTable::Row*>> listedRuns() const;
    void offerOverlays();
    /// Of the steps and their projection.
    [[nodiscard]] Span spanOfSteps() const;
    /// Null unless the run is at risk, and is shown alone.
    [[nodiscard]] const Risk* risk() const;
    void restyle();
    void describeMarks();
    void follow();
    void prepare() override;
    void clickAt(QPointF position) override;
    [[nodiscard]] std::vector<Slot> slotsOf(std::span<const StepRow> rows, StepNumber shift,
                                            const StepOverlay* overlay) const;
    [[nodiscard]] const StepRow* rowAt(double x) const;
    [[nodiscard]] double slotWidth() const;
    [[nodiscard]] double topOfAxis() const;

    // In steps_drawing.cpp.
    void draw(QPainter& painter) const override;
    void drawBar(QPainter& painter, const Slot& slot, bool ofOtherRun) const;
    void drawOverlayLine(QPainter& painter) const;
    void drawOtherOverlayLine(QPainter& painter) const;
    void drawListedRuns(QPainter& painter) const;
    void drawProjection(QPainter& painter, const Risk& risk) const;
    void drawMarks(QPainter& painter) const;
    void drawCallout(QPainter& painter) const;

    Choice* m_choice;
    StepOverlay m_overlay;
    StepOverlay m_otherOverlay;
    Span m_overlayRange{0, 0};
    std::vector<Slot> m_slots;
    std::vector<Slot> m_otherSlots;
    std::optional<StepNumber> m_followed;
    double m_mostBytes = 0;
    double m_interval = 1; ///< between logged steps
    StepNumber m_offset = 0;
};

/// A failed request lies on top of all that was taken: the allocated bytes, the cache, and what others held.
std::optional<Span> failedRequestOf(const StepRow& row);
/// The part below it that other processes held, if that is enough to see.
std::optional<Span> othersUnderRequestOf(const StepRow& row);
/// A logged maximum that is far from the whole truth.
std::optional<Tokens> misleadingMaximumOf(const StepRow& row);

} // namespace hw
