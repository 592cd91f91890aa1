#include "core/analysis/analysis.h"

#include <cmath>

namespace hw {
namespace {

/// Per-sample files are written before a step's work, so they reach the failing step. A table may or may not.
void placeFailures(TrainingLog& log) {
    const auto sampled = std::find_if(log.steps.rbegin(), log.steps.rend(),
                                      [](const auto& step) { return !step.second.samples.empty(); });
    const bool sampledIsOpen = sampled != log.steps.rend() && !sampled->second.finished;
    for (LoggedFailure& failure : log.failures) {
        const bool inRange = sampledIsOpen && failure.latestStep && failure.step <= sampled->first &&
                             sampled->first <= failure.latestStep;
        if (inRange || (sampledIsOpen && !failure.step && log.failures.size() == 1)) {
            failure.step = sampled->first;
            failure.latestStep.reset();
        } else if (!failure.step && log.lastTabledStep && log.steps.size() > 1) {
            const auto last = log.steps.find(*log.lastTabledStep);
            const StepNumber interval = last == log.steps.begin() ? 1 : last->first - std::prev(last)->first;
            const bool logsLoss = std::ranges::any_of(
                log.series, [](const auto& entry) { return entry.second.meaning == Meaning::Loss; });
            failure.step = last->first + (last->second.finished ? 1 : 0);
            // A last row that lacks the others' loss is the failing step's.
            const StepNumber latest = last->first + (logsLoss && !last->second.finished ? 0 : interval);
            if (latest > *failure.step) failure.latestStep = latest;
        }
    }
}

/// One bad gradient norm is normal in float16, where the step is skipped.
void addDivergence(TrainingLog& log) {
    for (const auto& [name, series] : log.series) {
        if (series.meaning != Meaning::Loss && series.meaning != Meaning::GradientNorm) continue;
        const auto lastFinite = std::find_if(series.points.rbegin(), series.points.rend(),
                                             [](const Series::Point& point) { return std::isfinite(point.value); });
        if (lastFinite - series.points.rbegin() < (series.meaning == Meaning::Loss ? 1 : 3)) continue;
        const StepNumber step = lastFinite.base()->step;
        if (!log.failures.empty() && log.failures.back().step <= step) continue;
        log.failures = {{.kind = FailureKind::Other,
                         .summary = name + " is NaN or infinite from there on",
                         .step = step,
                         .certainty = Certainty::Likely}};
    }
}

} // namespace

void completeLog(TrainingLog& log) {
    placeFailures(log);
    if (log.failures.empty()) addDivergence(log);
}

} // namespace hw
