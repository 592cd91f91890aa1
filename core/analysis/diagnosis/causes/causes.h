#pragma once

#include "core/analysis/diagnosis/advice/advice.h"
#include "core/analysis/diagnosis/failure_context.h"
#include "core/analysis/diagnosis/risk/memory_trend.h"

namespace hw {

/// The blocks that a hypothesis blames. One that blames the same blocks as a more specific one gives way to it.
namespace blocks {
constexpr unsigned ofBatch = 1U << 0U;
constexpr unsigned beyondBatch = 1U << 1U;
constexpr unsigned ofEarlierSteps = 1U << 2U;
constexpr unsigned ofEarlierPasses = 1U << 3U;
constexpr unsigned ofCopy = 1U << 4U;
constexpr unsigned inUse = (1U << 5U) - 1;
constexpr unsigned cached = 1U << 5U;
} // namespace blocks

/// What a detector suspects. Whether that holds, and how sure it is, is for the judge to say.
struct Hypothesis : Explanation {
    Hypothesis(Cause suspected, Reason why, Change undone = {}, unsigned blamed = 0)
        : Explanation{.cause = suspected, .reason = std::move(why)}, remedy(std::move(undone)), owns(blamed) {}

    /// What would take the cause away. None where the failure itself states the cause.
    Change remedy;
    unsigned owns = 0;
    /// The failed request is among the blamed blocks, so the remedy at least avoids this failure.
    bool ownsFailedRequest = false;
};

using Detector = std::optional<Hypothesis>(const FailureContext& context);

// The kind or the size of the failure settles these.
Detector notDeviceMemory, engineReport, listedProcess, outsideAllocator, absurdRequest;
// Something out of the ordinary took memory.
Detector expertImbalance, outlierSample, longLoop, lengthGrowth, growingCache, keptFailure, leak, accumulation,
    transition, otherProcess, memoryCap;
// These remain when nothing did.
Detector hugeRequest, engineShare, failedRetry, fragmentation, stepChanged, tooLarge, longSampleBefore, undetermined;

/// A leak in a run that has not failed yet.
std::optional<Explanation> leakAhead(const Analysis& analysis, const MemoryTrend& trend);

} // namespace hw
