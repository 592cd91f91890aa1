#pragma once

#include "core/allocator/gap_tree.h"

namespace hw {

/// Stands in for the driver's choice of addresses, which matters only in that it breaks ties between free blocks.
class AddressSpace {
public:
    explicit AddressSpace(Address top) { m_gaps.set({Address{}, top}); }

    /// The preferred range if that is free, else the highest that fits, as the driver and mmap choose.
    Address take(Bytes size, std::optional<Address> preferred = std::nullopt);
    void giveBack(Address start, Bytes size);

private:
    Address cut(GapTree::Gap gap, Address start, Bytes size);

    GapTree m_gaps;
};

} // namespace hw
