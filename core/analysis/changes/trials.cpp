#include "core/analysis/changes/trials.h"

#include "core/allocator/rules.h"
#include "core/analysis/changes/deciding_steps.h"
#include "core/analysis/changes/rewrites.h"
#include "core/analysis/changes/search.h"
#include "core/analysis/trace/thresholds.h"
#include "core/model/allocator_conf.h"

#include <algorithm>
#include <cmath>

namespace hw {
namespace {

/// The machine on which a request failed. Nothing if it is unknown how much was free.
std::optional<Machine> machineAt(const History& history, EventId failure, const StatedMemory& stated) {
    const Recording& recording = history.recording;
    const std::optional<Bytes> free = recording.has.segments ? recording.deviceFreeAt(failure) : stated.free;
    if (!free || !recording.has.totals || *free < Bytes() || *free > gibibyte * 4096) return std::nullopt;
    Bytes sleeping; // workloads leave those pools out
    for (const Segment& segment : history.replay.segmentsAt(failure))
        if (history.sleeps(segment)) sleeping += segment.size;
    const Bytes reserved = history.replay.reserved[failure];
    Machine machine{recording.settings, reserved + *free, stated.allowed, stated.gpuSize};
    // The driver had memory to spare, so a fraction must have refused: one that lies between these two sizes.
    const Bytes segment = allocator::segmentSizeFor(history.events().size[failure], recording.settings);
    if (!machine.cap && *free >= segment + threshold::usualContext.bytes())
        machine.cap =
            std::min(history.replay.reserved.peak({startOfRecording, after(failure)}), reserved + segment - Bytes(1));
    *machine.available -= sleeping;
    if (machine.cap) *machine.cap -= sleeping;
    return machine;
}

Bytes findShortfall(const Predictor& predictor, const Trials& trials) {
    const Bytes unit = allocator::smallSegment;
    const auto fitsWith = [&](std::int64_t units) {
        return predictor.predictStep({}, trials.machine.limitedTo(trials.available + unit * units)).finishes;
    };
    const std::int64_t least = std::max(Bytes(), trials.memoryNeeded - trials.available).count / unit.count;
    std::int64_t extra = 16;
    for (; !fitsWith(least + extra); extra *= 4)
        if (extra > std::int64_t{1} << 20) return trials.memoryNeeded - trials.available;
    return unit * bisect(least + extra, least, fitsWith);
}

void tryOtherBatches(const Predictor& predictor, const Batch& failing, Trials& trials) {
    const std::vector<double> earlier = predictor.table.sizes.scalesBefore(failing);
    const auto attempt = [&](Change::Kind kind, std::span<const double> scales) {
        const double scale = scales.empty() ? 0 : median(std::vector(scales.begin(), scales.end()));
        if (scale > 0 && scale < failing.scale)
            trials.changes.push_back(predictor.predictStep({{kind, std::llround(scale)}}, trials.machine));
    };
    attempt(Change::Kind::UsualBatch,
            std::span(earlier).last(std::min(earlier.size(), threshold::neighbourSteps.count())));
    attempt(Change::Kind::EarlyBatch, std::span(earlier).first((earlier.size() + 3) / 4));
}

void findLargestBatch(const Predictor& predictor, const Batch& failing, Trials& trials) {
    const auto at = [&](std::int64_t scale, const Machine& machine) {
        return predictor.predictStep({{Change::Kind::UsualBatch, scale}}, machine);
    };
    const std::int64_t whole = std::llround(failing.scale);
    const auto largest = largestThatFits(
        whole, [&](std::int64_t scale) { return scale < whole && at(scale, {}).demand <= trials.available; },
        [&](std::int64_t scale) { return at(scale, trials.machine).finishes; });
    if (!(largest > 0)) return;
    trials.largestShare = static_cast<double>(*largest) / failing.scale;
    if (trials.batch) trials.largestBatch = trials.batch->times(*trials.largestShare);
}

} // namespace

const Prediction* Trials::find(const Change& change) const {
    for (const std::vector<Prediction>* tried : {&changes, &settings})
        for (const Prediction& each : *tried)
            if (each.changes.front().kind == change.kind && each.changes.front().conf == change.conf) return &each;
    return nullptr;
}

std::vector<Prediction> trySettings(const Predictor& predictor, const Machine& machine) {
    std::vector<Prediction> results;
    for (const char* conf :
         {expandableConf, "max_split_size_mb:512", "max_split_size_mb:128", "roundup_power2_divisions:4"})
        if (reconfigured(machine.settings, conf) != machine.settings)
            results.push_back(predictor.predict({{Change::Kind::AllocatorConf, 0, conf}}, machine));
    return results;
}

std::optional<Trials> runTrials(const Predictor& predictor, const StatedMemory& stated) {
    const StepTable& table = predictor.table;
    const History& history = table.history;
    const std::optional<Machine> machine = machineAt(history, *table.failure, stated);
    if (!machine) return std::nullopt;
    const Prediction asRecorded = predictor.predictStep({}, *machine);
    Trials trials{.ending = predictor.recordedStep().ending,
                  .machine = *machine,
                  .available = *machine->limit(),
                  .memoryNeeded = asRecorded.demand};
    trials.reproduced = !asRecorded.finishes &&
                        (!history.recording.has.segments ||
                         checkSimulator(history, stepUpToFailure(table), *machine, predictor.progress).reproduces());
    trials.inFirstStep = stepHolding(table.steps, *table.failure).value_or(0) == 0 && !history.startsLate();
    const Batch* failing = table.sizes.batchAt(*table.failure);
    if (failing != nullptr) trials.batch = table.shape.tokensAt(failing->scale);
    trials.surplus = findSurplus(predictor);
    if (trials.surplus) trials.changes.push_back(predictor.predictStep({{Change::Kind::UsualLoad}}, trials.machine));
    trials.shortfall = findShortfall(predictor, trials);
    if (trials.memoryNeeded <= trials.available) trials.settings = trySettings(predictor, trials.machine);
    if (failing != nullptr) tryOtherBatches(predictor, *failing, trials);
    return trials;
}

void addBatchesThatFit(Trials& trials, const Predictor& predictor) {
    if (trials.ending != Ending::Modelled || !trials.reproduced) return;
    const Batch* failing = predictor.table.sizes.batchAt(*predictor.table.failure);
    if (!trials.inFirstStep) trials.split = splitThatFits(predictor, trials.machine);
    trials.longestSample = longestThatFits(predictor, {}, trials.machine);
    if (trials.longestSample)
        trials.cap = capBelow(predictor, *trials.longestSample, trials.machine);
    else if (failing != nullptr && !longestSampleOf(predictor.steps().front()))
        findLargestBatch(predictor, *failing, trials);
}

} // namespace hw
