#include "core/analysis/diagnosis/causes/causes.h"
#include "core/model/numbers.h"

namespace hw {

std::optional<Hypothesis> engineReport(const FailureContext& context) {
    const Symptom symptom = context.failure.symptom;
    if (context.failure.kind != FailureKind::KvCache) return std::nullopt;
    Hypothesis result(cause::kvCache, {ReasonKind::EngineSays, {{"symptom", symptom}}});
    result.add(EvidenceKind::EngineSaysSo, {{"cache", figureOf<Bytes>(context.analysis.facts, "kv_cache_bytes")}});
    const RunFacts& facts = context.analysis.facts;
    const std::string_view share = context.nameOf(Setting::EngineShare);
    const std::optional<Tokens> wanted = figureOf<Tokens>(facts, "slots_wanted");
    const std::optional<Tokens> available = figureOf<Tokens>(facts, "slots_available");
    if (symptom == Symptom::KvCacheTooLarge) {
        result.advice.push_back({AdviceKind::LowerEngineShare, {{"or_sequences", true}}, share});
    } else if (symptom == Symptom::KvCacheOutOfSlots && wanted && available >= wanted) {
        result.add(EvidenceKind::SlotsWereFree, {{"wanted", wanted}, {"available", available}});
        result.advice.push_back({AdviceKind::UpdateEngine});
    } else {
        result.advice.push_back({AdviceKind::RaiseEngineShare, {}, share});
    }
    return result;
}

/// An engine takes its share at the start, so a later failure is one of what it left outside.
std::optional<Hypothesis> engineShare(const FailureContext& context) {
    const RunFacts& facts = context.analysis.facts;
    const bool hasCache = facts.figures.contains("kv_cache_bytes") || facts.figures.contains("key_cache_bytes");
    const Running& running = context.analysis.running;
    const bool hasItsShare = context.traced != nullptr
                                 ? hasCache && context.tracebackHas(FrameRole::InferenceEngine)
                                 : running.work == Running::Work::Serving && !running.loads() &&
                                       (running.has(Activity::Sampler) || !running.has(Activity::EngineProfiling));
    if (!hasItsShare) return std::nullopt;
    Hypothesis result(cause::kvCache, {ReasonKind::EngineShareTooLarge, {}},
                      {Change::Kind::MoreMemory, context.step.shortfall().value_or(Bytes()).count});
    result.ownsFailedRequest = true;
    result.add(EvidenceKind::EngineFailedInOwnWork);
    context.addRequest(result);
    const std::string share = loggedSetting(facts, "gpu_memory_utilization|mem_fraction_static").value_or("");
    if (context.traced == nullptr)
        addSmallerStep(context, result.advice, 4);
    else
        result.advice = {{AdviceKind::LowerEngineShare, {}, context.nameOf(Setting::EngineShare)},
                         {AdviceKind::LowerEngineBatch, {}, context.nameOf(Setting::EngineBatch)}};
    for (Advice& each : result.advice)
        if (each.kind == AdviceKind::LowerEngineShare) each.values.add("now", wholeNumber(share));
    return result;
}

} // namespace hw
