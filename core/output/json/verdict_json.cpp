#include "core/output/json/verdict_json.h"

#include "core/output/wording/activities.h"
#include "core/output/wording/names.h"
#include "core/output/wording/verdict.h"
#include "core/output/wording/verdict_phrases.h"

#include <cmath>

namespace hw {
namespace {

Json sampleJson(const BlamedSample& sample) {
    return {{"id", toJson(sample.id)},
            {"tokens", toJson(sample.tokens)},
            {"batch_tokens", toJson(sample.batchTokens)},
            {"times_typical", sample.timesTypical ? Json(std::round(*sample.timesTypical * 10) / 10) : Json()},
            {"inferred", sample.inferred}};
}

Json factoringJson(const Factoring& factoring) {
    const bool divided = factoring.width > 0;
    return {{"tokens", toJson(factoring.tokens)},
            {"bytes_per_token", toJson(factoring.perToken)},
            {"width", divided ? Json(factoring.width) : Json()},
            {"element_bytes", divided ? Json(factoring.perToken.count / factoring.width) : Json()}};
}

Json leakJson(const LeakForecast& leak) {
    return {{"bytes_per_step", toJson(leak.perStep)}, {"fatal_step", toJson(leak.fatalStep)}};
}

Json trialsJson(const Trials& trials) {
    constexpr std::array endings{"unknown", "guessed", "modelled"};
    return {{"reproduced", trials.reproduced},
            {"ending", endings[static_cast<std::size_t>(trials.ending)]},
            {"room_bytes", toJson(trials.available)},
            {"demand_bytes", toJson(trials.memoryNeeded)},
            {"lacking_bytes", trials.reproduced ? toJson(trials.shortfall) : Json()}};
}

Json valueJson(const Value& value) {
    using Type = Value::Type;
    switch (value.type) {
    case Type::Flag: return true;
    case Type::Count:
    case Type::Size:
    case Type::Length:
    case Type::Step: return value.whole;
    case Type::Number:
    case Type::Times:
    case Type::Share: return value.real;
    case Type::Category: return nameOf(static_cast<Category>(value.whole)).key;
    case Type::Site: return toJson(value.site);
    case Type::Factoring:
    case Type::Holding:
    case Type::List: return arrayOf(value.items, valueJson);
    default: return value.text.empty() ? fill("{value}", {{"value", value}}) : value.text;
    }
}

Json evidenceJson(const EvidenceLine& line) {
    Json values = Json::object();
    for (const auto& [name, value] : line.values->entries) values[name] = valueJson(value);
    return {{"kind", line.key}, {"basis", nameOf(line.basis)}, {"text", line.text}, {"values", values}};
}

} // namespace

Json adviceJson(const Advice& advice, const std::string& text, const std::string& code) {
    constexpr std::array costs{"free", "slower", "other_numerics", "more_gpus", "loses_data"};
    const Outcome& outcome = advice.outcome;
    // "Fits" is a promise, which an estimate cannot make.
    const bool sure = outcome.fits != Fits::Unknown && outcome.basis == Basis::Simulated;
    return {{"kind", phraseOf(advice.kind).key},
            {"changes", arrayOf(advice.changes, [](const Change& change) { return nameOf(change); })},
            {"demand_bytes", toJson(outcome.peak)},
            {"saves_bytes", toJson(outcome.saves)},
            {"fits", sure ? Json(outcome.fits == Fits::Yes) : Json()},
            {"basis", nameOf(outcome.basis)},
            {"loses_data", advice.losesData},
            {"cost", advice.changes.empty() || advice.outcome.basis != Basis::Simulated
                         ? Json()
                         : Json(costs.at(static_cast<std::size_t>(advice.cost)))},
            {"slowdown", toJson(advice.slowdown)},
            {"reach", outcome.peak ? Json(advice.reach) : Json()},
            {"setting", toJson(advice.setting)},
            {"text", text},
            {"code", code.empty() ? Json() : Json(code)}};
}

Json riskJson(const std::optional<Risk>& risk) {
    if (!risk) return {};
    const auto ifAtRisk = [&](const Json& value) { return risk->atRisk ? value : Json(); };
    const auto stepOf = [&](StepNumber step) { return risk->byPolls ? Json() : ifAtRisk(step); };
    return {{"at_risk", risk->atRisk},
            {"cause", ifAtRisk(risk->cause.key)},
            {"earliest_step", stepOf(risk->forecast.earliest)},
            {"likeliest_step", stepOf(risk->forecast.likeliest)},
            {"latest_step", stepOf(risk->forecast.latest)},
            {"earliest_seconds", toJson(risk->earliestSeconds)},
            {"latest_seconds", toJson(risk->latestSeconds)}};
}

Json verdictJson(const Analysis& analysis, const VerdictText& text) {
    const Verdict& verdict = analysis.verdict;
    const Failure failure = analysis.failure() != nullptr ? *analysis.failure() : Failure();
    const Bytes sleeping = analysis.budget.sleeping;
    Json budget = Json::object();
    for (const Budget::Part& part : analysis.budget.parts) budget[std::string(keyOf(part))] = toJson(part.bytes);
    Json items = Json::array();
    for (std::size_t i = 0; i < verdict.advice.size(); ++i)
        items.push_back(adviceJson(verdict.advice[i], text.advice[i], text.code[i]));
    return {{"cause", verdict.cause.key},
            {"confidence", nameOf(verdict.confidence)},
            {"headline", text.headline},
            {"rank", toJson(failure.rank)},
            {"device", toJson(failure.device)},
            {"step", toJson(failure.step)},
            {"phase", toJson(failure.phase.name)},
            {"running", arrayOf(analysis.running.activities, [](Activity each) { return phraseOf(each).key; })},
            {"layer", failure.traced && analysis.model() != nullptr ? toJson(analysis.model()->failedLayer) : Json()},
            {"sample", toJson(verdict.sample, sampleJson)},
            {"site", toJson(verdict.site)},
            {"request", toJson(verdict.factoring, factoringJson)},
            {"longest_that_fits", toJson(verdict.longestThatFits)},
            {"runner_up", verdict.runnerUp ? Json(verdict.runnerUp->cause.key) : Json()},
            {"leak", toJson(verdict.leak, leakJson)},
            {"simulation", toJson(failure.traced ? failure.traced->trials : std::nullopt, trialsJson)},
            {"budget_bytes", budget},
            {"budget_capacity_bytes", toJson(analysis.budget.capacity)},
            {"sleeping_bytes", sleeping > Bytes() ? toJson(sleeping) : Json()},
            {"budget_notes", notesOf(analysis.budget)},
            {"evidence", text.evidence},
            {"advice", text.advice},
            {"evidence_items", arrayOf(evidenceLinesOf(analysis), evidenceJson)},
            {"advice_items", items}};
}

} // namespace hw
