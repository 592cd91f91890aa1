#include "core/analysis/diagnosis/causes/causes.h"

#include <algorithm>

namespace hw {

/// The general detector: it needs no name for what happened, only a usual step to set this one against.
std::optional<Hypothesis> stepChanged(const FailureContext& context) {
    const BatchComparison* batch = context.batch();
    if (batch == nullptr) return std::nullopt;
    Bytes most;
    int whole = 0;
    for (const StepSummary& step : context.device->steps)
        if (step.complete && step.number < context.failure.step) {
            most = std::max(most, step.peaks.allocated - context.failure.sleeping());
            ++whole;
        }
    // The second step is the first that has the optimizer's state throughout.
    const Bytes need = context.step.memoryNeeded().value_or(Bytes());
    if (whole < (context.device->startsLate ? 1 : 2) || need - most < most * threshold::stepSpread) return std::nullopt;

    const std::optional<StepDifference>& difference = context.traced->difference;
    const bool farMore = need >= most * threshold::outlierOverLargest;
    const bool sitesGrew = difference ? difference->more > difference->usualNeed * threshold::stepSpread
                                      : need.real() >= std::max(1.0, batch->score.overMedian) * most.real() *
                                                           threshold::outlierOverLargest;
    const bool batchGrew = farMore && batch->score.overLargest >= threshold::outlierOverLargest;
    if (!sitesGrew && !batchGrew) return std::nullopt;

    Hypothesis result(cause::stepChanged,
                      {ReasonKind::StepChanged,
                       {{"need", need},
                        {"full", context.step.ending() == Ending::Modelled},
                        {"before", most},
                        {"batch", sitesGrew ? Value() : Value::times(batch->score.overMedian)}}},
                      {sitesGrew ? Change::Kind::UsualStep : Change::Kind::UsualBatch}, blocks::inUse);
    if (sitesGrew && difference && !difference->sites.empty()) {
        result.site = difference->sites.front().site;
        for (const auto& [site, more] : difference->sites)
            if (more >= difference->more * threshold::significantShare)
                result.add(EvidenceKind::SitesGrew, {{"site", site}, {"more", more}}, Basis::Estimated);
    }
    context.addRequest(result);
    if (!sitesGrew && batch->score.neighbours < threshold::fewNeighbours) result.add(DoubtKind::FewToCompare);
    if (sitesGrew) result.advice.push_back({AdviceKind::FindChange});
    addSmallerStep(context, result.advice, 3);
    if (!sitesGrew) addLongBatchSplit(context, result.advice);
    if (!sitesGrew) addLengthCap(context, result.advice);
    return result;
}

} // namespace hw
