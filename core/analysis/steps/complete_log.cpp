#include "core/analysis/steps/logged_steps.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace hw {
namespace {

/// Per-sample files are written before a step's work, so they reach the failing step. A table may or may not.
void placeFailures(TrainingLog& log) {
    const auto sampled = std::find_if(log.steps.rbegin(), log.steps.rend(),
                                      [](const auto& step) { return !step.second.samples.empty(); });
    const bool sampledIsOpen = sampled != log.steps.rend() && !sampled->second.finished;
    for (LoggedFailure& failure : log.failures) {
        if (!failure.step && log.whereItEnds) {
            failure.step = log.whereItEnds->step;
            failure.latestStep = log.whereItEnds->latestStep;
            failure.stepImplied = log.whereItEnds->stepImplied;
            if (failure.phase.name.empty()) failure.phase = log.whereItEnds->phase;
        }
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

/// When a rank runs out of memory, the others' logs end in errors about a lost peer.
void dropConsequences(TrainingLog& log) {
    std::set<StepNumber> outOfMemory;
    for (const LoggedFailure& failure : log.failures)
        if (failure.kind == FailureKind::DeviceOom && failure.rank && failure.step) outOfMemory.insert(*failure.step);
    std::erase_if(log.failures, [&](const LoggedFailure& failure) {
        return failure.certainty == Certainty::IfLast && failure.step && outOfMemory.contains(*failure.step) &&
               failure.message.find("by peer") != std::string::npos;
    });
}

/// By how much the samples' numbers lag the log's, as when one counts from 0 and the other from 1.
StepNumber lagOfSamples(const TrainingLog& log) {
    std::map<StepNumber, Tokens> sampled;
    std::vector<StepNumber> logged;
    for (const auto& [number, step] : log.steps) {
        if (!step.samples.empty()) sampled[number] = std::ranges::max(step.samples, {}, &Sample::tokens).tokens;
        if (step.finished && logged.size() < 2) logged.push_back(number);
    }
    if (sampled.empty()) return 0;
    std::map<StepNumber, int> matches;
    for (const auto& [name, series] : log.series)
        for (const auto& [step, value] :
             series.meaning == Meaning::LongestSample ? series.points : std::vector<Series::Point>())
            for (const StepNumber lag : {0, 1, -1})
                if (const auto found = sampled.find(step - lag);
                    found != sampled.end() && found->second.real() == value)
                    ++matches[lag];
    for (const StepNumber lag : {1, -1})
        if (matches[lag] >= 3 && matches[lag] > 2 * matches[0]) return lag;
    const bool countsFromZero = sampled.begin()->first == 0 && logged == std::vector<StepNumber>{1, 2};
    return countsFromZero && matches[0] < 3 ? 1 : 0;
}

void alignSamples(TrainingLog& log, std::vector<Warning>& warnings) {
    const StepNumber lag = lagOfSamples(log);
    if (lag == 0) return;
    std::map<StepNumber, std::vector<Sample>> moved;
    for (auto& [number, step] : log.steps)
        if (!step.samples.empty()) moved[number + lag] = std::exchange(step.samples, {});
    std::erase_if(log.steps, [&](const auto& entry) {
        return moved.contains(entry.first + lag) && !entry.second.finished && !entry.second.startedAt;
    });
    for (auto& [number, samples] : moved) log.steps[number].samples = std::move(samples);
    warnings.push_back({WarningKind::SamplesShifted, {{"lower", lag > 0}}});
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
                         .symptom = Symptom::MetricNotFinite,
                         .subject = name,
                         .step = step,
                         .certainty = Certainty::Likely}};
    }
}

} // namespace

void adoptStepNumbers(TrainingLog& counted, const TrainingLog& others) {
    if (others.steps.empty() || counted.steps.empty()) return;
    // A log with a line every k steps has its first after k of them, and may lag while the job writes it.
    const StepNumber first = others.steps.begin()->first;
    const StepNumber interval = others.steps.size() > 1 ? std::next(others.steps.begin())->first - first : 1;
    const StepNumber offset = first > 0 && first % interval == 0 ? first - interval : first - 1;
    const StepNumber count = counted.steps.rbegin()->first;
    const bool agree = std::abs(others.steps.rbegin()->first - offset - count) <= 2 * interval + count / 8;
    if (!agree) counted.series.clear();
    for (auto& [name, series] : counted.series)
        for (Series::Point& point : series.points) point.step += offset;
    counted.steps.clear();
    counted.whereItEnds.reset();
    if (counted.endedAfter) counted.endedAfter = RunFacts::anyStep;
    for (LoggedFailure& failure : counted.failures) {
        failure.step = failure.latestStep = std::nullopt;
        failure.stepImplied = false;
    }
}

void completeLog(TrainingLog& log, std::vector<Warning>& warnings) {
    alignSamples(log, warnings);
    placeFailures(log);
    dropConsequences(log);
    if (log.failures.empty()) addDivergence(log);
}

} // namespace hw
