#pragma once

#include "core/model/units.h"

namespace hw {

/// One run of a sweep over a setting, such as the batch size.
struct SweepPoint {
    std::int64_t value = 0;
    bool failed = false;
    /// Of a failed run, the size that was not enough.
    std::optional<Bytes> peak;
    /// The peak only shows how far the failed run got. It may have had more memory, and may need any amount.
    bool peakIsPartial = false;
};

} // namespace hw
