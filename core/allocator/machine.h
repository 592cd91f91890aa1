#pragma once

#include "core/model/recording.h"

namespace hw {

/// An allocator's settings, and what it may take from the GPU.
struct Machine {
    AllocatorSettings settings;
    /// The GPU, less what lies outside the allocator. Nothing means no limit.
    std::optional<Bytes> available;
    /// A memory fraction, in bytes.
    std::optional<Bytes> cap;
    /// Only sets how many addresses an expandable segment reserves.
    std::optional<Bytes> gpuSize = {};

    [[nodiscard]] std::optional<Bytes> limit() const {
        return available && cap ? std::min(available, cap) : available ? available : cap;
    }
    /// With more or less memory, of the kind that limits it.
    [[nodiscard]] Machine limitedTo(Bytes memory) const {
        const Bytes more = memory - limit().value_or(memory);
        return {settings, available ? *available + more : memory, cap ? std::optional(*cap + more) : std::nullopt,
                gpuSize};
    }
};

} // namespace hw
