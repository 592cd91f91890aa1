#include "widgets/layout/timeline_layout.h"

#include <cmath>
#include <utility>

namespace hw {

double EventAxis::startOf(EventId event) const {
    if (!m_byTime) return static_cast<double>(indexOf(event));
    const Time time =
        event < m_events->ids().limit ? m_events->time[event] : m_events->time[m_events->ids().last()] + Time(1);
    return std::chrono::duration<double>(time - m_events->time[startOfRecording]).count();
}

EventRange EventAxis::eventsIn(Span span) const {
    const EventId limit = m_events->ids().limit;
    const auto eventAt = [&](double place) {
        place = std::clamp(place, 0.0, startOf(limit));
        if (!m_byTime) return idAt<EventId>(static_cast<std::size_t>(place));
        return m_events->firstFrom(m_events->time[startOfRecording] + Time(std::llround(place * 1e6)));
    };
    if (span.low >= startOf(limit)) return {limit, limit};
    const EventRange range{eventAt(span.low), eventAt(span.high)};
    if (!range.empty()) return range;
    const EventId held = m_byTime && range.first != startOfRecording ? before(range.first) : range.first;
    return {held, after(held)};
}

std::vector<TimelineColumn> layoutTimeline(const History& history, const EventAxis& axis, Span span, int columns) {
    const auto edgeOf = [&](int column) { return span.low + span.length() * column / columns; };
    std::vector<TimelineColumn> result;
    for (int column = 0; column < columns; ++column) {
        const EventRange range = axis.eventsIn({edgeOf(column), edgeOf(column + 1)});
        if (range.empty()) break;
        const EventId peak = history.replay.allocated.peakAt(range);
        result.push_back({range, peak, history.categoryBytesAt(peak), history.replay.reserved.peak(range)});
    }
    return result;
}

std::vector<LifetimeBox> layoutLifetimes(const History& history, std::span<const TimelineColumn> columns,
                                         double bytesPerPixel) {
    if (columns.empty()) return {};
    const Allocations& blocks = history.blocks();
    std::vector<LifetimeBox> boxes;
    std::vector<LifetimeBox> open;
    const auto admit = [&](AllocId block, EventId moment) {
        if (blocks.freedAt[block] > moment && blocks.size[block].real() >= bytesPerPixel) open.push_back({block});
    };
    EventId previous = columns.front().peak;
    for (const AllocId block : history.replay.activeAt(previous)) admit(block, previous);
    for (int column = 0; column < std::ssize(columns); ++column) {
        const EventId moment = columns[static_cast<std::size_t>(column)].peak;
        for (const AllocId block : blocks.madeIn({after(previous), after(moment)})) admit(block, moment);
        previous = std::max(previous, moment);
        double below = 0;
        for (LifetimeBox& box : open) {
            const auto bottom = static_cast<int>(std::lround(below));
            if (blocks.freedAt[box.block] > moment) below += blocks.size[box.block].real() / bytesPerPixel;
            const auto top = static_cast<int>(std::lround(below));
            if (box.columns > 0 && (box.bottom != bottom || box.top != top))
                boxes.push_back(std::exchange(box, {box.block}));
            box = {box.block, box.columns > 0 ? box.firstColumn : column, box.columns + 1, bottom, top};
        }
        std::erase_if(open, [&](const LifetimeBox& box) { return blocks.freedAt[box.block] <= moment; });
    }
    boxes.insert(boxes.end(), open.begin(), open.end());
    return boxes;
}

} // namespace hw
