#include "core/analysis/diagnosis/causes/causes.h"

namespace hw {
namespace {

Hypothesis absurdSize(const FailureContext& context) {
    const MemoryFigures& figures = context.figures;
    Hypothesis result(cause::absurdRequest, {ReasonKind::AbsurdSize, {{"size", figures.requested}}});
    if (figures.capacity > Bytes())
        result.add(EvidenceKind::TimesTheGpu,
                   {{"times", figures.requested->count / figures.capacity->count}, {"capacity", figures.capacity}});
    if (context.failure.site) result.add(EvidenceKind::RaisedIn, {{"site", context.failure.site}});
    result.advice = {{AdviceKind::CheckShapes}, {AdviceKind::RebuildExtension}, {AdviceKind::NothingElseHelps}};
    return result;
}

} // namespace

std::optional<Hypothesis> absurdRequest(const FailureContext& context) {
    return context.figures.requested >= threshold::beyondAnyWork.bytes() ? std::optional(absurdSize(context))
                                                                         : std::nullopt;
}

std::optional<Hypothesis> hugeRequest(const FailureContext& context) {
    using enum Activity;
    // These compare everything with everything, so their sizes are real.
    const bool isQuadratic = context.tracebackHas(FrameRole::Attention) ||
                             std::ranges::any_of(std::array{Sdpa, UnfusedAttention, BlockMask, SuppressingBoxes},
                                                 [&](Activity each) { return context.analysis.running.has(each); });
    if (!(context.figures.requested >= threshold::beyondAnyGpu.bytes()) || isQuadratic) return std::nullopt;
    Hypothesis result = absurdSize(context);
    result.add(DoubtKind::MayBeRealSize);
    return result;
}

} // namespace hw
