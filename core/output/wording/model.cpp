#include "core/output/wording/model.h"

#include "core/model/format.h"
#include "core/output/wording/verdict_phrases.h"

namespace hw {
namespace {

constexpr auto partNames =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"embedding", "embedding"},
                                                                  {"attention", "attention"},
                                                                  {"attention_scores", "attention scores"},
                                                                  {"mlp", "MLP"},
                                                                  {"norm", "norms"},
                                                                  {"rest_of_layer", "rest of the layers"},
                                                                  {"logits_and_loss", "logits and loss"},
                                                                  {"other", "outside the layers"}});

} // namespace

std::string_view keyOf(ModelPart part) { return partNames.at(static_cast<std::size_t>(part)).first; }
std::string_view labelOf(ModelPart part) { return partNames.at(static_cast<std::size_t>(part)).second; }

std::string_view sentence(Assumption assumption) {
    using enum Assumption;
    switch (assumption) {
    case Adam: return "The optimizer is taken to be Adam.";
    case AllTrainable: return "All parameters are taken to be trained.";
    case AdaptersTrainable: return "Only the LoRA adapters are taken to be trained.";
    case LayersAlike: return "Each layer still to come is taken to save as much as the last whole one.";
    case Logits: return "The loss is taken to be a cross entropy in float32 over the whole vocabulary.";
    case SteadyStep: return "The need is that of the second step, which also holds the optimizer's state.";
    case RestUnknown: return "The rest of the step is unknown, so it may need more.";
    case PrefillAlone: return "The need is that of the prefill. Each new token then adds to the KV cache.";
    case LaterStagesSmaller:
        return "A later stage with four times the weights in a layer is taken to save half as much.";
    }
    return {};
}

std::string sentence(const Waste& waste) { return fill(phraseOf(EvidenceKind::Wasted).sentence, valuesOf(waste)); }

std::string shapeTextOf(const BlockIdentity& identity) {
    if (identity.tensor == nullptr && !identity.shape) return {};
    std::string text;
    for (const std::int64_t extent : identity.tensor != nullptr ? identity.tensor->shape : identity.shape->extents)
        text += formatCount(extent) + " × ";
    // A size cannot tell float16 from bfloat16.
    return text + (identity.tensor != nullptr          ? identity.tensor->type
                   : identity.shape->elementBytes == 4 ? "float32"
                                                       : "16 bits");
}

} // namespace hw
