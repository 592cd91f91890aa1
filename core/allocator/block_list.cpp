#include "core/allocator/block_list.h"

#include <utility>

namespace hw {

CacheId BlockList::cacheFor(PoolId pool, StreamId stream, bool small) {
    for (const CacheId id : IdRange<CacheId>{{}, std::min(caches().limit, CacheId{2})}) // most traces have no others
        if (const Cache& cache = m_caches[id]; cache.small == small && cache.stream == stream && cache.pool == pool)
            return id;
    const auto [entry, added] = m_cacheIds.try_emplace({pool, stream, small});
    if (added) entry->second = m_caches.add({pool, stream, small, {}, {}});
    return entry->second;
}

BlockId BlockList::newBlock() {
    if (m_spare.empty()) return m_blocks.add({});
    const BlockId id = m_spare.back();
    m_spare.pop_back();
    return id;
}

BlockId BlockList::addSegment(Address address, Bytes size, CacheId cache, bool expandable) {
    const BlockId id = newBlock();
    m_blocks[id] = {.address = address, .size = size, .cache = cache, .expandable = expandable, .rangeStart = address};
    return id;
}

void BlockList::removeSegment(BlockId whole) {
    take(whole);
    m_spare.push_back(whole);
}

void BlockList::take(BlockId id) {
    Block& block = m_blocks[id];
    if (block.state == Block::State::Free) m_caches[block.cache].free.erase(block.size, block.address, id, block.slot);
    if (block.state == Block::State::Unmapped) m_caches[block.cache].unmapped.erase({block.address, id});
    block.state = Block::State::Used;
}

BlockId BlockList::split(BlockId id, Bytes lowerSize) {
    const BlockId added = newBlock();
    Block& lower = m_blocks[id];
    Block& upper = m_blocks[added];
    // Field by field, since a copy of the whole would have to wait for the fields that were just written.
    upper.address = lower.address + lowerSize;
    upper.size = std::exchange(lower.size, lowerSize) - lowerSize;
    upper.cache = lower.cache;
    upper.state = Block::State::Used;
    upper.expandable = lower.expandable;
    upper.rangeStart = lower.rangeStart;
    upper.previous = id;
    upper.next = std::exchange(lower.next, added);
    if (upper.next != noBlock) m_blocks[upper.next].previous = added;
    return added;
}

void BlockList::put(BlockId id, Block::State state) {
    Block& block = m_blocks[id];
    block.state = state;
    if (state == Block::State::Pending) return;
    if (block.previous != noBlock && m_blocks[block.previous].state == state) absorb(id, block.previous);
    if (block.next != noBlock && m_blocks[block.next].state == state) absorb(id, block.next);
    block.freeSince = m_searches;
    if (state == Block::State::Free)
        block.slot = m_caches[block.cache].free.insert(block.size, block.address, id);
    else
        m_caches[block.cache].unmapped.emplace(block.address, id);
}

void BlockList::absorb(BlockId id, BlockId neighbour) {
    take(neighbour);
    Block& block = m_blocks[id];
    const Block& other = m_blocks[neighbour];
    block.size += other.size;
    if (neighbour == block.previous) {
        block.address = other.address;
        block.previous = other.previous;
        if (block.previous != noBlock) m_blocks[block.previous].next = id;
    } else {
        block.next = other.next;
        if (block.next != noBlock) m_blocks[block.next].previous = id;
    }
    m_spare.push_back(neighbour);
}

} // namespace hw
