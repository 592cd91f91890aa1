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
    if (!(context.figures.requested >= threshold::beyondAnyGpu.bytes()) || context.tracebackHas(FrameRole::Attention))
        return std::nullopt;
    Hypothesis result = absurdSize(context);
    result.add(DoubtKind::MayBeRealSize);
    return result;
}

} // namespace hw
