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

/// A row for each step that the log has, or that one of these series has a point at.
std::vector<NumberedStep> rowsOf(const TrainingLog& log, std::span<const Series* const> used) {
    std::vector<NumberedStep> rows;
    reserveLarge(rows, log.steps.size());
    for (const auto& [number, entry] : log.steps)
        rows.push_back(
            {number,
             {.finished = entry.finished, .finishedAt = entry.finishedAt, .samples = distinctSamples(entry.samples)}});
    std::set<StepNumber> others;
    for (const Series* series : used) {
        StepCursor cursor(rows);
        for (const Series::Point& point : series->points)
            if (cursor.find(point.step) == nullptr) others.insert(point.step);
    }
    for (const StepNumber number : others) rows.emplace_back(number, LoggedStep());
    std::ranges::inplace_merge(rows, rows.end() - std::ssize(others), {}, &NumberedStep::first);
    return rows;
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
    LoggedSteps result;
    result.pace = paceOf(log);
    std::map<StepNumber, std::pair<double, double>> rateAndSeconds;
    std::map<StepNumber, std::pair<double, double>> promptAndResponse;
    const bool logsPeaks = std::ranges::any_of(log.series, [](const auto& entry) {
        return isSize(entry.second.meaning) && entry.second.meaning < Meaning::Memory;
    });
    const auto isUsed = [logsPeaks](const Series& series) {
        return series.meaning != Meaning::Other && !(series.meaning == Meaning::Memory && logsPeaks);
    };
    std::vector<const Series*> used;
    for (const auto& [name, series] : log.series)
        if (isUsed(series)) used.push_back(&series);
    result.steps = rowsOf(log, used);
    StepCursor cursor(result.steps);
    const auto stepOf = [&cursor](StepNumber number) -> LoggedStep& { return *cursor.find(number); };

    for (const auto& [name, series] : log.series) {
        result.metricNames.push_back(name);
        if (!isUsed(series)) continue;
        for (const auto& [number, value] : series.points) {
            LoggedStep& step = stepOf(number);
            switch (series.meaning) {
            case Meaning::LongestSample: raise(step.longest, value); break;
            case Meaning::LongestPart:
                raise(step.longestPart, value);
                step.longestPartName = name;
                break;
            case Meaning::LongestSampleRate: rateAndSeconds[number].first = value; break;
            case Meaning::GenerationSeconds: rateAndSeconds[number].second = value; break;
            case Meaning::MeanLength: raise(step.meanLength, value); break;
            case Meaning::LongestPrompt: promptAndResponse[number].first = value; break;
            case Meaning::LongestResponse: promptAndResponse[number].second = value; break;
            case Meaning::StepSeconds: step.seconds = value; break;
            case Meaning::PeakAllocatedSinceStart: step.peaksSinceStart = true; [[fallthrough]];
            case Meaning::Memory:
            case Meaning::PeakAllocated: raise(step.peakAllocated, value); break;
            case Meaning::PeakReservedSinceStart: step.peaksSinceStart = true; [[fallthrough]];
            case Meaning::PeakReserved: raise(step.peakReserved, value); break;
            case Meaning::Allocated: step.allocated = Bytes::from(value); break;
            case Meaning::Reserved: step.reserved = Bytes::from(value); break;

            case Meaning::Capacity: raise(result.capacity, value); break;
            default: break;
            }
        }
    }
    const auto infer = [&stepOf](StepNumber number, double tokens, LoggedStep::LengthSource source) {
        LoggedStep& step = stepOf(number);
        if (step.longest) return;
        raise(step.longest, tokens);
        if (step.longest) step.lengthSource = source;
    };
    for (const auto& [number, factors] : rateAndSeconds)
        infer(number, factors.first * factors.second, LoggedStep::LengthSource::RateTimesDuration);
    for (const auto& [number, parts] : promptAndResponse)
        infer(number, parts.first + parts.second, LoggedStep::LengthSource::PromptPlusResponse);
    if (const auto stated = log.figures.find("device_capacity_bytes"); stated != log.figures.end())
        raise(result.capacity, stated->second);
    for (const auto& [index, device] : log.polledDevices) result.capacity = std::max(result.capacity, device.capacity);
    for (auto& [number, step] : result.steps) {
        if (!step.longest && step.longestPart && log.steps.contains(number)) step.longest = step.longestPart;
        if (step.samples.empty() || step.samples.front().tokens == Tokens()) continue;
        step.longest = step.samples.front().tokens;
        step.lengthSource = LoggedStep::LengthSource::Samples;
    }
    return result;
}

} // namespace hw
