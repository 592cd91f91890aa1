#include "core/analysis/diagnosis/causes/causes.h"

#include <algorithm>

namespace hw {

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
    if (!stated) result.add(DoubtKind::HolderInferred);
    result.advice.push_back({AdviceKind::FindProcesses});
    if (const std::string_view share = context.framework.nameOf(Setting::EngineShare);
        !share.empty() && !context.framework.isEngine)
        result.advice.push_back({AdviceKind::LetEngineSleep, {}, share});
    if (context.trials() != nullptr || (!context.analysis.running.activities.empty() && foreign < own))
        addSmallerStep(context, result.advice, context.trials() != nullptr ? 2 : 1);
    return result;
}

} // namespace hw
