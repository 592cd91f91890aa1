#pragma once

#include "core/model/recording.h"

#include <absl/container/btree_set.h>
#include <algorithm>
#include <bit>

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
    /// Where a block was put. One that has to make room there goes on into the tree.
    enum class Slot : std::uint8_t {};

    Slot insert(Bytes size, Address address, BlockId block) {
        auto slot = static_cast<std::size_t>(std::countr_one(m_taken));
        if (slot == mostLatest) moveToTree(slot = ++m_turn % mostLatest);
        m_taken |= 1U << slot;
        m_latest[slot] = {size, address, block};
        return idAt<Slot>(slot);
    }
    void erase(Bytes size, Address address, BlockId block, Slot slot) {
        if (m_latest[indexOf(slot)].block == block)
            vacate(indexOf(slot));
        else
            eraseFromTree(size, address);
    }
    /// The first that is large enough for a size above 0. Its `block` is `noBlock` if there is none.
    [[nodiscard]] const FreeBlock& bestFor(Bytes size) const {
        static constexpr FreeBlock none{Bytes(INT64_MAX)};
        const auto first = m_tree.lower_bound({size});
        const FreeBlock& ofTree = first != m_tree.end() ? *first : none;
        // Without branches, which would often be guessed wrong: one that is too small wraps around, and so comes last.
        const auto rankOf = [size](const FreeBlock& block) {
            return __uint128_t{(block.size - size).bits()} << 64U | static_cast<std::uint64_t>(block.address);
        };
        __uint128_t least = rankOf(ofTree);
        unsigned better = 0; // a bit for each that beats all before it
#pragma GCC unroll 8
        for (std::size_t slot = 0; slot < mostLatest; ++slot) {
            better |= static_cast<unsigned>(rankOf(m_latest[slot]) < least) << slot;
            least = std::min(least, rankOf(m_latest[slot]));
        }
        return better != 0 ? m_latest[static_cast<std::size_t>(std::bit_width(better)) - 1] : ofTree;
    }
    [[nodiscard]] const absl::btree_set<FreeBlock>& inOrder() const {
        while (m_taken != 0) moveToTree(static_cast<std::size_t>(std::countr_zero(m_taken)));
        return m_tree;
    }

private:
    [[gnu::noinline]] void moveToTree(std::size_t slot) const {
        m_tree.insert(m_latest[slot]);
        vacate(slot);
    }
    void vacate(std::size_t slot) const {
        m_latest[slot] = {};
        m_taken &= ~(1U << slot);
    }
    [[gnu::noinline]] void eraseFromTree(Bytes size, Address address) { m_tree.erase({size, address}); }

    static constexpr std::size_t mostLatest = 8;
    mutable absl::btree_set<FreeBlock> m_tree;
    mutable std::array<FreeBlock, mostLatest> m_latest;
    mutable unsigned m_taken = 0; ///< a bit for each of the latest
    std::size_t m_turn = 0;
};

} // namespace hw
