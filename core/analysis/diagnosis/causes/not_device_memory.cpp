#include "core/analysis/diagnosis/causes/causes.h"

namespace hw {

std::optional<Hypothesis> notDeviceMemory(const FailureContext& context) {
    const Failure& failure = context.failure;
    if (failure.kind != FailureKind::HostOom && failure.kind != FailureKind::Other) return std::nullopt;
    const bool host = failure.kind == FailureKind::HostOom;
    Hypothesis result(host ? cause::hostMemory : cause::notMemory, {ReasonKind::Stated, symptomOf(failure)});
    result.add(EvidenceKind::NoDeviceOom);
    const std::optional<Bytes> limit =
        host ? figureOf<Bytes>(context.analysis.facts, "host_limit_bytes") : std::nullopt;
    if (limit && failure.symptom != Symptom::OutOfSharedMemory) result.add(EvidenceKind::HostLimit, {{"limit", limit}});
    if (failure.site) result.add(EvidenceKind::RaisedIn, {{"site", failure.site}});
    if (failure.certainty != Certainty::Certain)
        result.add(failure.symptom == Symptom::Killed ? DoubtKind::KillWouldLookTheSame
                                                      : DoubtKind::CauseOfErrorInferred);
    result.advice.push_back({failure.symptom == Symptom::OutOfSharedMemory ? AdviceKind::MoreSharedMemory
                             : host                                        ? AdviceKind::MoreRam
                                                                           : AdviceKind::OpenOtherRanks,
                             {{"limit", limit}}});
    return result;
}

} // namespace hw
