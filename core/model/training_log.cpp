#include "core/model/training_log.h"

#include <algorithm>
#include <iterator>

namespace hw {
namespace {

template <class T> void append(std::vector<T>& to, std::vector<T>& from) {
    std::ranges::move(from, std::back_inserter(to));
}

} // namespace

void TrainingLog::merge(TrainingLog other) {
    if (framework.empty() && !other.framework.empty()) {
        framework = other.framework;
        stepNoun = other.stepNoun;
    }
    clockResolution = std::min(clockResolution, other.clockResolution);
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
    settings.merge(other.settings);
    append(failures, other.failures);
}

} // namespace hw
