#include "core/analysis/flame.h"

#include "core/analysis/backward_ties.h"

#include <algorithm>

namespace hw {
namespace {

/// Decorators and entry points take a row each and tell nothing.
bool isGlue(const Frame& frame) {
    constexpr std::array names{"wrapper", "wrapped",          "wrapped_func", "new_init",
                               "inner",   "decorate_context", "<module>",     "__call__"};
    return std::ranges::find(names, frame.function) != names.end();
}

class FlameBuilder {
public:
    explicit FlameBuilder(const History& history) : m_history(history) {
        m_flame.nodes.emplace_back().frame.function = "all";
    }

    void add(AllocId block) {
        const Bytes size = m_history.blocks().size[block];
        const Bytes requested = m_history.blocks().requested[block];
        for (std::size_t index = leafOf(block);; index = m_flame.nodes[index].parent) {
            Flame::Node& node = m_flame.nodes[index];
            node.blockSize = node.blocks == 0 || node.blockSize == requested ? std::optional(requested) : std::nullopt;
            node.bytes += size;
            node.categories[m_history.categories[block]] += size;
            ++node.blocks;
            if (index == 0) return;
        }
    }

    Flame finish() {
        for (Flame::Node& node : m_flame.nodes)
            std::ranges::stable_sort(node.children, std::greater(),
                                     [this](std::size_t child) { return m_flame.nodes[child].bytes; });
        return std::move(m_flame);
    }

private:
    std::size_t childOf(std::size_t parent, const Frame& frame, bool inferred = false) {
        const auto [entry, added] = m_children.try_emplace({parent, {frame, inferred}}, m_flame.nodes.size());
        if (added) {
            m_flame.nodes[parent].children.push_back(entry->second);
            Flame::Node& node = m_flame.nodes.emplace_back();
            node.frame = frame;
            node.inferred = inferred;
            node.parent = parent;
        }
        return entry->second;
    }

    /// Adds the calls of user code in a path, of which the last is the site.
    std::size_t descend(std::size_t node, std::span<const FrameId> path, FrameId site, bool inferred) {
        for (const FrameId id : path) {
            const Frame& frame = m_history.recording.stacks->frame(id);
            if (m_history.stacks[id].isUserCode() && (id == site || !isGlue(frame)))
                node = childOf(node, frame, inferred);
        }
        return node;
    }

    std::size_t leafOf(AllocId block) {
        const StackTraits& traits = m_history.traitsOf(block);
        if (!traits.site) {
            const std::size_t group = childOf(0, m_history.siteOf(block));
            if (const auto calls = tiedCallsOf(m_history, block); !calls.empty())
                return descend(group, calls, calls.back(), true);
            const Category category = m_history.categories[block];
            return category == Category::Unknown ? group : childOf(group, {std::string(nameOf(category).label), "", 0});
        }
        const auto [entry, added] = m_leaves.try_emplace(m_history.blocks().stack[block], 0);
        if (!added) return entry->second;
        if (traits.phase == Phase::Backward && m_history.stacks[traits.path.front()].has(FrameRole::Internal))
            entry->second = childOf(0, {"backward", "", 0}); // recomputation, on the backward thread
        return entry->second = descend(entry->second, traits.path, *traits.site, false);
    }

    const History& m_history;
    Flame m_flame;
    std::map<std::pair<std::size_t, Site>, std::size_t> m_children;
    std::map<StackId, std::size_t> m_leaves;
};

} // namespace

Flame flameAt(const History& history, EventId moment) {
    FlameBuilder builder(history);
    for (const AllocId block : history.replay.activeAt(moment))
        if (history.blocks().allocatedAtMoment(block, moment)) builder.add(block);
    return builder.finish();
}

} // namespace hw
