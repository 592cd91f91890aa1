#pragma once

#include "core/model/units.h"

#include <vector>

namespace hw {

struct Analysis;

/// Which ranks failed before all others: more than one where nothing tells their order.
struct FirstFailure {
    std::vector<int> ranks;
    std::optional<StepNumber> step;
    std::size_t failedRanks = 0;
    bool othersLackRank = false; ///< some failure names no rank, and may have come earlier
};

/// The peaks of allocated bytes in one step, across the ranks of one role.
struct RankStep {
    StepNumber number = 0;
    int heaviest = 0;
    Bytes most;
    Bytes median;
    Bytes least;
    std::size_t ranks = 0; ///< whose traces have it
    bool complete = false; ///< on all ranks of the role
};

/// Why ranks that do the same work have different peaks. It is inferred.
enum class Imbalance : std::uint8_t { Unknown, None, Data, Constant, Both };

struct RoleName {
    enum class Kind : std::uint8_t { Only, Unknown, Group, FirstStage, MiddleStages, LastStage };
    Kind kind = Kind::Only;
    std::size_t number = 0; ///< of a group, from 1
};

/// Ranks that run the same code, as those of one pipeline stage do.
struct RankRole {
    RoleName name;
    std::vector<int> ranks;
    Bytes peakAllocated;
    int fullest = 0;
    bool stepsAligned = true; ///< else a number means different steps on different ranks, and `steps` is empty
    std::vector<RankStep> steps;

    Imbalance imbalance = Imbalance::Unknown;
    /// The part of the gap between ranks that is there in every step, and the ranks at its upper end.
    std::optional<Bytes> constantGap;
    std::vector<int> constantlyHeavier;
    /// The rest of the gap, in the median step.
    std::optional<Bytes> varyingGap;
};

/// A sign that several ranks hold memory on one GPU.
struct SharedGpu {
    enum class Sign : std::uint8_t {
        StraySegments, ///< ranks hold memory there beside that on their own GPUs
        SameNumber,    ///< all ranks give their GPU one number, which may yet be a different GPU for each
        Contexts,      ///< a failure's message lists processes of about a CUDA context's size
    };
    Sign sign = Sign::StraySegments;
    std::optional<int> device;
    std::vector<int> ranks; ///< empty for contexts
    std::size_t processes = 0;
    Bytes largest; ///< that any one of them holds
};

/// How the ranks of a run differ. All is empty for a run of one rank with its GPU to itself.
struct Ranks {
    std::optional<FirstFailure> firstFailure;
    std::vector<RankRole> roles; ///< of the ranks with traces, if there are several
    std::vector<SharedGpu> sharedGpus;
};

/// Needs the analysis's devices, failures, logged steps and budget, and no history.
Ranks ranksOf(const Analysis& analysis);

} // namespace hw
