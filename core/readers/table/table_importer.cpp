#include "core/readers/table/table_importer.h"

#include "core/base/limits.h"
#include "core/model/numbers.h"
#include "core/readers/table/gpu_polls.h"
#include "core/text/text.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace hw {

TableImporter::TableImporter(const LogOptions& options, DecimalMark mark)
    : m_options(options), m_mark(mark), m_series(m_log, options), m_otherLines(options) {}

const ColumnInfo* TableImporter::column(std::string_view header) {
    if (const auto known = m_columns.find(header); known != m_columns.end()) return &known->second;
    if (m_columns.size() == limits::metricNames) throw BadInput("a table with too many columns");
    ColumnInfo& info = m_columns.emplace(header, describeColumn(header, m_options)).first->second;
    if (!info.run.empty() && !m_run) m_run = info.run;
    if (!info.run.empty() && info.run != m_run) {
        info.ignored = true;
        m_otherRuns.insert(info.run);
    }
    if (!info.ignored) m_log.columns.insert(info.name);
    m_hasGpuColumns = m_hasGpuColumns || info.role == ColumnRole::GpuBytes || info.role == ColumnRole::GpuPercent;
    return &info;
}

const TableImporter::Cell* TableImporter::find(std::span<const Cell> row, ColumnRole role) const {
    const Cell* best = nullptr;
    for (const Cell& cell : row)
        if (cell.column->role == role && !cell.column->ignored &&
            (best == nullptr || cell.column->preference < best->column->preference))
            best = &cell;
    return best;
}

std::optional<Metric> TableImporter::numberOf(const Cell* cell, bool whole) const {
    if (cell == nullptr) return std::nullopt;
    if (cell->number) return Metric{cell->column->name, *cell->number, std::nullopt};
    // An ambiguous number is an error only where it would be used.
    const bool used = cell->column->role != ColumnRole::Metric || cell->column->meaning >= Meaning::LongestSample;
    const bool isOpen = m_mark == DecimalMark::Unknown || m_mark == DecimalMark::Either;
    const DecimalMark likely = contains(cell->text, ",") ? DecimalMark::Comma : DecimalMark::Point;
    std::optional<Metric> metric = numberInCell(cell->text, isOpen && !used ? likely : m_mark, whole);
    if (metric) metric->name = cell->column->name;
    return metric;
}

std::optional<int> TableImporter::smallIndexOf(const Cell* cell) const {
    const std::optional<Metric> number = numberOf(cell, true);
    return number && number->value >= 0 && number->value < 1e6 ? std::optional(static_cast<int>(number->value))
                                                               : std::nullopt;
}

std::optional<Time> TableImporter::timeOf(const Cell* cell) {
    if (cell == nullptr) return std::nullopt;
    if (const std::optional<Stamp> stamp = findStamp(cell->text)) {
        m_log.clockResolution = std::min(m_log.clockResolution, stamp->resolution);
        return stamp->time;
    }
    const double seconds = numberOf(cell, false).value_or(Metric()).value;
    if (!(seconds > 1e9 && seconds < 1e10)) return std::nullopt; // a duration, or no Unix time in seconds
    m_log.universalClock = true;
    if (seconds != std::floor(seconds)) m_log.clockResolution = std::chrono::milliseconds(1);
    return Time(std::llround(seconds * 1e6));
}

bool TableImporter::addPoll(std::span<const Cell> row, const Cell& used) {
    const auto bytesOf = [this](const Cell* cell) -> std::optional<Bytes> {
        const std::optional<Metric> size = numberOf(cell, true);
        return size ? Bytes::from(size->value * size->bytesPerUnit.value_or(mebibyte.real())) : std::nullopt;
    };
    const std::optional<Bytes> bytes = bytesOf(&used);
    if (!bytes) return false;
    PolledDevice& device = m_log.polledDevices[smallIndexOf(find(row, ColumnRole::Device)).value_or(0)];
    device.capacity = std::max(device.capacity, bytesOf(find(row, ColumnRole::DeviceTotal)));
    const Cell* stamp = find(row, ColumnRole::Stamp);
    const std::optional<Stamp> time = stamp != nullptr ? findStamp(stamp->text) : std::nullopt;
    device.polls.push_back({time ? std::optional(time->time) : std::nullopt, *bytes});
    return true;
}

bool TableImporter::addGpuColumns(std::span<const Cell> row) {
    GpuPolls polls;
    for (const Cell& cell : row) {
        const ColumnRole role = cell.column->ignored ? ColumnRole::Metric : cell.column->role;
        if (role != ColumnRole::GpuBytes && role != ColumnRole::GpuPercent) continue;
        if (const std::optional<Metric> number = numberOf(&cell, role == ColumnRole::GpuBytes))
            role == ColumnRole::GpuBytes ? polls.addBytes(cell.column->gpu, number->value)
                                         : polls.addPercent(cell.column->gpu, number->value);
    }
    std::optional<Time> time = timeOf(find(row, ColumnRole::Stamp));
    if (const std::optional<Metric> elapsed = time ? std::nullopt : numberOf(find(row, ColumnRole::Elapsed), false);
        elapsed && elapsed->value >= 0 && elapsed->value < 1e9)
        time = Time(std::llround(elapsed->value * 1e6));
    return polls.addTo(m_log, time);
}

/// Returns whether a loss is among them.
bool TableImporter::addMetrics(StepNumber step, std::span<const Cell> row) {
    bool hasLoss = false;
    for (const Cell& cell : row) {
        if (cell.column->role != ColumnRole::Metric || cell.column->ignored) continue;
        const std::optional<Metric> metric = numberOf(&cell, cell.column->meaning == Meaning::LongestSample);
        if (metric && m_series.add(step, *metric) == Meaning::Loss) hasLoss = true;
    }
    return hasLoss;
}

bool TableImporter::addRow(std::span<const Cell> row) {
    const Cell* stepCell = find(row, ColumnRole::Step);
    if (m_hasGpuColumns && addGpuColumns(row) && stepCell == nullptr) return true;
    if (const Cell* used = find(row, ColumnRole::DeviceUsed); used != nullptr && stepCell == nullptr)
        return addPoll(row, *used);
    const std::optional<Metric> number = numberOf(stepCell, true);
    if (!number || !isStepNumber(number->value)) return false;
    const auto step = static_cast<StepNumber>(number->value);
    // A row of totals, whatever its label, adds up the step numbers too.
    constexpr std::size_t fewSteps = 4;
    if (m_log.steps.size() >= fewSteps && number->value == m_sumOfSteps && step / 2 > m_lastStep) return true;
    m_sumOfSteps += number->value;
    m_lastStep = step;

    const Cell* length = find(row, ColumnRole::Length);
    const Cell* id = find(row, ColumnRole::SampleId);
    if (id == nullptr) id = find(row, ColumnRole::Device); // a sample's "index"
    if (id != nullptr && plainName(id->column->name) == "gpu") id = nullptr;
    const std::optional<Tokens> tokens = Tokens::from(numberOf(length, true).value_or(Metric{{}, -1}).value);
    m_lastRowIsSample = tokens && id != nullptr;
    if (tokens) {
        for (const char* unit : {"frames", "patches"})
            if (length->column->name.ends_with(unit)) m_log.lengthUnit = unit;
        Sample sample{.id = id != nullptr ? boundedName(trimmedCell(id->text)) : "",
                      .tokens = *tokens,
                      .rank = smallIndexOf(find(row, ColumnRole::Rank))};
        for (const Cell& cell : row)
            if (cell.column->role == ColumnRole::Preview) addToPreview(sample, cell.column->name, cell.text);
        if (id != nullptr) {
            addSample(step, std::move(sample));
            return true;
        }
        m_unnamed[step].push_back(std::move(sample));
        m_unnamedColumn = length->column;
    } else if (id != nullptr && id->column->role == ColumnRole::SampleId && !m_samples.empty() &&
               m_log.series.empty()) {
        return false; // a sample without its length
    }

    LogStep& entry = m_log.steps[step];
    const bool hasLoss = addMetrics(step, row);
    entry.finished = entry.finished || hasLoss;
    if (const std::optional<Time> time = timeOf(find(row, ColumnRole::Stamp)); time && (hasLoss || !entry.finishedAt))
        entry.finishedAt = time;
    m_log.lastTabledStep = std::max<std::optional<StepNumber>>(m_log.lastTabledStep, step);
    return true;
}

void TableImporter::addOtherLine(std::string_view line) {
    m_otherLines.take(line);
    ++m_skipped;
}

void TableImporter::addMessage(std::string_view text, bool inLastRow) {
    m_otherLines.take(text, inLastRow ? m_lastStep : std::nullopt);
}

void TableImporter::addSample(StepNumber step, Sample sample) {
    Attempts& attempts = m_attemptsByRank[sample.rank];
    if (step + 1 < std::exchange(attempts.lastStep, step)) ++attempts.current;
    m_samples[step].emplace_back(attempts.current, std::move(sample));
}

void TableImporter::settleSamples(std::vector<Warning>& warnings) {
    std::size_t restarts = 0;
    for (const auto& [rank, attempts] : m_attemptsByRank)
        restarts = std::max(restarts, static_cast<std::size_t>(attempts.current));
    // A file sorted by something else goes back all the time.
    const bool inAttempts = restarts > 0 && 4 * restarts < m_samples.size();
    for (auto& [step, samples] : m_samples) {
        std::map<std::optional<int>, int> lastByRank;
        for (const auto& [attempt, sample] : samples) lastByRank[sample.rank] = attempt;
        for (auto& [attempt, sample] : samples)
            if (!inAttempts || attempt == lastByRank[sample.rank])
                m_log.steps[step].samples.push_back(std::move(sample));
    }
    if (inAttempts) warnings.push_back({WarningKind::SamplesStartOver, {{"count", restarts}}});
}

void TableImporter::settleUnnamedLengths() {
    const auto several = std::ranges::count_if(m_unnamed, [](const auto& step) { return step.second.size() > 1; });
    // Beside a loss, or once a step, "tokens" is a total; and with a column for the longest, no sample is needed.
    const bool hasMetrics =
        std::ranges::any_of(m_log.series, [](const auto& entry) { return entry.second.meaning != Meaning::Other; });
    const bool areSamples = 2 * several > std::ssize(m_unnamed) && !hasMetrics;
    if (areSamples) m_log.lastTabledStep.reset();
    for (auto& [step, samples] : m_unnamed) {
        if (areSamples) {
            m_log.steps[step].samples = std::move(samples);
            continue;
        }
        for (const Sample& sample : samples) {
            const bool isLength =
                contains(plainName(m_unnamedColumn->name), "len") && m_unnamedColumn->meaning == Meaning::Other;
            m_series.add(step, {isLength ? "longest" : m_unnamedColumn->name, sample.tokens.real(), std::nullopt});
        }
    }
}

Contents TableImporter::finish() {
    Contents contents;
    settleSamples(contents.warnings);
    settleUnnamedLengths();
    for (auto& [number, step] : m_log.steps)
        if (number < m_log.lastTabledStep) step.finished = true;

    TrainingLog other = m_otherLines.finish(contents.warnings);
    other.columns.clear();
    if (m_skipped > 0 && other.failures.empty())
        contents.warnings.push_back({WarningKind::LinesWithoutStep, {{"count", m_skipped}}});
    if (!m_otherRuns.empty())
        contents.warnings.push_back(
            {WarningKind::OtherRunsInExport, {{"run", hw::Value::message(*m_run)}, {"count", m_otherRuns.size()}}});
    m_log.merge(std::move(other));
    if (m_log.empty() && m_hasGpuColumns)
        throw BadInput("a chart of GPU memory in percent, of no stated size: export the chart in bytes instead");
    if (m_log.empty()) throw UnknownColumns("a table without steps", {m_log.columns.begin(), m_log.columns.end()});
    contents.log = std::move(m_log);
    return contents;
}

} // namespace hw
