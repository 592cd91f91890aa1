#include "core/output/json/study_json.h"

#include "core/output/json/runs_json.h"

namespace hw {

Json runsJson(std::span<const Run* const> runs) {
    std::vector<NamedAnalysis> analyses;
    for (const Run* run : runs) analyses.push_back({run->name, &run->analysis});
    const RunTable table = tableOfRuns(analyses);
    Json array = Json::array();
    for (const Run* run : runs) {
        const RunTable::Row& row = table.rows[array.size()];
        Json settings = Json::object();
        for (std::size_t i = 0; i < table.settings.size(); ++i)
            settings[table.settings[i].name + (table.settings[i].inferred ? " (inferred)" : "")] =
                toJson(row.values[i]);
        array.push_back({{"name", run->name},
                         {"cause", run->analysis.verdict.cause.key},
                         {"at_risk", run->analysis.risk ? Json(run->analysis.isAtRisk()) : Json()},
                         {"peak_allocated_bytes", toJson(row.peakAllocated)},
                         {"demand_bytes", toJson(row.needed)},
                         {"demand_is_lower_bound", row.neededIsLowerBound},
                         {"available_bytes", toJson(row.available)},
                         {"step_seconds", toJson(row.stepSeconds)},
                         {"settings", std::move(settings)}});
    }
    return array;
}

std::string studyJson(const Study& study) {
    std::vector<const Run*> runs;
    runs.reserve(study.runs.size());
    for (const RunPtr& run : study.runs) runs.push_back(run.get());
    // `isOwnOutput` knows this by its first two keys.
    return dumpJson(
        {{"format", jsonFormatVersion},
         {"largest_that_fits", study.plan ? toJson(study.plan->largest) : Json()},
         {"swept_setting", study.table.swept ? Json(study.table.settings[*study.table.swept].name) : Json()},
         {"runs", runsJson(runs)}});
}

} // namespace hw
