#pragma once

#include "core/model/recording.h"

namespace hw {

/// A segment for as long as it kept its extent. An expandable one gets a new row whenever it grows or shrinks.
struct SegmentLife {
    Segment segment;
    EventId from = startOfRecording;
    EventId until = never;
};

/// Follows the segments through a trace.
class SegmentTracker {
public:
    /// Starts from the state before the first event, found by undoing the events from the final segments.
    explicit SegmentTracker(const Recording& recording);

    /// Applies an event, if it concerns segments.
    void apply(EventId id);

    [[nodiscard]] Bytes reserved() const { return m_reserved; }
    [[nodiscard]] const Segment* segmentAt(Address address) const;
    std::vector<SegmentLife> takeLives() { return std::move(m_lives); }

private:
    [[nodiscard]] Segment describe(EventId id) const;
    void add(Segment segment, EventId at);
    void remove(Address start, Bytes size, EventId at);
    void open(const Segment& segment, EventId at);

    using Position = std::map<Address, std::size_t>::iterator;
    Segment close(Position position, EventId at);

    const Recording& m_recording;
    std::vector<SegmentLife> m_lives;
    std::map<Address, std::size_t> m_current;
    mutable std::size_t m_lastFound = 0; ///< among the lives: requests tend to fall into one segment in a row
    Bytes m_reserved;
};

} // namespace hw
