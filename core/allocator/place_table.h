#pragma once

#include "core/base/progress.h"
#include "core/model/recording.h"

namespace hw {

/// An address of a block, by its rank among all of a recording's. A trace uses few again and again, so tables by
/// place are small, and need no hashing.
enum class Place : std::uint32_t {};

struct PlaceTable {
    Column<Place, Address> addresses;
    /// The first event that names each, or `never` if only the final blocks do.
    Column<Place, EventId> firstEvent;

    /// The address must be one of them.
    [[nodiscard]] Place of(Address address) const;
};

/// Fills `placeOfEvent` for the events of blocks. It is the caller's column for their blocks, so that no second one
/// of that length is needed. It counts each event twice.
PlaceTable findPlaces(const Recording& recording, Column<EventId, AllocId>& placeOfEvent, const Progress& progress);

} // namespace hw
