#include "core/allocator/rules.h"
#include "core/analysis/changes/step_simulator.h"
#include "core/analysis/trace/statistics.h"
#include "core/model/allocator_conf.h"

#include <utility>

namespace hw {
namespace {

EventRange stepUpTo(const SizeModel& sizes, EventId failure) {
    const std::optional<std::size_t> step = stepHolding(sizes.steps, failure);
    return {step ? sizes.steps[*step].events.first : startOfRecording, after(failure)};
}

StepSimulator simulatorOf(const SizeModel& sizes, EventId failure, const Machine& machine, const TrialContext& context,
                          const Progress& progress) {
    return {sizes, Scenario(sizes, stepUpTo(sizes, failure)), machine, sizes.passAt(failure), context, progress};
}

Bytes findShortfall(const StepSimulator& simulator, Bytes memoryNeeded) {
    constexpr Bytes unit = mebibyte * 2;
    const auto fitsWith = [&](std::int64_t units) {
        return simulator.run({}, simulator.scenario.workload, unit * units).finishes;
    };
    const std::int64_t least = std::max(Bytes(), memoryNeeded - *simulator.machine.limit()).count / unit.count;
    std::int64_t extra = 16;
    while (!fitsWith(least + extra)) {
        extra *= 4;
        if (extra > std::int64_t{1} << 20) return memoryNeeded - *simulator.machine.limit();
    }
    return unit * bisect(least + extra, least, fitsWith);
}

void tryOtherBatches(const StepSimulator& simulator, std::vector<Trial>& trials) {
    const std::vector<double> earlier = simulator.model.scalesBefore(*simulator.pass);
    const auto attempt = [&](Change::Kind kind, std::span<const double> scales) {
        const double scale = scales.empty() ? 0 : median(std::vector(scales.begin(), scales.end()));
        if (scale > 0 && scale < simulator.pass->scale)
            trials.push_back(simulator.run({kind}, simulator.withBatchAt(scale)));
    };
    attempt(Change::Kind::UsualBatch,
            std::span(earlier).last(std::min(earlier.size(), threshold::neighbourSteps.count())));
    attempt(Change::Kind::EarlyBatch, std::span(earlier).first((earlier.size() + 3) / 4));
}

void findLargestBatch(const StepSimulator& simulator, Trials& trials) {
    const BatchShape& shape = simulator.context.shape;
    constexpr std::int64_t partsWithoutTokens = 10'000;
    const std::int64_t rows = shape.rows.value_or(1);
    const std::int64_t whole = trials.batch ? trials.batch->count / rows : partsWithoutTokens;
    const auto shareOf = [whole](std::int64_t length) {
        return static_cast<double>(length) / static_cast<double>(whole);
    };
    const auto fits = [&](std::int64_t length) {
        return simulator.run({}, simulator.withBatchAt(simulator.pass->scale * shareOf(length))).finishes;
    };
    if (whole < 2 || !fits(1)) return;
    const std::int64_t longest = bisect(1, whole, fits);
    trials.largestShare = shareOf(longest);
    if (trials.batch) trials.largestBatch = Tokens(longest * rows);
}

} // namespace

const Trial* Trials::find(Change::Kind kind) const {
    const auto found = std::ranges::find(changes, kind, [](const Trial& trial) { return trial.change.kind; });
    return found == changes.end() ? nullptr : &*found;
}

Trial StepSimulator::run(Change change, const Workload& workload, Bytes more) const {
    Machine changed = machine;
    for (std::optional<Bytes>* limit : {&changed.available, &changed.cap})
        if (*limit) **limit += more;
    const Bytes memoryNeeded = workload.memoryNeeded() - more;
    return {std::move(change),
            memoryNeeded <= machine.limit() && !scenario.simulate(workload, changed, progress).failed, memoryNeeded};
}

Workload StepSimulator::withBatchAt(double scale) const {
    return scenario.withLengths([&](double own, EventId) { return own >= pass->scale ? scale : own; });
}

std::optional<Machine> machineAt(const History& history, EventId failure, const TrialContext& context) {
    const Recording& recording = history.recording;
    const std::optional<Bytes> free = recording.has.segments ? recording.deviceFreeAt(failure) : context.free;
    if (!free || !recording.has.totals || *free < Bytes() || *free > gibibyte * 4096) return std::nullopt;
    Bytes sleeping; // workloads leave those pools out
    for (const Segment& segment : history.replay.segmentsAt(failure))
        if (history.sleeps(segment)) sleeping += segment.size;
    const Bytes reserved = history.replay.reserved[failure];
    Machine machine{recording.settings, reserved + *free, context.allowed, context.gpuSize};
    // The driver had memory to spare, so a fraction must have refused: one that lies between these two sizes.
    const Bytes segment = allocator::segmentSizeFor(history.events().size[failure], recording.settings);
    if (!machine.cap && *free >= segment + threshold::usualContext.bytes())
        machine.cap =
            std::min(history.replay.reserved.peak({startOfRecording, after(failure)}), reserved + segment - Bytes(1));
    *machine.available -= sleeping;
    if (machine.cap) *machine.cap -= sleeping;
    return machine;
}

std::vector<SettingTrial> trySettings(const SizeModel& sizes, EventId limit, const Machine& machine,
                                      const Progress& progress) {
    constexpr std::size_t mostEvents = 1'000'000;
    const std::optional<std::size_t> first =
        stepHolding(sizes.steps, idAt<EventId>(indexOf(limit) - std::min(indexOf(limit), mostEvents)));
    const Scenario scenario(sizes, {first ? sizes.steps[*first].events.first : startOfRecording, limit});
    std::vector<SettingTrial> results;
    for (const char* conf :
         {"expandable_segments:True", "max_split_size_mb:512", "max_split_size_mb:128", "roundup_power2_divisions:4"}) {
        Machine changed = machine;
        changed.settings = reconfigured(machine.settings, conf);
        if (changed.settings == machine.settings) continue;
        const SimulationResult outcome = scenario.simulate(scenario.workload, changed, progress);
        results.push_back(
            {conf, changed.settings.expandableSegments, !outcome.failed, outcome.peakReserved, outcome.retries});
    }
    return results;
}

std::optional<Trials> beginTrials(const SizeModel& sizes, EventId failure, const TrialContext& context,
                                  const Progress& progress) {
    const History& history = sizes.history;
    const std::optional<Machine> machine = machineAt(history, failure, context);
    if (!machine) return std::nullopt;
    const StepSimulator simulator = simulatorOf(sizes, failure, *machine, context, progress);
    const Trial asRecorded = simulator.run({}, simulator.scenario.workload);

    Trials trials;
    trials.ending = simulator.scenario.ending;
    trials.machine = *machine;
    trials.available = *machine->limit();
    trials.memoryNeeded = asRecorded.memoryNeeded;
    trials.reproduced =
        !asRecorded.finishes && (!history.recording.has.segments ||
                                 checkSimulator(history, stepUpTo(sizes, failure), *machine, progress).reproduces());
    trials.inFirstStep = stepHolding(sizes.steps, failure).value_or(0) == 0 && !history.startsLate();
    if (simulator.pass != nullptr) trials.batch = context.shape.tokensAt(simulator.pass->scale);
    return trials;
}

Trials finishTrials(Trials trials, const SizeModel& sizes, EventId failure, const TrialContext& context,
                    const Progress& progress) {
    const StepSimulator simulator = simulatorOf(sizes, failure, trials.machine, context, progress);
    if (const auto surplus = findSurplus(simulator)) {
        trials.surplus = surplus->first;
        trials.changes.push_back(surplus->second);
    }
    trials.shortfall = findShortfall(simulator, trials.memoryNeeded);
    if (simulator.pass != nullptr) {
        tryOtherBatches(simulator, trials.changes);
        if (trials.ending == Ending::Modelled && trials.reproduced) findLargestBatch(simulator, trials);
    }
    if (trials.memoryNeeded <= trials.available)
        trials.settings = trySettings(sizes, after(failure), trials.machine, progress);
    return trials;
}

} // namespace hw
