#include "core/analysis/diagnosis/causes/causes.h"

namespace hw {
namespace {

/// Unknown unless the failure is in loading, saving or syncing. Loading the model itself is ordinary work.
Phase transitionAt(const FailureContext& context) {
    const Phase phase = context.failure.phase.kind;
    if (context.analysis.running.preparesWeights()) return Phase::Unknown;
    if (phase != Phase::Load) return phase == Phase::Save || phase == Phase::WeightSync ? phase : Phase::Unknown;
    if (const Running& running = context.analysis.running; running.loads())
        return running.has(Activity::LoadingCheckpoint) ? phase : Phase::Unknown;
    const bool loadsModel = context.tracebackHas(R"(^(?:from_pretrained|_?load_(?:model|weights)\w*|__init__)$)") &&
                            !context.tracebackHas("checkpoint|resume|restore");
    return loadsModel ? Phase::Unknown : phase;
}

} // namespace

std::optional<Hypothesis> transition(const FailureContext& context) {
    const std::optional<StateCopy> copy = context.traced != nullptr ? context.traced->stateCopy : std::nullopt;
    const Phase phase = copy && copy->phase != Phase::Unknown ? copy->phase : transitionAt(context);
    if (!copy && (phase == Phase::Unknown || (context.traced != nullptr && phase == Phase::Load))) return std::nullopt;
    const bool underWay = !copy || copy->underWay;
    const Bytes bytes = copy ? copy->total : context.figures.requested.value_or(Bytes());

    Hypothesis result(cause::transition,
                      {underWay ? ReasonKind::MovingState : ReasonKind::CopyStillHeld,
                       {{"load", phase == Phase::Load},
                        {"save", phase == Phase::Save},
                        {"sync", phase == Phase::WeightSync},
                        {"size", bytes}}},
                      {Change::Kind::FreeBlocks, bytes.count}, blocks::ofCopy);
    result.ownsFailedRequest = underWay;
    // What a loop keeps can have the parameters' sizes by chance.
    if (copy && phase == Phase::Unknown && context.traced->loopAccumulation &&
        context.traced->loopAccumulation->site == copy->site)
        result.owns |= blocks::ofEarlierPasses;
    if (copy) {
        result.site = copy->site;
        result.add(
            EvidenceKind::CopyOnTop,
            {{"site", copy->site}, {"under_way", underWay}, {"size", bytes}, {"by_sizes", phase == Phase::Unknown}},
            phase == Phase::Unknown ? Basis::Inferred : Basis::Recorded);
    } else {
        result.add(DoubtKind::FromLogAlone, {{"place", true}});
    }
    context.addRequest(result);

    using enum AdviceKind;
    const AdviceKind fix = !underWay              ? DeleteCopy
                           : phase == Phase::Load ? LoadToCpu
                           : context.analysis.running.has(Activity::GatheringState) && phase == Phase::Save
                               ? GatherToCpu
                           : phase == Phase::Save ? SaveFromCpu
                                                  : SyncInPieces;
    result.advice.push_back({.kind = fix,
                             .setting = fix == SyncInPieces ? context.framework.nameOf(Setting::SyncBucket) : "",
                             .outcome = copy ? savingOf(bytes) : Outcome()});
    if (underWay) result.advice.push_back({SmallerBatchWillNotHelp});
    return result;
}

} // namespace hw
