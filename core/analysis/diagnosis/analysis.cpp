#include "core/analysis/diagnosis/analysis.h"

#include "core/analysis/diagnosis/judge.h"
#include "core/frameworks/framework.h"

namespace hw {
namespace {

std::vector<DeviceDigest> oneForEachDevice(std::vector<DeviceDigest> digests) {
    // One without times, such as the final state of a file that was cut off, stays behind the one read before it.
    std::map<std::pair<int, int>, std::optional<Time>> latest;
    for (DeviceDigest& digest : digests) {
        std::optional<Time>& end = latest[{digest.rank, digest.device}];
        digest.end = end = digest.end ? digest.end : end;
    }
    std::ranges::stable_sort(digests, {},
                             [](const DeviceDigest& each) { return std::tuple(each.rank, each.device, each.end); });
    std::vector<DeviceDigest> devices;
    for (DeviceDigest& digest : digests) {
        if (!devices.empty() && devices.back().rank == digest.rank && devices.back().device == digest.device)
            devices.back().append(std::move(digest));
        else
            devices.push_back(std::move(digest));
    }
    return devices;
}

/// The last failure of the most telling kind. Of the ranks that failed in one step, one with a trace tells more.
std::optional<std::size_t> chooseFailure(const std::vector<Failure>& failures) {
    std::optional<std::size_t> chosen;
    for (std::size_t i = 0; i < failures.size(); ++i) {
        const Failure& failure = failures[i];
        const Failure* known = chosen ? &failures[*chosen] : nullptr;
        // After a first failure that is not about memory, the others are its consequences.
        // A killed or starved sibling follows from an allocator's failure, so that one outranks them in its step.
        const bool follows = known != nullptr && known->kind == FailureKind::DeviceOom && failure.kind != known->kind &&
                             known->step == failure.step;
        const bool tellsLess = known != nullptr && (!isAboutMemory(failure.kind) ||
                                                    (known->traced && !failure.traced && known->step == failure.step));
        // The first rank to report it is the most likely to have run out by itself.
        const bool isLaterRank = known != nullptr && !failure.traced && failure.kind == known->kind && failure.rank &&
                                 known->rank && failure.rank != known->rank && failure.step == known->step &&
                                 (!known->traceback.empty() || failure.traceback.empty());
        if (!tellsLess && !follows && !isLaterRank) chosen = i;
    }
    return chosen;
}

/// A retry fails on top of whatever the first try still holds, so the first try tells the cause.
std::optional<std::size_t> firstTryOf(const Analysis& analysis, std::optional<std::size_t> chosen) {
    const std::optional<std::size_t> device = chosen ? analysis.failures[*chosen].digest : std::nullopt;
    if (!device) return chosen;
    const Moment deciding = analysis.devices[*device].decidingFailure()->state.moment;
    for (std::size_t i = 0; i < *chosen; ++i)
        if (analysis.failures[i].digest == device && analysis.failures[i].traced->state.moment == deciding) return i;
    return chosen;
}

std::optional<std::size_t> chooseDevice(const Analysis& analysis) {
    const Failure* failure = analysis.failure();
    if (failure != nullptr && failure->digest) return failure->digest;
    const auto weight = [failure](const DeviceDigest& device) {
        return std::pair(failure != nullptr && failure->rank == device.rank, device.peaks.allocated);
    };
    const auto best = std::ranges::max_element(analysis.devices, {}, weight);
    if (best == analysis.devices.end()) return std::nullopt;
    return static_cast<std::size_t>(best - analysis.devices.begin());
}

bool logOutrunsTrace(const Analysis& analysis) {
    const Failure* failure = analysis.failure();
    const DeviceDigest* device = analysis.device();
    if (failure == nullptr || device == nullptr || failure->traced || failure->kind != FailureKind::DeviceOom ||
        failure->latestStep)
        return false;
    const StepSummary* step = device->findStep(failure->step);
    const bool sameProcess = failure->device == device->device && failure->rank.value_or(device->rank) == device->rank;
    return sameProcess && step != nullptr && step != &device->steps.back() && step->complete;
}

/// A traceback shows the framework, and where in its work the job was.
void readTraceback(Analysis& analysis, Failure& failure) {
    if (const Framework* shown = frameworkOfFrames(failure.traceback);
        failure.logged && shown != nullptr && shown < &frameworkOf(analysis.facts))
        analysis.facts.framework = shown->name;
    if (failure.traced || !isAboutMemory(failure.kind) || failure.kind == FailureKind::HostOom) return;
    analysis.running = runningAt(failure, !analysis.logged.steps.empty());
    const Phase phase = analysis.running.phase();
    if (failure.phase.name.empty()) failure.phase.name = nameOf(phase);
    if (failure.phase.kind == Phase::Unknown) failure.phase.kind = phase;
    // Steps before a model is made or a checkpoint is loaded are those of an earlier launch.
    const auto setsUp = [](const Frame& frame) {
        return rolesOf(frame).has(FrameRole::Construction) || rolesOf(frame).has(FrameRole::Load);
    };
    if (analysis.running.loads() && failure.stepImplied && std::ranges::any_of(failure.traceback, setsUp))
        failure.step = failure.latestStep = std::nullopt;
    // Evaluation belongs to the step before it.
    const LoggedStep* before = failure.step ? analysis.logged.find(*failure.step - 1) : nullptr;
    if (failure.phase.kind == Phase::Evaluation && failure.stepImplied && !failure.latestStep && before != nullptr &&
        before->finished && analysis.devices.empty()) {
        failure.step = *failure.step - 1;
        failure.stepImplied = false;
    }
}

} // namespace

std::optional<StepNumber> Analysis::lastStep() const {
    std::optional<StepNumber> last = facts.endOfLastAttempt;
    if (last) return last;
    if (!logged.steps.empty()) last = logged.steps.back().first;
    for (const DeviceDigest& each : devices)
        if (!each.steps.empty() && (logged.steps.empty() || each.numbering.isLogs()))
            last = std::max<std::optional<StepNumber>>(last, each.steps.back().number);
    return last;
}

bool Analysis::hasEnded() const {
    // One log may count from 0, and another from 1.
    return facts.endedAfter && *facts.endedAfter + 1 >= lastStep().value_or(0);
}

bool Analysis::outlastsTrace(const DeviceDigest& traced) const {
    return traced.numbering.isLogs() && !traced.steps.empty() &&
           lastStep() > traced.steps.back().number + std::ssize(traced.steps);
}

bool Analysis::hasSeveralRanks() const {
    const auto isNotFirst = [](const auto& each) { return each.rank > 0; };
    return std::ranges::any_of(devices,
                               [&](const DeviceDigest& each) {
                                   return isNotFirst(each) && (!each.rankInferred || devices.size() > 1);
                               }) ||
           std::ranges::any_of(failures, [&](const Failure& each) { return isNotFirst(each) && !each.traced; });
}

bool Analysis::failedOutsideTraces() const {
    return failure() != nullptr && isAboutMemory(failure()->kind) &&
           std::ranges::none_of(failures, [](const Failure& each) { return each.traced.has_value(); });
}

std::optional<Tokens> longestOnEveryDevice(const Analysis& analysis,
                                           const std::function<std::optional<Tokens>(const DeviceDigest&)>& longestOn) {
    if (analysis.doubts.lacksEnd || analysis.failedOutsideTraces() || analysis.devices.empty()) return std::nullopt;
    const auto weight = [](const DeviceDigest& each) { return std::pair(!each.failures.empty(), !each.steps.empty()); };
    const auto highest = weight(*std::ranges::max_element(analysis.devices, {}, weight));
    std::optional<Tokens> least;
    for (const DeviceDigest& device : analysis.devices) {
        if (weight(device) != highest) continue;
        const std::optional<Tokens> longest = device.limitsLengths() ? longestOn(device) : std::nullopt;
        if (!longest) return std::nullopt;
        least = std::min(*longest, least.value_or(*longest));
    }
    return least;
}

Analysis analyze(std::vector<DeviceDigest> digests, TrainingLog log, LoggedSteps logged, InputFaults doubts) {
    Analysis analysis;
    analysis.devices = oneForEachDevice(std::move(digests));
    analysis.failures = mergeFailures(analysis.devices, log);
    analysis.logged = std::move(logged);
    analysis.logged.series = std::move(log.series);
    analysis.facts = std::move(static_cast<RunFacts&>(log));
    analysis.doubts = doubts;
    analysis.failureIndex = firstTryOf(analysis, chooseFailure(analysis.failures));
    analysis.deviceIndex = chooseDevice(analysis);
    if (analysis.failureIndex) readTraceback(analysis, analysis.failures[*analysis.failureIndex]);

    const Failure* failure = analysis.failure();
    const DeviceDigest* device = analysis.device();
    const auto capacity = analysis.capacityOf(device);
    if (failure != nullptr && isAboutMemory(failure->kind))
        analysis.budget = budgetAt(*failure, capacity);
    else
        analysis.budget = budgetAt(device != nullptr ? device->atPeak : MemoryState(), capacity);
    analysis.doubts.logOutrunsTrace = logOutrunsTrace(analysis);
    analysis.ranks = ranksOf(analysis);
    if (failure != nullptr)
        analysis.verdict = judge(analysis, *failure);
    else
        std::tie(analysis.verdict, analysis.risk) = healthOf(analysis);
    addCautions(analysis, analysis.verdict);
    if (analysis.awaitsFixes()) analysis.verdict.advice.clear();
    return analysis;
}

} // namespace hw
