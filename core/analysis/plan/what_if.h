#pragma once

#include "core/allocator/simulation.h"
#include "core/analysis/changes/predictor.h"
#include "core/analysis/diagnosis/analysis.h"
#include "core/analysis/plan/remarks.h"
#include "core/analysis/plan/step_outline.h"
#include "core/model/training_log.h"

namespace hw {

/// What a limit on lengths means for a dataset.
struct DatasetFit {
    std::size_t samples = 0;
    Tokens tokens;
    /// Those longer than what fits, even after any cap; longest first. Nothing if it is unknown what fits.
    std::optional<std::vector<Sample>> tooLong;

    struct Loss {
        Tokens cap;
        double samples = 0; ///< shares
        double tokensIfTruncated = 0;
        double tokensIfDropped = 0;
    };
    /// Under the cap or, without one, under a cap at what fits.
    std::optional<Loss> loss;
};

DatasetFit fitDataset(std::vector<Sample> samples, std::optional<Tokens> longestThatFits, std::optional<Tokens> cap);

/// What to change. All else stays as it was recorded.
struct WhatIf {
    std::optional<std::string> conf; ///< replaces the run's own, as PYTORCH_ALLOC_CONF would
    std::optional<Bytes> available;  ///< what the allocator may reserve
    std::optional<Bytes> gpuSize;    ///< or the whole GPU
    std::optional<Tokens> length;
    Changes changes = {}; ///< to the program

    bool operator==(const WhatIf&) const = default;
};

/// One device's recording, simulated.
struct Simulated {
    int rank = 0;
    int device = 0;
    std::optional<bool> fits; ///< unknown where the available memory is, or the end of a failed step
    bool probablyFits = false;
    bool leavesOutChange = false; ///< that was asked for, so that the question has no answer
    bool changed = false;         ///< its program was rewritten or completed
    std::optional<double> slowdown;
    bool stillGrowing = false; ///< so that steps beyond the trace would need more
    std::optional<StepNumber> failingStep;
    std::optional<Bytes> available;
    SimulationResult outcome;
    Peaks recorded;
    Bytes memoryNeeded;
    /// With this allocator and GPU, whatever the cap on lengths.
    std::optional<Tokens> longestThatFits;
    SelfCheck check;
    std::vector<Remark> notes; ///< what was assumed, and what is in doubt

    struct Point {
        EventId event{};
        Bytes allocated;
        Bytes reserved;
    };
    /// The highest values over short stretches of events, each at the stretch's first.
    std::vector<Point> curve;
    std::map<StepNumber, Peaks> steps;
    StepOutline outline;
};

struct WhatIfAnswer {
    WhatIf change;
    std::vector<Simulated> devices; ///< not empty
    std::optional<DatasetFit> dataset;
    std::optional<Tokens> longestThatFits; ///< on every device
};

/// The recording of a device that a what-if is about: that of its last failure, else its longest.
RecordingId recordingToSimulate(const DeviceDigest& device);
/// The history is that recording's.
inline auto tableToSimulate(const Analysis& analysis, const DeviceDigest& device, const History& history) {
    return tableOf(device, recordingToSimulate(device), history, analysis.logged);
}

/// Throws NoAnswer if the recording lacks what the question needs.
Simulated simulateWhatIf(const Analysis& analysis, const DeviceDigest& device, const History& history,
                         const WhatIf& change, const Progress& progress);

/// Of a run's devices, the one that decides: the first to fail, else one in doubt, else the fullest.
const Simulated& deciding(std::span<const Simulated> devices);

/// The machine that a device ran on, as far as that is known.
Machine recordedMachine(const Analysis& analysis, const DeviceDigest& device);

/// That machine, changed. Adds a note for each assumption.
Machine machineFor(const Analysis& analysis, const DeviceDigest& device, const WhatIf& change,
                   std::vector<Remark>& notes);

/// Adds why no prediction about this run can be a promise. Returns whether there is such a reason.
bool addReasonsForNoPromise(const Analysis& analysis, std::vector<Remark>& notes);

/// What a prediction assumes, and why it is no promise.
void addNotesOn(const Predictor& predictor, const Prediction& prediction, std::vector<Remark>& notes);

/// Each change that applies to a device, with what it would do alone. One of `chosen` has that amount, and any other
/// a usual one.
std::vector<Advice> choicesFor(const Analysis& analysis, const DeviceDigest& device, const History& history,
                               const Changes& chosen, const Progress& progress);

} // namespace hw
