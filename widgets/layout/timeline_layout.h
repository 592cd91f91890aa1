#pragma once

#include "core/analysis/history.h"
#include "widgets/layout/geometry.h"

namespace hw {

/// One pixel column. It shows the event with the most allocated, so that zooming out never hides a peak.
struct TimelineColumn {
    EventId peak{};
    CategoryBytes categories;
    Bytes reserved;
};

/// Event i takes up the axis from i to i + 1. Columns past the last event are left out.
std::vector<TimelineColumn> layoutTimeline(const History& history, Span events, int columns);

} // namespace hw
