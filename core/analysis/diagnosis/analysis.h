#pragma once

#include "core/analysis/diagnosis/budget.h"
#include "core/analysis/diagnosis/ranks/ranks.h"
#include "core/analysis/diagnosis/risk/risk.h"
#include "core/frameworks/running.h"

namespace hw {

/// What is wrong with the inputs as a whole.
struct InputFaults {
    bool lacksEnd = false; ///< one was cut off, so a failure may be missing
    bool mixedRuns = false;
    bool logOutrunsTrace = false; ///< the log fails in a step that the trace finishes
};

/// Everything that the window, the text, the JSON and the report show about a run.
struct Analysis {
    std::vector<DeviceDigest> devices; ///< by rank, then device
    std::vector<Failure> failures;
    LoggedSteps logged;
    RunFacts facts;
    InputFaults doubts;
    Ranks ranks;

    Verdict verdict;
    /// Nothing after a failure, or where the GPU's size or the steps' memory is unknown.
    std::optional<Risk> risk;
    /// What the verdict is about: the last memory failure, else any other; and its device, else the fullest.
    std::optional<std::size_t> failureIndex;
    std::optional<std::size_t> deviceIndex;
    /// At that failure, by its traceback. It is empty where a trace tells more.
    Running running;
    /// At that failure, else at that device's peak.
    Budget budget;

    [[nodiscard]] const Failure* failure() const { return failureIndex ? &failures[*failureIndex] : nullptr; }
    [[nodiscard]] const DeviceDigest* device() const { return deviceIndex ? &devices[*deviceIndex] : nullptr; }
    [[nodiscard]] const ModelSummary* model() const {
        return deviceIndex && device()->model ? &*device()->model : nullptr;
    }
    /// As that device, which may be null, or else the log states it.
    [[nodiscard]] std::optional<Bytes> capacityOf(const DeviceDigest* one) const {
        return one != nullptr && one->capacity ? one->capacity : logged.capacity;
    }
    [[nodiscard]] bool isAtRisk() const { return risk && risk->atRisk; }
    /// It then has no advice yet.
    [[nodiscard]] bool awaitsFixes() const { return std::ranges::any_of(devices, &DeviceDigest::awaitsFixes); }
    /// The last that a log or a trace has.
    [[nodiscard]] std::optional<StepNumber> lastStep() const;
    /// Whether a log says that the job is done, and no step has followed.
    [[nodiscard]] bool hasEnded() const;
    /// Whether the log has gone on for longer since a device's trace than that lasts, as after an early snapshot.
    [[nodiscard]] bool outlastsTrace(const DeviceDigest& traced) const;
    [[nodiscard]] bool hasSeveralRanks() const;
    /// Whether memory ran out where no trace shows it.
    [[nodiscard]] bool failedOutsideTraces() const;
};

/// The run's limit on lengths, from that of each device that failed, or else of each that has steps. Nothing if any is
/// unknown, or if the traces are only a part of the evidence.
std::optional<Tokens> longestOnEveryDevice(const Analysis& analysis,
                                           const std::function<std::optional<Tokens>(const DeviceDigest&)>& longestOn);

/// The second stage: digests, one for each recording, and the log give the analysis.
Analysis analyze(std::vector<DeviceDigest> digests, TrainingLog log, LoggedSteps logged, InputFaults doubts);

} // namespace hw
