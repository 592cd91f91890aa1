#include "core/model/training_log.h"

#include "core/model/same_figures.h"
#include "core/text/text.h"

#include <algorithm>
#include <iterator>

namespace hw {
namespace {

template <class T> void append(std::vector<T>& to, std::vector<T>& from) {
    if (to.empty()) return to.swap(from);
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

/// Whether a failure that a log only places after its last step may be the one that another log saw in a step.
bool mayImply(const LoggedFailure& implied, const LoggedFailure& stated) {
    constexpr StepNumber mostSkipped = 16;
    const bool opensEpoch = stated.step <= 1;
    return implied.stepImplied && !stated.stepImplied && implied.step && stated.step &&
           (*stated.step >= *implied.step - 1 || opensEpoch) && *stated.step <= *implied.step + mostSkipped;
}

/// Whether two files report one failure, as a job's output and the recorder's log do.
bool isSameOom(const LoggedFailure& a, const LoggedFailure& b) {
    const auto whole = [](const LoggedFailure& each) {
        return std::tie(each.symptom, each.message, each.figures, each.rank, each.device, each.time, each.step);
    };
    if (whole(a) == whole(b)) return true; // a copy of the log
    const bool sameRank = (a.rank || b.rank) && (!a.rank || !b.rank || a.rank == b.rank);
    const bool sameStep =
        !a.step || !b.step || (*a.step <= b.latestStep.value_or(*b.step) && *b.step <= a.latestStep.value_or(*a.step));
    return sameRank && (sameStep || mayImply(a, b) || mayImply(b, a)) && haveSameFigures(a, b);
}

/// Both lists have a rank's failures in order of time, so each search goes on from that rank's last match.
void addFailures(std::vector<LoggedFailure>& known, std::vector<LoggedFailure> others) {
    constexpr std::size_t searched = 1024;
    const std::size_t limit = known.size();
    std::size_t first = limit - std::min(limit, others.size() + searched);
    std::map<std::optional<int>, std::size_t> nextOfRank;
    std::vector<bool> matched(limit);
    for (LoggedFailure& other : others) {
        std::size_t& next = nextOfRank[other.rank];
        next = std::max(next, first);
        const std::size_t end = std::min(limit, next + 2 * searched);
        std::size_t index = next;
        while (index < end && (matched[index] || !isSameOom(known[index], other))) ++index;
        if (index == end) {
            known.push_back(std::move(other));
            continue;
        }
        next = index + 1;
        matched[index] = true;
        first = std::max(first, index - std::min(index, searched));
        LoggedFailure& kept = known[index];
        if (kept.traceback.size() < other.traceback.size()) std::swap(kept, other);
        if (!kept.figures.thisProcess && other.figures.thisProcess) kept.figures = other.figures;
        if (!kept.rank) kept.rank = other.rank;
        if (kept.phase.name.empty()) kept.phase = other.phase;
        if (other.step && (!kept.step || kept.latestStep || mayImply(kept, other))) {
            kept.stepImplied = other.stepImplied;
            kept.step = other.step;
            kept.latestStep = other.latestStep;
        }
    }
}

} // namespace

Bytes PolledDevice::peak() const { return polls.empty() ? Bytes() : std::ranges::max(polls, {}, &Poll::used).used; }

void TrainingLog::merge(TrainingLog other) {
    if (framework.empty()) framework = other.framework;
    if (modelName.empty()) modelName = other.modelName;
    // Stamps of two clocks cannot be mixed. The local ones are kept, since a text log reaches the failure.
    if (universalClock != other.universalClock && hasStamps(universalClock ? other : *this))
        dropStamps(universalClock ? *this : other);
    universalClock = universalClock || other.universalClock;
    clockResolution = std::min(clockResolution, other.clockResolution);
    lastTabledStep = std::max(lastTabledStep, other.lastTabledStep);
    endOfLastAttempt = std::max(endOfLastAttempt, other.endOfLastAttempt);
    plannedSteps = std::max(plannedSteps, other.plannedSteps);
    endedAfter = std::max(endedAfter, other.endedAfter);
    droppedSteps = std::max(droppedSteps, other.droppedSteps);
    if (other.whereItEnds && (!whereItEnds || other.whereItEnds->step > whereItEnds->step))
        whereItEnds = other.whereItEnds;

    if (steps.empty()) steps.swap(other.steps);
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
        if (!theirs.processes.empty()) polledDevices[index].processes = std::move(theirs.processes);
    }
    if (other.lengthUnit != RunFacts().lengthUnit) lengthUnit = other.lengthUnit;
    if (freeReadings.empty()) freeReadings = std::move(other.freeReadings);
    if (largestBuffers.empty()) largestBuffers = std::move(other.largestBuffers);
    settings.merge(other.settings);
    configs.merge(other.configs);
    figures.merge(other.figures);
    columns.merge(other.columns);
    addFailures(failures, std::move(other.failures));
}

void addToPreview(Sample& sample, std::string_view field, std::string_view text) {
    constexpr std::size_t longest = 300;
    if (text.empty()) return;
    std::size_t end = std::min(longest, text.size());
    while (end > 0 && end < text.size() && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) --end;
    std::string start(text.substr(0, end));
    std::ranges::replace(start, '\n', ' ');
    if (!sample.preview.empty()) sample.preview += '\n';
    sample.preview += printable(field) + ": " + printable(start) + (end < text.size() ? "…" : "");
}

} // namespace hw
