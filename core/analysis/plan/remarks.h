#pragma once

#include "core/model/values.h"

#include <exception>

namespace hw {

/// What a plan or a what-if assumed, what is in doubt, or why there is no answer.
enum class RemarkKind : std::uint8_t {
    // What if.
    NotReproduced,
    StillGrowing,
    GpuSizeUnknown,
    EndingUnknown,
    EndingEstimated,
    NarrowFit,
    StartsLate,
    PoolsLeftOut,
    TraceCutOff,
    FailureInNoTrace,
    OnlyDigests,
    OutsideAsAtFailure,
    OutsideAssumed,
    AvailableFromRetries,
    FractionStays,
    CollectionNeedsFraction,
    ExpandableConflict,
    DoesNotApply,
    SomeSteps,
    FirstStepCompleted,
    NoPromise,
    Unmeasured,
    BatchUnknown,
    OtherRanksLeftOut,
    // Sweeps.
    NotAStraightLine,
    FailedBelowLine,
    FailedWithLess,
    FarBeyondSweep,
    StraightLine,
    FromTable,
    NeverRan,
    TooFewSteps,
    // Engines.
    BlocksAssumed,
    ShareAssumed,
    GpuSizeInferred,
    TrainerInferred,
    TrainerUnknown,
    ActivationsOutsideShare,
    // No answer.
    NeedsLengths,
    NeedsHistory,
    NeedsWholeStep,
    NeedsBatchShape,
    NothingFits,
    NeedsGpuSizeForFraction,
    NeedsGpuSize,
    NeedsTwoPeaks,
    NeedsPeak,
    PeaksDoNotRise,
    NeedsEngineLog,
    NeedsShare,
    EngineOverItsShare,
};

using Remark = Statement<RemarkKind>;

/// The inputs lack what the question needs.
class NoAnswer : public std::exception {
public:
    explicit NoAnswer(RemarkKind kind, Values values = {}) : reason{kind, std::move(values)} {}
    Remark reason;
};

} // namespace hw
