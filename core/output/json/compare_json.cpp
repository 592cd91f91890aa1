#include "core/output/json/compare_json.h"

#include "core/output/json/json_values.h"
#include "core/output/json/runs_json.h"
#include "core/output/wording/comparison.h"
#include "core/output/wording/model.h"
#include "core/output/wording/names.h"
#include "core/output/wording/warnings.h"

namespace hw {
namespace {

Json sourceJson(FigureSource evidence) {
    constexpr std::array<std::string_view, 4> keys{"", "trace", "log", "log_clock"};
    return toJson(keys[static_cast<std::size_t>(evidence)]);
}

/// Adds base_NAME and head_NAME.
template <class T> void addBoth(Json& json, const std::string& name, const Both<T>& both) {
    json["base_" + name] = toJson(both.base);
    json["head_" + name] = toJson(both.head);
}

Json runJson(const Run& run, const Comparison& comparison, bool isHead) {
    const auto own = [isHead](const auto& both) { return isHead ? both.head : both.base; };
    const ComparedRun compared = own(comparison.runs);
    const DeviceDigest* device = compared.deviceIndex ? &run.analysis.devices[*compared.deviceIndex] : nullptr;
    return {{"name", run.name},
            {"cause", run.analysis.verdict.cause.key},
            {"rank", device != nullptr ? Json(device->rank) : Json()},
            {"device", device != nullptr ? Json(device->device) : Json()},
            {"peak_allocated_bytes", toJson(own(comparison.peakAllocated))},
            {"peak_reserved_bytes", toJson(own(comparison.peakReserved))},
            {"peak_step", toJson(compared.peakStep)},
            {"peak_from", sourceJson(compared.peakFrom)},
            {"peak_doubt", toJson(describe(compared.peakDoubt))},
            {"step_seconds", toJson(own(comparison.stepSeconds))},
            {"step_seconds_from", sourceJson(compared.stepTimeFrom)},
            {"retries", toJson(own(comparison.retries))},
            {"retries_from", sourceJson(compared.retriesFrom)},
            {"warnings", sentences(run.warnings)}};
}

Json siteChangeJson(const SiteChange& change) {
    Json json = toJson(change.frame());
    addBoth(json, "bytes", change.bytes);
    json["delta_bytes"] = toJson(change.delta());
    json["category"] = nameOf(change.category).key;
    json["only_in"] = !change.site.base ? Json("head") : !change.site.head ? Json("base") : Json();
    json["base_line"] = change.site.base && change.site.base->line > 0 ? Json(change.site.base->line) : Json();
    return json;
}

Json categoryJson(const CategoryChange& change) {
    Json json{{"category", nameOf(change.category).key}};
    addBoth(json, "bytes", change.bytes);
    json["delta_bytes"] = toJson(change.delta());
    return json;
}

Json stepChangeJson(const StepChange& change) {
    Json json;
    addBoth(json, "step", change.number);
    json["complete"] = change.complete;
    addBoth(json, "peak_allocated_bytes", change.peakAllocated);
    addBoth(json, "peak_reserved_bytes", change.peakReserved);
    addBoth(json, "max_len", change.longest);
    addBoth(json, "seconds", change.seconds);
    return json;
}

Json phaseJson(const PhaseChange& change) {
    Json json{{"phase", change.name}, {"from", sourceJson(change.from)}};
    addBoth(json, "seconds", change.seconds);
    addBoth(json, "peak_allocated_bytes", change.peakAllocated);
    return json;
}

Json settingJson(const SettingChange& change) {
    return {{"name", change.name},
            {"base", toJson(change.value.base)},
            {"head", toJson(change.value.head)},
            {"source", change.source}};
}

Json figureJson(const FigureChange& change) {
    const auto value = [&](double number) {
        return change.name.ends_with("_bytes") ? toJson(Bytes::from(number)) : Json(number);
    };
    return {
        {"name", change.name}, {"base", toJson(change.value.base, value)}, {"head", toJson(change.value.head, value)}};
}

Json savedJson(const SavedChanges& saved) {
    const auto withBytes = [](Json json, const Both<Bytes>& bytes) {
        json.update(Json{{"base_bytes", toJson(bytes.base)},
                         {"head_bytes", toJson(bytes.head)},
                         {"delta_bytes", toJson(bytes.head - bytes.base)}});
        return json;
    };
    Json parts = Json::array();
    Json layers = Json::array();
    for (const auto& [part, bytes] : saved.parts) parts.push_back(withBytes({{"part", keyOf(part)}}, bytes));
    for (const Both<Bytes>& bytes : saved.layers) layers.push_back(withBytes({{"layer", layers.size() + 1}}, bytes));
    return {{"parts", parts}, {"layers", layers}};
}

Json gateJson(const Gate& gate, const Comparison& comparison) {
    return {{"passed", gate.outcome == Gate::Outcome::Undecided ? Json() : Json(gate.outcome == Gate::Outcome::Passed)},
            {"allowed_bytes", toJson(gate.allowed)},
            {"reason", reasonOf(gate, comparison)}};
}

} // namespace

std::string compareJson(const Run& base, const Run& head, const Comparison& comparison,
                        const std::optional<Gate>& gate) {
    const ComparisonText text(comparison, base.analysis, head.analysis);
    const auto changeName = [](const Change& change) { return nameOf(change); };
    // `isOwnOutput` knows this by its first two keys.
    return dumpJson({{"format", jsonFormatVersion},
                     {"peak_allocated_delta_bytes", toJson(deltaOf(comparison.peakAllocated))},
                     {"peak_reserved_delta_bytes", toJson(deltaOf(comparison.peakReserved))},
                     {"step_time_ratio", toJson(ratioOf(comparison.stepSeconds))},
                     {"headline", text.headline},
                     {"findings", text.findings},
                     {"caveats", text.caveats},
                     {"gate", gate ? gateJson(*gate, comparison) : Json()},
                     {"base", runJson(base, comparison, false)},
                     {"head", runJson(head, comparison, true)},
                     {"changes", arrayOf(comparison.made, changeName)},
                     {"changes_undone", arrayOf(comparison.undone, changeName)},
                     {"settings", arrayOf(comparison.settings, settingJson)},
                     {"figures", arrayOf(comparison.figures, figureJson)},
                     {"categories", arrayOf(comparison.categories, categoryJson)},
                     {"sites", arrayOf(comparison.sites, siteChangeJson)},
                     {"saved_for_backward", toJson(comparison.saved, savedJson)},
                     {"phases", arrayOf(comparison.phases, phaseJson)},
                     {"offset", comparison.offset},
                     {"steps", arrayOf(comparison.steps, stepChangeJson)},
                     {"runs", runsJson(std::array{&base, &head})}});
}

} // namespace hw
