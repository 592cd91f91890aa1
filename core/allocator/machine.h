#pragma once

#include "core/model/recording.h"

namespace hw {

/// An allocator's settings, and what it may take from the card.
struct Machine {
    AllocatorSettings settings;
    /// The card, less what lies outside the allocator. Nothing means no limit.
    std::optional<Bytes> room;
    /// A memory fraction, in bytes.
    std::optional<Bytes> cap;
    /// Only sets how many addresses an expandable segment reserves.
    std::optional<Bytes> card = {};

    [[nodiscard]] std::optional<Bytes> limit() const { return room && cap ? std::min(room, cap) : room ? room : cap; }
};

} // namespace hw
