#include "core/readers/log/step_tracker.h"

#include "core/io/limits.h"
#include "core/io/text.h"
#include "core/readers/log/numbers.h"

#include <algorithm>

namespace hw {

void StepTracker::take(const LineRule& rule, const LogLine& line, const std::optional<Stamp>& stamp) {
    switch (rule.kind) {
    case LineKind::StepStarts:
    case LineKind::StepGoesOn:
    case LineKind::StepEnds:
        if (const auto step = wholeNumber(rule.pattern.capture(line.text).value_or("")); step && isStepNumber(*step))
            takeStepLine(rule.kind, static_cast<StepNumber>(*step), line.text, stamp);
        break;
    case LineKind::StepMetrics:
        if (m_current && addMetrics(*m_current, findMetrics(line.text)) && stamp)
            m_log.steps[*m_current].finishedAt = stamp->time;
        break;
    case LineKind::PhaseOpens:
    case LineKind::PhaseCloses: {
        const std::string phase = boundedName(rule.pattern.capture(line.text).value_or(""));
        std::erase(m_openPhases, phase);
        if (rule.kind == LineKind::PhaseOpens && m_openPhases.size() < limits::nesting) m_openPhases.push_back(phase);
        break;
    }
    case LineKind::Setting:
        if (const auto match = rule.pattern.find(line.text); match && m_log.settings.size() < limits::metricNames)
            m_log.settings[boundedName((*match)[1])] = boundedName(trimmed((*match)[2]));
        break;
    case LineKind::Ignored: break;
    }
}

void StepTracker::takeStepLine(LineKind kind, StepNumber step, std::string_view text,
                               const std::optional<Stamp>& stamp) {
    std::vector<Metric> metrics = findMetrics(text);
    static const Pattern namesStep = R"((?i)^(?:\w+/)?(?:(?:global_|train_)?step|iter|iteration|perf|rollout)$)";
    std::erase_if(metrics, [&](const Metric& metric) {
        return metric.value == static_cast<double>(step) && namesStep.foundIn(metric.name);
    });
    if (kind == LineKind::StepEnds && metrics.empty()) return; // prose that mentions a step

    const bool isNew = step != m_current;
    moveTo(step);
    const bool hasLoss = addMetrics(step, metrics);
    // In a log whose steps end with a loss, a first line without one is printed before the work.
    if (kind == LineKind::StepEnds && m_logsLoss && !hasLoss && isNew) kind = LineKind::StepStarts;
    m_logsLoss = m_logsLoss || hasLoss;

    LogStep& entry = m_log.steps[step];
    if (stamp) m_log.clockResolution = std::min(m_log.clockResolution, stamp->resolution);
    if (stamp && kind == LineKind::StepStarts) entry.startedAt = stamp->time;
    if (kind != LineKind::StepEnds) return;
    if (stamp && (hasLoss || !entry.finished || !m_logsLoss)) entry.finishedAt = stamp->time;
    entry.finished = true;
    m_currentIsOver = true;
}

/// Returns whether a loss is among them.
bool StepTracker::addMetrics(StepNumber step, const std::vector<Metric>& metrics) {
    bool hasLoss = false;
    for (const Metric& metric : metrics)
        if (m_series.add(step, metric) == Meaning::Loss) hasLoss = true;
    return hasLoss;
}

void StepTracker::moveTo(StepNumber step) {
    if (step == m_current) return;
    if (m_current && step > *m_current) {
        m_interval = step - *m_current;
        if (const auto previous = m_log.steps.find(*m_current); previous != m_log.steps.end())
            previous->second.finished = true;
    }
    m_current = step;
    m_currentIsOver = false;
    ++m_progress;
}

void StepTracker::noteFailedStep(StepNumber step) {
    moveTo(step);
    m_currentIsOver = true;
}

void StepTracker::locate(LoggedFailure& failure) const {
    if (!m_openPhases.empty()) failure.phase = m_openPhases.back();
    if (!m_current) return;
    failure.step = *m_current + (m_currentIsOver ? 1 : 0);
    if (m_interval > 1) failure.latestStep = *failure.step + m_interval - 1;
}

} // namespace hw
