#include "core/analysis/diagnosis/causes/causes.h"

namespace hw {
namespace {

/// What PyTorch had allocated and reserved when it was last seen.
std::optional<std::pair<Bytes, Bytes>> lastFiguresOf(const Analysis& analysis) {
    const std::optional<Bytes> allocated = figureOf<Bytes>(analysis.facts, "allocated_bytes");
    const std::optional<Bytes> reserved = figureOf<Bytes>(analysis.facts, "reserved_bytes");
    if (allocated && reserved) return std::pair(*allocated, *reserved);
    if (const DeviceDigest* device = analysis.device(); device != nullptr && device->has.totals)
        return std::pair(device->finalAllocated, device->finalReserved);
    std::optional<std::pair<Bytes, Bytes>> last;
    for (const auto& [number, step] : analysis.logged.steps)
        if (step.allocated && step.reserved) last = {*step.allocated, *step.reserved};
    return last;
}

Hypothesis sharedWithEngine(const FailureContext& context, bool waking) {
    Hypothesis result(cause::otherProcess, {waking ? ReasonKind::EngineCannotWake : ReasonKind::EngineSays,
                                            {{"symptom", context.failure.symptom}, {"busy", true}}});
    result.add(waking ? EvidenceKind::EngineFailedWaking : EvidenceKind::EngineSaysSo);
    if (waking) result.add(DoubtKind::HolderInferred, {{"trainer", true}});
    result.advice = {{waking ? AdviceKind::OffloadBeforeWaking : AdviceKind::FindProcesses},
                     {AdviceKind::LowerEngineShare, {}, context.nameOf(Setting::EngineShare)}};
    return result;
}

} // namespace

std::optional<Hypothesis> outsideAllocator(const FailureContext& context) {
    if (context.failure.kind != FailureKind::LibraryOom) return std::nullopt;
    // Once steps have been made, torch_memory_saver maps memory only to take back what an engine gave up.
    const bool resumes = context.failure.symptom == Symptom::MemorySaverOom &&
                         context.failure.certainty == Certainty::Certain && context.step.earlierStepsFinished;
    const bool waking = resumes || context.tracebackHas("^(?:wake_up|create_and_map|resume_memory_occupation)$");
    if (waking || context.failure.symptom == Symptom::EngineFindsGpuBusy) return sharedWithEngine(context, waking);

    const Running& running = context.analysis.running;
    if (!context.usesPyTorch()) return std::nullopt;
    if (running.has(Activity::LoadingCheckpoint)) return std::nullopt; // its tensors go to the GPU that saved them

    Hypothesis result(cause::outsideAllocator, {ReasonKind::LibraryFoundNone, symptomOf(context.failure)});
    const auto last = lastFiguresOf(context.analysis);
    if (!last) {
        result.add(DoubtKind::NothingKnownOfCache);
        result.advice = curesFor(context, running.work == Running::Work::Serving);
        result.advice.resize(std::min<std::size_t>(result.advice.size(), 3));
        if (running.work == Running::Work::Serving || running.has(Activity::PinningMemory)) return result;
        result.advice.push_back({running.loads() ? AdviceKind::FindProcesses : AdviceKind::EmptyCache});
        result.advice.push_back({AdviceKind::LogMemoryFigures});
        return result;
    }
    const auto [allocated, reserved] = *last;
    const Bytes cache = reserved - allocated;
    const std::optional<Bytes> used = figureOf<Bytes>(context.analysis.facts, "device_used_bytes");
    result.add(EvidenceKind::LastSeen, {{"reserved", reserved}, {"allocated", allocated}});
    if (cache >= threshold::usualContext.bytes()) {
        result.reason.values.add("cache", cache);
        if (cache < reserved * threshold::littleCache) result.add(DoubtKind::LittleCache);
        result.advice = {{.kind = AdviceKind::EmptyCache, .outcome = savingOf(cache)},
                         {AdviceKind::LeaveMemoryForLibraries}};
    } else if (used && *used - reserved > *used * threshold::dominantShare) {
        result.cause = cause::otherProcess;
        result.reason.values.add("outside", *used - reserved);
        result.add(DoubtKind::HolderInferred);
        result.advice = {{AdviceKind::FindProcesses}};
    } else {
        result.cause = cause::undetermined;
        result.reason.values.add("little_cache", true);
        result.advice = {{AdviceKind::LogMemoryFigures}, {AdviceKind::FindProcesses}};
    }
    return result;
}

} // namespace hw
