#pragma once

#include "core/readers/format.h"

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

struct TensorPart {
    NamedTensor tensor;
    int device = 0;
};

struct AnnotationEdge {
    std::string_view name;
    Time time{};
    bool starts = false;
};

/// Where a file that was cut off ends. PyTorch writes the segments, the traces, the settings, the annotations.
enum class Cut : std::uint8_t { None, InSegments, BeforeTraces, InTraces, AfterTraces };

/// A snapshot as the file lays it out.
struct Parts {
    std::vector<SegmentPart> segments;
    std::vector<Events> traces; ///< by device
    std::vector<AnnotationEdge> annotations;
    std::vector<TensorPart> tensors;
    std::string layerClass;
    std::shared_ptr<const StatedFacts> stated;
    AllocatorSettings settings;
    std::vector<std::string> unknownSettings;
    std::shared_ptr<Stacks> stacks;
    std::size_t skippedEntries = 0;
    Cut cut = Cut::None;
};

/// One recording for each device that has segments or events. A trace that was cut off does not lead to the
/// segments, so there they make a recording of their own.
Contents contentsOf(Parts parts);

} // namespace hw::snapshot
