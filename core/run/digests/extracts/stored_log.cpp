#include "core/run/digests/extracts/stored_log.h"

#include "core/run/digests/extracts/log_schema.h"

#include <utility>

namespace hw {
namespace {

/// Turns numbers into the differences between them, or back. Both wrap, since a file can hold any number.
class Differences {
public:
    std::int64_t to(std::int64_t value) {
        return static_cast<std::int64_t>(bits(value) - std::exchange(m_last, bits(value)));
    }
    std::int64_t from(std::int64_t difference) { return static_cast<std::int64_t>(m_last += bits(difference)); }

private:
    static std::uint64_t bits(std::int64_t value) { return static_cast<std::uint64_t>(value); }

    std::uint64_t m_last = 0;
};

std::vector<tagged::StoredStep> storedSteps(std::map<StepNumber, LogStep>& steps) {
    std::vector<tagged::StoredStep> stored;
    stored.reserve(steps.size());
    Differences numbers;
    Differences stamps;
    const auto since = [&](std::optional<Time> time) {
        return time ? std::optional(stamps.to(time->count())) : std::nullopt;
    };
    for (auto& [number, step] : steps)
        stored.push_back({numbers.to(number), since(step.startedAt), since(step.finishedAt), step.finished,
                          std::move(step.samples)});
    return stored;
}

std::map<StepNumber, LogStep> restoredSteps(std::vector<tagged::StoredStep>& stored) {
    std::map<StepNumber, LogStep> steps;
    Differences numbers;
    Differences stamps;
    const auto stamp = [&](std::optional<std::int64_t> since) {
        return since ? std::optional(plausibleTime(stamps.from(*since))) : std::nullopt;
    };
    for (tagged::StoredStep& step : stored)
        steps.emplace_hint(
            steps.end(), numbers.from(step.gap),
            LogStep{stamp(step.startedAfter), stamp(step.finishedAfter), step.finished, std::move(step.samples)});
    return steps;
}

tagged::StoredSeries storedSeries(const std::string& name, const Series& series) {
    tagged::StoredSeries stored{name, series.meaning};
    Differences numbers;
    for (const auto& [step, value] : series.points) {
        stored.gaps.push_back(numbers.to(step));
        stored.values.push_back(value);
    }
    return stored;
}

Series restoredSeries(const tagged::StoredSeries& stored) {
    if (stored.gaps.size() != stored.values.size()) throwDamagedDigest("a metric's steps and values do not agree");
    Series series{stored.meaning};
    series.points.reserve(stored.gaps.size());
    Differences numbers;
    for (std::size_t i = 0; i < stored.gaps.size(); ++i)
        series.points.push_back({numbers.from(stored.gaps[i]), stored.values[i]});
    return series;
}

tagged::StoredWarning storedWarning(const Warning& warning) {
    tagged::StoredWarning stored{.kind = warning.kind, .subject = warning.values["subject"].text};
    if (const Value& count = warning.values["count"]) stored.count = count.whole;
    if (const Value& symptom = warning.values["symptom"]) stored.symptom = static_cast<Symptom>(symptom.whole);
    return stored;
}

} // namespace

std::string encodeStoredLog(Extract extract) {
    tagged::StoredLog stored{
        .log = std::move(extract.contents.log), .lacksEnd = extract.contents.lacksEnd, .fileBytes = extract.fileBytes};
    stored.steps = storedSteps(stored.log.steps);
    for (const auto& [name, series] : stored.log.series) stored.series.push_back(storedSeries(name, series));
    stored.columns.assign(stored.log.columns.begin(), stored.log.columns.end());
    std::ranges::transform(extract.contents.warnings, std::back_inserter(stored.warnings), storedWarning);
    return tagged::encoded(stored);
}

Extract decodeStoredLog(std::string_view bytes) {
    constexpr std::size_t room = std::size_t{256} << 20;
    tagged::StoredLog stored;
    try {
        tagged::Reader::read(bytes, stored, room);
    } catch (const protozero::exception&) {
        throwDamagedDigest("what it has of this file ends early");
    }
    Extract extract{{.log = std::move(stored.log), .lacksEnd = stored.lacksEnd}, stored.fileBytes};
    TrainingLog& log = extract.contents.log;
    log.steps = restoredSteps(stored.steps);
    for (const tagged::StoredSeries& series : stored.series) log.series[series.name] = restoredSeries(series);
    log.columns.insert(stored.columns.begin(), stored.columns.end());
    if (log.configs[""].empty()) log.configs.clear();
    for (const auto& [kind, count, symptom, subject] : stored.warnings)
        if (kind != WarningKind::SkippedFile)
            extract.contents.warnings.push_back(
                {kind, {{"count", count}, {"symptom", symptom}, {"subject", Value::term(subject)}}});
    checkLog(log);
    return extract;
}

} // namespace hw
