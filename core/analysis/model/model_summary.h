#pragma once

#include "core/analysis/table/pass.h"
#include "core/analysis/table/step_table.h"
#include "core/model/stacks.h"
#include "core/model/units.h"
#include "core/model/values.h"

namespace hw {

/// One line's calls in a forward pass, with all that they call.
struct ModuleCall {
    int depth = 0;
    Frame site;
    std::optional<ModelPart> part; ///< if it is nearly all of one
    std::int64_t layers = 0;       ///< that run it; 0 outside the layers
    Bytes saved;                   ///< for the backward pass
};

enum class WasteKind : std::uint8_t { UnfusedAttention, UnusedGraph, HeldOutput, LateZeroGrad, OptimizerScratch };

struct Waste {
    WasteKind kind{};
    Bytes bytes; ///< that it adds to the peak
    Frame site;
    bool fallsBack = false; ///< SDPA runs its math kernel
};

/// With a flag that is named after its kind.
Values valuesOf(const Waste& waste);
std::string_view keyOf(WasteKind kind);

/// What is taken for granted in a step that the trace does not finish.
enum class Assumption : std::uint8_t {
    Adam,
    AllTrainable,
    AdaptersTrainable,
    LayersAlike,
    Logits,
    SteadyStep,
    RestUnknown,
    LaterStagesSmaller,
    PrefillAlone,
};

std::string_view keyOf(Assumption assumption);

/// The program behind a trace. All of it is inferred, but for what the recorder states.
struct ModelSummary {
    std::optional<std::int64_t> layers;
    std::string layerClass;
    Bytes parameters;
    Bytes gradients;
    Bytes optimizerState;
    bool parametersUnknown = false;
    bool trainingUnknown = false; ///< the gradients and the optimizer's state
    bool named = false;           ///< by the recorder

    /// The peak of allocated bytes on a GPU without limit.
    Bytes demand;
    bool completesFirstStep = false;         ///< the demand is worked out from the model, since no step finished
    std::optional<std::int64_t> failedLayer; ///< from 1
    std::optional<std::int64_t> logits;      ///< of that step: tokens × vocabulary
    std::vector<Assumption> assumptions;

    // Of one forward pass: what it saves for the backward pass or, where none follows, still holds at its end.
    bool savesForBackward = false;
    std::map<ModelPart, Bytes> savedByPart;
    std::vector<Bytes> savedByLayer;
    std::vector<ModuleCall> calls; ///< a tree, each call before those that it makes

    /// Where the peak is within its pass.
    std::optional<std::int64_t> layerOfPeak;
    std::vector<Waste> waste; ///< the largest first

    [[nodiscard]] Bytes state() const { return parameters + gradients + optimizerState; }
};

/// Fills in what a pass saves: by part, by layer, and by the calls that matter.
void addSavedTensors(const StepTable& table, const Pass& pass, ModelSummary& model);

/// What the table shows of the model. Its demand, its waste and the rest of a failed step are left to the predictor.
/// It looks at two or three passes, however long the trace is.
ModelSummary summarizeModel(const StepTable& table);

} // namespace hw
