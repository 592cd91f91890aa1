#include "core/analysis/diagnosis/advice/advice.h"
#include "core/analysis/plan/what_if.h"
#include "core/model/allocator_conf.h"
#include "core/text/text.h"

namespace hw {
namespace {

std::optional<Bytes> gpuSizeOf(const Analysis& analysis, const DeviceDigest& device) {
    for (const Failure& failure : analysis.failures)
        if (failure.figures.capacity) return failure.figures.capacity;
    return analysis.capacityOf(&device);
}

void applySettings(const Analysis& analysis, const WhatIf& change, Machine& machine, std::vector<Remark>& notes) {
    const AllocatorSettings recorded = machine.settings;
    if (change.conf) machine.settings = reconfigured(recorded, *change.conf);
    const double fraction = machine.settings.fraction;
    const bool isAnother = change.conf || change.available || change.gpuSize;
    if (contains(change.conf.value_or(""), "per_process_memory_fraction") ||
        (recorded.fraction < 1 && machine.gpuSize && isAnother)) {
        if (!machine.gpuSize && fraction < 1) throw NoAnswer(RemarkKind::NeedsGpuSizeForFraction);
        machine.cap = fraction < 1 ? std::optional(machine.gpuSize->times(fraction)) : std::nullopt;
    } else if (machine.cap) {
        notes.push_back({RemarkKind::FractionStays, {{"cap", machine.cap}}});
    }
    if (machine.settings.collectionThreshold > 0 && !machine.cap)
        notes.push_back({RemarkKind::CollectionNeedsFraction, {}});
    if (Values conflict; machine.settings.expandableSegments && !recorded.expandableSegments &&
                         addExpandableConflict(analysis, conflict))
        notes.push_back({RemarkKind::ExpandableConflict, conflict});
}

} // namespace

Machine recordedMachine(const Analysis& analysis, const DeviceDigest& device) {
    if (const TracedFailure* failure = device.decidingFailure(); failure != nullptr && failure->trials)
        return failure->trials->machine;
    Machine machine{device.siteSummary.settings, availableMemoryOf(analysis, &device), std::nullopt,
                    gpuSizeOf(analysis, device)};
    // Another rank's failure tells the GPU, but this one has shown what it could hold.
    if (machine.available) machine.available = std::max(*machine.available, device.peaks.reserved);
    if (machine.gpuSize && machine.settings.fraction < 1)
        machine.cap = Bytes::from(machine.gpuSize->real() * machine.settings.fraction);
    return machine;
}

Machine machineFor(const Analysis& analysis, const DeviceDigest& device, const WhatIf& change,
                   std::vector<Remark>& notes) {
    const Machine recorded = recordedMachine(analysis, device);
    const std::optional<Bytes> recordedGpuSize = gpuSizeOf(analysis, device);
    const bool knowsOutside =
        recordedGpuSize &&
        std::ranges::any_of(analysis.failures, [](const Failure& each) { return each.usable().has_value(); }) &&
        recorded.available;
    const Bytes outside = knowsOutside ? std::max(Bytes(), *recordedGpuSize - *recorded.available)
                                       : measuredOutside(analysis).value_or(threshold::usualContext.bytes());
    Machine machine = recorded;
    if (change.available) machine = {recorded.settings, change.available, recorded.cap, *change.available + outside};
    if (change.gpuSize) {
        machine.gpuSize = change.gpuSize;
        machine.available = std::max(Bytes(), *change.gpuSize - outside);
        if (machine.cap && recordedGpuSize > Bytes())
            machine.cap = Bytes::from(*machine.cap / *recordedGpuSize * change.gpuSize->real());
    }
    if (change.gpuSize || (!change.available && machine.available && recordedGpuSize && !knowsOutside))
        notes.push_back({knowsOutside ? RemarkKind::OutsideAsAtFailure : RemarkKind::OutsideAssumed,
                         {{"size", outside}, {"measured", measuredOutside(analysis).has_value()}}});
    else if (!change.available && machine.available && !recordedGpuSize && analysis.failures.empty())
        notes.push_back({RemarkKind::AvailableFromRetries, {}});

    applySettings(analysis, change, machine, notes);
    return machine;
}

bool addReasonsForNoPromise(const Analysis& analysis, std::vector<Remark>& notes) {
    if (analysis.doubts.lacksEnd) notes.push_back({RemarkKind::TraceCutOff, {}});
    if (analysis.failedOutsideTraces()) notes.push_back({RemarkKind::FailureInNoTrace, {}});
    return analysis.doubts.lacksEnd || analysis.failedOutsideTraces();
}

void addNotesOn(const Predictor& predictor, const Prediction& prediction, std::vector<Remark>& notes) {
    const Program& step = predictor.steps().front();
    if (step.firstStep && step.hasWholeSteps) notes.push_back({RemarkKind::FirstStepCompleted, {}});
    if (step.ending == Ending::Guessed) notes.push_back({RemarkKind::EndingEstimated, {}});
    for (const Change& change : prediction.changes)
        if ((change.kind == Change::Kind::SplitBatch && !predictor.habits().samples) ||
            (change.kind == Change::Kind::SplitEvaluation && !predictor.habits().evaluationSamples))
            notes.push_back({RemarkKind::BatchUnknown, {{"parts", change.amount}}});
    if (prediction.fits != Fits::Unknown) return;
    const std::optional<double> margin = predictor.marginOf(prediction.changes);
    notes.push_back({!step.hasWholeSteps || predictor.replaysAll(prediction.changes) ? RemarkKind::EndingUnknown
                     : margin                                                        ? RemarkKind::NoPromise
                                                                                     : RemarkKind::Unmeasured,
                     {{"margin", Value::share(margin)}, {"unlike", prediction.estimated}}});
}

} // namespace hw
