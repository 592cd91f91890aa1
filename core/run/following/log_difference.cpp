#include "core/run/following/growing_log.h"

#include <bit>

namespace hw {
namespace {

using Points = std::span<const Series::Point>;

/// A loss that is not a number equals itself here.
bool isSame(const Series::Point& a, const Series::Point& b) {
    return a.step == b.step && std::bit_cast<std::uint64_t>(a.value) == std::bit_cast<std::uint64_t>(b.value);
}

Points pointsOf(const TrainingLog& log, const std::string& name) {
    const auto found = log.series.find(name);
    return found == log.series.end() ? Points() : found->second.points;
}

std::size_t commonStartOf(Points a, Points b) {
    return static_cast<std::size_t>(std::ranges::mismatch(a, b, isSame).in1 - a.begin());
}

std::optional<StepNumber> lastStepOf(const TrainingLog& log) {
    return log.endOfLastAttempt || log.steps.empty() ? log.endOfLastAttempt : log.steps.rbegin()->first;
}

/// A restart changes what the steps before it mean.
bool haveSameWarnings(const Contents& a, const Contents& b) {
    return std::ranges::equal(a.warnings, b.warnings, [](const Warning& one, const Warning& other) {
        const bool restarts = one.kind == WarningKind::StepsGoBack || one.kind == WarningKind::SamplesStartOver;
        return one.kind == other.kind && (!restarts || one.values["count"].whole == other.values["count"].whole);
    });
}

/// Whether another error counts depends on what follows it.
bool failuresAreSettled(const TrainingLog& whole, const TrainingLog& before, const TrainingLog& after) {
    const auto isSettled = [&](const LoggedFailure& each) {
        return each.certainty == Certainty::Certain &&
               (whole.endOfLastAttempt || (each.kind == FailureKind::DeviceOom && each.figures.allocated));
    };
    return std::ranges::all_of(whole.failures, isSettled) &&
           std::ranges::equal(before.failures, after.failures, [](const LoggedFailure& a, const LoggedFailure& b) {
               return a.figures == b.figures && a.traceback.size() == b.traceback.size() && a.rank == b.rank;
           });
}

bool hasSameFacts(const TrainingLog& whole, const TrainingLog& before, const TrainingLog& after) {
    const auto retries = [](const TrainingLog& log) { return figureOf<Tokens>(log, "allocation_retries"); };
    return before.framework == whole.framework && after.framework == whole.framework &&
           before.settings == after.settings && before.modelName == after.modelName &&
           before.stepsCounted == after.stepsCounted && retries(before) == retries(after) &&
           before.freeReadings.size() <= after.freeReadings.size();
}

/// The steps that are new, gone or changed.
std::vector<StepNumber> changedSteps(const TrainingLog& before, const TrainingLog& after) {
    std::vector<StepNumber> changed;
    for (const auto& [number, step] : after.steps)
        if (const auto old = before.steps.find(number); old == before.steps.end() || old->second != step)
            changed.push_back(number);
    for (const auto& [number, step] : before.steps)
        if (!after.steps.contains(number)) changed.push_back(number);
    return changed;
}

bool agreesWhereItChanges(const TrainingLog& whole, const TrainingLog& before, const TrainingLog& after,
                          std::span<const StepNumber> changed) {
    for (const StepNumber number : changed) {
        const auto old = before.steps.find(number);
        const auto known = whole.steps.find(number);
        const bool isNew = old == before.steps.end() && (known == whole.steps.end() || whole.endOfLastAttempt);
        if (!isNew && (old == before.steps.end() || known == whole.steps.end() || old->second != known->second))
            return false;
    }
    return std::ranges::all_of(before.series, [&](const auto& entry) {
        const Points old = entry.second.points;
        const Points gone = old.subspan(commonStartOf(old, pointsOf(after, entry.first)));
        const Points known = pointsOf(whole, entry.first);
        return gone.size() <= known.size() && std::ranges::equal(gone, known.last(gone.size()), isSame);
    });
}

void addSteps(TrainingLog& whole, const TrainingLog& before, const TrainingLog& after,
              std::span<const StepNumber> changed) {
    for (const auto& [name, series] : before.series)
        if (const auto known = whole.series.find(name); known != whole.series.end())
            known->second.points.resize(known->second.points.size() - series.points.size() +
                                        commonStartOf(series.points, pointsOf(after, name)));
    std::set<StepNumber> madeAgain;
    for (const StepNumber number : changed) {
        if (whole.steps.contains(number) && !before.steps.contains(number)) madeAgain.insert(number);
        if (after.steps.contains(number))
            whole.steps[number] = after.steps.at(number);
        else
            whole.steps.erase(number);
    }
    if (!madeAgain.empty())
        for (auto& [name, series] : whole.series)
            std::erase_if(series.points, [&](const Series::Point& point) { return madeAgain.contains(point.step); });
    for (const auto& [name, series] : after.series)
        for (const Series::Point& point :
             Points(series.points).subspan(commonStartOf(series.points, pointsOf(before, name)))) {
            whole.series[name].meaning = series.meaning;
            whole.series[name].points.push_back(point);
        }
    std::erase_if(whole.series, [](const auto& entry) { return entry.second.points.empty(); });
}

template <class T> void appendNew(std::vector<T>& whole, std::size_t known, const std::vector<T>& after) {
    whole.insert(whole.end(), after.begin() + static_cast<std::ptrdiff_t>(std::min(known, after.size())), after.end());
}

void addFacts(TrainingLog& whole, const TrainingLog& before, const TrainingLog& after) {
    for (const auto& [name, value] : after.figures)
        if (!before.figures.contains(name) || before.figures.at(name) != value) whole.figures[name] = value;
    for (const auto& [index, device] : after.polledDevices) {
        PolledDevice& known = whole.polledDevices[index];
        appendNew(known.polls, before.polledDevices.contains(index) ? before.polledDevices.at(index).polls.size() : 0,
                  device.polls);
        known.capacity = std::max(known.capacity, device.capacity);
        known.processes = device.processes;
    }
    if (!after.largestBuffers.empty()) whole.largestBuffers = after.largestBuffers;
    appendNew(whole.freeReadings, before.freeReadings.size(), after.freeReadings);
    whole.columns.insert(after.columns.begin(), after.columns.end());
    whole.clockResolution = std::min(whole.clockResolution, after.clockResolution);
    whole.lastTabledStep = std::max(whole.lastTabledStep, after.lastTabledStep);
    if (after.plannedSteps) whole.plannedSteps = after.plannedSteps;
    if (after.endedAfter != before.endedAfter) whole.endedAfter = after.endedAfter;
    if (whole.failures.empty() && after.whereItEnds && lastStepOf(before) == lastStepOf(whole))
        whole.whereItEnds = after.whereItEnds;
}

} // namespace

bool addDifference(Contents& whole, const Contents& before, const Contents& after) {
    TrainingLog& log = whole.log;
    if (!haveSameWarnings(before, after) || !hasSameFacts(log, before.log, after.log) ||
        !failuresAreSettled(log, before.log, after.log))
        return false;
    const std::vector<StepNumber> changed = changedSteps(before.log, after.log);
    const bool isAtTheEnd = lastStepOf(before.log) == lastStepOf(log);
    const bool addsPoints = std::ranges::any_of(after.log.series, [&](const auto& entry) {
        return !std::ranges::equal(entry.second.points, pointsOf(before.log, entry.first), isSame);
    });
    const bool movesOn = !changed.empty() || addsPoints || after.log.endedAfter != before.log.endedAfter;
    if ((movesOn && !isAtTheEnd) || !agreesWhereItChanges(log, before.log, after.log, changed)) return false;
    addFacts(log, before.log, after.log);
    addSteps(log, before.log, after.log, changed);
    if (log.endOfLastAttempt && isAtTheEnd) log.endOfLastAttempt = lastStepOf(after.log);
    return true;
}

} // namespace hw
