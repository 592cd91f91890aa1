#include "core/analysis/diagnosis/causes/causes.h"

namespace hw {

std::optional<Hypothesis> fragmentation(const FailureContext& context) {
    const MemoryFigures& figures = context.figures;
    if (!context.excess() || !figures.reservedUnallocated || !figures.free) return std::nullopt;
    // What would have served this request may still be too little for the rest of a first step.
    if (const DeviceDigest* device = context.device; device != nullptr && device->model &&
                                                     device->model->completesFirstStep &&
                                                     device->model->demand > context.step.available)
        return std::nullopt;
    // The cache must be where the spare memory is, and the driver must have had too little.
    const Bytes cache = *figures.reservedUnallocated;
    if (cache * 2 < Bytes() - *context.excess() - *figures.free ||
        (context.trials() == nullptr && context.step.free > figures.requested))
        return std::nullopt;

    const Bytes stranded = context.traced != nullptr ? context.traced->state.stranded + context.traced->state.graphPools
                                                     : figures.cachedInPrivatePools.value_or(Bytes());
    const bool onOtherStreams = stranded > cache - stranded;
    const Bytes ofGraphs = context.traced != nullptr ? context.traced->state.graphPools : Bytes();
    const bool inPrivatePools = onOtherStreams && figures.cachedInPrivatePools.value_or(ofGraphs) >= stranded / 2;
    Hypothesis result(cause::fragmentation,
                      {onOtherStreams ? ReasonKind::CacheStranded : ReasonKind::CacheInPieces,
                       {{"cache", onOtherStreams ? stranded : cache}, {"private", inPrivatePools}}},
                      {Change::Kind::NoFragmentation}, blocks::cached);
    if (context.trials() == nullptr)
        result.add(EvidenceKind::StepNeed,
                   {{"need", context.step.memoryNeeded()}, {"available", context.step.available}, {"far_below", true}},
                   Basis::Inferred);
    context.addStepNeed(result);
    context.addRequest(result);
    if (context.traced != nullptr && context.traced->state.largestFreeBlock > Bytes())
        result.add(EvidenceKind::LargestFreeBlock, {{"size", context.traced->state.largestFreeBlock}});
    if (inPrivatePools)
        result.advice.push_back({AdviceKind::CaptureFewerGraphs, {}, context.nameOf(Setting::Graphs)});
    else
        addAllocatorSettings(context, result.advice);
    const bool fixed = !result.advice.empty() && result.advice.front().outcome.fits == Fits::Yes;
    if (onOtherStreams && !inPrivatePools) result.advice.push_back({AdviceKind::UseOneStream});
    addSmallerStep(context, result.advice, fixed ? 1 : 2);
    return result;
}

} // namespace hw
