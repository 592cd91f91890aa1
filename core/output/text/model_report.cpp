#include "core/output/text/model_report.h"

#include "core/model/format.h"
#include "core/output/wording/model.h"
#include "core/output/wording/source_lines.h"
#include "core/text/text.h"

#include <fmt/core.h>

#include <algorithm>

namespace hw {
namespace {

void writeState(TextWriter& out, const ModelSummary& model) {
    if (model.state() == Bytes() && !model.layers) return;
    out.heading(model.named ? "The model (its state as the recorder names it)" : "The model (inferred)");
    std::vector<Row> rows;
    if (model.layers)
        rows.push_back(
            {model.layerClass.empty() ? "Layers" : "Layers (" + model.layerClass + ")", formatCount(*model.layers)});
    rows.push_back({"Parameters", model.parametersUnknown ? "unknown" : formatBytes(model.parameters)});
    rows.push_back({"Gradients", model.trainingUnknown ? "unknown" : formatBytes(model.gradients)});
    rows.push_back({"Optimizer state", model.trainingUnknown ? "unknown" : formatBytes(model.optimizerState)});
    rows.push_back({"Peak on a GPU without limit", formatBytes(model.demand)});
    out.table(rows, "lr");
    for (const Assumption each : model.assumptions) out.line("  " + std::string(sentence(each)));
}

} // namespace

void writeModel(TextWriter& out, const ModelSummary& model, const StatedLines& lines) {
    writeState(out, model);
    if (!model.savesForBackward || model.calls.empty()) return;
    out.heading(model.completesFirstStep && model.failedLayer ? "Saved for the backward pass, up to the failure"
                                                              : "Saved for the backward pass, in one whole pass");
    std::vector<Row> rows{{"Part (inferred)", "In all", "One layer"}};
    for (const auto& [part, bytes] : model.savedByPart) {
        const bool repeats = !model.savedByLayer.empty() && part != ModelPart::Embedding &&
                             part != ModelPart::LogitsAndLoss && part != ModelPart::Other;
        rows.push_back({capitalized(std::string(labelOf(part))), formatBytes(bytes),
                        repeats ? formatBytes(bytes / std::ssize(model.savedByLayer)) : ""});
    }
    out.table(rows, "lrr");

    out.line("");
    rows = {{"Call", "Part", "In all", "Layers", "One layer"}};
    for (const ModuleCall& call : model.calls)
        rows.push_back({std::string(2 * static_cast<std::size_t>(std::clamp(call.depth, 0, 32)), ' ') +
                            describeCall(call.site, lines),
                        call.part ? std::string(labelOf(*call.part)) : "", formatBytes(call.saved),
                        call.layers > 0 ? formatCount(call.layers) : "",
                        call.layers > 0 ? formatBytes(call.saved / call.layers) : ""});
    out.table(rows, "llrrr");
}

} // namespace hw
