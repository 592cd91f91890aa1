#pragma once

#include "core/allocator/free_blocks.h"

#include <set>

namespace hw {

enum class CacheId : std::uint32_t {};

struct Block {
    /// A pending block is freed, but another stream may still use it.
    enum class State : std::uint8_t { Free, Used, Pending, Unmapped };

    Address address{};
    Bytes size;
    CacheId cache{};
    State state = State::Used;
    bool expandable = false;
    FreeBlocks::Slot slot{};
    Address rangeStart{};       ///< from which pages are counted
    BlockId previous = noBlock; ///< within its segment
    BlockId next = noBlock;
    std::int64_t freeSince = 0; ///< in searches of its cache

    [[nodiscard]] bool isWholeSegment() const { return previous == noBlock && next == noBlock; }
};

/// The blocks that can serve one stream's small or large requests in one pool.
struct Cache {
    PoolId pool{};
    StreamId stream{};
    bool small = false;
    FreeBlocks free;
    std::set<std::pair<Address, BlockId>> unmapped;
};

/// Blocks, linked within their segments. Those that are free or unmapped are listed in their caches, and merge.
class BlockList {
public:
    const Block& operator[](BlockId id) const { return m_blocks[id]; }
    const Cache& operator[](CacheId id) const { return m_caches[id]; }
    [[nodiscard]] IdRange<CacheId> caches() const { return m_caches.ids(); }
    CacheId cacheFor(PoolId pool, StreamId stream, bool small);

    /// A new segment of one used block.
    BlockId addSegment(Address address, Bytes size, CacheId cache, bool expandable);
    void removeSegment(BlockId whole);

    /// Makes a block used, which takes it out of its cache.
    void take(BlockId id);
    /// Cuts a used block in two used ones, and returns the upper. The lower keeps the id.
    BlockId split(BlockId id, Bytes lowerSize);
    /// Gives a used or pending block another state. If that is free or unmapped, it absorbs like neighbours.
    void put(BlockId id, Block::State state);

    /// The clock by which garbage collection tells a free block's age.
    void countSearch() { ++m_searches; }
    [[nodiscard]] std::int64_t ageOf(BlockId id) const { return m_searches - m_blocks[id].freeSince; }

private:
    BlockId newBlock();
    void absorb(BlockId id, BlockId neighbour);

    Column<BlockId, Block> m_blocks;
    std::vector<BlockId> m_spare;
    Column<CacheId, Cache> m_caches;
    std::map<std::tuple<PoolId, StreamId, bool>, CacheId> m_cacheIds;
    std::int64_t m_searches = 0;
};

} // namespace hw
