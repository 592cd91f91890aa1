#pragma once

#include "core/analysis/steps/step_summary.h"
#include "core/analysis/structure/size_model.h"

namespace hw {

/// What turns a batch's scale into lengths.
struct BatchShape {
    std::optional<double> scalePerToken;
    /// The samples of a micro-batch, if they are padded to the longest.
    std::optional<std::int64_t> rows;

    /// Nothing unless the scale is that of a whole number of them.
    [[nodiscard]] std::optional<Tokens> tokensAt(double scale) const;
};

/// What a log says that a step's tokens might be: with padding, in total, or the longest sample's.
using TokenCounts = std::array<std::optional<Tokens>, 3>;
TokenCounts tokenCountsOf(const LoggedStep* step, const RunFacts& facts);

/// From the token ids among the requests, else from the counts, of which each step has an entry.
BatchShape shapeOf(const SizeModel& model, std::span<const TokenCounts> counts);

/// Gives each step its batch's tokens, and its longest sample: the log's or, where that has no lengths, what the sizes
/// tell. Logged lengths also correct the rows. `logged` is null if the steps' numbers are not the log's.
void addLengths(std::span<StepSummary> steps, BatchShape& shape, const LoggedSteps* logged);

/// The rows of the step's largest batch, if it can be that of samples padded to the step's longest.
std::optional<std::int64_t> paddedRowsOf(const StepSummary& step);
std::optional<std::int64_t> paddedRowsOf(Tokens batch, Tokens longest);

} // namespace hw
