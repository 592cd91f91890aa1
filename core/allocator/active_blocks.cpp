#include "core/allocator/active_blocks.h"

#include <bit>

namespace hw {
namespace {

constexpr std::size_t wordBits = 64;

std::uint64_t bitOf(std::size_t index) { return std::uint64_t{1} << (index % wordBits); }

} // namespace

ActiveBlocks::ActiveBlocks(const BlockAddresses& addresses) : m_addresses(addresses) {
    m_blockAt.values.assign(addresses.at.size(), noAllocation);
    for (std::size_t bits = m_blockAt.size(); m_levels.empty() || bits > 1; bits = m_levels.back().size())
        m_levels.emplace_back(bits / wordBits + 1);
}

void ActiveBlocks::add(AllocId block) {
    m_blockAt[placeOf(block)] = block;
    std::size_t index = indexOf(placeOf(block));
    for (std::vector<std::uint64_t>& level : m_levels) {
        const std::uint64_t word = level[index / wordBits];
        level[index / wordBits] = word | bitOf(index);
        if (word != 0) return;
        index /= wordBits;
    }
}

void ActiveBlocks::clear(Place place) {
    m_blockAt[place] = noAllocation;
    std::size_t index = indexOf(place);
    for (std::vector<std::uint64_t>& level : m_levels) {
        level[index / wordBits] &= ~bitOf(index);
        index /= wordBits;
        if (level[index] != 0) return;
    }
}

template <bool Upward> std::optional<Place> ActiveBlocks::nearest(Place place) const {
    const auto nearestBit = [](std::uint64_t word) {
        return static_cast<std::size_t>(Upward ? std::countr_zero(word) : 63 - std::countl_zero(word));
    };
    std::size_t index = indexOf(place);
    for (std::size_t level = 0; level < m_levels.size(); ++level, index /= wordBits) {
        const std::uint64_t lower = bitOf(index) - 1;
        const std::uint64_t beyond = m_levels[level][index / wordBits] & (Upward ? ~(lower | bitOf(index)) : lower);
        if (beyond == 0) continue;
        index = index / wordBits * wordBits + nearestBit(beyond);
        while (level > 0) index = index * wordBits + nearestBit(m_levels[--level][index]);
        return idAt<Place>(index);
    }
    return std::nullopt;
}

template std::optional<Place> ActiveBlocks::nearest<true>(Place) const;
template std::optional<Place> ActiveBlocks::nearest<false>(Place) const;

} // namespace hw
