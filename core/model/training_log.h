#pragma once

#include "core/model/failure.h"

#include <map>
#include <set>

namespace hw {

struct Sample {
    std::string id; ///< empty if the file has none
    Tokens tokens;
    std::optional<Tokens> toolTokens;
    std::optional<int> rank;
    /// Its status and the start of its text, a line each. Only the window shows this, and nothing stores it.
    std::string preview = {};

    bool operator==(const Sample&) const = default;
};

/// Adds the start of a field of a sample's row, unless that is empty.
void addToPreview(Sample& sample, std::string_view field, std::string_view text);

/// What a logged number measures, as far as memory is concerned.
enum class Meaning : std::uint8_t {
    Other,
    Loss,
    GradientNorm,
    StepSeconds,
    StepTokens,
    LongestSample,
    LongestPart, ///< the longest of a part of the samples, such as the responses without tool output
    LongestPrompt,
    LongestResponse,
    LongestSampleRate,
    GenerationSeconds,
    MeanLength,
    MedianLength,

    // Sizes, in bytes.
    PeakAllocated,
    PeakReserved,
    PeakAllocatedSinceStart, ///< never reset, so it can only rise
    PeakReservedSinceStart,
    Memory,    ///< of no stated kind: it stands for the peak where no other figure does
    Allocated, ///< at the moment of the line
    Reserved,
    BetweenSteps, ///< allocated, at the same point of each step
    AfterForward, ///< allocated
    FreePieces,   ///< of segments that are partly in use, so that the allocator cannot release them
    Capacity,
};

constexpr bool isPeak(Meaning meaning) {
    using enum Meaning;
    return meaning == PeakAllocated || meaning == PeakReserved || meaning == PeakAllocatedSinceStart ||
           meaning == PeakReservedSinceStart;
}
constexpr bool isSize(Meaning meaning) {
    using enum Meaning;
    return isPeak(meaning) || meaning == Memory || meaning == Allocated || meaning == Reserved ||
           meaning == BetweenSteps || meaning == AfterForward || meaning == FreePieces || meaning == Capacity;
}

struct Series {
    struct Point {
        StepNumber step = 0;
        double value = 0;
    };
    Meaning meaning = Meaning::Other;
    std::vector<Point> points; ///< in the order logged; several ranks may log one step
};

struct LogStep {
    std::optional<Time> startedAt;  ///< the stamp of a line printed before the step's work
    std::optional<Time> finishedAt; ///< and of one printed after it
    bool finished = false;
    std::vector<Sample> samples;

    bool operator==(const LogStep&) const = default;
};

/// What `nvidia-smi` or Weights & Biases saw of one GPU: the memory of all processes, at the moments when it looked.
struct PolledDevice {
    struct Poll {
        std::optional<Time> time; ///< a date, or the time since the run began
        Bytes used;
    };
    struct Process {
        int pid = 0;
        std::string name;
        Bytes used;
    };
    std::optional<Bytes> capacity;
    std::vector<Poll> polls;
    std::vector<Process> processes; ///< at the last poll

    [[nodiscard]] Bytes peak() const;
};

/// One of the largest arrays of a program, as XLA lists them when it does not fit.
struct ListedBuffer {
    Bytes size;
    std::string shape; ///< "f32[8,4096]"
};

/// Values by their paths: "zero_optimization.stage".
using Settings = std::map<std::string, std::string>;

/// What logs say about a run as a whole.
struct RunFacts {
    std::string framework;             ///< empty if it is none in particular
    std::string modelName;             ///< the first of a known family that they mention
    std::string lengthUnit = "tokens"; ///< or frames, or patches
    /// Those that bear on memory, by their paths: "actor.ppo_max_token_len_per_gpu".
    std::map<std::string, std::string> settings;
    /// By file. They are apart from `settings`, since a file in the run's folder need not be one that the run used.
    std::map<std::string, Settings> configs;
    /// Numbers that belong to no step, such as the size of a KV cache, each as last logged. Sizes end in "_bytes".
    std::map<std::string, double> figures;
    std::map<int, PolledDevice> polledDevices;
    /// The GPU's free memory, each time that it was printed.
    std::vector<Bytes> freeReadings;
    std::vector<ListedBuffer> largestBuffers;
    /// The names among which the user can pick the step and the length.
    std::set<std::string> columns;
    /// Where a log ends whose step numbers went back, as with each epoch. Any higher steps are from before that.
    std::optional<StepNumber> endOfLastAttempt;
    /// The step at which the job means to stop.
    std::optional<StepNumber> plannedSteps;
    /// The last step before a line that says that the job is done. It is `anyStep` in a log without steps.
    std::optional<StepNumber> endedAfter;
    static constexpr StepNumber anyStep = StepNumber{1} << 50;
    /// Old steps that were dropped, while a long run is followed.
    std::int64_t droppedSteps = 0;
};

template <class Unit> std::optional<Unit> figureOf(const RunFacts& facts, const char* name) {
    const auto found = facts.figures.find(name);
    return found == facts.figures.end() ? std::nullopt : Unit::from(found->second);
}

/// All that a run's logs and tables say.
struct TrainingLog : RunFacts {
    Time clockResolution = std::chrono::seconds(1);
    /// Stamps are Unix time, as in TensorBoard's files, rather than a local clock's.
    bool universalClock = false;
    /// The recorder counted the optimizer's steps, since the script gave it no numbers.
    bool stepsCounted = false;
    /// The last step that a table of metrics has, which may have been written before that step's work or after it.
    std::optional<StepNumber> lastTabledStep;
    /// The step and phase under way at the end of a log without a failure, whose error went to another file.
    std::optional<LoggedFailure> whereItEnds;
    std::map<StepNumber, LogStep> steps;
    std::map<std::string, Series, std::less<>> series;
    std::vector<LoggedFailure> failures; ///< in the order logged

    [[nodiscard]] bool empty() const {
        return steps.empty() && failures.empty() && framework.empty() && figures.empty() && polledDevices.empty();
    }

    /// Adds another file of the same run.
    void merge(TrainingLog other);
};

} // namespace hw
