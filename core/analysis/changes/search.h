#pragma once

#include "core/analysis/changes/predictor.h"

namespace hw {

using Holds = std::function<bool(std::int64_t value)>;

/// A value that holds, next to one that does not.
std::int64_t bisect(std::int64_t holding, std::int64_t failing, const Holds& holds);

/// The one search for the largest length, batch or setting that fits. Fragmentation lets a value fit by luck above one
/// that fails, so the answer lies below the first failure. `mayFit` is a quick test that only larger values fail, and
/// `start` a value of about the right size. 0 if nothing fits, and nothing if no value is too large. Two threads may
/// call `fits` at once.
std::optional<std::int64_t> largestThatFits(std::int64_t start, const Holds& mayFit, const Holds& fits);

/// The largest amount of a change with which a run is sure to fit, beside others. The machine must have a limit.
std::optional<std::int64_t> largestThatFits(const Predictor& predictor, Change start, const Machine& machine,
                                            const Changes& others = {});

/// The longest that the deciding step's longest sample could be. Nothing if its length is unknown, or none fits.
std::optional<Tokens> longestThatFits(const Predictor& predictor, const Changes& changes, const Machine& machine);

/// A round cap that lies safely below the longest sample that fits, and is sure to fit itself.
std::optional<Prediction> capBelow(const Predictor& predictor, Tokens longest, const Machine& machine);

/// The fewest parts with which the batches that failed are sure to fit, while all others stay whole.
std::optional<Prediction> splitThatFits(const Predictor& predictor, const Machine& machine);

/// What changes cost over a whole run, as a share of its time. `reach` is the share of the steps that they slow, or of
/// the samples that they cut.
double priceOf(const Changes& changes, Cost cost, std::optional<double> slowdown, double reach = 1);

struct SearchLimits {
    std::vector<Change::Kind> without;
    std::size_t options = 3;
    /// Tensors that the search may go through, so that a large step gets a shorter one.
    std::size_t effort = 0;
};

/// The cheapest sets of changes that fit, none of which has a change to spare. If there is none, the one that comes
/// nearest. The machine must have a limit.
std::vector<Prediction> cheapestThatFit(const Predictor& predictor, const Machine& machine, const SearchLimits& limits);

/// The changes that save something by themselves, the most for the least first.
std::vector<Prediction> bestSavings(const Predictor& predictor);

/// What a run holds without need, the largest first. Each is as large as what its cure would save.
std::vector<Waste> findWaste(const Predictor& predictor);

} // namespace hw
