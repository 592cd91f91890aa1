#include "core/analysis/diagnosis/causes/causes.h"

namespace hw {
namespace {

/// Every step runs this loop, as a recurrent model does over its sequence. What is new is how long it went on.
bool wentOnLonger(const LoopAccumulation& loop) {
    return loop.usualPasses >= 2 && static_cast<double>(loop.passes) >= loop.usualPasses * threshold::outlierOverMedian;
}

/// Null if it kept too little to matter.
const LoopAccumulation* loopOf(const FailureContext& context) {
    if (context.traced == nullptr || !context.traced->loopAccumulation) return nullptr;
    const LoopAccumulation& loop = *context.traced->loopAccumulation;
    return loop.total >= context.traced->state.allocated * threshold::significantShare ? &loop : nullptr;
}

} // namespace

std::optional<Hypothesis> longLoop(const FailureContext& context) {
    const LoopAccumulation* loop = loopOf(context);
    if (loop == nullptr || !wentOnLonger(*loop)) return std::nullopt;
    const double times = static_cast<double>(loop->passes) / static_cast<double>(loop->usualPasses);
    Hypothesis result(cause::outlierSample, {ReasonKind::LongLoop, {{"times", Value::times(times)}}},
                      {Change::Kind::FreeBlocks, loop->total.count}, blocks::ofEarlierPasses | blocks::ofBatch);
    result.ownsFailedRequest = true;
    result.site = loop->site;
    result.sample = BlamedSample{.timesTypical = times, .inferred = true};
    result.add(EvidenceKind::LoopWentLonger,
               {{"loop", loop->loop}, {"passes", loop->passes}, {"usual", loop->usualPasses}, {"kept", loop->total}},
               Basis::Inferred);
    addSmallerStep(context, result.advice, 2);
    addLengthCap(context, result.advice);
    return result;
}

std::optional<Hypothesis> accumulation(const FailureContext& context) {
    // The Hugging Face Trainer joins each evaluation batch's outputs to those before, on the GPU.
    const bool joinsOutputs = context.tracebackHas("^(?:torch_pad_and_concatenate|nested_concat)$");
    const LoopAccumulation* loop = loopOf(context);
    if (loop != nullptr ? wentOnLonger(*loop) : !joinsOutputs) return std::nullopt;

    // Joining needs the old outputs and their copy.
    const Bytes kept = loop != nullptr ? loop->total : context.figures.requested.value_or(Bytes()) * 2;
    Hypothesis result(cause::accumulation, {ReasonKind::EvaluationKeepsOutputs, {}},
                      {Change::Kind::FreeBlocks, kept.count}, blocks::ofEarlierPasses);
    result.ownsFailedRequest = joinsOutputs || kept >= context.traced->state.allocated * threshold::dominantShare;
    if (joinsOutputs || context.tracebackHas("^evaluation_loop$"))
        result.advice = {{AdviceKind::MoveEvaluationOutputs}, {AdviceKind::ReduceLogits}};
    if (loop == nullptr) {
        result.add(EvidenceKind::JoinsOutputs);
        context.addRequest(result);
    } else {
        result.reason = {ReasonKind::LoopKeepsResults, {{"loop", loop->loop}, {"kept", kept}}};
        result.site = loop->site;
        const auto passes = std::max<std::int64_t>(1, static_cast<std::int64_t>(loop->passes) - 1);
        result.add(EvidenceKind::EachPassAdded, {{"passes", passes}, {"each", kept / passes}, {"site", loop->site}});
        result.advice.push_back(
            {.kind = AdviceKind::ReduceInLoop, .values = {{"loop", loop->loop}}, .outcome = savingOf(kept)});
    }
    if (joinsOutputs || context.failure.phase.kind == Phase::Evaluation)
        result.advice.push_back({AdviceKind::SmallerBatchWillNotHelp, {{"loop", true}}});
    return result;
}

} // namespace hw
