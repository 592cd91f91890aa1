#include "core/run/digests/record.h"

#include "core/base/characters.h"
#include "core/base/error.h"
#include "core/base/limits.h"

#include <algorithm>

namespace hw {
namespace {

void require(bool holds, const char* what) {
    if (!holds) throwDamagedDigest(what);
}

bool isPlausible(std::optional<StepNumber> step) {
    constexpr StepNumber largest = StepNumber{1} << 56;
    return !step || (*step > -largest && *step < largest);
}

void checkSteps(const DeviceDigest& digest) {
    EventId limit = startOfRecording;
    for (const StepSummary& step : digest.steps) {
        require(step.events.first >= limit && step.events.contains(step.peakAt), "its steps are out of order");
        require(isPlausible(step.number) && isPlausible(step.annotated), "a step's number is absurd");
        require(step.start.has_value() == step.end.has_value() && step.scale >= 0, "a step contradicts itself");
        limit = step.events.limit;
    }
}

void checkPredictions(std::span<const Prediction> predictions) {
    for (const Prediction& each : predictions) {
        require(!each.changes.empty(), "an option has no change");
        for (const Change& change : each.changes) require(change.amount >= 0, "a change is absurd");
    }
}

void checkFailure(const TracedFailure& failure) {
    require(isPlausible(failure.step), "a step's number is absurd");
    require(!failure.loopAccumulation || failure.loopAccumulation->passes > 0, "a loop has no passes");
    require(!failure.factoring || failure.factoring->tokens > Tokens(), "a batch is empty");
    if (!failure.trials) return;
    const Trials& trials = *failure.trials;
    require(trials.machine.limit() && (!trials.largestBatch || trials.batch > Tokens()), "a trial contradicts itself");
    checkPredictions(trials.changes);
    checkPredictions(trials.settings);
    if (trials.cap) checkPredictions({&*trials.cap, 1});
    if (trials.split) checkPredictions({&*trials.split, 1});
}

template <class T> bool noneIsNegative(std::initializer_list<std::optional<T>> values) {
    return std::ranges::all_of(values, [](const std::optional<T>& value) { return value.value_or(T()) >= T(); });
}

void checkSizes(std::span<const Bytes> sizes) {
    for (const Bytes size : sizes) require(size >= Bytes(), "a size is negative");
}

void checkLoggedFailure(const LoggedFailure& failure) {
    require(isPlausible(failure.step) && isPlausible(failure.latestStep), "a step's number is absurd");
    require(!failure.latestStep || failure.step, "a failure contradicts itself");
    require(noneIsNegative({failure.rank, failure.device}), "it names no valid device");
    const MemoryFigures& has = failure.figures;
    require(noneIsNegative({has.requested, has.capacity, has.free, has.allocated, has.reservedUnallocated,
                            has.thisProcess, has.allowed, has.cachedInPrivatePools}),
            "a size is negative");
    checkSizes(has.listedProcesses);
}

void checkFacts(const RunFacts& facts) {
    require(facts.lengthUnit == "tokens" || facts.lengthUnit == "frames" || facts.lengthUnit == "patches",
            "its lengths have no known unit");
    checkSizes(facts.freeReadings);
    for (const auto& [index, device] : facts.polledDevices) {
        require(index >= 0 && !device.polls.empty(), "it names no valid device");
        for (const PolledDevice::Poll& poll : device.polls)
            require(noneIsNegative<Bytes>({poll.used, device.capacity}), "a size is negative");
        for (const PolledDevice::Process& process : device.processes)
            require(process.used >= Bytes(), "a size is negative");
    }
    for (const ListedBuffer& buffer : facts.largestBuffers) require(buffer.size >= Bytes(), "a size is negative");
}

} // namespace

void throwDamagedDigest(const char* what) { throw BadInput(std::string("damaged digest: ") + what); }

Time plausibleTime(std::int64_t microseconds) { return Time(std::clamp(microseconds, {}, std::int64_t{1} << 59)); }

std::string plausibleText(std::string_view stored) { return printable(stored.substr(0, 4 * limits::nameBytes)); }

void checkRecord(const DigestRecord& record) {
    const DeviceDigest& digest = record.digest;
    if (digest.remedies) checkPredictions(digest.remedies->options);
    checkPredictions(digest.settingTrials);
    require(digest.rank >= 0 && digest.device >= 0 && digest.events <= limits::events, "it names no valid device");
    require(isPlausible(record.lastStepByName), "a step's number is absurd");
    const BatchShape& shape = digest.shape;
    require(shape.scalePerToken.value_or(1) > 0 && (!shape.rows || (*shape.rows > 0 && shape.scalePerToken)),
            "a batch is empty");
    checkSteps(digest);
    std::ranges::for_each(digest.failures, checkFailure);
}

void checkLog(const TrainingLog& log) {
    checkFacts(log);
    require(log.clockResolution > Time() && log.clockResolution <= std::chrono::hours(1), "its clock is absurd");
    require(isPlausible(log.endOfLastAttempt) && isPlausible(log.plannedSteps) && isPlausible(log.endedAfter),
            "a step's number is absurd");
    require(!log.lastTabledStep || log.steps.contains(*log.lastTabledStep), "a table lacks its last step");
    for (const auto& [number, step] : log.steps) {
        require(isPlausible(number), "a step's number is absurd");
        for (const Sample& sample : step.samples)
            require(noneIsNegative<Tokens>({sample.tokens, sample.toolTokens}) && sample.rank.value_or(0) >= 0,
                    "a sample is absurd");
    }
    for (const auto& [name, series] : log.series) {
        require(!series.points.empty(), "a metric has no values");
        for (const Series::Point& point : series.points) require(isPlausible(point.step), "a step's number is absurd");
    }
    std::ranges::for_each(log.failures, checkLoggedFailure);
    if (log.whereItEnds) checkLoggedFailure(*log.whereItEnds);
}

void DigestRecord::assign(RecordingId id) {
    digest.atPeak.moment.recording = id;
    digest.recordings = {{digest.atPeak.moment, digest.events}};
    for (StepSummary& step : digest.steps) step.recording = id;
    for (TracedFailure& failure : digest.failures) {
        failure.state.moment.recording = id;
        if (failure.stateIfAwake) failure.stateIfAwake->moment.recording = id;
    }
}

} // namespace hw
