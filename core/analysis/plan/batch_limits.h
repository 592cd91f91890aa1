#pragma once

#include "core/analysis/plan/fit.h"

namespace hw {

/// The batches that a run's training step can take. They hold for a batch that begins with an empty cache.
struct BatchLimits {
    struct Limit {
        std::int64_t samples = 1;
        /// The length to which they may be padded, or the tokens of a pack. 0 if none fits.
        Tokens whole;
        /// The same for a part of a batch, which runs with the gradients and the results of another part in memory.
        Tokens part;
    };
    bool packed = false;
    std::vector<Limit> limits;       ///< by rising samples; a run that packs has one
    Tokens usualTokens;              ///< the most that a recorded pass had, with its padding
    std::int64_t lengthMultiple = 1; ///< to which the script pads
    bool keepsResults = false;       ///< of one step's pass, until the next has begun
    bool expandable = false;
    Bytes available;
    double headroom = 0;
    std::vector<Remark> notes;
};

/// The least of all devices that have a history. Throws NoAnswer.
BatchLimits batchLimitsOf(const Analysis& analysis, const HistoryLoader& historyOf, const FitQuestion& question,
                          const Progress& progress);

} // namespace hw
