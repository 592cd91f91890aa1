#pragma once

#include "core/model/units.h"

#include <string>

namespace hw {

/// A change to a run. One that removes a suspected cause and one that is advised are tested alike.
struct Change {
    enum class Kind : std::uint8_t {
        None,
        // What a cause would take away.
        UsualBatch,
        EarlyBatch,
        LongestSample, ///< the deciding step's has so many tokens, and no other has more
        UsualLoad,     ///< no request is larger than its batch accounts for
        UsualStep,     ///< no site holds more than in a usual step
        FreeBlocks,    ///< so many bytes, which the steps before did without
        MoreMemory,    ///< so many bytes
        NoFragmentation,
        // What a user can do. rewrites.cpp says what each amount means.
        Packing,
        FusedAttention,
        FusedOptimizer,
        EarlyZeroGrad,
        FreeOutputs,
        NoGrad,
        SplitBatch,
        SplitLongBatch,
        SplitEvaluation,
        BatchSize,
        ChunkedLoss,
        Checkpointing,
        NoCheckpointing,
        OffloadOptimizer,
        Bf16,
        Shard,
        ContextParallel,
        AllocatorConf,
        LengthCap,
        Autocast,
        Compile,
        Lora,
        OffloadActivations,
        Optimizer,
    };
    Kind kind = Kind::None;
    std::int64_t amount = 0;
    std::string conf = {}; ///< as in PYTORCH_ALLOC_CONF

    bool operator==(const Change&) const = default;
    [[nodiscard]] bool losesData() const { return kind == Kind::LengthCap; }
};

constexpr const char* expandableConf = "expandable_segments:True";

/// How much is known of what a failed step would have asked for after its failure.
enum class Ending : std::uint8_t {
    Unknown,  ///< no whole step ran that code
    Guessed,  ///< a whole step shows the requests, but the size model does not account for their sizes
    Modelled, ///< or no step failed
};

enum class Fits : std::uint8_t { No, Unknown, Yes };

/// What a statement rests on.
enum class Basis : std::uint8_t { Recorded, Simulated, Estimated, Inferred, Untested };

/// What would become of the failing step.
struct Outcome {
    Fits fits = Fits::Unknown;
    Basis basis = Basis::Untested;
    std::optional<Bytes> peak = {}; ///< the most in use at once
    std::optional<Bytes> saves = {};
};

} // namespace hw
