#include "core/analysis/diagnosis/causes/causes.h"

namespace hw {

/// In a trace of generation alone, each token looks like a step, and the real one goes on beyond the failure.
std::optional<Hypothesis> growingCache(const FailureContext& context) {
    if (context.device == nullptr || !context.device->finalGrowthPerStep()) return std::nullopt;
    const MemoryState& state = context.traced->state;
    const Bytes cache = state.categories[Category::KvCache];
    if (cache < state.allocated * threshold::dominantShare) return std::nullopt;

    Hypothesis result(
        cause::tooLarge, {ReasonKind::KvCacheGrew, {{"cache", cache}}}, {Change::Kind::FreeBlocks, cache.count},
        blocks::ofEarlierSteps | blocks::cached); // each longer copy leaves the one before as a free piece
    result.ownsFailedRequest = true;
    result.add(EvidenceKind::CacheGrows, {{"each", context.device->finalGrowthPerStep()}}, Basis::Inferred);
    result.advice = {{AdviceKind::GenerateFewer},
                     {AdviceKind::OffloadCache},
                     {.kind = AdviceKind::GenerateShorter, .losesData = true},
                     {AdviceKind::OnlyPutsItOff, {{"generation", true}}}};
    return result;
}

} // namespace hw
