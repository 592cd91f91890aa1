#include "core/readers/log/step_tracker.h"

#include "core/base/limits.h"
#include "core/model/numbers.h"
#include "core/model/ordered_entry.h"
#include "core/text/text.h"

#include <algorithm>
#include <utility>

namespace hw {

void StepTracker::take(const LineRule& rule, const LogLine& line) {
    using enum LineKind;
    switch (rule.kind) {
    case StepStarts:
    case EpochStepStarts:
    case StepGoesOn:
    case StepEnds:
    case BatchEnds: return takeNumberedStep(rule, line);
    case EpochStepEnds: return takeEpochStep(rule, line);
    case Launch:
        if (line.late || (!m_current && !m_bars.done())) return;
        m_relaunched = true;
        m_log.endedAfter.reset();
        m_bars = {};
        m_firstEpoch.reset();
        m_openPhases.clear();
        return m_begunPhase.clear();
    case Finish:
        m_log.endedAfter = m_current.value_or(RunFacts::anyStep);
        ++m_finishes;
        return;
    case Plan: m_log.plannedSteps = stepNumberIn(rule.pattern.capture(line.text).value_or("")); return;
    case StepsCounted: m_log.stepsCounted = true; return;
    case StepsNumbered: m_log.stepsCounted = false; return forgetSteps();
    case PhaseAbove: {
        static const Pattern before = R"((?:^|\] )[Bb]efore (.+))";
        m_begunPhase = boundedName(trimmed(before.capture(line.above).value_or("")));
        return;
    }
    case StepEndsAtBar: return takeAtBar(line);
    case StepMetrics:
        if (m_current && addMetrics(*m_current, findMetrics(line.text)) && line.stamp)
            orderedEntry(m_log.steps, *m_current).finishedAt = line.stamp->time;
        return;
    case StepResults: return endCurrent();
    case NoStep: return m_begunPhase.clear();
    case Bar:
    case EpochBar:
    case AnyEpochBar: return takeBar(rule, line);
    case OtherBar: return m_bars.drawOther(smallNumber(rule.pattern.capture(line.text)).value_or(0));
    case PhaseTime: return takePhaseTime(rule, line);
    default: return takePhase(rule, line);
    }
}

void StepTracker::takeNumberedStep(const LineRule& rule, const LogLine& line) {
    std::string_view text = line.text;
    std::optional<std::string_view> number = rule.pattern.capture(text);
    if (const auto rest = number ? afterSourceLocation(text, *number) : std::nullopt)
        number = rule.pattern.capture(text = *rest);
    const std::optional<StepNumber> step = stepNumberIn(number.value_or(""));
    if (!step) return;
    m_counter.take(*step, !rule.identifies && std::string_view(text.begin(), number->begin()).ends_with(':'));
    takeStepLine(rule.kind == LineKind::BatchEnds ? LineKind::StepEnds : rule.kind, *step, findMetrics(text), line);
}

/// Epochs count from 1, unless the log has an epoch 0.
StepNumber StepTracker::epochsBefore(StepNumber epoch) {
    if (!m_firstEpoch) m_firstEpoch = std::min<StepNumber>(epoch, 1);
    return std::max<StepNumber>(0, epoch - *m_firstEpoch);
}

void StepTracker::takePhase(const LineRule& rule, const LogLine& line) {
    const std::string phase = boundedName(trimmed(rule.pattern.capture(line.text).value_or("")));
    if (rule.kind == LineKind::PhaseBegins) m_begunPhase = phase;
    std::erase(m_openPhases, phase);
    if (rule.kind == LineKind::PhaseOpens && m_openPhases.size() < limits::nesting) m_openPhases.push_back(phase);
}

void StepTracker::takePhaseTime(const LineRule& rule, const LogLine& line) {
    const auto match = rule.pattern.find(line.text);
    const std::string name = "timer_" + boundedName((*match)[1]);
    if (const auto time = wholeNumber((*match)[2]))
        addToCurrent({name, rule.pattern.groupNames()[2] == "ms" ? *time / 1000 : *time, std::nullopt});
}

void StepTracker::takeBar(const LineRule& rule, const LogLine& line) {
    const auto match = rule.pattern.find(line.text);
    const auto number = [&](std::size_t fromEnd) {
        return StepNumber{smallNumber((*match)[match->size() - fromEnd]).value_or(0)};
    };
    const std::optional<StepNumber> before = m_bars.done();
    // Lightning's bar starts anew in each epoch.
    if (rule.kind == LineKind::EpochBar)
        m_bars.draw(number(3) * number(1) + number(2), number(1));
    else if (rule.kind == LineKind::AnyEpochBar)
        m_bars.draw(epochsBefore(number(3)) * number(1) + number(2), number(1));
    else
        m_bars.draw(number(2), number(1));
    if (m_bars.done() == before) return;
    ++m_progress;
    m_begunPhase.clear();
}

void StepTracker::takeEpochStep(const LineRule& rule, const LogLine& line) {
    const auto match = rule.pattern.find(line.text);
    const auto number = [&](std::size_t group) { return StepNumber{smallNumber((*match)[group]).value_or(0)}; };
    takeStepLine(LineKind::StepEnds, epochsBefore(number(1)) * number(3) + number(2), findMetrics(line.text), line);
}

void StepTracker::takeEpochRow(StepNumber epoch, StepNumber done, StepNumber total, std::vector<Metric> metrics,
                               const LogLine& line) {
    m_bars = {}; // the row is the bar's label
    const StepNumber before = epochsBefore(epoch) * total;
    if (done > 0) takeStepLine(LineKind::StepEnds, before + done, std::move(metrics), line);
    m_interval = 1; // a bar is drawn after any step that took long enough
}

void StepTracker::takeAtBar(const LogLine& line) {
    const std::vector<Metric> metrics = findMetrics(line.text);
    const auto own = std::ranges::find_if(
        metrics, [](const Metric& metric) { return metric.name == "step" || metric.name == "global_step"; });
    std::optional<StepNumber> step = own != metrics.end() && isStepNumber(own->value)
                                         ? std::optional(static_cast<StepNumber>(own->value))
                                         : m_bars.done();
    m_bars.confirmLast();
    if (m_bars.done() == step) m_log.plannedSteps = m_bars.total();
    if (step.value_or(0) <= 0) { // the bar goes to standard error, which the log may lack
        const auto setting = m_log.settings.find("logging_steps");
        const std::optional<StepNumber> interval =
            setting == m_log.settings.end() ? std::nullopt : stepNumberIn(setting->second);
        m_numberedByPosition = !interval;
        step = m_current.value_or(0) + std::clamp<StepNumber>(interval.value_or(1), 1, 1'000'000);
    }
    takeStepLine(LineKind::StepEnds, *step, metrics, line);
}

void StepTracker::takeStepLine(LineKind kind, StepNumber step, std::vector<Metric> metrics, const LogLine& line) {
    static const Pattern namesStep = R"((?i)^(?:\w+/)?(?:(?:global_|train_)?step|iter|iteration|perf|rollout)$)";
    std::erase_if(metrics, [&](const Metric& metric) {
        return metric.value == static_cast<double>(step) && (metric.name == "step" || namesStep.foundIn(metric.name));
    });
    if (kind == LineKind::StepEnds && metrics.empty()) return; // prose that mentions a step
    if (kind == LineKind::EpochStepStarts) {
        if (m_current && step == 1 && !m_failedSinceStep) m_earlierEpochs = *m_current;
        step += m_earlierEpochs;
        kind = LineKind::StepStarts;
    }

    // Ranks print out of order by a step or so, and Ray holds lines back. A longer way back is a restart.
    const bool goesBack = m_current && step < *m_current;
    const bool restarts = goesBack && !line.late && (m_failedSinceStep || *m_current - step > m_interval);
    if (restarts && !m_failedSinceStep)
        m_endOfLoop = {*m_current, m_endOfLoop.first == *m_current ? m_endOfLoop.second + 1 : 1};
    if (restarts) beginAttempt();
    if (line.stamp) m_lastStamp = line.stamp->time;
    const bool straggles = goesBack && !restarts;
    const bool isNew = step != m_current && !straggles;
    if (!straggles) moveTo(step);
    if (m_restarts > 0 && !straggles && std::exchange(m_attemptOfStep[step], m_restarts) != m_restarts)
        m_log.steps[step] = {};

    const bool hasLoss = addMetrics(step, metrics);
    // In a log whose steps end with a loss, a first line without one is printed before the work.
    if (kind == LineKind::StepEnds && m_logsLoss && !hasLoss && isNew) kind = LineKind::StepStarts;
    m_logsLoss = m_logsLoss || hasLoss;

    LogStep& entry = orderedEntry(m_log.steps, step);
    if (line.stamp) m_log.clockResolution = std::min(m_log.clockResolution, line.stamp->resolution);
    if (line.stamp && kind == LineKind::StepStarts) entry.startedAt = line.stamp->time;
    if (kind != LineKind::StepEnds) return;
    if (line.stamp && (hasLoss || !entry.finished || !m_logsLoss)) entry.finishedAt = line.stamp->time;
    entry.finished = true;
    if (!straggles) endCurrent();
}

/// Returns whether a loss is among them.
bool StepTracker::addMetrics(StepNumber step, const std::vector<Metric>& metrics) {
    bool hasLoss = false;
    for (const Metric& metric : metrics)
        if (m_series.add(step, metric) == Meaning::Loss) hasLoss = true;
    return hasLoss;
}

bool StepTracker::addToCurrent(const Metric& metric) {
    if (m_current) m_series.add(*m_current, metric);
    return m_current.has_value();
}

void StepTracker::moveTo(StepNumber step) {
    m_failedSinceStep = m_relaunched = false;
    if (step == m_current) return;
    if (m_current && step > *m_current) {
        m_interval = step - *m_current;
        if (const auto previous = findLatest(m_log.steps, *m_current); previous != m_log.steps.end())
            previous->second.finished = true;
    }
    m_current = step;
    m_log.endedAfter.reset();
    m_currentIsOver = false;
    m_begunPhase.clear();
    ++m_progress;
    ++m_stepLines;
}

void StepTracker::endCurrent() {
    if (!m_current) return;
    orderedEntry(m_log.steps, *m_current).finished = true;
    m_currentIsOver = true;
    m_begunPhase.clear();
}

void StepTracker::beginAttempt() {
    constexpr std::size_t mostRestarts = 1000;
    m_current.reset();
    m_openPhases.clear();
    if (m_restarts == mostRestarts) return;
    ++m_restarts;
    for (const auto& [name, series] : m_log.series) {
        std::vector<std::size_t>& starts = m_attemptStarts[&series];
        starts.resize(m_restarts, 0);
        starts.back() = series.points.size();
    }
}

void StepTracker::forgetSteps() {
    m_log.steps.clear();
    for (auto& [name, series] : m_log.series) series.points.clear();
    m_attemptStarts.clear();
    m_attemptOfStep.clear();
    m_restarts = 0;
    m_current.reset();
    m_counter = {};
    m_logsLoss = false;
    m_interval = 1;
}

void StepTracker::noteFailedStep(StepNumber step) {
    moveTo(step);
    m_currentIsOver = true;
}

/// The counter of an inner loop, or of an epoch, says nothing once it has reached its usual end.
bool StepTracker::loopHasEnded() const {
    return m_currentIsOver && m_endOfLoop.second > 1 && m_current == m_endOfLoop.first;
}

void StepTracker::locate(LoggedFailure& failure) const {
    failure.phase = phaseNamed(m_openPhases.empty() ? m_begunPhase : m_openPhases.back());
    const std::optional<StepNumber> bar = m_bars.done();
    // A bar narrows what the step lines say, unless it counts something else.
    const bool hasCounter = m_current && !m_relaunched && !m_counter.isStuck();
    const bool barFits = bar && (!hasCounter || (m_currentIsOver && *bar >= *m_current &&
                                                 (*bar - *m_current <= m_interval || m_log.steps.size() < 2)));
    const bool evaluating = failure.phase.kind == Phase::Evaluation;
    if (barFits) {
        failure.step = *bar + (m_bars.interrupted() || evaluating ? 0 : 1); // evaluation belongs to the step before it
        failure.stepImplied = failure.step != bar;
        if (m_bars.interrupted() && failure.phase.name.empty()) failure.phase = NamedPhase::of(Phase::Evaluation);
        if (failure.step == 0) failure.step.reset();
    } else if (hasCounter && !m_numberedByPosition && !loopHasEnded()) {
        failure.step = *m_current + (m_currentIsOver ? 1 : 0);
        failure.stepImplied = m_currentIsOver;
        if (m_interval > 1) failure.latestStep = *failure.step + m_interval - 1;
    }
}

void StepTracker::finish(std::vector<Warning>& warnings) {
    if (m_counter.isStuck()) forgetSteps();
    if (m_log.steps.empty() && m_bars.done() > 0 && !m_log.framework.empty()) {
        // The last step alone would be taken for the log's first, and two far apart for its interval.
        const StepNumber last = *m_bars.done();
        for (const StepNumber step : {m_bars.first() + 1, m_bars.first() + 2, last})
            m_log.steps[std::min(step, last)].finished = true;
    }
    LoggedFailure next;
    locate(next);
    if (next.step && m_log.failures.empty()) m_log.whereItEnds = std::move(next);
    if (m_numberedByPosition && !m_bars.done()) warnings.push_back({WarningKind::StepsUnnumbered, {}});
    if (m_restarts == 0) return;
    m_log.endOfLastAttempt = m_current;
    warnings.push_back({WarningKind::StepsGoBack, {{"count", m_restarts}}});
    for (auto& [name, series] : m_log.series) {
        std::vector<std::size_t>& starts = m_attemptStarts[&series];
        starts.resize(m_restarts, 0);
        std::vector<Series::Point> kept;
        for (std::size_t i = 0; i < series.points.size(); ++i) {
            const auto attempt = m_attemptOfStep.find(series.points[i].step);
            if (attempt == m_attemptOfStep.end() || i >= starts[attempt->second - 1]) kept.push_back(series.points[i]);
        }
        series.points = std::move(kept);
    }
}

} // namespace hw
