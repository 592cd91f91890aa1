#pragma once

#include "core/analysis/changes/prediction.h"
#include "core/analysis/changes/predictor.h"
#include "core/analysis/changes/trials.h"
#include "core/analysis/digest/site_summary.h"
#include "core/analysis/model/model_summary.h"
#include "core/analysis/steps/join.h"
#include "core/analysis/structure/factoring.h"
#include "core/analysis/structure/lifetimes.h"
#include "core/analysis/structure/sites.h"
#include "core/analysis/structure/size_model.h"
#include "core/analysis/trace/graph_pools.h"
#include "core/analysis/trace/memory_state.h"
#include "core/model/warning.h"

namespace hw {

/// Goes up when the first stage changes its results, so that a stored digest can say that it is older.
constexpr int analysisRevision = 7;

/// An `oom` event, with what the history says about it.
struct TracedFailure {
    MemoryState state;
    /// Where `state` takes pools to be asleep, which the error message may disprove.
    std::optional<MemoryState> stateIfAwake;
    Bytes requested;
    std::optional<Bytes> deviceFree;
    std::optional<Time> time;
    std::optional<StepNumber> step;
    Phase phase = Phase::Unknown;
    Frame site;

    // Worked out for a recording's deciding failure only.
    std::vector<Frame> stack;
    Category category = Category::Unknown;
    Growth growth = Growth::Unknown;
    std::optional<BatchComparison> batch;
    std::optional<StepDifference> difference;
    std::optional<Factoring> factoring;
    std::optional<Trials> trials;
    std::optional<LoopAccumulation> loopAccumulation;
    std::optional<StateCopy> stateCopy;
};

/// A request that failed within a pass that went on.
struct CaughtFailure {
    Bytes requested;
    std::optional<Bytes> deviceFree;
};

/// All that is kept of a device once its history has been let go.
struct DeviceDigest {
    int rank = 0;
    bool rankInferred = false;
    int device = 0;
    struct Part {
        Moment peak; ///< in its recording
        std::size_t events = 0;
    };
    std::vector<Part> recordings; ///< in order of time
    Capabilities has;             ///< of the one with the most events
    bool hasSleepingPools = false;
    bool hasTrials = false;  ///< of kernels
    bool startsLate = false; ///< memory was in use before its first event
    std::optional<Bytes> capacity;
    std::size_t events = 0;
    std::optional<Time> end;
    Peaks peaks;
    Bytes finalAllocated;
    Bytes finalReserved;
    MemoryState atPeak;
    std::vector<StepSummary> steps;
    StepEvidence stepsFoundBy = StepEvidence::None;
    bool stepsGuessed = false; ///< they may be micro-batches
    Numbering numbering;

    SiteSummary siteSummary;
    std::vector<TracedFailure> failures;
    std::vector<CaughtFailure> caught;
    /// The first request, which shows whether the failure that ended the recording before was caught.
    struct Opening {
        Frame site;
        Bytes requested;
        Bytes allocated; ///< before it
    };
    std::optional<Opening> opening;
    std::optional<GraphPools> graphPools;

    BatchShape shape;
    std::optional<ModelSummary> model;
    std::optional<Remedies> remedies;
    bool awaitsFixes = false; ///< such a digest is never stored
    std::optional<Leak> leak;
    /// For a run that retried but did not fail: how other allocator settings would have done in the same memory.
    std::vector<Prediction> settingTrials;
    /// The largest, at the deciding failure or else at the peak.
    std::vector<SiteUsage> sites;
    std::vector<Warning> warnings;

    [[nodiscard]] const StepSummary* findStep(std::optional<StepNumber> number) const;

    /// By how much the memory held between steps was rising at the end, if it rose with each of the last few.
    [[nodiscard]] std::optional<Bytes> finalGrowthPerStep() const;

    /// By a leak, or else that.
    [[nodiscard]] std::optional<Bytes> growthPerStep() const { return leak ? leak->perStep : finalGrowthPerStep(); }

    /// The last, or its first try. Null if there is none.
    [[nodiscard]] const TracedFailure* decidingFailure() const;
    /// Whether a length that fits its deciding step can be given as the run's limit. It cannot where memory keeps
    /// growing, or where the rest of a failed step is a guess.
    [[nodiscard]] bool limitsLengths() const;

    /// Adds a later recording of the same device. The two may overlap, or leave a gap.
    void append(DeviceDigest later);
};

/// The search for fixes can take longer than all the rest, and no verdict depends on it.
enum class Fixes : std::uint8_t { Now, Later };

/// The first stage: one history and the log give a digest, whose rank is left for the caller to fill in.
DeviceDigest digest(const History& history, RecordingId id, const StepContext& context, const Progress& progress,
                    Fixes fixes = Fixes::Now);

/// Gives the steps the log's lengths, if they have its numbers.
void addLengths(DeviceDigest& digest, const LoggedSteps& logged);

/// For a digest that was made without these logs: numbers its steps by them, and takes their lengths.
void joinLater(DeviceDigest& digest, const StepContext& context);

/// The table of one of a device's recordings, as its digest was made from. It points into the history and the log.
/// Without a size model of that history, it makes one.
std::unique_ptr<const StepTable> tableOf(const DeviceDigest& device, RecordingId recording, const History& history,
                                         const LoggedSteps& logged, std::shared_ptr<const SizeModel> sizes = {});

/// Settles what the run needs as it is, and the model's waste.
void addRemedies(DeviceDigest& device, const Predictor& predictor);
/// Searches for the changes to advise, for the digest of one recording that awaits them.
void addFixes(DeviceDigest& device, const Predictor& predictor);

} // namespace hw
