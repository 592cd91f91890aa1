#pragma once

#include "core/model/recording.h"

namespace hw::snapshot {

struct BlockPart {
    LiveBlock block;
    bool hasAddress = false;
    bool inUse = false;
};

struct SegmentPart {
    Segment segment;
    int device = 0;
    std::vector<BlockPart> blocks;
};

struct AnnotationEdge {
    std::string_view name;
    Time time{};
    bool starts = false;
};

/// A snapshot as the file lays it out.
struct Parts {
    std::vector<SegmentPart> segments;
    std::vector<Events> traces; ///< by device
    std::vector<AnnotationEdge> annotations;
    AllocatorSettings settings;
    std::shared_ptr<Stacks> stacks;
    std::size_t skippedEntries = 0;
};

/// One recording for each device that has segments or events.
std::vector<Recording> recordingsOf(Parts parts);

} // namespace hw::snapshot
