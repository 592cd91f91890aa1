#include "core/analysis/steps/join.h"
#include "core/analysis/steps/log_clock.h"

namespace hw {

StepSummary merged(std::span<const StepSummary> parts) {
    StepSummary whole = parts.front();
    whole.annotated.reset();
    for (const StepSummary& part : parts.subspan(1)) {
        whole.complete = whole.complete && part.complete;
        whole.events.limit = part.events.limit;
        whole.end = part.end;
        if (part.peaks.allocated > whole.peaks.allocated) whole.peakAt = part.peakAt;
        whole.peaks.raiseTo(part.peaks);
        if (part.failedAt) whole.failedAt = part.failedAt;
        whole.scale = std::max(whole.scale, part.scale);
        whole.retries += part.retries;
    }
    return whole;
}

std::vector<StepSummary> mergedAsLogged(const TracedSteps& trace, const TrainingLog& log) {
    const std::optional<std::vector<std::size_t>> counts = LogClock(trace.steps, trace.end, log).stepsPerLoggedStep();
    if (!counts) return {trace.steps.begin(), trace.steps.end()};
    std::vector<StepSummary> steps;
    std::span<const StepSummary> rest = trace.steps;
    for (const std::size_t count : *counts) {
        steps.push_back(merged(rest.first(count)));
        rest = rest.subspan(count);
    }
    return steps;
}

} // namespace hw
