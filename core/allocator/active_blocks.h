#pragma once

#include "core/allocator/allocations.h"

namespace hw {

/// The blocks in use, in address order. A trace uses few addresses again and again, so they are ranked once, and a
/// block's neighbours are then the nearest bits in a set.
class ActiveBlocks {
public:
    /// An address, by its rank.
    enum class Place : std::uint32_t {};

    explicit ActiveBlocks(const Allocations& blocks);

    [[nodiscard]] IdRange<Place> places() const { return m_addresses.ids(); }
    [[nodiscard]] Place placeOf(AllocId block) const { return m_placeOfBlock[block]; }
    [[nodiscard]] Address addressOf(Place place) const { return m_addresses[place]; }
    /// `noAllocation` if none.
    [[nodiscard]] AllocId blockAt(Place place) const { return m_blockAt[place]; }

    /// Replaces any block at its address.
    void add(AllocId block);
    void clear(Place place);

    /// The nearest places that have a block.
    [[nodiscard]] std::optional<Place> above(Place place) const { return nearest<true>(place); }
    [[nodiscard]] std::optional<Place> below(Place place) const { return nearest<false>(place); }

private:
    template <bool Upward> [[nodiscard]] std::optional<Place> nearest(Place place) const;

    Column<AllocId, Place> m_placeOfBlock;
    Column<Place, Address> m_addresses;
    Column<Place, AllocId> m_blockAt;
    /// The first has a bit for each place, and each further one a bit for each word of the one before.
    std::vector<std::vector<std::uint64_t>> m_levels;
};

} // namespace hw
