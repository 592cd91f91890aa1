#pragma once

#include "core/allocator/address_space.h"
#include "core/allocator/block_list.h"
#include "core/allocator/machine.h"

#include <utility>

namespace hw {

/// PyTorch's caching allocator for one device, without the memory.
class CachingAllocator {
public:
    CachingAllocator(const Machine& machine, Address top) : m_machine(machine), m_addresses(top) {}

    struct Use {
        Address address{};
        Bytes size;
    };
    /// Takes over segments and the blocks in use, both in address order. Returns an id for each of the blocks.
    std::vector<BlockId> adopt(std::span<const Segment> segments, std::span<const Use> uses);

    /// Returns `noBlock` if memory ran out. A new segment gets the preferred address where that is free.
    BlockId allocate(Bytes request, StreamId stream = {}, PoolId pool = defaultPool,
                     std::optional<Address> preferred = std::nullopt);
    /// The owner lets go, while another stream may still use the block.
    void release(BlockId block);
    void free(BlockId block);
    /// Gives back to the driver what is wholly free in the default pool.
    void emptyCache();

    /// A flush waits for all pending frees. This returns those that it completed since the last call.
    std::vector<BlockId> takeCompleted() { return std::exchange(m_completed, {}); }
    void setAvailable(std::optional<Bytes> available) { m_machine.available = available; }

    [[nodiscard]] const Block& block(BlockId id) const { return m_blocks[id]; }
    [[nodiscard]] Bytes allocated() const { return m_allocated; }
    [[nodiscard]] Bytes reserved() const { return m_reserved; }
    [[nodiscard]] int retries() const { return m_retries; }
    /// Whether it was ever refused memory, or collected garbage.
    [[nodiscard]] bool feltLimit() const { return m_feltLimit; }

private:
    [[nodiscard]] BlockId findCached(CacheId cache, Bytes rounded) const;
    /// Asks the driver. If that refuses, it gives back cached memory and asks again.
    BlockId obtain(CacheId cache, Bytes rounded, std::optional<Address> preferred);
    BlockId grow(CacheId cache, Bytes rounded, std::optional<Address> preferred);
    void collectGarbage();
    bool releaseOversize(CacheId cache, Bytes rounded);
    void releaseSegment(BlockId whole);
    [[nodiscard]] bool driverHas(Bytes size) const {
        return !m_machine.available || size <= *m_machine.available - m_reserved;
    }

    // In expandable_segments.cpp.
    [[nodiscard]] Bytes pageOf(CacheId cache) const;
    [[nodiscard]] Bytes rangeOf(CacheId cache) const;
    [[nodiscard]] Bytes reachOf(BlockId block) const;
    BlockId placeToGrow(CacheId cache, Bytes rounded);
    BlockId growByPages(CacheId cache, Bytes rounded);
    bool mapPages(BlockId unmapped, Bytes size);
    void unmapPages(BlockId id);

    Machine m_machine;
    AddressSpace m_addresses;
    BlockList m_blocks;
    std::set<BlockId> m_pending;
    std::vector<BlockId> m_completed;
    Bytes m_allocated;
    Bytes m_reserved;
    int m_retries = 0;
    bool m_feltLimit = false;
};

} // namespace hw
