#pragma once

#include "core/analysis/failures.h"

namespace hw {

/// Where a card's bytes were at one moment.
struct Budget {
    enum class Use : std::uint8_t { Allocated, Cached, OutsideAllocator, OtherProcesses, OutsideOrOther };
    struct Part {
        Use use = Use::Allocated;
        std::optional<Category> category; ///< of allocated bytes, where a trace tells
        Bytes bytes;

        [[nodiscard]] std::string_view key() const;
        [[nodiscard]] std::string_view label() const;
    };

    std::vector<Part> parts; ///< none is empty
    std::optional<Bytes> failedRequest;
    std::optional<Bytes> capacity; ///< the whole card
    std::optional<Bytes> usable;   ///< what the allocator could have reserved

    [[nodiscard]] Bytes used() const;
};

Budget budgetAt(const Failure& failure);
Budget budgetAt(const MemoryState& state);

} // namespace hw
