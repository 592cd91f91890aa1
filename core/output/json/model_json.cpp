#include "core/output/json/model_json.h"

#include "core/output/wording/model.h"

namespace hw {

Json modelJson(const ModelSummary& model, const StatedLines& lines) {
    Json parts = Json::object();
    for (const auto& [part, bytes] : model.savedByPart) parts[std::string(keyOf(part))] = toJson(bytes);
    const auto callJson = [&lines](const ModuleCall& call) {
        return Json{{"depth", call.depth},
                    {"site", toJson(call.site)},
                    {"modules", lines.at(call.site).modules},
                    {"part", call.part ? Json(keyOf(*call.part)) : Json()},
                    {"layers", call.layers > 0 ? Json(call.layers) : Json()},
                    {"saved_bytes", toJson(call.saved)}};
    };
    return {{"layers", toJson(model.layers)},
            {"layer_class", toJson(model.layerClass)},
            {"parameters_bytes", model.parametersUnknown ? Json() : toJson(model.parameters)},
            {"gradients_bytes", model.trainingUnknown ? Json() : toJson(model.gradients)},
            {"optimizer_state_bytes", model.trainingUnknown ? Json() : toJson(model.optimizerState)},
            {"named_by_recorder", model.named},
            {"demand_bytes", toJson(model.demand)},
            {"assumptions", arrayOf(model.assumptions, [](Assumption each) { return sentence(each); })},
            {"saves_for_backward", model.savesForBackward},
            {"saved_bytes_by_part", parts},
            {"saved_bytes_by_layer", arrayOf(model.savedByLayer, [](Bytes bytes) { return toJson(bytes); })},
            {"calls", arrayOf(model.calls, callJson)}};
}

Json wasteJson(const Waste& waste) {
    return {{"kind", keyOf(waste.kind)},
            {"bytes", toJson(waste.bytes)},
            {"site", toJson(waste.site)},
            {"text", sentence(waste)}};
}

} // namespace hw
