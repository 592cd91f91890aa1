#pragma once

#include "core/analysis/trace/memory_state.h"
#include "widgets/layout/geometry.h"

namespace hw {

/// Segments in rows, all on one scale, with the failed request in rows of its own below them.
struct SegmentLayout {
    /// A segment, or the part of it that one row holds.
    struct Strip {
        PixelBox box;
        std::size_t segment = 0;
        Bytes offset;
    };
    /// A piece, or the largest of a run of pieces too narrow to see.
    struct Cell {
        PixelBox box;
        std::size_t segment = 0;
        std::size_t piece = 0;
    };

    /// The first row of a stream's or a pool's segments, where there are several.
    struct Group {
        double top = 0;
        std::size_t segment = 0;
    };

    double left = 0; ///< what the groups' names take
    std::vector<Group> groups;
    std::vector<Strip> strips;
    std::vector<Cell> cells;
    std::vector<PixelBox> request;
    double pixelsPerByte = 0;
};

/// On the largest scale that fits, or the largest up to `mostPixelsPerByte`.
SegmentLayout layoutSegments(const SegmentMap& map, double width, double height,
                             std::optional<double> mostPixelsPerByte = std::nullopt);

/// The largest scale on which both maps fit, each in that space. Nothing if one is empty.
std::optional<double> commonScale(const SegmentMap& first, const SegmentMap& second, double width, double height);

} // namespace hw
