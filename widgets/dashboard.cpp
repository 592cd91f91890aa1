#include "widgets/dashboard.h"

#include "widgets/flame_view.h"
#include "widgets/inspector.h"
#include "widgets/poll_view.h"
#include "widgets/record_hint.h"
#include "widgets/segment_view.h"
#include "widgets/steps_view.h"
#include "widgets/theme.h"
#include "widgets/timeline_view.h"
#include "widgets/verdict_panel.h"

#include <QBoxLayout>
#include <QSplitter>

namespace hw {
namespace {

constexpr int gap = 8;

/// The parts keep their shares as the window is resized.
QSplitter* split(Qt::Orientation orientation, std::initializer_list<std::pair<QWidget*, int>> parts) {
    auto* splitter = new QSplitter(orientation);
    splitter->setHandleWidth(gap);
    splitter->setChildrenCollapsible(false);
    QList<int> sizes;
    for (const auto& [widget, share] : parts) {
        splitter->addWidget(widget);
        sizes.append(share * 100);
    }
    splitter->setSizes(sizes);
    return splitter;
}

} // namespace

Dashboard::Dashboard(Selection& selection) {
    auto* steps = new StepsView(selection);
    auto* polls = new PollView(selection);
    auto* timeline = new TimelineView(selection);
    QSplitter* atMoment = split(Qt::Horizontal, {{new FlameView(selection), 55}, {new SegmentView(selection), 45}});
    QSplitter* plots = split(Qt::Vertical, {{steps, 29}, {polls, 20}, {timeline, 31}, {atMoment, 40}});
    auto* hint = new RecordHint("Timeline, flame and segments",
                                "These need a memory snapshot, and this run has none. To record one:");

    auto* left = new QWidget;
    auto* column = new QVBoxLayout(left);
    column->setContentsMargins({});
    column->setSpacing(gap);
    column->addWidget(plots, 1);
    column->addWidget(hint);
    auto* inspector = new Inspector(selection);
    inspector->setMinimumWidth(290);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(gap);
    layout->addWidget(new VerdictPanel(selection));
    layout->addWidget(split(Qt::Horizontal, {{left, 79}, {inspector, 21}}), 1);

    connect(&selection, &Selection::deviceChanged, this, [&selection, steps, polls, timeline, atMoment, hint] {
        const bool polled = !selection.run()->analysis.facts.polledDevices.empty();
        polls->setVisible(polled);
        steps->setVisible(!polled || !selection.steps().empty());
        const bool traced = selection.device() != nullptr;
        timeline->setVisible(traced);
        atMoment->setVisible(traced);
        hint->setVisible(!traced);
    });
}

QString describeRun(const Run& run) { return toQt(run.name + " · " + run.describeInputs()); }

QString describeDevice(const DeviceDigest& device) {
    return device.rankInferred ? QString("GPU %1").arg(device.device)
                               : QString("Rank %1, GPU %2").arg(device.rank).arg(device.device);
}

} // namespace hw
