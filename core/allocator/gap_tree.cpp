#include "core/allocator/gap_tree.h"

#include <algorithm>
#include <utility>

namespace hw {

std::optional<GapTree::Gap> GapTree::lastUpTo(Address address) const {
    std::optional<Gap> found;
    for (NodeId id = m_root; id != NodeId::None;) {
        const Node& node = at(id);
        if (node.gap.start <= address) found = node.gap;
        id = node.gap.start <= address ? node.higher : node.lower;
    }
    return found;
}

std::optional<GapTree::Gap> GapTree::highestThatHolds(Bytes size) const {
    for (NodeId id = m_root; holds(id, size);) {
        const Node& node = at(id);
        const bool higher = holds(node.higher, size);
        if (!higher && node.gap.size() >= size) return node.gap;
        id = higher ? node.higher : node.lower;
    }
    return std::nullopt;
}

GapTree::NodeId GapTree::newLeaf(Gap gap) {
    if (m_unused.empty()) {
        m_unused.push_back(static_cast<NodeId>(m_nodes.size()));
        m_nodes.emplace_back();
    }
    const NodeId id = m_unused.back();
    m_unused.pop_back();
    at(id) = {gap, gap.size(), m_priorities()};
    return id;
}

GapTree::NodeId GapTree::refreshed(NodeId tree) {
    Node& node = at(tree);
    node.widest = node.gap.size();
    for (const NodeId child : {node.lower, node.higher})
        if (child != NodeId::None) node.widest = std::max(node.widest, at(child).widest);
    return tree;
}

GapTree::NodeId GapTree::setIn(NodeId tree, Gap gap) {
    if (tree == NodeId::None) return newLeaf(gap);
    if (gap.start == at(tree).gap.start) {
        at(tree).gap = gap;
        return refreshed(tree);
    }
    const auto [side, otherSide] = gap.start < at(tree).gap.start ? std::pair(&Node::lower, &Node::higher)
                                                                  : std::pair(&Node::higher, &Node::lower);
    const NodeId child = setIn(at(tree).*side, gap);
    const bool rises = at(child).priority > at(tree).priority;
    at(tree).*side = rises ? std::exchange(at(child).*otherSide, tree) : child;
    refreshed(tree);
    return rises ? refreshed(child) : tree;
}

GapTree::NodeId GapTree::eraseIn(NodeId tree, Address start) {
    if (tree == NodeId::None) return tree;
    Node& node = at(tree);
    if (start == node.gap.start) {
        m_unused.push_back(tree);
        return joined(node.lower, node.higher);
    }
    NodeId& child = start < node.gap.start ? node.lower : node.higher;
    child = eraseIn(child, start);
    return refreshed(tree);
}

GapTree::NodeId GapTree::joined(NodeId lower, NodeId higher) {
    if (lower == NodeId::None) return higher;
    if (higher == NodeId::None) return lower;
    if (at(lower).priority > at(higher).priority) {
        at(lower).higher = joined(at(lower).higher, higher);
        return refreshed(lower);
    }
    at(higher).lower = joined(lower, at(higher).lower);
    return refreshed(higher);
}

} // namespace hw
