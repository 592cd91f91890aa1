#pragma once

#include "core/analysis/explore/event_alignment.h"
#include "core/analysis/explore/timeline_index.h"
#include "widgets/controls/plot_view.h"
#include "widgets/layout/allocation_bands.h"

#include <QPen>

class QLineEdit;

namespace hw {

class Choice;

/// Each allocation as a band, or their totals, event by event. Steps, phases, layers and annotations are above it, and
/// an overview below.
class TimelineView final : public PlotView {
    Q_OBJECT
public:
    explicit TimelineView(Selection& selection);

    [[nodiscard]] QString describeAt(QPointF position) const override;
    [[nodiscard]] std::optional<Anchor> anchorAt(QPointF position) const override;
    [[nodiscard]] std::optional<QPointF> placeOf(const Anchor& anchor) const override;
    [[nodiscard]] QPointF cursorPlace() const override;
    [[nodiscard]] QPoint positionOf(EventId event) const;
    [[nodiscard]] QRectF overviewArea() const;
    /// The block whose band is drawn there.
    [[nodiscard]] std::optional<AllocId> blockAt(QPointF position) const;

private:
    static constexpr int overviewHeight = 12;
    struct NamedLane {
        const char* name;
        const Lane* bands;
    };
    struct OtherRunState {
        const History* history = nullptr;
        StepNumber offset = 0;
        bool hasModules = false; ///< both runs do

        bool operator==(const OtherRunState&) const = default;
    };
    /// A curve over the stack, with a value for each column that has one.
    struct Line {
        QString label;
        QColor colour;
        std::vector<std::optional<Bytes>> values;
    };

    /// A simulated curve over a stretch of the axis.
    struct Outline {
        std::span<const Bytes> levels;
        Span span;
        QPen pen;
        QString label;
    };

    void reset();
    void offerAxes();
    void followBlame();
    void zoomTo(EventRange events);
    /// A leak shows only over many steps.
    [[nodiscard]] bool opensOnAll() const;
    [[nodiscard]] Span firstSpan() const;
    void offerColours();
    void fetchGroups();
    void takeModules();
    void setUpAxis();
    void follow();
    void followRange();
    void prepare() override;

    [[nodiscard]] const History& history() const { return *m_history; }
    [[nodiscard]] bool showsAllocations() const;
    [[nodiscard]] double xOf(EventId event) const { return xAt(m_axis->middleOf(event)); }
    /// A failure within a few pixels, else the event that the column shows.
    [[nodiscard]] std::optional<EventId> eventAt(double x) const;
    [[nodiscard]] const StepSummary* stepHolding(EventId event) const;

    // In timeline_input.cpp.
    void clickAt(QPointF position) override;
    bool dragTo(QPointF start, QPointF position) override;
    void marked(std::optional<Span> span) override;
    bool handleOwnKey(int key) override;
    void centreOverviewAt(double x);
    /// "1,204 events in 38.20 ms: +1.50 GiB, peak 24.23 GiB"
    [[nodiscard]] QString describeRange(EventRange range) const;

    // In timeline_lanes_drawing.cpp.
    void arrangeLanes();
    void drawLanes(QPainter& painter) const;
    void drawSteps(QPainter& painter) const;
    [[nodiscard]] double topOfLane(std::size_t lane) const;
    /// With its lane's name. Null if there is none.
    [[nodiscard]] std::pair<const char*, const LaneBand*> laneBandAt(QPointF position) const;

    // In timeline_lines.cpp.
    void findLines();
    void describeMarks();

    [[nodiscard]] QColor colourAt(std::size_t group) const;
    [[nodiscard]] QString labelAt(std::size_t group) const;

    // In timeline_simulated.cpp.
    /// The deciding failure if this history has it, or else null.
    [[nodiscard]] const TracedFailure* failureHere() const;
    /// Those of its step, and of some steps before.
    [[nodiscard]] EventRange eventsAround(EventId event, std::ptrdiff_t stepsBefore) const;
    [[nodiscard]] Span spanOfRest() const;
    [[nodiscard]] std::vector<Outline> outlines() const;
    [[nodiscard]] double highestSimulated(double most) const;
    /// It ends at that point, or as near it as the plot and the other labels allow.
    void drawLabel(QPainter& painter, const QString& text, QColor colour, QPointF end,
                   std::vector<QRectF>& taken) const;
    void drawSimulated(QPainter& painter) const;

    // In timeline_other_run.cpp.
    void followOtherRun();
    /// Empty if it has none there.
    [[nodiscard]] EventRange otherEventsBeside(EventRange events) const;
    void findOtherFailure();
    void drawOtherFailure(QPainter& painter) const;

    // In timeline_drawing.cpp.
    void draw(QPainter& painter) const override;
    void drawOverlay(QPainter& painter) const override;
    void paintAllocations();
    void drawAllocations(QPainter& painter) const;
    /// What is to blame but is no block: free pieces, or memory outside the allocator.
    void drawBlamedGap(QPainter& painter) const;
    void drawTotals(QPainter& painter) const;
    void drawLine(QPainter& painter, const Line& line) const;
    void drawEvents(QPainter& painter) const;
    void drawOverview(QPainter& painter) const;

    QLineEdit* m_search;
    Choice* m_stacking;
    Choice* m_colouring;
    Choice* m_axisChoice;
    JobRunner& m_indexJob;
    JobRunner& m_groupsJob;
    JobRunner& m_layersJob;
    JobRunner& m_alignmentJob;
    JobRunner& m_sizesJob;
    HistoryPtr m_history;
    std::shared_ptr<const TimelineIndex> m_index;  ///< null until it is built
    std::shared_ptr<const BlockGroups> m_groups;   ///< likewise
    std::shared_ptr<const RequestedBytes> m_sizes; ///< null until that axis is wanted
    std::shared_ptr<const Blame> m_blame;          ///< that the groups show
    std::set<std::size_t> m_groupsSeen;
    Lane m_layers;
    std::vector<NamedLane> m_lanes;
    std::optional<EventAxis> m_axis;
    std::vector<TimelineColumn> m_columns;
    BandPicture m_bands;
    std::vector<Line> m_lines;
    std::vector<Bytes> m_overview;
    std::vector<const StepSummary*> m_steps; ///< those of this recording
    std::vector<EventId> m_failures;
    OtherRunState m_otherRun;
    std::shared_ptr<const EventAlignment> m_alignment; ///< null if the runs go step by step
    std::optional<std::size_t> m_otherFailureColumn;
};

} // namespace hw
