#include "core/analysis/steps/logged_steps.h"

#include "core/base/large_vector.h"

#include <algorithm>
#include <set>

namespace hw {
namespace {

template <class Tag> void raise(std::optional<Quantity<Tag>>& known, double value) {
    if (const auto quantity = Quantity<Tag>::from(value); quantity > Quantity<Tag>()) known = std::max(known, quantity);
}

/// Longest first. A sample that several ranks or a restart logged again is listed once.
std::vector<Sample> distinctSamples(const std::vector<Sample>& samples) {
    std::vector<Sample> result;
    std::set<std::tuple<std::string_view, Tokens, std::optional<int>>> seen;
    for (const Sample& sample : samples)
        if (sample.id.empty() || seen.emplace(sample.id, sample.tokens, sample.rank).second) result.push_back(sample);
    std::ranges::stable_sort(result, std::greater(), &Sample::tokens);
    return result;
}

using NumberedStep = std::pair<StepNumber, LoggedStep>;
using NamedSeries = std::pair<const std::string, Series>;

/// A figure that is only called memory stands for the peak, unless the log says which of its figures are what. A peak
/// since the start would hide each step's own.
std::vector<const NamedSeries*> usedSeriesOf(const TrainingLog& log) {
    using enum Meaning;
    const auto pointsOf = [&log](Meaning meaning) {
        std::size_t most = 0;
        for (const auto& [name, series] : log.series)
            if (series.meaning == meaning) most = std::max(most, series.points.size());
        return most;
    };
    const bool logsPeaks =
        std::ranges::any_of(log.series, [](const NamedSeries& each) { return isPeak(each.second.meaning); });
    const bool logsOwnPeaks = pointsOf(PeakAllocated) > 1;
    std::vector<const NamedSeries*> used;
    for (const NamedSeries& each : log.series) {
        const Meaning meaning = each.second.meaning;
        const bool givesWay = (meaning == Memory && logsPeaks) ||
                              (meaning == PeakAllocatedSinceStart && logsOwnPeaks) ||
                              (meaning == Allocated && pointsOf(BetweenSteps) > 0);
        if (meaning != Other && !givesWay) used.push_back(&each);
    }
    return used;
}

/// Of the rank that has most.
Tokens tokensOf(std::span<const Sample> samples) {
    std::map<std::optional<int>, Tokens> byRank;
    Tokens most;
    for (const Sample& sample : samples) most = std::max(most, byRank[sample.rank] += sample.tokens);
    return most;
}

/// A row for each step that the log has, or that one of these series has a point at.
std::vector<NumberedStep> rowsOf(const TrainingLog& log, std::span<const NamedSeries* const> used) {
    std::vector<NumberedStep> rows;
    reserveLarge(rows, log.steps.size());
    for (const auto& [number, entry] : log.steps)
        rows.push_back(
            {number,
             {.finished = entry.finished, .finishedAt = entry.finishedAt, .samples = distinctSamples(entry.samples)}});
    std::set<StepNumber> others;
    StepCursor cursor(rows);
    for (const NamedSeries* each : used)
        for (const Series::Point& point : each->second.points)
            if (cursor.find(point.step) == nullptr) others.insert(point.step);
    for (const StepNumber number : others) rows.emplace_back(number, LoggedStep());
    std::ranges::inplace_merge(rows, rows.end() - std::ssize(others), {}, &NumberedStep::first);
    return rows;
}

/// Adds a point that stands for itself. Others give a length only together.
void take(LoggedStep& step, const std::string& name, Meaning meaning, double value) {
    using enum Meaning;
    if (meaning == LongestSample) raise(step.longest, value);
    if (meaning == LongestPart) raise(step.longestPart, value);
    if (meaning == LongestPart) step.longestPartName = name;
    if (meaning == MeanLength) raise(step.meanLength, value);
    if (meaning == MedianLength) raise(step.medianLength, value);
    if (meaning == StepTokens) raise(step.tokens, value);
    if (meaning == BetweenSteps) raise(step.allocated, value);
    if (meaning == AfterForward) raise(step.afterForward, value);
    if (meaning == FreePieces) step.freePieces = std::max(step.freePieces, Bytes::from(value));
    if (meaning == StepSeconds) step.seconds = value;
    if (meaning == PeakAllocatedSinceStart || meaning == PeakReservedSinceStart) step.peaksSinceStart = true;
    if (meaning == PeakAllocatedSinceStart || meaning == PeakAllocated || meaning == Memory)
        raise(step.peakAllocated, value);
    if (meaning == PeakReservedSinceStart || meaning == PeakReserved) raise(step.peakReserved, value);
    if (meaning == Allocated) step.allocated = Bytes::from(value);
    if (meaning == Reserved) step.reserved = Bytes::from(value);
}

/// Gives the steps that have no length yet one that follows from two metrics.
template <class Combine>
void inferLengths(LoggedSteps& result, const TrainingLog& log, Meaning one, Meaning other, Combine combine,
                  LoggedStep::LengthSource source) {
    std::map<StepNumber, std::array<double, 2>> operands;
    for (const auto& [name, series] : log.series)
        if (series.meaning == one || series.meaning == other)
            for (const auto& [number, value] : series.points) operands[number][series.meaning == one ? 0 : 1] = value;
    StepCursor cursor(result.steps);
    for (const auto& [number, values] : operands) {
        LoggedStep& step = *cursor.find(number);
        if (step.longest) continue;
        raise(step.longest, combine(values[0], values[1]));
        if (step.longest) step.lengthSource = source;
    }
}

std::optional<Bytes> capacityOf(const TrainingLog& log) {
    std::optional<Bytes> capacity;
    for (const auto& [name, series] : log.series)
        if (series.meaning == Meaning::Capacity)
            for (const Series::Point& point : series.points) raise(capacity, point.value);
    raise(capacity, figureOf<Bytes>(log, "device_capacity_bytes").value_or(Bytes()).real());
    for (const auto& [index, device] : log.polledDevices) capacity = std::max(capacity, device.capacity);
    return capacity;
}

} // namespace

const LoggedStep* LoggedSteps::find(std::optional<StepNumber> step) const {
    return step ? StepCursor(steps).find(*step) : nullptr;
}

std::optional<Tokens> LoggedSteps::longestOf(StepNumber step) const {
    const LoggedStep* logged = find(step);
    return logged != nullptr ? logged->longest : std::nullopt;
}

LoggedSteps summarizeSteps(const TrainingLog& log) {
    using enum Meaning;
    using enum LoggedStep::LengthSource;
    const std::vector<const NamedSeries*> used = usedSeriesOf(log);
    LoggedSteps result{.steps = rowsOf(log, used), .capacity = capacityOf(log), .pace = paceOf(log)};
    for (const auto& [name, series] : log.series) result.metricNames.push_back(name);
    StepCursor cursor(result.steps);
    for (const NamedSeries* each : used)
        for (const auto& [number, value] : each->second.points)
            take(*cursor.find(number), each->first, each->second.meaning, value);
    inferLengths(result, log, LongestSampleRate, GenerationSeconds, std::multiplies(), RateTimesDuration);
    inferLengths(result, log, LongestPrompt, LongestResponse, std::plus(), PromptPlusResponse);
    for (auto& [number, step] : result.steps) {
        if (!step.longest && step.longestPart && log.steps.contains(number)) step.longest = step.longestPart;
        if (step.samples.empty() || step.samples.front().tokens == Tokens()) continue;
        step.longest = step.samples.front().tokens;
        step.lengthSource = Samples;
        step.tokens = tokensOf(step.samples);
    }
    return result;
}

} // namespace hw
