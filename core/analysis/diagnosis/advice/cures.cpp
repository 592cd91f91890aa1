#include "core/analysis/diagnosis/advice/advice.h"
#include "core/text/text.h"

#include <algorithm>
#include <variant>

namespace hw {
namespace {

/// The kinds of work to which a cure applies. Unknown work is taken for training, but for what is marked as either.
enum class For : std::uint8_t { Any, Training, Inference, Either, Serving, NotServing, NotTraining, WithoutModel };

struct Cure {
    std::optional<Activity> activity; ///< nothing for those that follow the activities' own
    For work = For::Any;
    std::variant<Change::Kind, AdviceKind> fix;
    std::optional<Setting> setting = {};
};

/// For each activity, what public reports confirm most often comes first.
const std::vector<Cure>& cures() {
    using enum Activity;
    using enum For;
    using Kind = AdviceKind;
    using Fix = Change::Kind;
    // clang-format off
    static const std::vector<Cure> table{
        {PinningMemory, Any, Kind::PinLess},
        {GatheringState, Any, Kind::GatherToCpu},
        {MergingAdapter, Any, Kind::MergeOnCpu},
        {Upcasting, Any, Kind::SkipUpcast},
        {Upcasting, Any, Kind::ChooseSmallerModel},
        {LoadingCheckpoint, Any, Kind::LoadToCpu},
        {LoadingModel, Serving, Kind::SplitServedModel, Setting::PartialSharding},
        {LoadingModel, Training, Kind::ShardWhileLoading, Setting::Sharding},
        {LoadingModel, Any, Kind::LoadSmaller},
        {LoadingModel, NotTraining, Kind::SpreadModel},
        {LoadingModel, Any, Kind::ChooseSmallerModel},
        {OptimizerTemporaries, Any, Fix::FusedOptimizer},
        {OptimizerStep, Any, Kind::ShrinkOptimizer},
        {OptimizerStep, Any, Fix::Shard},
        {OptimizerStep, Any, Fix::OffloadOptimizer},
        {Tuning, Any, Kind::TuneLess},
        {BlockMask, Any, Kind::CompileBlockMask},
        {GraphCapture, Any, Kind::CaptureFewerGraphs, Setting::Graphs},
        {Vae, Any, Kind::TileVae},
        {Vae, NotServing, Kind::TurnGradientsOff},
        {VisionTower, Any, Kind::FewerPixels, Setting::Pixels},
        {VisionTower, NotServing, Fix::FusedAttention},
        {Sampler, Any, Kind::ServeFewer, Setting::EngineSequences},
        {EngineProfiling, Any, Kind::LowerEngineBatch, Setting::EngineBatch},
        {EngineProfiling, Any, Kind::ServeShorter, Setting::LengthCap},
        {EngineProfiling, Any, Kind::SplitServedModel, Setting::PartialSharding},
        {Entropy, NotServing, Kind::ChunkEntropy, Setting::Entropy},
        {Logits, Training, Fix::ChunkedLoss},
        {Entropy, Training, Fix::ChunkedLoss},
        {UnfusedAttention, NotServing, Fix::FusedAttention},
        {Sdpa, NotServing, Fix::FusedAttention},
        {SuppressingBoxes, Any, Kind::SuppressFewerBoxes},
        {MatchingBoxes, Any, Kind::MatchFewerBoxes},
        {LogProbs, NotServing, Kind::SplitLogProbs, Setting::LogProbBatch},
        {Generation, NotServing, Kind::GenerateFewer},
        {Generation, NotServing, Kind::GenerateShorter},
        {Generation, NotServing, Kind::OffloadCache},
        {Pipeline, Any, Kind::OffloadPipeline},
        {Evaluation, NotServing, Kind::TurnGradientsOff},
        {Evaluation, NotServing, Fix::SplitEvaluation},
        {Logits, Inference, Kind::KeepFewerLogits},
        {DataParallel, Training, Kind::LeaveDataParallel},

        {{}, Serving, Kind::LowerEngineShare, Setting::EngineShare},
        {{}, Serving, Kind::LowerEngineBatch, Setting::EngineBatch},
        {{}, Serving, Kind::ServeFewer, Setting::EngineSequences},
        {{}, Serving, Kind::CaptureFewerGraphs, Setting::Graphs},
        {{}, WithoutModel, Kind::ComputeInPieces},
        {{}, Inference, Kind::TurnGradientsOff},
        {{}, Training, Fix::SplitBatch},
        {{}, Either, Kind::TurnGradientsOff},
        {{}, NotServing, Kind::SmallerInput, Setting::LengthCap},
        {{}, Training, Fix::Checkpointing},
        {{}, Inference, Kind::LoadSmaller},
    };
    // clang-format on
    return table;
}

bool suits(For wanted, Running::Work work) {
    switch (wanted) {
    case For::Any: return true;
    case For::Training: return work == Running::Work::Training || work == Running::Work::Unknown;
    case For::Inference: return work == Running::Work::Inference;
    case For::Either: return work == Running::Work::Unknown;
    case For::Serving: return work == Running::Work::Serving;
    case For::NotServing: return work != Running::Work::Serving;
    case For::NotTraining: return work == Running::Work::Inference || work == Running::Work::Unknown;
    case For::WithoutModel: return work == Running::Work::WithoutModel;
    }
    return false;
}

/// No batch is held while a model is loaded or saved, so the general cures cannot help there.
bool holdsABatch(const Running& running) {
    const Phase phase = running.phase();
    return !running.has(Activity::PinningMemory) && !running.preparesWeights() && usesStepsSamples(phase);
}

/// These make room, and leave the failed request as it is.
bool onlyMakesRoom(AdviceKind kind) {
    using enum AdviceKind;
    constexpr std::array kinds{LoadSmaller,  Checkpoint,       TurnGradientsOff,   OffloadPipeline,
                               OffloadCache, LowerEngineShare, CaptureFewerGraphs, LeaveDataParallel};
    return std::ranges::count(kinds, kind) > 0;
}

bool isPointless(const FailureContext& context, const Advice& advice) {
    const Running& running = context.analysis.running;
    if (context.requestExceedsGpu() && holdsABatch(running) && onlyMakesRoom(advice.kind)) return true;
    if (isFollowedAlready(context, advice.kind)) return true;
    // Nothing is saved for a backward pass there.
    const bool outsideModel =
        running.has(Activity::BlockMask) || running.has(Activity::SuppressingBoxes) || running.has(Activity::Tuning);
    switch (advice.kind) {
    case AdviceKind::TurnGradientsOff:
        return running.withoutGradients || !context.usesPyTorch() || outsideModel ||
               context.failure.phase.kind == Phase::Backward;
    case AdviceKind::Checkpoint:
        return checkpointsAlready(context) || !context.usesPyTorch() || outsideModel || running.withoutGradients ||
               running.has(Activity::LogProbs);
    case AdviceKind::SplitBatch:
        return running.has(Activity::LogProbs) || running.has(Activity::BlockMask) || !running.mayBePyTorch;
    case AdviceKind::FuseAttention:
        return !context.usesPyTorch() || (running.has(Activity::Sdpa) && !usesMathKernel(context));
    case AdviceKind::LoadSmaller: // a model that is being trained cannot be quantized for its evaluation
        return running.quantized || context.framework.usesJax || (running.withinTraining && !running.loads());
    case AdviceKind::ShardWhileLoading: return running.quantized || !context.usesPyTorch();
    case AdviceKind::SpreadModel:
    case AdviceKind::ChunkLoss:
    case AdviceKind::OffloadCache: return !context.usesPyTorch();
    case AdviceKind::ChooseSmallerModel:
        return !running.quantized && !isFollowedAlready(context, AdviceKind::LoadSmaller);
    case AdviceKind::LowerEngineShare: return running.has(Activity::EngineProfiling); // it has taken no share yet
    default: return false;
    }
}

} // namespace

bool usesMathKernel(const FailureContext& context) {
    const MemoryFigures& figures = context.figures;
    return context.analysis.running.has(Activity::Sdpa) && figures.capacity &&
           figures.requested >= *figures.capacity * threshold::largeShare;
}

std::vector<Advice> curesFor(const FailureContext& context, bool general) {
    const Running& running = context.analysis.running;
    std::vector<Advice> found;
    for (const Cure& cure : cures()) {
        if (!suits(cure.work, running.work) ||
            !(cure.activity ? running.has(*cure.activity) : general && holdsABatch(running)))
            continue;
        const auto* change = std::get_if<Change::Kind>(&cure.fix);
        Advice advice = change != nullptr ? adviceFor(context.analysis, context.device, {*change})
                                          : Advice{std::get<AdviceKind>(cure.fix)};
        if (cure.setting) advice.setting = context.nameOf(*cure.setting);
        advice.losesData = advice.kind == AdviceKind::SmallerInput || advice.kind == AdviceKind::GenerateShorter ||
                           advice.kind == AdviceKind::FewerPixels;
        advice.values.add("inference", running.work == Running::Work::Inference);
        advice.values.add("pictures", running.has(Activity::Vae) || running.has(Activity::Pipeline) ||
                                          running.has(Activity::MatchingBoxes) ||
                                          running.has(Activity::SuppressingBoxes) ||
                                          context.framework.name == "Ultralytics");
        advice.values.add("text", running.has(Activity::Logits) || running.has(Activity::Generation) ||
                                      running.has(Activity::BlockMask));
        advice.values.add("math", usesMathKernel(context));
        advice.values.add("quantized", running.quantized);
        advice.values.add("other_library", !context.usesPyTorch());
        advice.values.add("batches",
                          !running.mayBePyTorch || (running.work == Running::Work::Inference &&
                                                    !isFollowedAlready(context, AdviceKind::SplitEvaluation)));
        advice.values.add("mmdetection", std::ranges::any_of(context.failure.traceback, [](const Frame& frame) {
                              return contains(frame.file, "assigners");
                          }));
        if (!isPointless(context, advice) && std::ranges::count(found, advice.kind, &Advice::kind) == 0)
            found.push_back(std::move(advice));
    }
    if (general && context.framework.usesJax) addJaxCures(context, found);
    return found;
}

} // namespace hw
