#include "widgets/controls/theme.h"
#include "widgets/views/timeline/timeline_view.h"

#include <QPainter>

// How the timeline sets a second run beside its own.
namespace hw {
namespace {

/// Beside a run of one step, or of none, a longer one shows the step of its failure or peak.
EventRange eventsToAlign(const Selection& own, const Selection& other) {
    const DeviceDigest& device = *own.device();
    const Moment focus = device.failures.empty() ? device.atPeak.moment : device.decidingFailure()->state.moment;
    if (device.steps.size() > 1 && other.device()->steps.size() <= 1 && focus.recording == own.historyId())
        for (const StepSummary& step : device.steps)
            if (step.recording == focus.recording && step.events.contains(focus.event)) return step.events;
    return own.history()->events().ids();
}

} // namespace

void TimelineView::followOtherRun() {
    const Selection* other = selection().otherRun();
    if (other == nullptr || !placeholder().isEmpty()) return;
    const std::shared_ptr<const ModuleIndex>& ours = selection().lookup().modules();
    const std::shared_ptr<const ModuleIndex>& theirs = other->lookup().modules();
    const OtherRunState now{other->history().get(), selection().comparison()->offset, ours && theirs};
    if (std::exchange(m_otherRun, now) == now) return;
    m_alignmentJob.cancel();
    m_alignment.reset();
    redraw();
    if (!now.hasModules) return;
    const auto isInBoth = [&](const StepSummary* step) {
        return other->device()->findStep(step->number + now.offset) != nullptr;
    };
    if (std::ranges::count_if(m_steps, isInBoth) > 1) return; // they go step by step
    const auto work = [own = m_history, ours, ownEvents = eventsToAlign(selection(), *other),
                       history = other->history(), theirs, events = eventsToAlign(*other, selection())](Progress&) {
        return std::make_shared<const EventAlignment>(EventAlignment::Side{*own, *ours, ownEvents},
                                                      EventAlignment::Side{*history, *theirs, events});
    };
    m_alignmentJob.start(work, [this](const std::shared_ptr<const EventAlignment>& alignment) {
        m_alignment = alignment;
        redraw();
    });
}

EventRange TimelineView::otherEventsBeside(EventRange events) const {
    const Selection& other = *selection().otherRun();
    if (!other.history() || other.history().get() != m_otherRun.history) return {};
    if (m_alignment) return m_alignment->across(events);
    const StepSummary* own = stepHolding(events.first);
    const StepSummary* theirs = own != nullptr ? other.device()->findStep(own->number + m_otherRun.offset) : nullptr;
    if (theirs == nullptr || theirs->recording != other.historyId()) return {};
    return atSameShare(events, own->events, theirs->events);
}

void TimelineView::findOtherFailure() {
    m_otherFailureColumn.reset();
    const Selection* other = selection().otherRun();
    if (other == nullptr || other->device() == nullptr || other->device()->failures.empty()) return;
    const Moment failure = other->device()->decidingFailure()->state.moment;
    for (std::size_t column = 0; column < m_columns.size() && failure.recording == other->historyId(); ++column)
        if (otherEventsBeside(m_columns[column].events).contains(failure.event)) m_otherFailureColumn = column;
}

void TimelineView::drawOtherFailure(QPainter& painter) const {
    if (!m_otherFailureColumn) return;
    const double x = area().left() + static_cast<double>(*m_otherFailureColumn);
    painter.setFont(theme::smallFont(QFont::DemiBold));
    painter.setPen(QPen(theme::failure, 1, Qt::DashLine));
    painter.drawLine(QPointF(x, area().top()), QPointF(x, area().bottom()));
    const double width = painter.fontMetrics().horizontalAdvance("B: OOM") + 4;
    const QRectF label(x + width + 2 < area().right() ? x + 2 : x - width - 2, area().top() + 18, width, 16);
    painter.fillRect(label, theme::paper);
    painter.drawText(label, Qt::AlignCenter, "B: OOM");
}

} // namespace hw
