#include "widgets/layout/timeline_layout.h"

#include <cmath>

namespace hw {

namespace {

constexpr std::size_t eventsPerSum = 16;

} // namespace

RequestedBytes::RequestedBytes(const Events& events) : m_events(&events) {
    // The frees together take a twentieth of the axis.
    constexpr double partsOfMean = 20;
    double sum = 0;
    for (const EventId event : events.ids()) {
        if (indexOf(event) % eventsPerSum == 0) m_checkpoints.push_back(sum);
        sum += widthOf(event);
    }
    m_checkpoints.push_back(sum);
    m_narrowest = std::max(1.0, std::round(sum / static_cast<double>(events.ids().size()) / partsOfMean));
    for (std::size_t i = 0; i < m_checkpoints.size(); ++i)
        m_checkpoints[i] += m_narrowest * static_cast<double>(std::min(i * eventsPerSum, events.ids().size()));
}

double RequestedBytes::widthOf(EventId event) const {
    // An absurd request would take all of the axis.
    constexpr double widest = 1ULL << 36U;
    const Action action = m_events->action[event];
    return m_narrowest + (action == Action::Alloc || action == Action::OutOfMemory
                              ? std::min(widest, m_events->size[event].real())
                              : 0);
}

double RequestedBytes::before(EventId event) const {
    if (event >= m_events->ids().limit) return m_checkpoints.back();
    const std::size_t checkpoint = indexOf(event) / eventsPerSum;
    double sum = m_checkpoints[checkpoint];
    for (const EventId each : EventRange{idAt<EventId>(checkpoint * eventsPerSum), event}) sum += widthOf(each);
    return sum;
}

EventId RequestedBytes::eventAt(double place) const {
    const auto checkpoint = std::ranges::upper_bound(m_checkpoints, place) - 1;
    auto event = idAt<EventId>(static_cast<std::size_t>(checkpoint - m_checkpoints.begin()) * eventsPerSum);
    for (double sum = *checkpoint; event < m_events->ids().limit; event = after(event)) {
        sum += widthOf(event);
        if (sum > place) return event;
    }
    return m_events->ids().limit;
}

double EventAxis::startOf(EventId event) const {
    if (m_sizes) return m_sizes->before(event);
    if (!m_byTime) return static_cast<double>(indexOf(event));
    const Time time =
        event < m_events->ids().limit ? m_events->time[event] : m_events->time[m_events->ids().last()] + Time(1);
    return std::chrono::duration<double>(time - m_events->time[startOfRecording]).count();
}

EventRange EventAxis::eventsIn(Span span) const {
    const EventId limit = m_events->ids().limit;
    const double end = startOf(limit);
    const auto eventAt = [&](double place) {
        place = std::clamp(place, 0.0, end);
        if (m_sizes) return m_sizes->eventAt(place);
        if (!m_byTime) return idAt<EventId>(static_cast<std::size_t>(place));
        return m_events->firstFrom(m_events->time[startOfRecording] + Time(std::llround(place * 1e6)));
    };
    if (span.low >= end) return {limit, limit};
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
        result.push_back({range, peak, history.replay.reserved.peak(range)});
    }
    return result;
}

} // namespace hw
