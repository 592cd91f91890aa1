#include "core/analysis/diagnosis/failures.h"

#include "core/analysis/steps/join.h"
#include "core/text/pattern.h"

#include <ranges>

namespace hw {
namespace {

/// A log's phase, such as "actor_train", may leave open what the stack tells.
void complete(NamedPhase& phase, Phase byStack) {
    if (phase.name.empty()) phase.name = nameOf(byStack);
    if (phase.kind == Phase::Unknown) phase.kind = byStack;
}

/// Whether the frames show other work than the phase that the log had begun, as another process or a timer may.
bool contradicts(std::span<const Frame> traceback, Phase byStack, Phase logged) {
    static const Pattern trainingStep =
        R"(^(?:_?train(?:ing)?_(?:one_)?(?:step|batch)|update_(?:actor|policy|critic))$)";
    const auto trains = [](const Frame& frame) { return trainingStep.foundIn(frame.function); };
    const auto serves = [](const Frame& frame) { return rolesOf(frame).has(FrameRole::InferenceEngine); };
    if (logged == Phase::Waiting && std::ranges::any_of(traceback, serves)) return true;
    const bool runsModel = logged == Phase::Evaluation || logged == Phase::Generation;
    if (byStack == logged || !(runsModel || isInterlude(logged) || logged == Phase::Waiting)) return false;
    // Some trainers generate within their step.
    const auto generates = [](const Frame& frame) { return rolesOf(frame).has(FrameRole::Generation); };
    if (byStack == Phase::Forward && runsModel)
        return std::ranges::any_of(traceback, trains) && std::ranges::none_of(traceback, generates);
    return byStack == Phase::Forward || byStack == Phase::Backward || byStack == Phase::Optimizer ||
           (isInterlude(byStack) && !runsModel);
}

Failure fromLog(const LoggedFailure& logged) {
    Failure failure;
    static_cast<LoggedFailure&>(failure) = logged;
    failure.site = siteOf(logged.traceback);
    const Phase byStack = phaseOf(logged.traceback);
    if (contradicts(logged.traceback, byStack, logged.phase.kind)) {
        // An evaluation's bar had kept the count at the step before.
        if (logged.phase.kind == Phase::Evaluation && !logged.stepImplied && logged.step &&
            logged.phase.name == nameOf(Phase::Evaluation)) {
            failure.step = *logged.step + 1;
            failure.stepImplied = true;
        }
        failure.phase = {};
    }
    complete(failure.phase, byStack);
    return failure;
}

/// The logged failures that a device's trace may show too.
class Reports {
public:
    Reports(std::vector<Failure>& logged, const DeviceDigest& device) : m_device(device.device) {
        for (Failure& failure : device.failures.empty() ? std::span<Failure>() : logged) {
            if (failure.traced || (failure.rank && !device.rankInferred && failure.rank != device.rank)) continue;
            m_all.insert(&failure);
            m_byStep[failure.step].insert(&failure);
        }
    }

    /// The one that is this failure: the latest whose figures agree, one in the same step before all others.
    Failure* take(const TracedFailure& traced) {
        Failure* found = latestOf(m_byStep[traced.step], traced);
        if (found == nullptr) found = latestOf(m_all, traced);
        if (found == nullptr) return nullptr;
        m_all.erase(found);
        m_byStep[found->step].erase(found);
        return found;
    }

private:
    [[nodiscard]] Failure* latestOf(const std::set<Failure*>& failures, const TracedFailure& traced) const {
        constexpr std::ptrdiff_t searched = 1024;
        for (Failure* failure : failures | std::views::reverse | std::views::take(searched))
            if (reportsEvent(*failure, m_device, traced.requested, traced.deviceFree)) return failure;
        return nullptr;
    }

    int m_device;
    std::set<Failure*> m_all;
    std::map<std::optional<StepNumber>, std::set<Failure*>> m_byStep;
};

/// The most that the process can have held, by the driver's figures.
std::optional<Bytes> heldAtMost(const MemoryFigures& figures) {
    if (figures.thisProcess) return figures.thisProcess;
    // With nothing free, a surplus may be in the host's memory, to which Windows lets a full GPU spill.
    if (!figures.capacity || figures.free.value_or(Bytes()) == Bytes()) return std::nullopt;
    return *figures.capacity - *figures.free;
}

/// The trace is exact where the message is rounded, and knows the step where the log can only imply it.
void addTrace(Failure& failure, const DeviceDigest& device, const TracedFailure& traced) {
    failure.kind = FailureKind::DeviceOom;
    if (!failure.rank) failure.rank = device.rank;
    failure.device = device.device;
    failure.figures.requested = traced.requested;
    if (traced.deviceFree) failure.figures.free = traced.deviceFree;
    if (!failure.figures.capacity) failure.figures.capacity = device.capacity;
    failure.certainty = Certainty::Certain;
    failure.figures.allocated = traced.state.allocated;
    failure.figures.reservedUnallocated = traced.state.reserved - traced.state.allocated;
    if (traced.step) {
        // A traceback that arrives steps late finds some other phase open.
        if (failure.step && !failure.latestStep && failure.step != traced.step) failure.phase = {};
        if (!device.numbering.ambiguous || failure.step != traced.step) failure.latestStep.reset();
        failure.step = traced.step;
    }
    // The stack knows more than the log, unless the code is the model's, which runs in evaluation and generation too.
    if (!usesStepsSamples(traced.phase) || usesStepsSamples(failure.phase.kind)) failure.phase.kind = Phase::Unknown;
    complete(failure.phase, traced.phase);
    if (!traced.stack.empty()) failure.traceback = traced.stack;
    if (!traced.stack.empty()) failure.sourceLines.resize(std::min<std::size_t>(1, failure.sourceLines.size()));
    if (!failure.site || !traced.site.file.empty()) failure.site = traced.site;
    failure.traced = traced;
    if (traced.stateIfAwake && heldAtMost(failure.figures) >= traced.state.reserved)
        failure.traced->state = *traced.stateIfAwake;
}

/// The recorder logs each failure that the allocator sees. One with a traceback reached the script.
bool wasCaught(const Failure& failure, std::span<const DeviceDigest> devices) {
    return failure.traceback.empty() && std::ranges::any_of(devices, [&](const DeviceDigest& device) {
               return std::ranges::any_of(device.caught, [&](const CaughtFailure& caught) {
                   return reportsEvent(failure, device.device, caught.requested, caught.deviceFree);
               });
           });
}

} // namespace

Bytes Failure::sleeping() const {
    const Bytes pools = traced ? traced->state.sleeping : Bytes();
    const std::optional<Bytes> held = heldAtMost(figures);
    if (!held || !figures.reserved()) return pools;
    const Bytes surplus = *figures.reserved() - *held;
    return surplus - pools > printingError(figures.capacity.value_or(*figures.reserved())) * 4 ? surplus : pools;
}

std::optional<Bytes> Failure::allocatedOnGpu() const {
    if (!figures.allocated) return std::nullopt;
    if (sleepingIsTraced()) return traced->state.categories.total() + traced->state.rounding;
    return std::max(Bytes(), *figures.allocated - sleeping());
}

std::optional<Bytes> Failure::reservedOnGpu() const {
    return figures.reserved() ? std::optional(*figures.reserved() - sleeping()) : std::nullopt;
}

std::optional<Bytes> Failure::usable() const {
    if (!figures.reserved() || !figures.free) return std::nullopt;
    const Bytes available = *reservedOnGpu() + *figures.free;
    // A cap applies to PyTorch's own count, so sleeping pools use it up.
    return figures.allowed ? std::min(available, std::max(Bytes(), *figures.allowed - sleeping())) : available;
}

std::optional<Bytes> Failure::outsideAllocator() const {
    if (!figures.thisProcess || !figures.reserved()) return std::nullopt;
    if (sleeping() > Bytes() && !sleepingIsTraced()) return std::nullopt; // the two cannot be told apart
    return std::max(Bytes(), *figures.thisProcess - *reservedOnGpu());
}

std::optional<Bytes> Failure::otherProcesses() const {
    if (!figures.capacity || !figures.free || !figures.thisProcess) return std::nullopt;
    const Bytes rest = *figures.capacity - *figures.free - *figures.thisProcess;
    return rest > printingError(*figures.capacity) * 3 ? rest : Bytes();
}

Values symptomOf(const LoggedFailure& failure) {
    return {{"symptom", failure.symptom},
            {"subject", Value::term(failure.subject)},
            {"message", Value::message(failure.message)}};
}

std::vector<Failure> mergeFailures(std::span<const DeviceDigest> devices, const TrainingLog& log) {
    std::vector<Failure> failures;
    failures.reserve(log.failures.size());
    for (const LoggedFailure& logged : log.failures) failures.emplace_back(fromLog(logged)).logged = true;

    std::vector<Failure> unreported;
    for (std::size_t index = 0; index < devices.size(); ++index) {
        const std::size_t start = unreported.size();
        Reports reports(failures, devices[index]);
        for (const TracedFailure& traced : devices[index].failures | std::views::reverse) {
            Failure* failure = reports.take(traced);
            if (failure == nullptr) failure = &unreported.emplace_back();
            addTrace(*failure, devices[index], traced);
            failure->digest = index;
        }
        std::reverse(unreported.begin() + static_cast<std::ptrdiff_t>(start), unreported.end());
    }
    std::erase_if(failures, [&](const Failure& failure) { return !failure.traced && wasCaught(failure, devices); });
    // What the log reports ended the run, so a failure that only a trace shows came no later.
    failures.insert(failures.begin(), unreported.begin(), unreported.end());
    if (std::ranges::all_of(failures, [](const Failure& failure) { return failure.traced && failure.traced->time; }))
        std::ranges::stable_sort(failures, {}, [](const Failure& failure) { return failure.traced->time; });
    else if (!unreported.empty() &&
             std::ranges::all_of(failures, [](const Failure& failure) { return failure.step.has_value(); }))
        std::ranges::stable_sort(failures, {}, &Failure::step);
    for (const Certainty weak : {Certainty::LastResort, Certainty::IfNothingElse})
        if (std::ranges::any_of(failures, [weak](const Failure& failure) { return failure.certainty != weak; }))
            std::erase_if(failures, [weak](const Failure& failure) { return failure.certainty == weak; });
    return failures;
}

} // namespace hw
