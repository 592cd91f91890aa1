#pragma once

#include "core/analysis/diagnosis/failure_context.h"

namespace hw {

/// Of advice whose saving is known, and no more.
inline Outcome savingOf(Bytes bytes) { return {Fits::Unknown, Basis::Estimated, std::nullopt, bytes}; }

/// How to make one change, in the run's own units and with its framework's setting. The device may be null.
Advice adviceFor(const Analysis& analysis, const DeviceDigest* device, const Change& change);
/// The same for several that are made together.
Advice adviceForAll(const Analysis& analysis, const DeviceDigest* device, const Changes& changes);
/// The same for all the changes of a prediction, with what they would do.
Advice adviceFor(const Analysis& analysis, const DeviceDigest& device, const Remedies& remedies,
                 const Prediction& option);

/// Those that this run cannot make, though a simulation can: training's in inference, and what its framework refuses.
std::vector<Change::Kind> changesRuledOut(const Analysis& analysis, const DeviceDigest* device);
/// By those, or because two of the changes do not work together.
bool isRuledOut(const Changes& changes, std::span<const Change::Kind> kinds);

/// Ways to make the step smaller that lose no data. Those that fit come first.
/// `alone` says that the failing micro-batch is known to be one sample.
void addSmallerStep(const FailureContext& context, std::vector<Advice>& advice, std::size_t most, bool alone = false);

/// Without a trace: what cures a failure in the code that was running, and then, if `general`, in that kind of work.
std::vector<Advice> curesFor(const FailureContext& context, bool general = true);

/// By the logged settings.
bool checkpointsAlready(const FailureContext& context);
/// Whether the logged settings show that the run has gone as far as this advice can take it.
bool isFollowedAlready(const FailureContext& context, AdviceKind kind);
/// Whether SDPA asked for far more than its fused kernels do, which keep no scores.
bool usesMathKernel(const FailureContext& context);

/// JAX's own fixes, in the order that XLA's figures suggest, around the general ones.
void addJaxCures(const FailureContext& context, std::vector<Advice>& cures);
/// XLA's largest buffers, and what its program is made of.
void addJaxFigures(const FailureContext& context, Explanation& explanation);

/// The fix that loses data.
void addLengthCap(const FailureContext& context, std::vector<Advice>& advice);

/// Whether highwater_recorder.split can go into this script, and leaves its gradients as they are, as far as is known.
bool canSplitBatches(const Analysis& analysis, const DeviceDigest* device);
/// Whether the script does so already.
bool splitsLongBatches(const Analysis& analysis);
/// The fix that touches only the batch that failed.
void addLongBatchSplit(const FailureContext& context, std::vector<Advice>& advice);

/// Puts the simulated fixes in the order of their cost over the whole run, those that fit first. Others keep their
/// places.
void rankByCost(const Analysis& analysis, std::vector<Advice>& advice);

/// The allocator settings that would get the run through the failure or, if none would, that none would.
void addAllocatorSettings(const FailureContext& context, std::vector<Advice>& advice);

/// As torch_memory_saver does.
bool refusesExpandable(const Analysis& analysis);

/// Adds the flag, if any, that says why expandable segments may not work in this run. Returns whether there is one.
bool addExpandableConflict(const Analysis& analysis, Values& values);

} // namespace hw
