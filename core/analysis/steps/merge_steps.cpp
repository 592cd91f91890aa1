#include "core/analysis/steps/merge_steps.h"

#include "core/analysis/steps/log_clock.h"

#include <utility>

namespace hw {
namespace {

/// A run that failed before it logged a step has made none, so what repeats in its trace are micro-batches.
bool failedInFirstStep(const DeviceDigest& digest, const TrainingLog& log) {
    return digest.stepsGuessed && !digest.startsLate && !log.failures.empty() && log.steps.size() == 1 &&
           !log.steps.begin()->second.finished;
}

StepSummary merged(std::span<const StepSummary> parts) {
    StepSummary whole = parts.front();
    whole.annotated.reset();
    for (const StepSummary& part : parts.subspan(1)) {
        whole.complete = whole.complete && part.complete;
        whole.events.limit = part.events.limit;
        whole.end = part.end;
        if (part.peaks.allocated > whole.peaks.allocated) whole.peakAt = part.peakAt;
        whole.peaks = {std::max(whole.peaks.requested, part.peaks.requested),
                       std::max(whole.peaks.allocated, part.peaks.allocated),
                       std::max(whole.peaks.reserved, part.peaks.reserved)};
        if (part.failedAt) whole.failedAt = part.failedAt;
        whole.scale = std::max(whole.scale, part.scale);
        whole.retries += part.retries;
    }
    return whole;
}

} // namespace

void mergeToLoggedSteps(DeviceDigest& digest, const TrainingLog& log) {
    if (failedInFirstStep(digest, log)) {
        digest.steps = {merged(digest.steps)};
        digest.steps.front().complete = digest.stepsGuessed = false;
        digest.stepsFoundBy.clear();
    }
    const std::optional<std::vector<std::size_t>> counts = LogClock(digest, log).stepsPerLoggedStep();
    if (!counts) return;
    const std::vector<StepSummary> steps = std::exchange(digest.steps, {});
    std::span<const StepSummary> rest = steps;
    for (const std::size_t count : *counts) {
        digest.steps.push_back(merged(rest.first(count)));
        rest = rest.subspan(count);
    }
}

} // namespace hw
