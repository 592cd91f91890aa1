#pragma once

#include "core/allocator/allocations.h"

namespace hw {

/// The blocks in use, in address order. A block's neighbours are the nearest bits in a set of places.
class ActiveBlocks {
public:
    explicit ActiveBlocks(const BlockAddresses& addresses);

    [[nodiscard]] IdRange<Place> places() const { return m_blockAt.ids(); }
    [[nodiscard]] Place placeOf(AllocId block) const { return m_addresses.placeOf[block]; }
    [[nodiscard]] Address addressOf(Place place) const { return m_addresses.at[place]; }
    /// `noAllocation` if none.
    [[nodiscard]] AllocId blockAt(Place place) const { return m_blockAt[place]; }

    void prefetch(Place place) const {
        __builtin_prefetch(&m_blockAt[place]);
        __builtin_prefetch(&m_addresses.at[place]);
    }

    /// Replaces any block at its address.
    void add(AllocId block);
    void clear(Place place);

    /// The nearest places that have a block.
    [[nodiscard]] std::optional<Place> above(Place place) const { return nearest<true>(place); }
    [[nodiscard]] std::optional<Place> below(Place place) const { return nearest<false>(place); }

private:
    template <bool Upward> [[nodiscard]] std::optional<Place> nearest(Place place) const;

    const BlockAddresses& m_addresses;
    Column<Place, AllocId> m_blockAt;
    /// The first has a bit for each place, and each further one a bit for each word of the one before.
    std::vector<std::vector<std::uint64_t>> m_levels;
};

} // namespace hw
