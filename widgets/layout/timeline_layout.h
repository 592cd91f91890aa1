#pragma once

#include "core/analysis/trace/history.h"
#include "widgets/layout/geometry.h"

namespace hw {

/// For an axis on which each request is as wide as it is large, so that a few large ones can be seen. It takes one pass
/// over the events to build.
class RequestedBytes {
public:
    explicit RequestedBytes(const Events& events);

    /// By all events before this one.
    [[nodiscard]] double before(EventId event) const;
    /// The event that lies across a place, or the limit of the ids.
    [[nodiscard]] EventId eventAt(double place) const;
    /// What any event counts at least.
    [[nodiscard]] double narrowest() const { return m_narrowest; }

private:
    [[nodiscard]] double widthOf(EventId event) const;

    const Events* m_events;
    double m_narrowest = 0;
    std::vector<double> m_checkpoints;
};

/// Places events on an axis: of their numbers, where event i takes up i to i + 1; of seconds from the first; or of the
/// bytes requested so far.
class EventAxis {
public:
    EventAxis(const Events& events, bool byTime) : m_events(&events), m_byTime(byTime) {}
    EventAxis(const Events& events, std::shared_ptr<const RequestedBytes> sizes)
        : m_events(&events), m_sizes(std::move(sizes)) {}

    [[nodiscard]] bool byTime() const { return m_byTime; }
    [[nodiscard]] bool bySize() const { return m_sizes != nullptr; }
    /// Where an event begins. The limit of the ids gives the axis's end.
    [[nodiscard]] double startOf(EventId event) const;
    [[nodiscard]] double middleOf(EventId event) const {
        return m_byTime ? startOf(event) : (startOf(event) + startOf(after(event))) / 2;
    }
    /// The events in a stretch of the axis or, if it has none, the one before it. Empty past the end.
    [[nodiscard]] EventRange eventsIn(Span span) const;
    /// The least that a view may show of it.
    [[nodiscard]] double shortest() const { return m_byTime ? 2e-5 : 12 * (m_sizes ? m_sizes->narrowest() : 1); }

private:
    const Events* m_events;
    bool m_byTime = false;
    std::shared_ptr<const RequestedBytes> m_sizes;
};

/// One pixel column. It shows the event with the most allocated, so that zooming out never hides a peak.
struct TimelineColumn {
    EventRange events;
    EventId peak{};
    Bytes reserved;
};

/// Columns past the last event are left out.
std::vector<TimelineColumn> layoutTimeline(const History& history, const EventAxis& axis, Span span, int columns);

} // namespace hw
