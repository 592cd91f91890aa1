#include "core/analysis/explore/flame.h"

#include "core/analysis/trace/backward_ties.h"
#include "core/analysis/trace/memory_state.h"
#include "core/model/format.h"
#include "core/text/text.h"

#include <algorithm>
#include <ranges>

namespace hw {
namespace {

/// Decorators and entry points take a row each and tell nothing.
bool isGlue(const Frame& frame) {
    constexpr std::array names{"wrapper", "wrapped",          "wrapped_func", "new_init",
                               "inner",   "decorate_context", "<module>",     "__call__"};
    return std::ranges::find(names, frame.function) != names.end();
}

std::string nameOf(const Flame::Node& node) { return (node.inferred ? "≈ " : "") + describe(node.frame); }

class FlameBuilder {
public:
    explicit FlameBuilder(const FlameOptions& options) : m_options(options) {
        m_flame.nodes.emplace_back().frame.function = "all";
    }

    void add(const BlockSet& set, Bytes Flame::Node::* side) {
        const History& history = *set.history;
        std::map<std::tuple<StackId, Category, bool, bool, const FrameId*, std::size_t>, std::size_t> leaves;
        for (const AllocId block : set.blocks) {
            const auto tie = set.blocks.size() <= mostTied ? tiedCallsOf(history, block) : std::span<const FrameId>();
            const bool old = history.blocks().allocatedAt[block] == startOfRecording;
            const bool sleeps = !history.sleepingSegments.empty() && liesInSleepingPool(history, block);
            const auto [leaf, added] = leaves.try_emplace(
                {history.stackOf(block), history.categories[block], old, sleeps, tie.data(), tie.size()}, 0);
            if (added && sleeps) leaf->second = childOf(0, {{"sleeping pools (inferred)", "", 0}});
            for (const Site& call : added ? callsOf(history, block, tie) : std::vector<Site>())
                leaf->second = childOf(leaf->second, call);
            Flame::Node& node = m_flame.nodes[leaf->second];
            node.*side += history.blocks().size[block];
            node.categories[history.categories[block]] += history.blocks().size[block];
            count(node, 1, history.sizeOf(block));
            if (set.history == m_options.annotated) annotate(node, block, history.blocks().size[block]);
        }
    }

    Flame finish(bool isDifference) {
        m_flame.isDifference = isDifference;
        for (Flame::Node& node : m_flame.nodes) node.bytes = std::max(node.base, node.head);
        for (const Flame::Node& node : m_flame.nodes | std::views::drop(1) | std::views::reverse) {
            Flame::Node& parent = m_flame.nodes[node.parent];
            parent.bytes += node.bytes;
            parent.base += node.base;
            parent.head += node.head;
            for (const CategoryName& each : categories)
                parent.categories[each.category] += node.categories[each.category];
            for (std::size_t part = 0; part < modelPartCount; ++part) parent.parts[part] += node.parts[part];
            parent.lit += node.lit;
            parent.blamed += node.blamed;
            parent.inLayers += node.inLayers;
            count(parent, node.blocks, node.blockSize);
        }
        for (Flame::Node& node : m_flame.nodes)
            std::ranges::stable_sort(node.children, std::greater(),
                                     [this](std::size_t child) { return m_flame.nodes[child].bytes; });
        return std::move(m_flame);
    }

private:
    void annotate(Flame::Node& node, AllocId block, Bytes size) const {
        if (m_options.highlight && m_options.highlight->contains(block)) node.lit += size;
        if (m_options.blamed && m_options.blamed->contains(block)) node.blamed += size;
        const std::optional<ModelPart> part = m_options.modules ? m_options.modules->partOf(block) : std::nullopt;
        if (!part) return;
        node.parts[indexOf(*part)] += size;
        if (m_options.modules->layerOf(block)) node.inLayers += size;
    }

    static void count(Flame::Node& node, std::size_t blocks, std::optional<Bytes> size) {
        node.blockSize = node.blocks == 0 || node.blockSize == size ? size : std::nullopt;
        node.blocks += blocks;
    }

    /// Two runs may have the same code in different folders.
    std::size_t childOf(std::size_t parent, Site call) {
        if (m_options.ignoreLines) call.frame.line = 0;
        Site key = call;
        key.frame.file = baseName(call.frame.file);
        const auto [entry, added] = m_children.try_emplace({parent, std::move(key)}, m_flame.nodes.size());
        if (added) {
            m_flame.nodes[parent].children.push_back(entry->second);
            m_flame.nodes.push_back({.frame = std::move(call.frame), .inferred = call.inferred, .parent = parent});
        }
        return entry->second;
    }

    [[nodiscard]] std::vector<Site> callsOf(const History& history, AllocId block, std::span<const FrameId> tie) const {
        const Stacks& stacks = *history.recording.stacks;
        const StackTraits& traits = history.traitsOf(block);
        std::vector<Site> calls;
        const auto addUserCode = [&](std::span<const FrameId> path, FrameId site, bool inferred) {
            for (const FrameId id : path)
                if (history.stacks[id].isUserCode() && (id == site || !isGlue(stacks.frame(id))))
                    calls.push_back({stacks.frame(id), inferred});
        };
        if (const auto frames = stacks.frames(history.stackOf(block)); m_options.allFrames && !frames.empty()) {
            for (const FrameId id : frames | std::views::reverse) calls.push_back({stacks.frame(id)});
        } else if (traits.site && traits.path.empty()) {
            calls = {{{"backward", "", 0}}, {stacks.frame(*traits.site)}}; // compiled, so only its site is known
        } else if (traits.site) {
            if (traits.phase == Phase::Backward && history.stacks[traits.path.front()].has(FrameRole::Internal))
                calls.push_back({{"backward", "", 0}}); // recomputation, on the backward thread
            addUserCode(traits.path, *traits.site, false);
        } else {
            calls.push_back({history.siteOf(block)});
            if (!tie.empty())
                addUserCode(tie, tie.back(), true);
            else if (const Category category = history.categories[block];
                     category != Category::Unknown && !m_options.bottomUp)
                calls.push_back({{std::string(nameOf(category).label), "", 0}});
        }
        if (m_options.bottomUp) std::ranges::reverse(calls);
        return calls;
    }

    FlameOptions m_options;
    Flame m_flame;
    std::map<std::pair<std::size_t, Site>, std::size_t> m_children;
};

} // namespace

std::vector<std::string> Flame::pathOf(std::size_t node) const {
    std::vector<std::string> path;
    for (; node != 0; node = nodes[node].parent) path.push_back(nameOf(nodes[node]));
    std::ranges::reverse(path);
    return path;
}

std::optional<std::size_t> Flame::find(std::span<const std::string> path) const {
    std::size_t node = 0;
    for (const std::string& name : path) {
        const auto child =
            std::ranges::find(nodes[node].children, name, [this](std::size_t each) { return nameOf(nodes[each]); });
        if (child == nodes[node].children.end()) return std::nullopt;
        node = *child;
    }
    return node;
}

std::optional<ModelPart> Flame::Node::part() const {
    const auto isNearlyAll = [this](Bytes some) {
        return some > Bytes() && some.real() >= 0.95 * (base + head).real();
    };
    const auto* largest = std::ranges::max_element(parts);
    if (isNearlyAll(*largest)) return static_cast<ModelPart>(largest - parts.begin());
    const Bytes attention = parts[indexOf(ModelPart::Attention)] + parts[indexOf(ModelPart::AttentionScores)];
    return isNearlyAll(attention) ? std::optional(ModelPart::Attention) : std::nullopt;
}

BlockSet liveAt(const History& history, EventId moment) { return {&history, history.inUseAt(moment)}; }

BlockSet allocatedIn(const History& history, EventRange events) {
    BlockSet set{&history, {}};
    for (const AllocId block : history.blocks().madeIn(events)) set.blocks.push_back(block);
    return set;
}

BlockSet leftBehindBy(const History& history, EventRange events) {
    BlockSet set = allocatedIn(history, events);
    std::erase_if(set.blocks, [&](AllocId block) { return history.blocks().freedAt[block] < events.limit; });
    return set;
}

Flame flameOf(const BlockSet& set, const FlameOptions& options) {
    FlameBuilder builder(options);
    builder.add(set, &Flame::Node::head);
    return builder.finish(false);
}

Flame differenceOf(const BlockSet& base, const BlockSet& head, const FlameOptions& options) {
    FlameBuilder builder(options);
    builder.add(head, &Flame::Node::head);
    builder.add(base, &Flame::Node::base);
    return builder.finish(true);
}

} // namespace hw
