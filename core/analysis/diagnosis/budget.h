#pragma once

#include "core/analysis/diagnosis/failures.h"

namespace hw {

/// Where a GPU's bytes were at one moment.
struct Budget {
    enum class Use : std::uint8_t {
        Allocated,
        Rounding,
        PendingFrees,
        FreePieces,
        Stranded,
        GraphPools,
        FreeSegments,
        Cached, ///< the five before it, where nothing tells them apart
        OutsideAllocator,
        OtherProcesses,
        OutsideOrOther,
        Free,
        NotReserved, ///< the rest of the GPU, where nothing tells what was free
    };
    enum class NoteKind : std::uint8_t {
        StartsLate,
        PoolsAsleep,
        CountsMoreThanHeld,
        RestUnknown,
        ProcessInferred,
        GpuSizeUnknown,
        CountsMoreThanGpu
    };
    struct Part {
        Use use = Use::Allocated;
        std::optional<Category> category; ///< of allocated bytes, where a trace tells
        Bytes bytes;

        /// Else it is, or may be, free.
        [[nodiscard]] bool isUsed() const { return use != Use::Free && use != Use::NotReserved; }
    };

    std::vector<Part> parts; ///< none is empty; they add up to the capacity, or a note says why not
    Bytes sleeping;          ///< reserved by PyTorch's count, but not on the GPU, and so in no part
    std::optional<Bytes> failedRequest;
    std::optional<Bytes> capacity;          ///< the whole GPU
    std::optional<Bytes> usable;            ///< what the allocator could have reserved
    std::vector<Statement<NoteKind>> notes; ///< on what is unknown or inferred

    [[nodiscard]] Bytes used() const;
};

/// `capacity` is the GPU's size as the run's other inputs give it.
Budget budgetAt(const Failure& failure, std::optional<Bytes> capacity = std::nullopt);
Budget budgetAt(const MemoryState& state, std::optional<Bytes> capacity = std::nullopt);

} // namespace hw
