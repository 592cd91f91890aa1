#include "core/allocator/caching_allocator.h"

#include "core/allocator/rules.h"

namespace hw {

[[gnu::flatten]] BlockId CachingAllocator::allocate(Bytes request, StreamId stream, PoolId pool,
                                                    std::optional<Address> preferred) {
    const Bytes rounded = allocator::roundRequest(request, m_machine.settings);
    const bool small = rounded <= allocator::largestSmallRequest;
    const CacheId cache = m_blocks.cacheFor(pool, stream, small);
    if (!small && pool == defaultPool) m_blocks.countSearch();

    BlockId id = findCached(cache, rounded);
    if (id == noBlock) id = obtain(cache, rounded, preferred);
    if (id == noBlock) return noBlock;

    m_blocks.take(id);
    const Segment kind{.small = small, .expandable = m_blocks[id].expandable};
    const Bytes size = allocator::blockSizeFor(rounded, m_blocks[id].size, kind, m_machine.settings);
    if (size < m_blocks[id].size) m_blocks.put(m_blocks.split(id, size), Block::State::Free);
    m_allocated += size;
    return id;
}

[[gnu::noinline]] BlockId CachingAllocator::obtain(CacheId cache, Bytes rounded, std::optional<Address> preferred) {
    collectGarbage();
    BlockId id = grow(cache, rounded, preferred);
    m_feltLimit = m_feltLimit || id == noBlock;
    if (id == noBlock && releaseOversize(cache, rounded)) id = grow(cache, rounded, preferred);
    if (id != noBlock) return id;
    emptyCache();
    ++m_retries;
    return grow(cache, rounded, preferred);
}

void CachingAllocator::release(BlockId block) {
    if (!m_pending.insert(block).second) return;
    m_allocated -= m_blocks[block].size;
    m_blocks.put(block, Block::State::Pending);
}

[[gnu::flatten]] void CachingAllocator::free(BlockId block) {
    if (m_blocks[block].state == Block::State::Pending)
        m_pending.erase(block);
    else
        m_allocated -= m_blocks[block].size;
    m_blocks.put(block, Block::State::Free);
}

BlockId CachingAllocator::findCached(CacheId cache, Bytes rounded) const {
    FreeBlock best = m_blocks[cache].free.bestFor(rounded);
    if (best.block == noBlock) return noBlock;
    // The growing end of an expandable segment is spared while another block will do.
    if (m_blocks[best.block].expandable && reachOf(best.block) > best.size) {
        const auto& free = m_blocks[cache].free.inOrder();
        for (auto next = free.upper_bound(best);
             next != free.end() && m_blocks[best.block].expandable && reachOf(next->block) < reachOf(best.block);
             ++next)
            best = *next;
    }

    const AllocatorSettings& settings = m_machine.settings;
    if (!settings.maxSplitSize) return best.block;
    const Bytes tooLarge = rounded < *settings.maxSplitSize ? *settings.maxSplitSize : rounded + settings.maxRounding;
    return best.size < tooLarge ? best.block : noBlock;
}

BlockId CachingAllocator::grow(CacheId cache, Bytes rounded, std::optional<Address> preferred) {
    const Bytes size = allocator::segmentSizeFor(rounded, m_machine.settings);
    if (m_machine.cap && size > *m_machine.cap - m_reserved) return noBlock;
    if (m_machine.settings.expandableSegments) return growByPages(cache, rounded);
    if (!driverHas(size)) return noBlock;
    m_reserved += size;
    return m_blocks.addSegment(m_addresses.take(size, preferred), size, cache, false);
}

void CachingAllocator::collectGarbage() {
    const double threshold = m_machine.settings.collectionThreshold;
    if (!m_machine.cap || threshold <= 0) return;
    const Bytes target(static_cast<std::int64_t>(threshold * m_machine.cap->real()));
    if (m_reserved <= target) return;
    m_feltLimit = true;

    std::vector<BlockId> candidates;
    for (const CacheId cache : m_blocks.caches())
        if (!m_blocks[cache].small && m_blocks[cache].pool == defaultPool)
            for (const FreeBlock& entry : m_blocks[cache].free.inOrder())
                if (m_blocks[entry.block].isWholeSegment() && !m_blocks[entry.block].expandable)
                    candidates.push_back(entry.block);
    while (m_reserved > target && !candidates.empty()) {
        std::int64_t totalAge = 0;
        for (const BlockId id : candidates) totalAge += m_blocks.ageOf(id);
        std::vector<BlockId> young;
        for (const BlockId id : candidates)
            if (m_blocks.ageOf(id) * std::ssize(candidates) >= totalAge)
                releaseSegment(id);
            else
                young.push_back(id);
        candidates = std::move(young);
    }
}

bool CachingAllocator::releaseOversize(CacheId cache, Bytes rounded) {
    const std::optional<Bytes> oversize = m_machine.settings.maxSplitSize;
    if (!oversize || m_machine.settings.expandableSegments) return false;
    const auto& free = m_blocks[cache].free.inOrder();
    const Bytes wanted = std::max(rounded, *oversize);
    Bytes released;
    while (released < wanted && !free.empty()) {
        const auto enough = free.lower_bound({wanted});
        const FreeBlock entry = enough != free.end() ? *enough : *free.rbegin();
        if (entry.size < *oversize || !m_blocks[entry.block].isWholeSegment()) break;
        releaseSegment(entry.block);
        released += entry.size;
    }
    return released >= wanted;
}

void CachingAllocator::releaseSegment(BlockId whole) {
    m_reserved -= m_blocks[whole].size;
    m_addresses.giveBack(m_blocks[whole].address, m_blocks[whole].size);
    m_blocks.removeSegment(whole);
}

void CachingAllocator::emptyCache() {
    while (!m_pending.empty()) free(m_completed.emplace_back(*m_pending.begin()));
    for (const CacheId cache : m_blocks.caches()) {
        if (m_blocks[cache].pool != defaultPool) continue;
        const auto& free = m_blocks[cache].free.inOrder();
        const std::vector<FreeBlock> entries(free.begin(), free.end());
        for (const FreeBlock& entry : entries)
            if (m_blocks[entry.block].expandable)
                unmapPages(entry.block);
            else if (m_blocks[entry.block].isWholeSegment())
                releaseSegment(entry.block);
    }
}

std::vector<BlockId> CachingAllocator::adopt(std::span<const Segment> segments, std::span<const Use> uses) {
    std::vector<BlockId> ids(uses.size(), noBlock);
    // Cuts the lower part off a used block, and leaves `rest` at what remains, if anything does.
    const auto cut = [this](BlockId& rest, Bytes size) {
        return std::exchange(rest, size < m_blocks[rest].size ? m_blocks.split(rest, size) : noBlock);
    };
    const auto endOf = [this](BlockId id) { return m_blocks[id].address + m_blocks[id].size; };
    std::map<CacheId, BlockId> openRanges; // the part of each one that lies above its stretches so far
    std::size_t use = 0;
    for (const Segment& segment : segments) {
        const CacheId cache = m_blocks.cacheFor(segment.pool, segment.stream, segment.small);
        m_reserved += segment.size;
        BlockId rest = noBlock;
        if (segment.expandable) {
            BlockId& range = openRanges.try_emplace(cache, noBlock).first->second;
            if (range != noBlock && (segment.end() > endOf(range) || segment.address < m_blocks[range].address))
                m_blocks.put(std::exchange(range, noBlock), Block::State::Unmapped);
            if (range == noBlock) {
                range = m_blocks.addSegment(segment.address, std::max(segment.size, rangeOf(cache)), cache, true);
                m_addresses.take(m_blocks[range].size, segment.address); // so that later ranges lie below it
            }
            if (m_blocks[range].address < segment.address)
                m_blocks.put(cut(range, segment.address - m_blocks[range].address), Block::State::Unmapped);
            rest = cut(range, segment.size);
        } else {
            rest = m_blocks.addSegment(m_addresses.take(segment.size, segment.address), segment.size, cache, false);
        }
        Address at = segment.address;
        for (; use < uses.size() && uses[use].address < segment.end(); ++use) {
            const auto [address, size] = uses[use];
            if (rest == noBlock || address < at || size <= Bytes() || size > segment.end() - address) continue;
            if (at < address) m_blocks.put(cut(rest, address - at), Block::State::Free);
            ids[use] = cut(rest, size);
            m_allocated += size;
            at = address + size;
        }
        if (rest != noBlock) m_blocks.put(rest, Block::State::Free);
    }
    for (const auto& [cache, range] : openRanges)
        if (range != noBlock) m_blocks.put(range, Block::State::Unmapped);
    return ids;
}

} // namespace hw
