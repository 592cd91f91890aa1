#include "core/analysis/plan/what_if.h"

#include "core/analysis/changes/rewrites.h"
#include "core/analysis/changes/search.h"
#include "core/analysis/diagnosis/advice/advice.h"
#include "core/analysis/trace/thresholds.h"
#include "core/base/parallel.h"

#include <algorithm>

namespace hw {
namespace {

/// It fills in the curve and the steps' peaks.
SimulationObserver observerOf(const StepTable& table, Simulated& result) {
    constexpr std::size_t curvePoints = 20'000;
    const std::size_t stretch = table.history.events().ids().size() / curvePoints + 1;
    return [&steps = table.steps, &result, stretch, step = std::size_t{0},
            peaks = static_cast<Peaks*>(nullptr)](const Request& request, Bytes allocated, Bytes reserved) mutable {
        if (result.curve.empty() || indexOf(request.event) >= indexOf(result.curve.back().event) + stretch)
            result.curve.push_back({request.event});
        Simulated::Point& point = result.curve.back();
        point = {point.event, std::max(point.allocated, allocated), std::max(point.reserved, reserved)};
        const std::size_t earlier = step;
        while (step < steps.size() && steps[step].events.first <= request.event) ++step;
        if (step != earlier) peaks = &result.steps[steps[step - 1].number];
        if (peaks != nullptr) peaks->raiseTo({{}, allocated, reserved});
    };
}

/// Those that apply. Each of the others gets a note.
Changes changesToMake(const Predictor& predictor, const Changes& asked, std::vector<Remark>& notes) {
    Changes changes;
    for (const Change& change : asked)
        if (predictor.applies(change, asked))
            changes.push_back(change);
        else
            notes.push_back({RemarkKind::DoesNotApply, {{"change", Value::term(rewriteOf(change.kind)->name)}}});
    return changes;
}

void predictOn(const Predictor& predictor, const Changes& changes, const Machine& machine, Simulated& result) {
    // Without a known limit, the run has at least shown that its own peak is to be had.
    const Prediction prediction =
        predictor.predict(changes, machine.limit() ? machine : machine.limitedTo(result.recorded.reserved));
    result.outcome = predictor.simulate(changes, machine, observerOf(predictor.table, result));
    result.outline = outlineOfStep(predictor, changes);
    result.changed = !predictor.replaysAll(changes);
    result.memoryNeeded = prediction.demand;
    if (result.changed) result.slowdown = prediction.slowdown;
    if (prediction.fits == Fits::Yes || (prediction.fits == Fits::No && machine.limit()))
        result.fits = prediction.fits == Fits::Yes;
    result.probablyFits = prediction.probablyFits && !result.outcome.failed;
    const StepSummary* failing = result.outcome.failed ? predictor.table.stepAt(result.outcome.failed->event) : nullptr;
    if (result.fits == false && failing != nullptr) result.failingStep = failing->number;

    if (!machine.limit() && !result.fits)
        result.notes.push_back({RemarkKind::GpuSizeUnknown, {}});
    else
        addNotesOn(predictor, prediction, result.notes);
    if (result.changed && result.steps.size() < predictor.table.steps.size())
        result.notes.push_back({RemarkKind::SomeSteps, {}});
    if (result.fits == true && result.outcome.retries > 0 && machine.limit() &&
        1 - result.outcome.peakReserved / *machine.limit() < threshold::narrowFit)
        result.notes.push_back({RemarkKind::NarrowFit, {}});
}

} // namespace

RecordingId recordingToSimulate(const DeviceDigest& device) {
    if (!device.failures.empty()) return device.failures.back().state.moment.recording;
    return std::ranges::max_element(device.recordings, {}, &DeviceDigest::Part::events)->peak.recording;
}

Simulated simulateWhatIf(const Analysis& analysis, const DeviceDigest& device, const History& history,
                         const WhatIf& change, const Progress& progress) {
    Simulated result{.rank = device.rank, .device = device.device, .recorded = device.peaks};
    const Machine machine = machineFor(analysis, device, change, result.notes);
    result.available = machine.limit();
    std::future<SelfCheck> check = std::async(launchFor(device.events), [&] {
        return checkSimulator(history, history.events().ids(), recordedMachine(analysis, device), progress);
    });

    const auto table = tableToSimulate(analysis, device, history);
    const Predictor predictor(*table, progress);
    Changes changes = changesToMake(predictor, change.changes, result.notes);
    const bool leavesOut = changes.size() < change.changes.size();
    if (device.limitsLengths() && !leavesOut) result.longestThatFits = longestThatFits(predictor, changes, machine);
    if (change.length && std::ranges::none_of(predictor.steps(), [&](const Program& step) {
            return showsEffectOfCap(step, *change.length);
        }))
        throw NoAnswer(RemarkKind::NeedsLengths);
    if (change.length) changes.push_back({Change::Kind::LengthCap, change.length->count});
    predictOn(predictor, changes, machine, result);
    if (leavesOut || (addReasonsForNoPromise(analysis, result.notes) && result.fits == true)) {
        result.fits.reset();
        result.failingStep.reset();
        result.probablyFits = false;
        result.leavesOutChange = leavesOut;
    }

    result.check = check.get();
    if (!result.check.reproduces())
        result.notes.insert(result.notes.begin(),
                            {RemarkKind::NotReproduced, {{"error", Value::share(result.check.peakError)}}});
    if (history.startsLate() && machine.settings != history.recording.settings)
        result.notes.push_back({RemarkKind::StartsLate, {}});
    result.stillGrowing = device.growthPerStep() && result.fits != false;
    if (result.stillGrowing)
        result.notes.insert(result.notes.begin(), {RemarkKind::StillGrowing, {{"each", device.growthPerStep()}}});
    if (!history.sleepingSegments.empty()) result.notes.push_back({RemarkKind::PoolsLeftOut, {}});
    return result;
}

const Simulated& deciding(std::span<const Simulated> devices) {
    return *std::ranges::max_element(devices, {}, [](const Simulated& each) {
        return std::tuple(each.fits == false, -each.failingStep.value_or(0), !each.fits, each.outcome.peakReserved);
    });
}

std::vector<Advice> choicesFor(const Analysis& analysis, const DeviceDigest& device, const History& history,
                               const Changes& chosen, const Progress& progress) {
    const auto table = tableToSimulate(analysis, device, history);
    const Predictor predictor(*table, progress);
    const Remedies asItIs{predictor.predict({}).demand, predictor.steps().front().hasWholeSteps, predictor.habits()};
    std::vector<Advice> choices;
    for (const Rewrite& rewrite : rewrites()) {
        Change change{rewrite.kind};
        if (const auto given = std::ranges::find(chosen, rewrite.kind, &Change::kind); given != chosen.end()) {
            change = *given;
        } else if (rewrite.amount == Rewrite::Amount::Needed) {
            const std::vector<std::int64_t> amounts =
                rewrite.amounts != nullptr ? rewrite.amounts(asItIs.habits) : std::vector<std::int64_t>();
            const bool resizes = rewrite.kind == Change::Kind::BatchSize && asItIs.habits.samples;
            if (amounts.empty() && !resizes) continue;
            change.amount = resizes ? 2 * *asItIs.habits.samples : amounts.front();
        }
        if (std::ranges::count(chosen, change) > 0 ||
            (predictor.canBeFollowed(change.kind) && predictor.applies(change)))
            choices.push_back(adviceFor(analysis, device, asItIs, predictor.predict({change})));
    }
    // Two are tried in order to use more memory. One that saves nothing alone may help beside another.
    std::erase_if(choices, [&](const Advice& each) {
        const Change& change = each.changes.front();
        return change.kind != Change::Kind::BatchSize && change.kind != Change::Kind::NoCheckpointing &&
               chosen.empty() && each.outcome.peak > asItIs.demand - asItIs.demand * threshold::sizeTolerance;
    });
    std::ranges::stable_sort(choices, {}, [](const Advice& each) {
        return each.changes.front().kind == Change::Kind::BatchSize ? Cost::LosesData : each.cost;
    });
    return choices;
}

DatasetFit fitDataset(std::vector<Sample> samples, std::optional<Tokens> longestThatFits, std::optional<Tokens> cap) {
    DatasetFit result{.samples = samples.size()};
    for (const Sample& sample : samples) result.tokens += sample.tokens;
    if (const std::optional<Tokens> limit = cap ? cap : longestThatFits; limit && result.tokens > Tokens()) {
        std::int64_t over = 0;
        Tokens theirs;
        for (const Sample& sample : samples)
            if (sample.tokens > *limit) {
                ++over;
                theirs += sample.tokens;
            }
        result.loss = {*limit, static_cast<double>(over) / static_cast<double>(samples.size()),
                       (theirs - *limit * over) / result.tokens, theirs / result.tokens};
    }
    if (!longestThatFits) return result;
    std::erase_if(samples, [&](const Sample& sample) {
        return std::min(sample.tokens, cap.value_or(sample.tokens)) <= *longestThatFits;
    });
    std::ranges::stable_sort(samples, std::greater(), &Sample::tokens);
    result.tooLong = std::move(samples);
    return result;
}

} // namespace hw
