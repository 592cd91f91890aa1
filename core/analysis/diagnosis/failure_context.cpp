#include "core/analysis/diagnosis/failure_context.h"

#include <algorithm>

namespace hw {
namespace {

/// A step's number, the log and the optimizer's state each prove it.
bool beginsAfterFirstStep(const Analysis& analysis, const DeviceDigest& device, const TracedFailure& failure) {
    if (!device.startsLate || device.steps.empty()) return false;
    const StepSummary& first = device.steps.front();
    const auto finishedEarlier = [&](const auto& each) {
        return each.second.finished &&
               (each.first < first.number || (!device.numbering.isLogs() && device.steps.size() == 1));
    };
    const Bytes state = failure.state.categories[Category::OptimizerState];
    return first.number > 1 || std::ranges::any_of(analysis.logged.steps, finishedEarlier) ||
           (state > Bytes() && first.heldAtStart - failure.state.categories[Category::Parameters] >= state);
}

} // namespace

FailureContext::FailureContext(const Analysis& whole, const Failure& explained)
    : analysis(whole),
      failure(explained),
      figures(explained.figures),
      framework(frameworkOf(whole.facts)),
      device(explained.digest ? &whole.devices[*explained.digest] : nullptr),
      traced(explained.traced ? &*explained.traced : nullptr),
      step{.requested = figures.requested,
           .free = figures.free,
           .held = failure.allocatedOnGpu(),
           .available = failure.usable()} {
    if (figures.allowed && step.available) step.free = *step.available - *failure.reservedOnGpu();
    step.earlierStepsFinished =
        std::ranges::any_of(analysis.logged.steps, [](const auto& each) { return each.second.finished; });
    if (traced == nullptr) return;

    step.traceStartsLate = device->startsLate;
    step.earlierStepsUnseen = beginsAfterFirstStep(analysis, *device, *traced);
    step.earlierStepsFinished = step.earlierStepsFinished || step.earlierStepsUnseen ||
                                std::ranges::any_of(device->steps, &StepSummary::complete);
    if (traced->trials && traced->trials->reproduced) {
        step.trials = &*traced->trials;
        step.available = step.trials->available;
    }
    if (traced->difference) step.needOfUsualStep = traced->difference->usualNeed - failure.sleeping();
    const StepSummary* failing = device->findStep(failure.step);
    if (failing != nullptr && traced->batch && traced->batch->usualRise && usesStepsSamples(failure.phase.kind))
        step.needWithUsualBatch = failing->heldAtStart - failure.sleeping() + *traced->batch->usualRise;
}

std::optional<Bytes> FailureContext::excess() const {
    return step.memoryNeeded() && step.available ? std::optional(*step.memoryNeeded() - *step.available) : std::nullopt;
}

std::vector<Bytes> FailureContext::loggedPeaks() const {
    std::vector<Bytes> peaks;
    for (const auto& [number, logged] : analysis.logged.steps)
        if (logged.finished && logged.peakAllocated && number < failure.step) peaks.push_back(*logged.peakAllocated);
    return peaks;
}

bool FailureContext::logShowsSteadySteps() const {
    const std::vector<Bytes> peaks = loggedPeaks();
    if (peaks.size() < threshold::stepsToSeeALeak || !step.memoryNeeded()) return false;
    const Bytes early = median(std::vector(peaks.begin(), peaks.begin() + std::ssize(peaks) / 2));
    return *step.memoryNeeded() - failure.sleeping() - early <= early * threshold::stepSpread;
}

bool FailureContext::requestExceedsGpu() const {
    // XLA's compiler gives a whole program's need, and no state of an allocator.
    return figures.capacity > Bytes() && figures.requested > figures.capacity && (figures.free || figures.allocated);
}

std::string_view FailureContext::nameOf(Setting setting) const {
    const Framework* engine = frameworkOfFrames(failure.traceback, true);
    const bool isEngines = engine != nullptr && (setting != Setting::EngineShare || framework.nameOf(setting).empty());
    return (isEngines ? *engine : framework).nameOf(setting);
}

bool FailureContext::tracebackHas(const Pattern& function) const {
    return std::ranges::any_of(failure.traceback, [&](const Frame& frame) { return function.foundIn(frame.function); });
}

bool FailureContext::tracebackHas(FrameRole role) const {
    return std::ranges::any_of(failure.traceback, [role](const Frame& frame) { return rolesOf(frame).has(role); });
}

void FailureContext::addRequest(Explanation& explanation) const {
    if (!figures.requested) return;
    const bool categorized = traced != nullptr && traced->category != Category::Unknown;
    const std::optional<Factoring>& factoring =
        explanation.factoring || traced == nullptr ? explanation.factoring : traced->factoring;
    explanation.add(EvidenceKind::Request,
                    {{"category", categorized ? Value(traced->category) : Value()},
                     {"backward", failure.phase.kind == Phase::Backward},
                     {"site", failure.site && !failure.site->file.empty() ? Value(*failure.site) : Value()},
                     {"size", figures.requested},
                     {"factors", factoring ? factoring->value() : Value()},
                     {"free", figures.free},
                     {"quadratic", traced != nullptr && traced->growth == Growth::Quadratic}});
}

void FailureContext::addStepNeed(Explanation& explanation) const {
    if (trials() == nullptr) return;
    explanation.add(
        EvidenceKind::StepNeed,
        {{"need", step.memoryNeeded()}, {"available", step.available}, {"full", step.ending() != Ending::Unknown}},
        step.ending() == Ending::Guessed ? Basis::Estimated : Basis::Simulated);
}

void FailureContext::addLoggedPeaks(Explanation& explanation) const {
    if (const std::vector<Bytes> peaks = loggedPeaks(); step.earlierStepsUnseen && !peaks.empty())
        explanation.add(EvidenceKind::LoggedPeaks,
                        {{"steps", peaks.size()}, {"most", std::ranges::max(peaks)}, {"need", step.memoryNeeded()}});
}

std::optional<Bytes> availableMemoryOf(const Analysis& analysis, const DeviceDigest* device) {
    for (const Failure& failure : analysis.failures)
        if (failure.usable() && (device == nullptr || !failure.digest || &analysis.devices[*failure.digest] == device))
            return failure.usable();
    const Bytes reserved = device != nullptr ? device->peaks.reserved : Bytes();
    // The allocator retries only when the GPU is full.
    const bool retried =
        device != nullptr && device->has.segments && std::ranges::any_of(device->steps, &StepSummary::retries);
    const std::optional<Bytes> gpuSize = analysis.capacityOf(device);
    if (gpuSize)
        return std::max(reserved, *gpuSize - measuredOutside(analysis).value_or(threshold::usualContext.bytes()));
    return retried ? std::optional(reserved) : std::nullopt;
}

} // namespace hw
