#include "core/readers/log/log_parser.h"

#include "core/base/limits.h"
#include "core/model/numbers.h"
#include "core/text/text.h"

#include <algorithm>
#include <utility>

namespace hw {
namespace {

/// Calls `use(name, text)` for each named group that took part in the match.
template <class Use> void forNamedGroups(const Pattern& pattern, std::string_view text, Use use) {
    const auto match = pattern.find(text);
    const std::vector<std::string> names = match ? pattern.groupNames() : std::vector<std::string>();
    for (std::size_t group = 1; group < names.size(); ++group)
        if (!names[group].empty() && !(*match)[group].empty()) use(names[group], (*match)[group]);
}

/// The recorder ends a crashed job's log with these lines. The steps and settings in them are not the job's.
bool isOurVerdict(std::string_view text) { return text.find("highwater| ") != std::string_view::npos; }

/// Sizes become bytes, and milliseconds seconds, under a name that says so.
std::optional<std::pair<std::string, double>> inStandardUnit(const std::string& name, std::string_view text) {
    const std::optional<double> number = takeNumber(text);
    if (!number) return std::nullopt;
    const std::size_t suffix = name.rfind('_');
    const std::string stem = name.substr(0, suffix);
    if (name.ends_with("_ms")) return std::pair(stem, *number / 1000);
    if (name.ends_with("_megabytes")) return std::pair(stem + "_bytes", *number * 1e6);
    if (const auto unit = bytesPerUnit(trimmed(text))) return std::pair(name + "_bytes", *number * *unit);
    if (const auto unit = suffix == std::string::npos ? std::nullopt : bytesPerUnit(name.substr(suffix + 1)))
        return std::pair(stem + "_bytes", *number * *unit);
    return std::pair(name, *number);
}

} // namespace

LogParser::LogParser(const LogOptions& options)
    : m_options(options), m_steps(m_log, options), m_failures(m_log, m_steps) {
    if (!options.pattern.empty()) m_userPattern.emplace(options.pattern.c_str());
}

void LogParser::take(std::string_view text, std::optional<StepNumber> step) {
    std::string lines(text);
    std::ranges::replace(lines, '\r', '\n');
    m_failures.setStep(step);
    for (const SiftedLine& line : m_filter.sift(lines, false)) take(line);
}

void LogParser::take(const SiftedLine& sifted) {
    noteColumns(sifted.line.text);
    const bool mayBeRow = m_table.mayBeRow(sifted.line.text) && !userTellsSteps();
    if (sifted.triggers.empty() && !m_failures.expectsLine() && !m_tree && !userTellsSteps() && !mayBeRow) return;
    if (isOurVerdict(sifted.line.text)) return;

    const FailureSignature* signature = nullptr;
    bool hasRule = false;
    for (const Trigger& trigger : sifted.triggers) {
        if (signature == nullptr && trigger.signature != nullptr)
            signature = confirmed(*trigger.signature, sifted.line.text);
        if (trigger.rule != nullptr && trigger.rule->identifies) m_identified.insert(trigger.framework);
        hasRule = hasRule || (trigger.rule != nullptr && trigger.rule->kind != LineKind::MemoryMetrics &&
                              (trigger.framework->name.empty() || m_identified.contains(trigger.framework)));
    }
    LogLine line = sifted.line;
    if (sifted.triggers.empty()) line.stamp = findStamp(sifted.plain);
    const bool forFailures =
        signature != nullptr || m_failures.expectsLine() || std::ranges::any_of(sifted.triggers, &Trigger::isTraceback);
    if (forFailures && m_failures.take(line, signature, hasRule || mayBeRow)) return m_tree.reset();
    if (m_tree && line.pid == m_treePid && !m_tree->take(line.text))
        m_tree.reset();
    else if (m_tree && line.pid == m_treePid && !line.stamp)
        return;

    // Lines that name their steps know better than a table's first column.
    if (mayBeRow && m_tellsSteps == nullptr && m_table.takeRow(line, m_steps)) return;
    if (userTellsSteps()) takeAsTheUserSays(line);
    applyRules(sifted.triggers, line, hasRule);
}

void LogParser::applyRules(std::span<const Trigger> triggers, const LogLine& line, bool hasRule) {
    // The step comes first, so that the line's readings go to it.
    bool stepTold = userTellsSteps();
    bool barTold = false;
    for (const bool aboutStep : {true, false})
        for (const Trigger& trigger : triggers) {
            if (trigger.rule == nullptr || tellsStep(trigger.rule->kind) != aboutStep || (aboutStep && stepTold) ||
                (barTold && isBar(trigger.rule->kind)))
                continue;
            if (!admits(*trigger.framework, *trigger.rule) ||
                (trigger.rule->kind == LineKind::MemoryMetrics && hasRule))
                continue;
            apply(*trigger.rule, line);
            stepTold = stepTold || aboutStep;
            // A phase's own bar counts something else than steps.
            barTold = barTold || isBar(trigger.rule->kind) || trigger.rule->kind == LineKind::PhaseBegins;
            if (aboutStep) m_lineOfLastStep = trigger.rule->kind == LineKind::NoStep ? 0 : m_lines;
        }
}

/// Once a framework's own lines tell the steps, other lines that mention one may count something else.
bool LogParser::admits(const Framework& framework, const LineRule& rule) {
    if (!framework.name.empty() && !m_identified.contains(&framework)) return false;
    if (!tellsStep(rule.kind) || rule.kind == LineKind::NoStep) return true;
    if (rule.kind == LineKind::BatchEnds) {
        m_countsBatches = m_countsBatches || !m_steps.lastNamed();
        return m_countsBatches;
    }
    if (rule.kind != LineKind::StepMetrics && std::exchange(m_countsBatches, false)) m_steps.forgetSteps();
    if (m_tellsSteps == &framework) return true;
    if (m_tellsSteps != nullptr && m_tellsSteps < &framework) return false;
    if (m_tellsSteps != nullptr) m_steps.forgetSteps();
    m_tellsSteps = &framework;
    return true;
}

void LogParser::apply(const LineRule& rule, const LogLine& line) {
    switch (rule.kind) {
    case LineKind::Readings:
    case LineKind::Figures: return takeNumbers(rule, line);
    case LineKind::SettingValue: return takeSetting(rule, line);
    case LineKind::Signature: return;
    case LineKind::TableHeading: return m_table.takeHeading(line.text);
    case LineKind::GpuListing:
    case LineKind::BufferListing:
    case LineKind::PodListing: return m_listings.take(rule.kind, line);
    case LineKind::ModelName:
        if (m_log.modelName.empty()) m_log.modelName = boundedName(rule.pattern.capture(line.text).value_or(""));
        return;
    case LineKind::FreeMemory: return takeFreeMemory(rule, line);
    case LineKind::MemoryMetrics: {
        constexpr std::size_t longestReport = 100;
        if (m_lineOfLastStep == 0 || m_lines - m_lineOfLastStep > longestReport) return;
        for (const Metric& metric : findMetrics(line.text))
            if (isSize(meaningOf(metric.name))) m_steps.addToCurrent(metric);
        return;
    }
    case LineKind::SettingsTree: {
        const std::string_view start = (*rule.pattern.find(line.text))[1];
        m_treePid = line.pid;
        if (!m_tree.emplace(m_log).take({start.begin(), line.text.end()})) m_tree.reset();
        return;
    }
    default: return m_steps.take(rule, line);
    }
}

void LogParser::takeNumbers(const LineRule& rule, const LogLine& line) {
    forNamedGroups(rule.pattern, line.text, [&](const std::string& group, std::string_view text) {
        const auto number = inStandardUnit(group, text);
        if (number &&
            (rule.kind == LineKind::Figures || !m_steps.addToCurrent({number->first, number->second, std::nullopt})))
            m_log.figures[number->first] = number->second;
    });
}

void LogParser::takeFreeMemory(const LineRule& rule, const LogLine& line) {
    constexpr std::size_t mostReadings = 1000;
    const std::optional<Bytes> free = parseSize(rule.pattern.capture(line.text).value_or(""));
    if (m_log.freeReadings.size() == mostReadings) m_log.freeReadings.erase(m_log.freeReadings.begin());
    if (free) m_log.freeReadings.push_back(*free);
}

void LogParser::takeSetting(const LineRule& rule, const LogLine& line) {
    const auto match = rule.pattern.find(line.text);
    if (rule.pattern.groupNames()[1].empty()) return addSetting(m_log, (*match)[1], (*match)[2]);
    forNamedGroups(rule.pattern, line.text,
                   [this](const std::string& name, std::string_view value) { addSetting(m_log, name, value); });
}

void LogParser::takeAsTheUserSays(const LogLine& line) {
    std::vector<std::pair<std::string, double>> named;
    if (m_userPattern)
        forNamedGroups(*m_userPattern, line.text, [&](const std::string& group, std::string_view text) {
            if (auto number = inStandardUnit(group == "length" ? "max_len" : group, text))
                named.push_back(std::move(*number));
        });
    std::vector<Metric> metrics = m_userPattern ? std::vector<Metric>() : findMetrics(line.text);
    for (const auto& [name, value] : named) metrics.push_back({name, value, std::nullopt});

    const std::string stepName = m_userPattern ? "step" : lowercase(m_options.stepColumn);
    const auto step =
        std::ranges::find_if(metrics, [&](const Metric& metric) { return lowercase(metric.name) == stepName; });
    if (step == metrics.end() || !isStepNumber(step->value)) return;
    const auto number = static_cast<StepNumber>(step->value);
    step->name = "logged_step"; // a line with nothing but its step still counts
    m_steps.takeStepLine(LineKind::StepEnds, number, std::move(metrics), line);
}

/// Counts the names of numbers in a sample of the lines, for the user to pick from.
void LogParser::noteColumns(std::string_view text) {
    constexpr std::size_t everyLineUpTo = 2000;
    ++m_lines;
    if (m_lines > everyLineUpTo && m_lines % 97 != 0) return;
    if (isOurVerdict(text)) return;
    for (const Metric& metric : findMetrics(text)) {
        if (const auto known = m_columnCounts.find(metric.name); known != m_columnCounts.end())
            ++known->second;
        else if (m_columnCounts.size() < limits::metricNames && metric.name.size() < limits::nameBytes)
            m_columnCounts.emplace(metric.name, 1);
    }
}

TrainingLog LogParser::finish(std::vector<Warning>& warnings) {
    m_failures.finish(warnings);
    if (!m_identified.empty()) {
        const Framework& framework = **m_identified.begin();
        m_log.framework = framework.name;
        // The frames decide, since the phase that was last begun may be another process's.
        for (LoggedFailure& failure : m_log.failures) {
            const auto shown = std::ranges::find_if(framework.phases, [&](const FrameworkPhase& phase) {
                return !phase.function.empty() &&
                       std::ranges::count(failure.traceback, phase.function, &Frame::function) > 0;
            });
            if (shown != framework.phases.end()) failure.phase = {std::string(shown->name), shown->kind};
        }
    }
    m_steps.finish(warnings);
    std::erase_if(m_log.series,
                  [](const auto& entry) { return entry.second.points.empty() || entry.first == "logged_step"; });
    for (const auto& [name, count] : m_columnCounts)
        if (count >= 3 && name != "line") m_log.columns.insert(name);
    return std::move(m_log);
}

} // namespace hw
