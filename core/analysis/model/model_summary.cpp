#include "core/analysis/model/model_summary.h"

namespace hw {

std::string_view keyOf(WasteKind kind) {
    constexpr std::array keys{"unfused_attention", "unused_graph", "held_output", "late_zero_grad",
                              "optimizer_scratch"};
    return keys.at(static_cast<std::size_t>(kind));
}

std::string_view keyOf(Assumption assumption) {
    constexpr std::array keys{"adam",        "all_trainable", "adapters_trainable",   "layers_alike", "logits",
                              "steady_step", "rest_unknown",  "later_stages_smaller", "prefill_alone"};
    return keys.at(static_cast<std::size_t>(assumption));
}

Values valuesOf(const Waste& waste) {
    Values values{
        {"bytes", waste.bytes}, {"site", waste.site.file.empty() ? Value() : waste.site}, {"math", waste.fallsBack}};
    values.add(keyOf(waste.kind), true);
    return values;
}

namespace {

/// A whole training pass where there is one, and the one at the subject of the verdict before any other.
const Pass* passToShow(const StepTable& table, const Pass* subject) {
    if (subject != nullptr && subject->trains() && !subject->lacksStart) return subject;
    const EventId last = table.failure.value_or(table.history.events().ids().last());
    const Pass* trained = table.history.recording.has.stacks ? table.trainingPassBefore(last) : nullptr;
    if (trained != nullptr && trained->trains() && !trained->calls.empty() &&
        (!trained->layers.empty() || subject == nullptr || subject->layers.empty()))
        return trained;
    return subject != nullptr ? subject : table.passBefore(last);
}

void addState(const StepTable& table, const Pass* pass, EventId subject, ModelSummary& model) {
    const History& history = table.history;
    model.parameters = table.state.parameters;
    model.gradients = table.state.gradients;
    model.optimizerState = table.state.optimizerState;
    model.named = !history.recording.tensors.empty();
    const bool mayHideThem = !history.recording.has.stacks || !history.recording.has.totals ||
                             (history.startsLate() && history.categoryBytesAt(subject)[Category::Unknown] > Bytes());
    model.parametersUnknown = model.parameters == Bytes() && mayHideThem;
    const bool onlyInfers = pass != nullptr && (pass->layers.size() > 1 || pass->kind == PassKind::Generation) &&
                            !isTraining(history, *pass);
    const bool mayComeLater = table.failure && table.state.lastUpdate == nullptr && !onlyInfers;
    model.trainingUnknown =
        model.gradients + model.optimizerState == Bytes() && (model.parametersUnknown || mayComeLater);
}

/// An earlier pass of inference may be whole. Compiled code without the model's frames leaves the recorder's names.
std::optional<std::int64_t> layersByOtherEvidence(const StepTable& table, const Pass& shown) {
    const History& history = table.history;
    const EventId start = history.blocks().allocatedAt[shown.forward.first];
    if (const Pass* earlier = shown.cutShort ? table.passBefore(before(start)) : nullptr;
        earlier != nullptr && earlier->kind == shown.kind && earlier->layerCount() >= shown.failedLayer.value_or(2) &&
        !earlier->cutShort && !earlier->lacksStart)
        return earlier->layerCount();
    const bool hidesLayers =
        shown.layers.empty() &&
        (!history.graphPools.empty() || history.traitsOf(shown.forward.last()).roles.has(FrameRole::Compiled));
    const std::int64_t named = hidesLayers ? std::ssize(weightsOfNamedLayers(history, start)) : 0;
    return named > 1 ? std::optional(named) : std::nullopt;
}

} // namespace

ModelSummary summarizeModel(const StepTable& table) {
    const History& history = table.history;
    const EventId subject = table.failure.value_or(history.replay.allocated.peakAt(history.events().ids()));
    const Pass* pass = table.passBefore(subject);
    ModelSummary model{.layerClass = history.recording.layerClass};
    addState(table, pass, subject, model);
    if (pass != nullptr && !table.failure && history.events().action[subject] == Action::Alloc)
        model.layerOfPeak = pass->numberOfLayer(history.replay.allocationOfEvent[subject]);

    const Pass* shown = passToShow(table, pass);
    if (shown == nullptr) return model;
    if (!shown->layers.empty() && !shown->failedLayer && !shown->lacksStart) model.layers = shown->layerCount();
    if (!model.layers) model.layers = layersByOtherEvidence(table, *shown);
    if (model.layers && pass != nullptr && pass->end == table.failure) model.failedLayer = pass->failedLayer;
    model.savesForBackward = shown->trains() || buildsGraph(history, *shown);
    addSavedTensors(table, *shown, model);
    return model;
}

} // namespace hw
