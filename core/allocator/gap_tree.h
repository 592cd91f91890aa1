#pragma once

#include "core/model/units.h"

#include <random>
#include <vector>

namespace hw {

/// Free ranges in order of address. It is a treap whose nodes know the widest range below them, so that every
/// operation takes logarithmic time.
class GapTree {
public:
    struct Gap {
        Address start{};
        Address end{};

        [[nodiscard]] Bytes size() const { return end - start; }
    };

    /// Replaces the gap that has the same start, if there is one.
    void set(Gap gap) { m_root = setIn(m_root, gap); }
    void erase(Address start) { m_root = eraseIn(m_root, start); }

    /// The last that starts at this address or below it.
    [[nodiscard]] std::optional<Gap> lastUpTo(Address address) const;
    [[nodiscard]] std::optional<Gap> highestThatHolds(Bytes size) const;

private:
    enum class NodeId : std::uint32_t { None = 0xFFFF'FFFF };
    struct Node {
        Gap gap;
        Bytes widest; ///< of this gap and those in both subtrees
        std::minstd_rand::result_type priority = 0;
        NodeId lower = NodeId::None;
        NodeId higher = NodeId::None;
    };

    Node& at(NodeId id) { return m_nodes[static_cast<std::size_t>(id)]; }
    [[nodiscard]] const Node& at(NodeId id) const { return m_nodes[static_cast<std::size_t>(id)]; }
    [[nodiscard]] bool holds(NodeId tree, Bytes size) const { return tree != NodeId::None && at(tree).widest >= size; }

    // Each returns the root of the tree that it leaves.
    NodeId newLeaf(Gap gap);
    NodeId refreshed(NodeId tree);
    NodeId setIn(NodeId tree, Gap gap);
    NodeId eraseIn(NodeId tree, Address start);
    NodeId joined(NodeId lower, NodeId higher);

    std::vector<Node> m_nodes;
    std::vector<NodeId> m_unused;
    NodeId m_root = NodeId::None;
    std::minstd_rand m_priorities; ///< they shape the tree, and change no answer
};

} // namespace hw
