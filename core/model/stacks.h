#pragma once

#include "core/model/ids.h"

#include <map>
#include <span>
#include <string>
#include <unordered_map>

namespace hw {

struct Frame {
    std::string function;
    std::string file;
    int line = 0;       ///< 0 if unknown
    bool scope = false; ///< an operator or an annotation in a profile, which has no file

    auto operator<=>(const Frame&) const = default;
};

/// Frames and call stacks, each stored once by content. A stack runs innermost first.
class Stacks {
public:
    Stacks();

    FrameId intern(Frame frame);
    StackId intern(std::span<const FrameId> frames);

    [[nodiscard]] const Frame& frame(FrameId id) const { return m_frames[id]; }
    [[nodiscard]] std::span<const FrameId> frames(StackId id) const;
    [[nodiscard]] IdRange<FrameId> frameIds() const { return m_frames.ids(); }
    [[nodiscard]] IdRange<StackId> stackIds() const { return m_stacks.ids(); }

private:
    struct Extent {
        std::size_t offset;
        std::size_t count;
    };

    Column<FrameId, Frame> m_frames;
    std::map<Frame, FrameId> m_frameIds;
    Column<StackId, Extent> m_stacks;
    std::vector<FrameId> m_stackFrames;
    std::unordered_multimap<std::size_t, StackId> m_stacksByHash;
};

} // namespace hw
