#include "core/output/wording/study.h"

#include "core/analysis/plan/what_if.h"
#include "core/model/format.h"
#include "core/output/wording/phrase.h"
#include "core/output/wording/remarks.h"

namespace hw {
namespace {

std::string stateOf(const Analysis& analysis) {
    const Failure* failure = analysis.failure();
    return fill("{?failed}Failed[ in {step}]|{?risk}At risk|{label}",
                {{"failed", failure != nullptr},
                 {"step", Value::step(failure != nullptr ? failure->step : std::nullopt)},
                 {"risk", analysis.isAtRisk()},
                 {"label", Value::term(analysis.verdict.cause.label)}},
                Wording(analysis.facts));
}

std::string titleOf(const RunTable::Setting& setting) {
    return setting.inferred ? setting.name + " (inferred)" : setting.name.substr(setting.name.rfind('.') + 1);
}

} // namespace

RunTable tableOfRuns(std::span<const RunPtr> runs) {
    std::vector<NamedAnalysis> analyses;
    for (const RunPtr& run : runs) analyses.push_back({run->name, &run->analysis});
    return tableOfRuns(analyses);
}

SweptRun sweptRunOf(std::int64_t value, const RunPtr& run, Progress& progress) {
    const DeviceDigest* device = run->analysis.device();
    if (device == nullptr || device->events <= 1 || run->recordings[recordingToSimulate(*device)].digested)
        return {value, &run->analysis, {}};
    return {value, &run->analysis,
            [run, device, &progress] { return run->history(recordingToSimulate(*device), progress); }};
}

Study::Study(std::vector<RunPtr> studied, Progress& progress) : runs(std::move(studied)), table(tableOfRuns(runs)) {
    if (!table.swept) return;
    std::vector<SweptRun> swept;
    swept.reserve(runs.size());
    for (std::size_t i = 0; i < runs.size(); ++i) swept.push_back(sweptRunOf(table.sweptValues[i], runs[i], progress));
    try {
        plan = planFromRuns(std::move(swept), {std::nullopt, sweepHeadroom}, progress);
        // Only a run that failed may tell the GPU that a sweep ran on.
        for (RunTable::Row& row : table.rows)
            if (!row.available) row.available = plan->available;
    } catch (const NoAnswer&) {
        plan.reset(); // the table is of use without it
    }
}

std::size_t Study::shownSettings() const {
    constexpr std::size_t most = 4;
    return std::min(most, table.settings.size());
}

std::vector<std::string> Study::titles() const {
    std::vector<std::string> result{"Run", "State"};
    for (const RunTable::Setting& setting : std::span(table.settings).first(shownSettings()))
        result.push_back(titleOf(setting));
    result.insert(result.end(), {"Memory needed>", "Headroom>", "Step time>"});
    return result;
}

std::vector<std::string> Study::cellsOf(std::size_t run) const {
    const RunTable::Row& row = table.rows[run];
    std::vector<std::string> cells{runs[run]->name, stateOf(runs[run]->analysis)};
    for (const std::optional<std::string>& value : std::span(row.values).first(shownSettings()))
        cells.push_back(value.value_or("?"));
    // A run that failed had none, whatever its tensors add up to.
    const bool hasHeadroom = row.headroom() && (runs[run]->analysis.failure() == nullptr || row.headroom() < Bytes());
    cells.push_back(row.needed ? (row.neededIsLowerBound ? "over " : "") + formatBytes(*row.needed, 1) : "?");
    cells.push_back(hasHeadroom      ? (row.neededIsLowerBound ? "under " : "") + formatBytes(*row.headroom(), 1)
                    : row.headroom() ? "none"
                                     : "?");
    cells.push_back(row.stepSeconds ? formatSeconds(*row.stepSeconds) : "?");
    return cells;
}

std::string Study::summary() const {
    const std::size_t hidden = table.settings.size() - shownSettings();
    std::string text =
        fill("[{?plan}[The largest {name} that fits is {largest}[, at {peak:1}]|No {name} fits], with {headroom} of "
             "{available:1} "
             "left unused ([{?simulated}simulated|estimated]). ][{hidden:more setting} also [{?one}differs|differ]. ]",
             {{"plan", plan.has_value()},
              {"name", Value::term(plan ? table.settings[*table.swept].name : "")},
              {"largest", plan ? plan->largest : std::nullopt},
              {"peak", plan ? plan->peakAtLargest : std::nullopt},
              {"headroom", Value::share(sweepHeadroom)},
              {"available", plan ? Value(plan->available) : Value()},
              {"simulated", plan && plan->simulated},
              {"hidden", hidden > 0 ? Value(hidden) : Value()},
              {"one", hidden == 1}});
    if (!text.empty()) text.pop_back();
    return text;
}

} // namespace hw
