#include "core/model/format.h"
#include "widgets/controls/block_colours.h"
#include "widgets/controls/block_text.h"
#include "widgets/controls/theme.h"
#include "widgets/notes/anchors.h"
#include "widgets/views/timeline/timeline_view.h"

// What the mouse and the keys do in the timeline, and what it says of a place.
namespace hw {

std::optional<AllocId> TimelineView::blockAt(QPointF position) const {
    const double column = std::floor(position.x() - area().left());
    if (!showsAllocations() || !area().contains(position) || column >= static_cast<double>(m_columns.size()))
        return std::nullopt;
    return blockAtHeight(history(), m_columns[static_cast<std::size_t>(column)].peak,
                         heightAt(std::floor(position.y()) + 0.5).real());
}

void TimelineView::centreOverviewAt(double x) {
    const double place = bounds().length() * (x - area().left()) / area().width();
    showSpan({place - visibleSpan().length() / 2, place + visibleSpan().length() / 2});
}

void TimelineView::clickAt(QPointF position) {
    if (position.y() >= overviewArea().top()) return centreOverviewAt(position.x());
    const std::optional<EventId> event = eventAt(position.x());
    if (!event) return;
    if (const LaneBand* band = laneBandAt(position).second)
        return mark(Span{m_axis->startOf(band->events.first), m_axis->startOf(band->events.limit)});
    if (showsAllocations()) selection().selectBlock(blockAt(position));
    if (const StepSummary* step = stepHolding(*event); step != nullptr && position.y() < area().top())
        selection().selectStepNumber(step->number);
    else
        selection().selectMoment({selection().historyId(), *event});
}

bool TimelineView::dragTo(QPointF start, QPointF position) {
    if (start.y() >= overviewArea().top()) {
        centreOverviewAt(position.x());
    } else if (start.y() >= area().top()) {
        return false;
    } else if (const std::optional<EventId> event = eventAt(position.x())) {
        selection().selectMoment({selection().historyId(), *event}, Selection::Move::Scrub);
    }
    return true;
}

void TimelineView::marked(std::optional<Span> span) {
    selection().selectRange(span ? std::optional(m_axis->eventsIn(*span)) : std::nullopt);
}

QString TimelineView::describeRange(EventRange range) const {
    if (range.empty()) return {};
    const Curve& allocated = history().replay.allocated;
    const EventId start = range.first == startOfRecording ? range.first : before(range.first);
    const EventAxis clock(history().events(), true);
    std::string text = counted(range.size(), "event");
    if (history().recording.has.times)
        text += " in " + formatSeconds(clock.startOf(range.last()) - clock.startOf(range.first));
    return toQt(text + ": " + formatChange(allocated[range.last()] - allocated[start]) + ", peak " +
                formatBytes(allocated.peak(range)));
}

bool TimelineView::handleOwnKey(int key) {
    const std::optional<Moment> moment = selection().moment();
    if ((key != Qt::Key_Comma && key != Qt::Key_Period) || !moment) return false;
    const EventId next = key == Qt::Key_Comma ? before(moment->event) : after(moment->event);
    if (history().events().ids().contains(next))
        selection().selectMoment({moment->recording, next}, Selection::Move::Scrub);
    return true;
}

std::optional<Anchor> TimelineView::anchorAt(QPointF position) const {
    Anchor anchor = anchorIn(selection(), key());
    anchor.event = eventAt(position.x());
    if (!anchor.event) return std::nullopt;
    if (const StepSummary* step = stepHolding(*anchor.event)) anchor.step = step->number;
    anchor.height = heightAt(position.y());
    return anchor;
}

std::optional<QPointF> TimelineView::placeOf(const Anchor& anchor) const {
    if (!anchor.event || !history().events().ids().contains(*anchor.event)) return std::nullopt;
    return QPointF(xOf(*anchor.event), yOfHeight(anchor.height));
}

QPointF TimelineView::cursorPlace() const {
    const std::optional<Moment> moment = selection().moment();
    return moment && m_axis ? QPointF(xOf(moment->event), yOfHeight(history().replay.allocated[moment->event]))
                            : area().center();
}

QString TimelineView::describeAt(QPointF position) const {
    if (position.y() >= overviewArea().top()) return "The whole trace. Click or drag to move the view.";
    const std::optional<EventId> event = eventAt(position.x());
    if (!event) return {};
    if (const auto [lane, band] = laneBandAt(position); band != nullptr)
        return toQt(capitalized(lane) + " " + band->name + "\n") + describeRange(band->events) + "\nClick to mark it.";
    if (const std::optional<AllocId> block = blockAt(position)) return storyOf(selection(), *block);
    std::string text = "Event " + formatCount(static_cast<std::int64_t>(indexOf(*event)));
    if (history().recording.has.times)
        text += ", " + formatSeconds(EventAxis(history().events(), true).startOf(*event)) + " in";
    if (m_index && m_index->phaseAt(*event) != Phase::Unknown)
        text += ", " + std::string(nameOf(m_index->phaseAt(*event)));
    if (history().events().action[*event] == Action::OutOfMemory)
        text += ": a request for " + formatBytes(history().events().size[*event]) + " failed";
    const auto column = static_cast<std::size_t>(
        std::clamp(position.x() - area().left(), 0.0, static_cast<double>(m_columns.size()) - 1));
    if (m_otherFailureColumn && column + 3 >= *m_otherFailureColumn && column <= *m_otherFailureColumn + 3)
        text += "\nB fails: it asks for " + formatBytes(selection().otherRun()->device()->decidingFailure()->requested);
    for (const Line& line : m_lines)
        if (line.values[column]) text += "\n" + line.label.toStdString() + ": " + formatBytes(*line.values[column]);
    text += "\nAllocated: " + formatBytes(history().replay.allocated[*event]);
    for (std::size_t group = 0; m_groups && group < m_groups->groups().size(); ++group)
        if (const Bytes bytes = m_groups->bytesAt(*event).at(group); bytes > Bytes())
            text += "\n    " + labelAt(group).toStdString() + ": " + formatBytes(bytes);
    return toQt(text);
}

} // namespace hw
