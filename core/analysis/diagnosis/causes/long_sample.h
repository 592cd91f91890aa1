#pragma once

#include "core/analysis/diagnosis/failure_context.h"

namespace hw {

/// The failing step's longest sample, as the logs know it.
struct LongSample {
    const LoggedStep* step = nullptr;
    const Sample* sample = nullptr; ///< null without a per-sample file
    Tokens tokens;
    /// Among the earlier steps' longest, if any is logged.
    std::optional<OutlierScore> score;
    std::optional<double> timesTypical;
    /// The step's other samples are far shorter. False if they are unknown.
    bool alone = false;
    /// The samples that share its micro-batch, itself included, if that was padded to its length.
    std::optional<std::int64_t> paddedRows;

    /// Against the earlier steps. A log of one step has only its own logged maximum, or its next longest sample.
    [[nodiscard]] double timesUsual() const;
    [[nodiscard]] bool standsOut() const;
    /// Over its own step's median or mean, if no earlier step is logged and that is many times.
    [[nodiscard]] std::optional<double> timesItsStep() const;
};

/// Nothing if the logs have no length for the failing work, or none that its micro-batch can hold.
std::optional<LongSample> findLongSample(const FailureContext& context, std::optional<Tokens> batchTokens);

/// The same of the step before, in a log that prints a step's lengths only once it has finished.
std::optional<LongSample> findLongSampleBefore(const FailureContext& context);

/// The longest that the failing micro-batch's longest sample could have been, for the whole step to finish on every
/// rank that failed.
std::optional<Tokens> longestThatFits(const Analysis& analysis);

} // namespace hw
