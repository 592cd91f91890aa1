#pragma once

#include "core/analysis/diagnosis/analysis.h"

namespace hw {

/// What a run needs as it is, on the device that its verdict is about, and what it has.
struct MemoryNeed {
    std::optional<Bytes> bytes;
    bool isLowerBound = false; ///< the rest of a failed step is unknown
    std::optional<Bytes> available;
};

MemoryNeed memoryNeedOf(const Analysis& analysis);

} // namespace hw
