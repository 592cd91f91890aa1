#include "core/analysis/changes/test_change.h"

#include "core/allocator/rules.h"

#include <algorithm>

namespace hw {
namespace {

Fits fitsIf(bool holds) { return holds ? Fits::Yes : Fits::No; }

Basis basisOf(Ending ending) { return ending == Ending::Modelled ? Basis::Simulated : Basis::Estimated; }

Outcome byTrial(const Trials& trials, const Prediction& trial) {
    return {trial.fits, basisOf(trials.ending), trial.demand, trials.memoryNeeded - trial.demand};
}

/// `margin` is the share of the memory that must be left for whatever would have followed the failed request.
Outcome withMore(const FailedStep& step, Bytes more, const Threshold& margin) {
    const std::optional<Bytes> shortfall = step.shortfall();
    Outcome outcome{Fits::Unknown, basisOf(step.ending()), std::nullopt, more};
    if (step.ending() != Ending::Unknown)
        outcome.fits = fitsIf(more >= shortfall);
    else if (more < shortfall)
        outcome.fits = Fits::No;
    else if (step.requested && more >= shortfall.value_or(*step.requested) + step.available.value_or(Bytes()) * margin)
        outcome.fits = Fits::Yes;
    return outcome;
}

/// The change brings back what earlier steps had, and those finished unless `need` shows that this one would not.
Outcome likeEarlierSteps(const FailedStep& step, std::optional<Bytes> need) {
    const std::optional<Bytes> now = step.memoryNeeded();
    if (need && step.available)
        return {fitsIf(need <= step.available), Basis::Estimated, need, now > need ? *now - *need : step.requested};
    return {step.earlierStepsFinished ? Fits::Yes : Fits::Unknown, Basis::Estimated, std::nullopt, step.requested};
}

Outcome withoutFragmentation(const FailedStep& step) {
    const std::optional<Bytes> need = step.memoryNeeded();
    if (!need || !step.available) return {};
    const bool fixed = step.trials != nullptr && std::ranges::any_of(step.trials->settings, &Prediction::finishes);
    Bytes margin = *step.available * threshold::spareIfUnknown;
    if (step.ending() == Ending::Modelled) margin = fixed ? Bytes() : *step.available * threshold::unavoidableWaste;
    if (step.ending() == Ending::Guessed && fixed) margin = *step.available * threshold::significantShare;
    const bool settled = step.ending() == Ending::Modelled || need > step.available;
    return {*need + margin <= step.available ? Fits::Yes
            : settled                        ? Fits::No
                                             : Fits::Unknown,
            fixed ? basisOf(step.ending()) : Basis::Estimated, need};
}

Outcome withSettings(const FailedStep& step, const Prediction* trial) {
    if (trial != nullptr) return {trial->fits, basisOf(step.ending()), trial->demand};
    return step.available && step.memoryNeeded() > step.available ? Outcome{Fits::No, basisOf(step.ending())}
                                                                  : Outcome();
}

} // namespace

std::optional<Bytes> FailedStep::memoryNeeded() const {
    if (trials != nullptr) return trials->memoryNeeded;
    return held && requested ? std::optional(*held + *requested) : std::nullopt;
}

std::optional<Bytes> FailedStep::shortfall() const {
    if (trials != nullptr) return trials->shortfall;
    return requested && free ? std::optional(std::max(allocator::smallSegment, *requested - *free)) : std::nullopt;
}

Outcome testChange(const FailedStep& step, const Change& change) {
    using enum Change::Kind;
    const Prediction* trial = step.trials != nullptr ? step.trials->find(change) : nullptr;
    const bool simulated = trial != nullptr && step.ending() != Ending::Unknown;
    switch (change.kind) {
    case None: return {Fits::Unknown, Basis::Recorded};
    case UsualBatch: return simulated ? byTrial(*step.trials, *trial) : likeEarlierSteps(step, step.needWithUsualBatch);
    case EarlyBatch:
        // The early batches of a wrapped trace are not the run's.
        if (simulated && (trial->finishes || !step.traceStartsLate)) return byTrial(*step.trials, *trial);
        return trial == nullptr && step.ending() != Ending::Unknown ? Outcome{Fits::No, basisOf(step.ending())}
                                                                    : likeEarlierSteps(step, std::nullopt);
    case UsualStep: return likeEarlierSteps(step, step.needOfUsualStep);
    case FreeBlocks: return withMore(step, Bytes(change.amount), threshold::significantShare);
    case MoreMemory: return withMore(step, Bytes(change.amount), threshold::restOfStep);
    case NoFragmentation: return withoutFragmentation(step);
    case AllocatorConf: return withSettings(step, trial);
    default: return trial != nullptr ? byTrial(*step.trials, *trial) : Outcome();
    }
}

} // namespace hw
