#include "core/analysis/steps/logged_steps.h"
#include "core/analysis/trace/statistics.h"
#include "core/text/pattern.h"

namespace hw {
namespace {

/// One value a step: of several ranks', the largest.
std::vector<double> valuesBySteps(const Series& series) {
    constexpr double absurd = 1e12;
    std::map<StepNumber, double> largest;
    for (const auto& [step, value] : series.points)
        if (value >= 0 && value < absurd) largest[step] = std::max(largest[step], value);
    std::vector<double> values;
    values.reserve(largest.size());
    for (const auto& [step, value] : largest) values.push_back(value);
    return values;
}

} // namespace

LoggedPace paceOf(const TrainingLog& log) {
    // Only names whose unit is known to be seconds: verl's, slime's, NeMo-RL's, torchtitan's, TRL's, and timer lines.
    static const Pattern phaseName =
        R"(^timing_s/(.+)|^perf/(\w+)_time$|^timing/train/(\w+)$|^time_metrics/(\w+)\(s\)$|profiling/Time taken: (.+)|^timer_(.+))";
    static const Pattern noPhase = R"(_per_|^end_to_end$)";
    static const Pattern retriesSoFar = R"((?:^|/)(?:allocation_retries|num_alloc_retries)$)";
    LoggedPace pace;
    const auto countRetries = [&pace](double count) {
        if (const auto whole = Tokens::from(count)) pace.retries = std::max(pace.retries.value_or(0), whole->count);
    };
    for (const auto& [name, series] : log.series) {
        const auto phase = series.meaning == Meaning::StepSeconds ? std::nullopt : phaseName.capture(name);
        // Where slime logs both, its metric comes first, and has more digits than its timer's line.
        if (phase && !noPhase.foundIn(*phase))
            if (const auto seconds = exactMedian(valuesBySteps(series))) pace.phaseSeconds.emplace(*phase, *seconds);
        if (retriesSoFar.foundIn(name))
            for (const double count : valuesBySteps(series)) countRetries(count);
        double sum = 0;
        if (name == "cache_flushes") // DeepSpeed's are those since the last step
            for (const double count : valuesBySteps(series)) countRetries(sum += count);
    }
    if (const auto stated = log.figures.find("allocation_retries"); stated != log.figures.end())
        countRetries(stated->second);
    return pace;
}

} // namespace hw
