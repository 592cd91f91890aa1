#pragma once

#include "core/allocator/machine.h"
#include "core/analysis/changes/prediction.h"
#include "core/analysis/trace/history.h"

namespace hw {

class Predictor;

/// What the step held at the failure beyond what its batch accounts for, request by request.
struct Surplus {
    Bytes bytes;
    Bytes inExperts;
    bool namedExperts = false; ///< else they are told by sizes that follow the data
    double ratio = 1;          ///< of its largest request
    Frame site;
};

/// The predictions about a failure that the causes need, since they are judged without the history.
struct Trials {
    Ending ending = Ending::Unknown;
    /// It follows the recorded reserved bytes through the failing step, and fails there too.
    bool reproduced = false;
    Machine machine;
    Bytes available;    ///< what the allocator could reserve on it
    Bytes memoryNeeded; ///< by the full step, as far as its ending is known
    /// How much more memory the step would have needed, as the allocator really lays it out.
    Bytes shortfall;
    bool inFirstStep = false; ///< or before it

    std::vector<Prediction> changes;  ///< for the step, each without one suspected cause
    std::vector<Prediction> settings; ///< for the run; none if no setting of the allocator could help
    std::optional<Surplus> surplus;

    std::optional<Tokens> batch; ///< the failing micro-batch
    std::optional<Tokens> longestSample;
    std::optional<Prediction> cap;   ///< a round one below that
    std::optional<Prediction> split; ///< of the failing batch alone
    /// Where the samples' lengths are unknown: the largest that the batch could have been, as a share and in tokens.
    std::optional<double> largestShare;
    std::optional<Tokens> largestBatch;

    /// Null if that change was not tried.
    [[nodiscard]] const Prediction* find(const Change& change) const;
};

/// What a failure's message says that the trace does not.
struct StatedMemory {
    std::optional<Bytes> free;    ///< for a profile, which lacks it
    std::optional<Bytes> allowed; ///< by a memory fraction
    std::optional<Bytes> gpuSize;
};

/// All that the causes need. Nothing if it is unknown how much was free.
std::optional<Trials> runTrials(const Predictor& predictor, const StatedMemory& stated);
/// Adds what only the advice needs: the longest sample, the cap and the split that fit. It takes many simulations.
void addBatchesThatFit(Trials& trials, const Predictor& predictor);

/// Tries the settings that may reduce the allocator's waste.
std::vector<Prediction> trySettings(const Predictor& predictor, const Machine& machine);

/// Nothing if no request is larger than its batch accounts for.
std::optional<Surplus> findSurplus(const Predictor& predictor);

} // namespace hw
