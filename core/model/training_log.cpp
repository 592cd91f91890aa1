#include "core/model/training_log.h"

#include <algorithm>
#include <iterator>

namespace hw {
namespace {

template <class T> void append(std::vector<T>& to, std::vector<T>& from) {
    std::ranges::move(from, std::back_inserter(to));
}

bool hasStamps(const TrainingLog& log) {
    return std::ranges::any_of(log.steps,
                               [](const auto& step) { return step.second.startedAt || step.second.finishedAt; });
}

void dropStamps(TrainingLog& log) {
    for (auto& [number, step] : log.steps) step.startedAt = step.finishedAt = std::nullopt;
    log.clockResolution = std::chrono::seconds(1);
    log.universalClock = false;
}

} // namespace

Bytes PolledDevice::peak() const { return polls.empty() ? Bytes() : std::ranges::max(polls, {}, &Poll::used).used; }

bool TrainingLog::contradicts(const TrainingLog& other) const {
    int common = 0;
    int apart = 0;
    for (const auto& [number, theirs] : other.steps) {
        const auto ours = steps.find(number);
        if (ours == steps.end() || !ours->second.finishedAt || !theirs.finishedAt) continue;
        const Time difference = *ours->second.finishedAt - *theirs.finishedAt;
        ++common;
        if (abs(difference - nearestTimeZone(difference)) > std::chrono::seconds(20)) ++apart;
    }
    // A resumed run's log repeats some steps of the first one's, but not from its start.
    return 2 * apart > common && steps.begin()->first == other.steps.begin()->first;
}

void TrainingLog::merge(TrainingLog other) {
    if (framework.empty() && !other.framework.empty()) {
        framework = other.framework;
        stepNoun = other.stepNoun;
    }
    // Stamps of two clocks cannot be mixed. The local ones are kept, since a text log reaches the failure.
    if (universalClock != other.universalClock && hasStamps(universalClock ? other : *this))
        dropStamps(universalClock ? *this : other);
    universalClock = universalClock || other.universalClock;
    clockResolution = std::min(clockResolution, other.clockResolution);
    lastTabledStep = std::max(lastTabledStep, other.lastTabledStep);
    if (other.whereItEnds && (!whereItEnds || other.whereItEnds->step > whereItEnds->step))
        whereItEnds = other.whereItEnds;

    for (auto& [number, theirs] : other.steps) {
        LogStep& step = steps[number];
        if (!step.startedAt) step.startedAt = theirs.startedAt;
        if (!step.finishedAt) step.finishedAt = theirs.finishedAt;
        step.finished = step.finished || theirs.finished;
        append(step.samples, theirs.samples);
    }
    for (auto& [name, theirs] : other.series) {
        series[name].meaning = theirs.meaning;
        append(series[name].points, theirs.points);
    }
    for (auto& [index, theirs] : other.polledDevices) {
        polledDevices[index].capacity = std::max(polledDevices[index].capacity, theirs.capacity);
        append(polledDevices[index].polls, theirs.polls);
    }
    if (other.lengthUnit != RunFacts().lengthUnit) lengthUnit = other.lengthUnit;
    settings.merge(other.settings);
    configs.merge(other.configs);
    figures.merge(other.figures);
    columns.merge(other.columns);
    append(failures, other.failures);
}

} // namespace hw
