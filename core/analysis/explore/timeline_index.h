#pragma once

#include "core/analysis/explore/module_index.h"

namespace hw {

/// A named stretch of a trace, drawn above the timeline.
struct LaneBand {
    EventRange events;
    std::string name;
};
/// In order, and none overlaps the next.
using Lane = std::vector<LaneBand>;

/// Each layer of each forward pass, named by its number.
Lane layerLane(const History& history, const ModuleIndex& modules);
/// The trace's `record_function` scopes, the outermost in the first lane. Those without an event are left out.
std::vector<Lane> annotationLanes(const History& history, std::size_t mostLanes);

/// Null if no band holds the event.
const LaneBand* bandAt(const Lane& lane, EventId event);

/// What a timeline draws beyond the history's own curves. It takes one pass over the events to build.
class TimelineIndex {
public:
    explicit TimelineIndex(HistoryPtr history);

    /// Freed, but still in use on another stream. With the allocated bytes, these are the active ones.
    [[nodiscard]] Bytes pendingAt(EventId moment) const;
    [[nodiscard]] bool hasPendingFrees() const { return !m_pending.empty(); }
    [[nodiscard]] Phase phaseAt(EventId moment) const;

    Lane phases;
    std::vector<Lane> annotations;
    std::vector<EventId> retries; ///< that succeeded; inferred
    std::vector<EventId> flushes; ///< calls of `empty_cache()` that released something

private:
    void note(EventId event);

    HistoryPtr m_history;
    std::vector<std::pair<EventId, Bytes>> m_pending; ///< from each event on
    std::vector<std::pair<EventId, Phase>> m_phases;
};

} // namespace hw
