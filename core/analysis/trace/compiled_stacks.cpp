#include "core/analysis/trace/compiled_stacks.h"

#include "core/frameworks/frame_roles.h"

#include <algorithm>

namespace hw {

Recording withGeneratedLinesFolded(Recording recording) {
    const Stacks& recorded = *recording.stacks;
    std::vector<bool> generated(recorded.frameIds().size());
    for (const FrameId id : recorded.frameIds())
        generated[indexOf(id)] =
            recorded.frame(id).function == "call" && rolesOf(recorded.frame(id)).has(FrameRole::Compiled);
    if (std::ranges::count(generated, true) == 0) return recording;

    Column<FrameId, FrameRoles> roles;
    for (const FrameId id : recorded.frameIds()) roles.add(rolesOf(recorded.frame(id)));
    auto stacks = std::make_shared<Stacks>(recorded);
    const FrameId folded = stacks->intern(Frame{"call", "<torchinductor>"});
    Column<StackId, StackId> replacements;
    for (const StackId stack : recorded.stackIds()) {
        std::vector<FrameId> frames(recorded.frames(stack).begin(), recorded.frames(stack).end());
        const auto line = std::ranges::find_if(frames, [&](FrameId id) { return generated[indexOf(id)]; });
        const auto caller = std::find_if(line + (line == frames.end() ? 0 : 1), frames.end(),
                                         [&](FrameId id) { return roles[id].has(FrameRole::Python); });
        if (caller != frames.end() && roles[*caller].isUserCode()) *line = folded;
        replacements.add(caller == frames.end() ? stack : stacks->intern(frames));
    }
    Events& events = recording.events;
    PackedColumn<EventId, StackId> column;
    column.add(events.ids().size(), [&](std::size_t i) { return replacements[events.stack[idAt<EventId>(i)]]; });
    events.stack = std::move(column);
    for (LiveBlock& block : recording.finalBlocks) block.stack = replacements[block.stack];
    recording.stacks = std::move(stacks);
    return recording;
}

} // namespace hw
