#include "core/output/json/watch_json.h"

#include "core/output/json/verdict_json.h"

namespace hw {

std::string watchJson(const JobReport& report) {
    constexpr std::array states{"waiting", "running", "at_risk", "failed", "ended", "silent", "stopped"};
    const Analysis* analysis = report.analysis;
    // `isOwnOutput` knows this by its first two keys.
    const Json json{{"format", jsonFormatVersion},
                    {"state", states.at(static_cast<std::size_t>(report.state))},
                    {"time_us", toJson(std::chrono::floor<Time>(report.time.time_since_epoch()))},
                    {"step", analysis != nullptr ? toJson(analysis->lastStep()) : Json()},
                    {"text", sentence(report)},
                    {"risk", analysis != nullptr ? riskJson(analysis->risk) : Json()},
                    {"verdict", analysis != nullptr ? verdictJson(*analysis, VerdictText(*analysis)) : Json()}};
    return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace hw
