#pragma once

#include "core/frameworks/line_rule.h"
#include "core/model/training_log.h"

#include <span>

namespace hw {

/// What a user can change.
enum class Setting : std::uint8_t {
    Packing,
    MicroBatch,
    GlobalBatch, ///< to keep as it is, in a framework that works out the accumulation from it
    FusedLoss,
    LossInChunks, ///< keeps the logits, so it saves less than a fused loss
    Checkpointing,
    SomeCheckpointing, ///< of the first N layers
    CheckpointingOnMegatron,
    Autocast,
    Bf16,
    Compile,
    ContextParallel,
    Offload,
    Sharding,
    PartialSharding, ///< of some of the state, or in another way than FSDP
    Attention,
    LengthCap,
    Evaluation,
    LogProbBatch,
    Entropy,
    Pixels,
    Experts,
    Balancing,
    EngineShare,
    EngineBatch,
    EngineSequences,
    Graphs,
    SyncBucket,
    Environment,
};

struct FrameworkPhase {
    std::string_view name;
    Phase kind = Phase::Unknown;
    /// In a traceback, it implies this phase.
    std::string_view function = {};
};

/// All that Highwater knows about one framework.
struct Framework {
    std::string_view name; ///< empty for the rules that apply to any log
    std::vector<LineRule> dialect;
    std::vector<FrameworkPhase> phases;
    std::vector<std::pair<Setting, std::string_view>> settings;
    std::string_view stepNoun = "step";
    /// A pattern of the paths of its source files.
    const char* paths = nullptr;
    /// For a further row of one name, with another version's settings: a pattern of a setting that only that one logs.
    const char* version = nullptr;

    bool usesPyTorch = true;
    bool usesJax = false;
    bool setsAllocator = false; ///< it turns expandable segments on by itself
    bool hasFixedShapes = false;
    bool isEngine = false;        ///< it serves a model
    bool colocatesEngine = false; ///< it may run an engine on the trainer's GPU
    bool drivesSglang = false;
    /// A pattern of the settings that make it use torch_memory_saver.
    const char* memorySaverSettings = nullptr;
    /// The setting for a micro-batch's tokens, beyond which a longer sample gets a micro-batch of its own.
    std::string_view tokenBudget;
    bool capMissesToolOutput = false;
    bool countsBatchInTokens = false;

    /// Its own name for it, or empty.
    [[nodiscard]] std::string_view nameOf(Setting setting) const;
};

/// A log can mix several, as when a trainer drives an engine. The first of them names the run and tells its steps.
std::span<const Framework> frameworks();

/// The row without a name, if the logs show none.
const Framework& frameworkOf(const RunFacts& facts);

/// The first in the table, or the first engine, whose code is among the frames. Null if none is.
const Framework* frameworkOfFrames(std::span<const Frame> frames, bool engine = false);

/// Whether it is of a trainer that has no way to pack its samples.
bool refusesPacking(const Frame& frame);

/// What a log's name for a phase means. This is the only place that reads such a name.
NamedPhase phaseNamed(std::string name);

/// The value of the first logged setting whose path matches.
std::optional<std::string> loggedSetting(const RunFacts& facts, const Pattern& path);
bool isSwitchedOn(const RunFacts& facts, const Pattern& path);

} // namespace hw
