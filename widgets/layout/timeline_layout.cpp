#include "widgets/layout/timeline_layout.h"

namespace hw {

std::vector<TimelineColumn> layoutTimeline(const History& history, Span events, int columns) {
    const auto count = static_cast<double>(history.events().ids().size());
    const auto eventAt = [&](int column) {
        return idAt<EventId>(
            static_cast<std::size_t>(std::clamp(events.low + events.length() * column / columns, 0.0, count)));
    };
    std::vector<TimelineColumn> result;
    for (int column = 0; column < columns; ++column) {
        const EventId first = eventAt(column);
        if (first == history.events().ids().limit) break;
        const EventRange range{first, std::max(after(first), eventAt(column + 1))};
        const EventId peak = history.replay.allocated.peakAt(range);
        result.push_back({peak, history.categoryBytesAt(peak), history.replay.reserved.peak(range)});
    }
    return result;
}

} // namespace hw
