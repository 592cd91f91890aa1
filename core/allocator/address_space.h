#pragma once

#include "core/model/units.h"

#include <map>

namespace hw {

/// Stands in for the driver's choice of addresses, which matters only in that it breaks ties between free blocks.
class AddressSpace {
public:
    explicit AddressSpace(Address top) { m_gaps[Address{}] = top; }

    /// The preferred range if that is free, else the highest that fits, as the driver and mmap choose.
    Address take(Bytes size, std::optional<Address> preferred = std::nullopt);
    void giveBack(Address start, Bytes size);

private:
    using Gaps = std::map<Address, Address>; ///< from start to end
    Address cut(Gaps::iterator gap, Address start, Bytes size);

    Gaps m_gaps;
};

} // namespace hw
