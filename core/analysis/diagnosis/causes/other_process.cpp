#include "core/analysis/diagnosis/causes/causes.h"

#include <algorithm>

namespace hw {
namespace {

using Process = PolledDevice::Process;

/// The largest that nvidia-smi lists beside the failing process. Its GPUs may be numbered otherwise than PyTorch's, so
/// only a GPU whose other processes hold about `foreign` counts.
const Process* listedBeside(const FailureContext& context, Bytes foreign) {
    const auto isAbout = [](Bytes one, Bytes other) {
        return std::max(one, other) - std::min(one, other) <= other * threshold::largeShare;
    };
    const Process* found = nullptr;
    for (const auto& [index, device] : context.analysis.facts.polledDevices) {
        Bytes all;
        for (const Process& each : device.processes) all += each.used;
        const auto isOwn = [&](const Process& each) { return isAbout(all - each.used, foreign); };
        const auto own = isAbout(all, foreign) ? device.processes.end() : std::ranges::find_if(device.processes, isOwn);
        if (!isAbout(all, foreign) && own == device.processes.end()) continue;
        if (index == context.failure.device) found = nullptr;
        for (auto each = device.processes.begin(); each != device.processes.end(); ++each)
            if (each != own && (found == nullptr || each->used > found->used)) found = &*each;
        if (index == context.failure.device) break;
    }
    return found;
}

void nameProcess(const Process* process, Hypothesis& result) {
    if (process == nullptr) return result.advice.push_back({AdviceKind::FindProcesses});
    const Values values{{"pid", process->pid}, {"name", Value::path(process->name)}, {"size", process->used}};
    result.add(EvidenceKind::ListedProcess, values);
    result.advice.push_back({AdviceKind::FindProcesses, values});
}

/// Ranks that all load onto the first GPU each hold about as much of it.
bool ranksShareFirstGpu(const FailureContext& context) {
    const MemoryFigures& figures = context.figures;
    const auto isAlike = [&](Bytes held) { return held * 2 > figures.thisProcess && held < *figures.thisProcess * 2; };
    if (context.failure.device != 0 || !context.analysis.running.loads() || !figures.thisProcess) return false;
    const auto siblings =
        std::ranges::count_if(figures.listedProcesses, isAlike) - (figures.thisProcessInferred ? 1 : 0);
    return siblings >= (context.failure.rank ? 1 : 2);
}

} // namespace

/// For a failure without figures, before any step: nvidia-smi's one table shows every GPU mostly taken.
std::optional<Hypothesis> listedProcess(const FailureContext& context) {
    const std::map<int, PolledDevice>& devices = context.analysis.facts.polledDevices;
    const auto isTaken = [](const auto& entry) {
        const PolledDevice& device = entry.second;
        return device.polls.size() == 1 && !device.processes.empty() && device.capacity &&
               device.peak() * 2 > device.capacity;
    };
    if (context.figures.free || context.traced != nullptr || context.step.earlierStepsFinished || devices.empty() ||
        !context.usesPyTorch() || !std::ranges::all_of(devices, isTaken))
        return std::nullopt;
    const auto named = devices.find(context.failure.device.value_or(0));
    const PolledDevice& device = (named != devices.end() ? named : devices.begin())->second;
    Hypothesis result(cause::otherProcess, {ReasonKind::OtherProcesses, {{"held", device.peak()}, {"inferred", true}}});
    nameProcess(&*std::ranges::max_element(device.processes, {}, &Process::used), result);
    result.add(DoubtKind::HolderMayBeThisRun);
    return result;
}

std::optional<Hypothesis> otherProcess(const FailureContext& context) {
    const Failure& failure = context.failure;
    const MemoryFigures& figures = context.figures;
    if (!figures.free || !failure.reservedOnGpu()) return std::nullopt;
    const Bytes own = *failure.reservedOnGpu() + *figures.free;
    if (failure.usable() < own) return std::nullopt; // a cap came first

    std::optional<Bytes> foreign = failure.otherProcesses();
    const bool stated = foreign.has_value();
    Evidence evidence;
    if (stated) {
        evidence = {EvidenceKind::GpuShares,
                    Basis::Recorded,
                    {{"capacity", figures.capacity}, {"own", figures.thisProcess}, {"free", figures.free}}};
    } else if (figures.capacity) {
        // The context and NCCL's buffers are this process's, and older messages do not say how much they take.
        foreign = *figures.capacity - own -
                  std::max(threshold::usualContext.bytes() * 2, *figures.capacity * threshold::largestContext);
        evidence = {EvidenceKind::UnaccountedMemory,
                    Basis::Recorded,
                    {{"own", failure.reservedOnGpu()},
                     {"capacity", figures.capacity},
                     {"free", figures.free},
                     {"rest", *figures.capacity - own}}};
    } else if (context.device != nullptr && context.device->peaks.reserved - own >= threshold::usualContext.bytes()) {
        foreign = context.device->peaks.reserved - own;
        evidence = {
            EvidenceKind::HeldMoreBefore, Basis::Recorded, {{"before", context.device->peaks.reserved}, {"now", own}}};
    }
    if (!(foreign > Bytes())) return std::nullopt;

    Hypothesis result(cause::otherProcess, {ReasonKind::OtherProcesses, {{"held", foreign}, {"inferred", !stated}}},
                      {Change::Kind::MoreMemory, foreign->count});
    result.evidence.push_back(std::move(evidence));
    const Process* listed = listedBeside(context, stated || !figures.capacity ? *foreign : *figures.capacity - own);
    if (!stated && listed == nullptr) result.add(DoubtKind::HolderInferred);
    const bool bySiblings = ranksShareFirstGpu(context);
    if (bySiblings) result.add(EvidenceKind::RanksOnFirstGpu, {}, Basis::Inferred);
    if (context.analysis.running.has(Activity::LoadingCheckpoint) && bySiblings)
        result.advice.push_back({AdviceKind::LoadToCpu});
    if (bySiblings) result.advice.push_back({AdviceKind::UseOwnGpu});
    nameProcess(listed, result);
    if (const std::string_view share = context.framework.nameOf(Setting::EngineShare);
        !share.empty() && !context.framework.isEngine)
        result.advice.push_back({AdviceKind::LetEngineSleep, {}, share});
    if (context.trials() != nullptr || (!context.analysis.running.activities.empty() && foreign < own && !bySiblings))
        addSmallerStep(context, result.advice, context.trials() != nullptr ? 2 : 1);
    return result;
}

} // namespace hw
