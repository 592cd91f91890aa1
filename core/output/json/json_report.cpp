#include "core/output/json/json_report.h"

#include "core/output/json/json_values.h"
#include "core/output/json/model_json.h"
#include "core/output/json/ranks_json.h"
#include "core/output/json/verdict_json.h"
#include "core/output/wording/names.h"
#include "core/output/wording/verdict.h"
#include "core/output/wording/verdict_phrases.h"
#include "core/output/wording/warnings.h"

namespace hw {
namespace {

Json failureJson(const Failure& failure) {
    constexpr std::array kinds{"device_oom", "library_oom", "kv_cache", "host_oom", "other"};
    const MemoryFigures& figures = failure.figures;
    return {{"kind", kinds[static_cast<std::size_t>(failure.kind)]},
            {"summary", toJson(summaryOf(failure))},
            {"rank", toJson(failure.rank)},
            {"device", toJson(failure.device)},
            {"step", toJson(failure.step)},
            {"latest_step", toJson(failure.latestStep ? failure.latestStep : failure.step)},
            {"phase", toJson(failure.phase.name)},
            {"requested_bytes", toJson(figures.requested)},
            {"capacity_bytes", toJson(figures.capacity)},
            {"free_bytes", toJson(figures.free)},
            {"allocated_bytes", toJson(figures.allocated)},
            {"reserved_unallocated_bytes", toJson(figures.reservedUnallocated)}};
}

Json peaksJson(const Peaks& peaks, const Capabilities& has) {
    return {{"peak_requested_bytes", has.requestedSizes ? toJson(peaks.requested) : Json()},
            {"peak_allocated_bytes", has.totals ? toJson(peaks.allocated) : Json()},
            {"peak_reserved_bytes", has.totals ? toJson(peaks.reserved) : Json()}};
}

Json stepJson(const StepSummary& step, const Capabilities& has, const LoggedStep* logged) {
    const bool logInfers =
        logged != nullptr && step.longest && logged->longest == step.longest && logged->lengthIsInferred();
    Json json{{"step", step.number},
              {"complete", step.complete},
              {"start_us", toJson(step.start)},
              {"end_us", toJson(step.end)},
              {"max_len", toJson(step.longest)},
              {"max_len_inferred", step.longestInferred || logInfers},
              {"batch_tokens", toJson(step.batchTokens)}};
    json.update(peaksJson(step.peaks, has));
    json["retries"] = has.segments ? Json(step.retries) : Json();
    return json;
}

Json siteJson(const SiteUsage& usage) {
    constexpr std::array<std::string_view, 4> growths{"", "constant", "linear", "quadratic"};
    Json json = toJson(usage.site);
    json.update(Json{{"site_inferred", usage.siteInferred},
                     {"category", nameOf(usage.category).key},
                     {"bytes", toJson(usage.bytes)},
                     {"blocks", usage.blocks},
                     {"growth", toJson(growths[static_cast<std::size_t>(usage.growth)])},
                     {"bytes_per_token", toJson(usage.bytesPerToken)}});
    return json;
}

Json deviceJson(const DeviceDigest& device, const LoggedSteps& logged) {
    Json json{{"rank", device.rank},
              {"rank_inferred", device.rankInferred},
              {"device", device.device},
              {"events", device.events}};
    json.update(peaksJson(device.peaks, device.has));
    json.update(Json{{"final_reserved_bytes", device.has.totals ? toJson(device.finalReserved) : Json()},
                     {"sleeping_at_peak_bytes", device.hasSleepingPools ? toJson(device.atPeak.sleeping) : Json()},
                     {"steps_found_by", toJson(describe(device.stepsFoundBy))},
                     {"steps_numbered_by", toJson(describeNumbering(device))},
                     {"steps", arrayOf(device.steps,
                                       [&](const StepSummary& step) {
                                           return stepJson(step, device.has, logged.find(step.number));
                                       })},
                     {"sites", arrayOf(device.sites, siteJson)}});
    return json;
}

Json loggedStepJson(const std::pair<const StepNumber, LoggedStep>& entry) {
    return {{"step", entry.first},
            {"max_len", toJson(entry.second.longest)},
            {"peak_allocated_bytes", toJson(entry.second.peakAllocated)},
            {"peak_reserved_bytes", toJson(entry.second.peakReserved)},
            {"peaks_since_start", entry.second.peaksSinceStart},
            {"mean_len", toJson(entry.second.meanLength)},
            {"seconds", toJson(entry.second.seconds)},
            {"clock_us", toJson(entry.second.finishedAt)}};
}

Json logJson(const Analysis& analysis) {
    const RunFacts& facts = analysis.facts;
    Json figures = Json::object();
    for (const auto& [name, value] : facts.figures)
        figures[name] = name.ends_with("_bytes") ? toJson(Bytes::from(value)) : Json(value);
    const auto polledJson = [](const std::pair<const int, PolledDevice>& entry) {
        return Json{{"device", entry.first},
                    {"polls", entry.second.polls.size()},
                    {"peak_used_bytes", toJson(entry.second.peak())},
                    {"capacity_bytes", toJson(entry.second.capacity)}};
    };
    return {{"framework", toJson(facts.framework)},
            {"settings", facts.settings},
            {"configs", facts.configs},
            {"figures", figures},
            {"metrics", analysis.logged.metricNames},
            {"polled_devices", arrayOf(facts.polledDevices, polledJson)}};
}

} // namespace

std::string jsonReport(const Run& run) {
    const Analysis& analysis = run.analysis;
    const VerdictText text(analysis);
    std::vector<std::string> warnings = sentences(run.warnings);
    warnings.insert(warnings.end(), text.cautions.begin(), text.cautions.end());
    Json kinds = arrayOf(run.warnings, [](const Warning& warning) { return phraseOf(warning.kind).key; });
    for (const Caution& caution : analysis.verdict.cautions) kinds.push_back(phraseOf(caution.kind).key);
    const ModelSummary* model = analysis.model();
    Json verdict = verdictJson(analysis, text);
    if (analysis.verdict.site) verdict["site"]["source"] = toJson(run.lines.at(*analysis.verdict.site).source);
    const Json report{
        {"format", jsonFormatVersion},
        {"verdict", verdict},
        {"risk", riskJson(analysis.risk)},
        {"model", model != nullptr ? modelJson(*model, run.lines) : Json()},
        {"waste", model != nullptr ? arrayOf(model->waste, wasteJson) : Json::array()},
        {"failures", arrayOf(analysis.failures, failureJson)},
        {"devices",
         arrayOf(analysis.devices, [&](const DeviceDigest& device) { return deviceJson(device, analysis.logged); })},
        {"ranks", ranksJson(analysis)},
        {"logged_steps", arrayOf(analysis.logged.steps, loggedStepJson)},
        {"log", logJson(analysis)},
        {"warnings", warnings},
        {"warning_kinds", kinds}};
    return dumpJson(report);
}

} // namespace hw
