#pragma once

#include "core/analysis/history.h"

namespace hw {

/// The segments at one moment, with what lies in them.
struct SegmentMap {
    struct Piece {
        Bytes offset;
        Bytes size;
        AllocId block = noAllocation; ///< none if the piece is free
        Category category = Category::Unknown;
        bool pendingFree = false;
    };
    struct Entry {
        Segment segment;
        std::vector<Piece> pieces; ///< cover it in order
    };

    std::vector<Entry> segments; ///< largest first
    Bytes reserved;
    Bytes free;
    Bytes largestFree;
    std::optional<Bytes> failedRequest; ///< if the moment is a failure
};

SegmentMap segmentMapAt(const History& history, EventId moment);

} // namespace hw
