#pragma once

#include "core/analysis/diagnosis/analysis.h"
#include "core/frameworks/framework.h"

namespace hw {

/// What is known of the program that a fix goes into.
struct Script {
    /// The device may be null.
    Script(const Analysis& analysis, const DeviceDigest* device);

    /// The log's or, if that shows none, the one whose code is in the stacks.
    const Framework* framework = nullptr;
    bool usesTransformers = false; ///< for its model
    bool usesModelsLoss = false;   ///< the one that transformers shares between its language models
    bool usesDeepSpeed = false;
    bool usesFullyShard = false;
    bool usesTrl = false;
    bool usesOldLightning = false; ///< the package pytorch_lightning
    bool onMegatron = false;
    bool canPack = true;
    bool trains = false;
    bool infers = false; ///< and nothing else; a run may show neither
    bool shards = false;
    bool severalRanks = false;
    std::optional<bool> optimizerFuses;
    /// The micro-batches of a step, where the log or a whole step shows them.
    std::optional<std::int64_t> accumulation;
    /// Only if it picks out the layers and nothing else. It comes from a file, so it may be any text.
    std::string layerClass;
};

/// A whole number above 0 that the log gives for a setting.
std::optional<std::int64_t> loggedCount(const RunFacts& facts, const Pattern& path);

} // namespace hw
