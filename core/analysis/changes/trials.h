#pragma once

#include "core/analysis/changes/change.h"
#include "core/analysis/changes/scenario.h"
#include "core/analysis/structure/batch_shape.h"

namespace hw {

/// The failing step, simulated with one change, as far as its ending is known.
struct Trial {
    Change change;
    bool finishes = false;
    Bytes memoryNeeded; ///< the most in use at once
};

/// The run, simulated under other allocator settings.
struct SettingTrial {
    std::string conf;
    bool expandable = false;
    bool fits = false;
    Bytes peakReserved;
    int retries = 0;
};

/// What the step held at the failure beyond what its batch accounts for, request by request.
struct Surplus {
    Bytes bytes;
    Bytes inExperts;
    bool namedExperts = false; ///< else they are told by sizes that follow the data
    double ratio = 1;          ///< of its largest request
    Frame site;
};

/// What the simulator says about a failure.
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

    std::vector<Trial> changes;         ///< those that apply
    std::vector<SettingTrial> settings; ///< none if no setting could help
    std::optional<Surplus> surplus;

    /// The largest that the failing micro-batch could have been, as a share of it and in tokens.
    std::optional<double> largestShare;
    std::optional<Tokens> largestBatch;
    std::optional<Tokens> batch;

    /// Null if that change was not tried.
    [[nodiscard]] const Trial* find(Change::Kind kind) const;
};

/// Fragmentation makes fitting not quite monotonic, so the result is a value that holds, next to one that does not.
template <class Holds> std::int64_t bisect(std::int64_t holding, std::int64_t failing, Holds holds) {
    while (std::abs(failing - holding) > 1) {
        const std::int64_t middle = (holding + failing) / 2;
        (holds(middle) ? holding : failing) = middle;
    }
    return holding;
}

/// What the trials need to know from outside the trace.
struct TrialContext {
    BatchShape shape;
    std::optional<Bytes> free;    ///< for a profile, which lacks it
    std::optional<Bytes> allowed; ///< by a memory fraction
    std::optional<Bytes> gpuSize;
    const LoggedStep* logged = nullptr;
};

/// The machine on which a request failed. Nothing if it is unknown how much was free.
std::optional<Machine> machineAt(const History& history, EventId failure, const TrialContext& context);

/// Whether the simulator fails as the run did, and what the step needs.
std::optional<Trials> beginTrials(const SizeModel& sizes, EventId failure, const TrialContext& context,
                                  const Progress& progress);
/// Adds the rest, which takes many simulations, and can run beside other work.
Trials finishTrials(Trials trials, const SizeModel& sizes, EventId failure, const TrialContext& context,
                    const Progress& progress);

/// Tries the settings that may reduce waste, on the trace up to an event, or on its last million events.
std::vector<SettingTrial> trySettings(const SizeModel& sizes, EventId limit, const Machine& machine,
                                      const Progress& progress);

} // namespace hw
