#include "core/analysis/diagnosis/causes/causes.h"

namespace hw {

std::optional<Hypothesis> expertImbalance(const FailureContext& context) {
    if (context.trials() == nullptr || !context.trials()->surplus) return std::nullopt;
    const Surplus& surplus = *context.trials()->surplus;
    const bool usualInput = context.batch() == nullptr || !context.batch()->score.isOutlier();
    if (surplus.bytes - surplus.inExperts > surplus.bytes * threshold::outsideExperts ||
        surplus.ratio < threshold::grownTensor || !usualInput)
        return std::nullopt;

    Hypothesis result(cause::expertImbalance, {ReasonKind::ExpertLoad, {{"times", Value::times(surplus.ratio)}}},
                      {Change::Kind::UsualLoad}, blocks::beyondBatch);
    result.site = surplus.site;
    result.add(EvidenceKind::ExpertsHeldMore, {{"more", surplus.inExperts}, {"site", surplus.site}}, Basis::Inferred);
    if (!surplus.namedExperts) result.add(DoubtKind::ExpertsInferred);
    addSmallerStep(context, result.advice, 2);
    // The router is the cause, but only a smaller step is sure to help.
    const bool fits = !result.advice.empty() && result.advice.front().outcome.fits == Fits::Yes;
    result.advice.insert(result.advice.begin() + (fits ? 1 : 0),
                         {AdviceKind::BalanceRouter, {}, context.framework.nameOf(Setting::Balancing)});
    addAllocatorSettings(context, result.advice);
    result.advice.push_back(
        {.kind = AdviceKind::LimitExperts, .setting = context.framework.nameOf(Setting::Experts), .losesData = true});
    return result;
}

} // namespace hw
