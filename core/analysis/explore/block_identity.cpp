#include "core/analysis/explore/block_identity.h"

#include "core/analysis/trace/categories.h"
#include "core/text/pattern.h"

namespace hw {

std::string operatorOf(const History& history, StackId stack) {
    static const Pattern dispatched = R"((?:at::_ops::|^aten::)_*([a-z0-9_]*[a-z0-9]))";
    static const Pattern plumbing =
        R"(^(?:(?:new_)?empty|resize|zeros|to$|to_|copy|clone|contiguous|reshape|handle_torch))";
    static const Pattern functional = R"((?:^|/)torch/(?:nn/)?functional\.py$)";
    static const Pattern module = R"((?:^|/)torch/nn/modules/(linear|conv)\.py$)";
    std::string fallback;
    for (const FrameId id : history.recording.stacks->frames(stack)) {
        const Frame& frame = history.frame(id);
        std::optional<std::string_view> name = dispatched.capture(frame.function);
        if (!name)
            name = functional.foundIn(frame.file) ? std::optional<std::string_view>(frame.function)
                                                  : module.capture(frame.file);
        if (name && !plumbing.foundIn(*name)) return std::string(*name);
        if (name) fallback = *name;
        if (!frame.scope && history.stacks[id].isUserCode()) break;
    }
    return fallback;
}

BlockIdentity identityOf(const History& history, const ModuleIndex* modules, AllocId block) {
    const EventId request = history.blocks().allocatedAt[block];
    BlockIdentity identity{.tensor = tensorIn(history, block),
                           .operatorName = operatorOf(history, history.stackOf(block)),
                           .label = history.events().noteOf(request).label};
    const std::optional<ModelPart> part = modules != nullptr ? modules->partOf(block) : std::nullopt;
    if (!part) return identity;
    if (part != ModelPart::Other && part != ModelPart::RestOfLayer) identity.part = part;
    identity.layer = modules->layerOf(block);
    identity.shape = shapeOf(modules->table(), block);
    return identity;
}

} // namespace hw
