#include "core/allocator/address_space.h"

namespace hw {

Address AddressSpace::take(Bytes size, std::optional<Address> preferred) {
    if (const auto gap = preferred ? m_gaps.lastUpTo(*preferred) : std::nullopt;
        gap && *preferred < gap->end && gap->end - *preferred >= size)
        return cut(*gap, *preferred, size);
    if (const auto gap = m_gaps.highestThatHolds(size)) return cut(*gap, gap->end + (Bytes() - size), size);
    return {}; // beyond any real GPU; such segments merely tie
}

Address AddressSpace::cut(GapTree::Gap gap, Address start, Bytes size) {
    if (gap.start == start)
        m_gaps.erase(start);
    else
        m_gaps.set({gap.start, start});
    if (start + size < gap.end) m_gaps.set({start + size, gap.end});
    return start;
}

void AddressSpace::giveBack(Address start, Bytes size) {
    Address end = start + size;
    if (const auto next = m_gaps.lastUpTo(end); next && next->start == end) {
        end = next->end;
        m_gaps.erase(next->start);
    }
    const auto previous = start == Address{} ? std::nullopt : m_gaps.lastUpTo(start + Bytes(-1));
    m_gaps.set({previous && previous->end == start ? previous->start : start, end});
}

} // namespace hw
