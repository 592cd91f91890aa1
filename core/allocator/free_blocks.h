#pragma once

#include "core/model/recording.h"

#include <absl/container/btree_set.h>
#include <absl/container/inlined_vector.h>
#include <algorithm>
#include <utility>

namespace hw {

enum class BlockId : std::uint32_t {};
constexpr BlockId noBlock{std::numeric_limits<std::uint32_t>::max()};

struct FreeBlock {
    using absl_btree_prefer_linear_node_search = std::true_type; // NOLINT(readability-identifier-naming)

    Bytes size;
    Address address{};
    BlockId block = noBlock;

    /// No two free blocks have one address.
    bool operator<(const FreeBlock& other) const {
        return size.count != other.size.count ? size.count < other.size.count : address < other.address;
    }
};

/// A cache's free blocks, by size. Most are soon taken or merged again, so the latest few wait outside the tree.
class FreeBlocks {
public:
    void insert(const FreeBlock& block) {
        if (m_latest.size() < mostLatest) return m_latest.push_back(block);
        m_tree.insert(std::exchange(m_latest[++m_turn % mostLatest], block));
    }
    void erase(const FreeBlock& block) {
        auto* const found = std::ranges::find(m_latest, block.block, &FreeBlock::block);
        if (found == m_latest.end()) return void(m_tree.erase(block));
        *found = m_latest.back();
        m_latest.pop_back();
    }
    /// The first that is large enough. Its `block` is `noBlock` if there is none.
    [[nodiscard]] FreeBlock bestFor(Bytes size) const {
        const auto first = m_tree.lower_bound({size});
        FreeBlock best = first != m_tree.end() ? *first : FreeBlock{Bytes(INT64_MAX)};
        for (const FreeBlock& each : m_latest)
            if (each.size >= size && each < best) best = each;
        return best;
    }
    [[nodiscard]] const absl::btree_set<FreeBlock>& inOrder() const {
        m_tree.insert(m_latest.begin(), m_latest.end());
        m_latest.clear();
        return m_tree;
    }

private:
    static constexpr std::size_t mostLatest = 8;
    mutable absl::btree_set<FreeBlock> m_tree;
    mutable absl::InlinedVector<FreeBlock, mostLatest> m_latest;
    std::size_t m_turn = 0;
};

} // namespace hw
