#pragma once

#include "core/analysis/trace/threshold.h"

/// The numbers that decide a result. robustness_test.cpp and promises_test.cpp move them by a quarter.
namespace hw::threshold {

using enum Threshold::Stage;
using enum Threshold::Edge;

// Any cause.

/// Share of the available memory. Less than this decides nothing, and is not worth a mention.
inline Threshold significantShare{0.05, InVerdict};
/// Share of the available memory that the rest of a step may still need, where nothing shows how it would go on.
inline Threshold restOfStep{1.0 / 6, InVerdict};
/// Share of a step's need. Steps that run the same code on the same batch differ by less.
inline Threshold stepSpread{0.1, InVerdict};
/// Share of the GPU from which one request, or what a failed step left behind, is large.
inline Threshold largeShare{0.1, InVerdict};
/// Times. A cause stands clear of the next if it took this much more memory.
inline Threshold clearLead{2, InVerdict};

// A batch against its neighbours.

/// Steps. Further back, the data may have been different.
inline Threshold neighbourSteps{16, InDigest};
/// Steps. Fewer say little about what is usual.
inline Threshold fewNeighbours{3, InDigest};
/// Times the median of the neighbours. Ordinary data seldom reaches it.
inline Threshold outlierOverMedian{2, InDigest};
/// Times the largest neighbour, so that the top of a wide spread is no outlier.
inline Threshold outlierOverLargest{1.3, InDigest};
/// Times the neighbours' trend, so that the next of a rising series is no outlier.
inline Threshold outlierOverTrend{1.6, InVerdict};
/// Times the usual size. No spread of ordinary data explains it, even if little is known of that spread.
inline Threshold clearOutlier{3, InVerdict};
/// Times the usual length. A sample this long is to blame even if nothing ties it to the failed request.
inline Threshold overwhelmingOutlier{4, InVerdict};
/// Times the median length of its own step, where no other step is logged. A usual longest is a few times that.
inline Threshold outlierWithinStep{5, InVerdict};
/// Times the usual size, from which a tensor counts as having grown.
inline Threshold grownTensor{1.5, InVerdict};
/// Share of a surplus that may lie outside the experts, if they are to blame for it.
inline Threshold outsideExperts{0.2, InVerdict};

// Trends.

/// Share of the first size by which batches, or the steps' own needs, must have risen.
inline Threshold leastRise{0.25, InVerdict};
/// Share of all pairs of steps that may fall in a rising series of lengths, which are noisy.
inline Threshold fallsInLengths{0.3, InVerdict};
/// The same for memory, and for a short series, which chance orders more easily.
inline Threshold fallsInMemory{0.125, InVerdict};

// Leaks and loops.

/// Steps. In fewer, a leak can hide, and a warm-up can look like one.
inline Threshold stepsToSeeALeak{7, InDigest};
/// Steps that must each leave something behind, for a leak in a run that did not fail.
inline Threshold leakingSteps{4, InDigest};
/// Bytes a step or a pass. Less is bookkeeping, such as a list of losses, and would take a million steps to matter.
inline Threshold leastKept{64 * 1024, InDigest};
/// Share of the memory in use. Slower drifts, and cycles that the collector keeps smaller, are no danger.
inline Threshold harmlessDrift{0.02, InVerdict};
/// Share of a loop's passes or of a run's steps that may break the pattern of a leak.
inline Threshold irregularPasses{0.2, InDigest};
/// Share of the memory in use, from which a KV cache or a loop's results are what filled the GPU.
inline Threshold dominantShare{0.25, InVerdict};
/// Share of a leak that other sites must have, if a kept tensor is to hold its whole graph.
inline Threshold restOfGraph{0.1, InVerdict};
/// Share of the parameters' bytes. A smaller leftover is no copy of the state.
inline Threshold leastCopy{0.25, InDigest};

// The risk of a run that has not failed.

/// Standard errors by which a series must rise. A followed run is tested again at every step, so it takes many.
inline Threshold sureRise{5, InVerdict};
/// Share of the usual rise that each quarter of a steady one must have, and its very end.
inline Threshold leastOfSteadyRise{0.35, InVerdict};
/// Shares by which a leak's rate, and that of the lengths, may change beyond what their noise explains.
inline Threshold leakRateError{0.03, InVerdict};
inline Threshold growthRateError{0.08, InVerdict};
/// Times as often as the next lower ones that the highest length must come, to be a cap.
inline Threshold tiesOfCap{3, InVerdict};
/// Rises of a running peak in the later half of a run. Chance alone makes fewer than one.
inline Threshold risesOfRunningPeak{5, InVerdict};
/// Times the steps seen, within which a failure counts as a risk. Lengths are foreseen less far than a leak.
inline Threshold horizonOfLengths{4, InVerdict};
inline Threshold horizonOfLeak{1000, InVerdict};
/// Steps. Fewer say nothing about rare lengths.
inline Threshold stepsToSeeATail{30, InVerdict};
/// Shares of the available memory that the allocator wastes at most when a run fails: in expandable segments, and else.
inline Threshold wasteIfExpandable{0.03, InVerdict};
inline Threshold wasteAtFailure{0.35, InVerdict};
/// The chance that the failure comes before the range that is given, and that it comes after it.
inline Threshold outsideRange{0.02, InVerdict};

// Fragmentation.

/// Share of the available memory that even expandable segments waste.
inline Threshold unavoidableWaste{0.02, InVerdict};
/// Share of the available memory that must be to spare at the failed request, if the rest of the step is unknown.
inline Threshold spareIfUnknown{0.3, InVerdict};

// Other holders.

/// Bytes that the CUDA context and the libraries usually take, outside the allocator.
inline Threshold usualContext{1 << 30, InDigest};
/// Share of the GPU that they and NCCL's buffers can take at most.
inline Threshold largestContext{1.0 / 12, InVerdict};
/// Share of the reserved bytes, below which the cache may not be what left a library without memory.
inline Threshold littleCache{0.1, InVerdict};
/// Bytes. No GPU has this much, though attention over a very long sample can ask for it in earnest.
inline Threshold beyondAnyGpu{0x1p40, InVerdict};
/// Bytes. No real work asks for this much.
inline Threshold beyondAnyWork{0x1p46, InVerdict};
/// Share of the available memory. A step that leaves less is a near miss.
inline Threshold nearMiss{0.1, InVerdict};

/// Share of the peak that waste must add to be listed.
inline Threshold leastWaste{0.02, InDigest};

// Promises that a change fits. Each is a share of the demand, and adds to the change's own margin.

/// By which the allocator may waste more than in any simulated layout, or less, once the requests differ a little.
/// With exactChangeError, it only just covers the worst rerun. Any more would refuse a tenth of the changes that fit.
inline Threshold unluckyLayout{0.05, InPromise, Sharp};
inline Threshold luckyLayout{0.02, InPromise};
/// Layouts that are tried beside the first, and the share by which their batches may be smaller.
inline Threshold otherLayouts{3, InPromise};
inline Threshold batchJitter{0.03, InPromise};
/// For a first step that the model completes.
inline Threshold completedStepError{0.03, InPromise};
/// For checkpointing layers of several sizes. A framework may wrap other calls than those that were taken for layers.
inline Threshold unevenLayersError{0.2, InPromise};
/// For a larger batch of samples whose lengths vary.
inline Threshold largerBatchError{0.1, InPromise};
/// For a failed step whose rest has sizes that no rule accounts for.
inline Threshold guessedStepError{0.1, InPromise};

/// For another length, where the layout is known and only the rules of the sizes may be off.
inline Threshold sizeRuleError{0.005, InPromise};
// Each change's own. docs/accuracy.md has the errors that they come from.
/// For a change that only removes tensors, frees them earlier or divides them. See unluckyLayout.
inline Threshold exactChangeError{0.01, InPromise, Sharp};
/// For one that resizes the batch, or keeps what was recomputed.
inline Threshold resizeError{0.02, InPromise};
/// For one that has to guess when code that never ran would free its tensors.
inline Threshold lifetimeError{0.04, InPromise};
inline Threshold fusedAttentionError{0.04, InPromise};
inline Threshold shardError{0.05, InPromise};
inline Threshold bf16Error{0.12, InPromise};
/// For one that alters which tensors there are.
inline Threshold roughChangeError{0.15, InPromise};
/// Share of its demand that a failed step may hold beyond any whole step, and still get a promise.
inline Threshold unlikeOtherSteps{0.05, InPromise};

// Searches.

/// Share of a run's peak by which a sweep's other runs may mispredict it.
inline Threshold sweepError{0.03, InSearch};
/// Share of the available memory. A fit with retries that leaves less gets a warning.
inline Threshold narrowFit{0.01, InSearch};
/// Share of a value that fits, within which below it another may fail for fragmentation.
inline Threshold reachOfLuck{0.25, InSearch};
/// Values that are tried there.
inline Threshold triesForLuck{12, InSearch};
/// Share of the longest sample that fits, which an advised cap leaves unused.
inline Threshold headroomOfCap{0.05, InSearch};
/// Shares of the demand that the allocator is expected to waste, in a search's first round and in its second.
inline Threshold usualWaste{0.05, InSearch};
inline Threshold highWaste{0.2, InSearch};
/// Share of a step's time that the user's work on one change counts as.
inline Threshold troubleOfChange{0.1, InSearch};
/// The same for any change that slows a step, on top of its estimate.
inline Threshold leastSlowdown{0.1, InSearch};
/// The same for other numerics, which have to be tried out.
inline Threshold priceOfNumerics{3, InSearch};
/// The same for cutting every sample. To cut one in 100 then counts as much as steps that are 20% slower.
inline Threshold priceOfLostData{20, InSearch};
/// Share of the demand that a change with a cost must save, to be advised to a run that did not fail.
inline Threshold leastCostlySaving{0.05, InSearch};

// The table of the step.

/// Requests before a model's first that are its inputs, at most.
inline Threshold mostInputs{6, InDigest};
/// Requests that a line must make to be a layer outside the loop over the others.
inline Threshold requestsOfLoneLayer{16, InDigest};
/// Share of a layer's results that it keeps, at least, when gradients are on.
inline Threshold savedInGraph{0.2, InDigest};
/// Times. A norm's statistics and a mask are smaller than a result by more.
inline Threshold resultOverStatistics{16, InDigest};
/// Bytes. Smaller weights are those of norms and biases.
inline Threshold smallestMatrix{256 * 1024, InDigest};
/// Bytes. A loss on less has no logits.
inline Threshold smallestLogits{4 << 20, InDigest};
/// Share of the largest logits that their copy in half precision exceeds, though it may be shifted.
inline Threshold narrowestLogits{0.4, InDigest};
/// Tokens of a row, at least; and where only the positions show it, since rotary embeddings make such tensors too.
inline Threshold shortestRow{16, InDigest};
inline Threshold shortestRowByPositions{128, InDigest};
/// Samples of a batch without tokens, at most.
inline Threshold mostRows{4096, InDigest};
/// Times. Such a sample is larger than its label by more.
inline Threshold inputOverLabel{256, InDigest};
/// Times its convolution's input and result together. A larger workspace is no copy of them in another layout.
inline Threshold workspaceOverOperands{2, InDigest};
/// Sizes that one line asks for in a pass, from which they may follow a router's choices.
inline Threshold sizesOfRouting{6, InDigest};

// The size model.

/// Bytes. Smaller requests are scalars and bookkeeping, which say nothing about the batch.
inline Threshold smallestTensor{4096, InDigest};
/// Share of a size by which it may miss its rule, as shifted labels and padded kernels make it do.
inline Threshold sizeTolerance{0.01, InDigest};
/// Share of the passes that may break a rule. Libraries choose other kernels at some sizes.
inline Threshold ruleExceptions{0.3, InDigest};
/// Share of the peak. If what the model cannot account for could add more, a step's end is only an estimate.
inline Threshold modelError{0.025, InDigest};

} // namespace hw::threshold
