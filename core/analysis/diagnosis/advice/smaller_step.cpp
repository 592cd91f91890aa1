#include "core/analysis/diagnosis/advice/advice.h"
#include "core/analysis/diagnosis/advice/script.h"
#include "core/analysis/diagnosis/causes/long_sample.h"

#include <algorithm>

namespace hw {
namespace {

/// Where a trace shows too little of the model, its stack and the settings say which fixes can apply.
std::vector<Change> plausibleFixes(const FailureContext& context, bool alone) {
    using enum Change::Kind;
    const Failure& failure = context.failure;
    const Phase phase = failure.phase.kind;
    if (phase == Phase::Optimizer) return {{OffloadOptimizer}};
    if (phase == Phase::Init || phase == Phase::Load) return {};
    std::vector<Change> fixes;
    if (context.tracebackHas("eager_attention|attention_scores") || failure.traced->growth == Growth::Quadratic)
        fixes.push_back({FusedAttention});
    if (!alone) fixes.push_back({phase == Phase::Evaluation ? SplitEvaluation : SplitBatch});
    if (failure.traced->category == Category::LogitsAndLoss) fixes.push_back({ChunkedLoss});
    if (!checkpointsAlready(context) && phase != Phase::Evaluation) fixes.push_back({Checkpointing});
    if (alone) fixes.push_back({ContextParallel});
    return fixes;
}

/// Another rank that needs more may not be helped enough.
bool speaksForAllRanks(const Analysis& analysis, const DeviceDigest& device, const Remedies& remedies,
                       const Prediction& option) {
    return std::ranges::all_of(analysis.devices, [&](const DeviceDigest& other) {
        if (&other == &device || other.failures.empty()) return true;
        if (!other.remedies) return false;
        const auto same = std::ranges::find(other.remedies->options, option.changes, &Prediction::changes);
        return same != other.remedies->options.end()
                   ? same->fits == Fits::Yes
                   : other.remedies->wholeStep && other.remedies->demand <= remedies.demand &&
                         other.remedies->habits.weights == remedies.habits.weights;
    });
}

/// Fewer rows help inference in proportion, even where the trace does not show how many it has.
void addForInference(const FailureContext& context, bool alone, std::vector<Advice>& found) {
    const auto splits = [](const Advice& each) { return includes(each.changes, Change::Kind::SplitBatch); };
    const auto isPromised = [](const Advice& each) { return each.outcome.fits == Fits::Yes; };
    const Phase phase = context.traced->phase;
    if (!alone && phase != Phase::Init && phase != Phase::Load && std::ranges::none_of(found, splits))
        found.insert(std::ranges::find_if_not(found, isPromised),
                     adviceFor(context.analysis, context.device, {Change::Kind::SplitBatch}));
    if (context.traced->state.categories[Category::KvCache] > Bytes())
        found.push_back({AdviceKind::OffloadCache, {{"inference", true}}});
}

} // namespace

bool checkpointsAlready(const FailureContext& context) {
    // verl logs FSDP's switch, which is on by default, under Megatron too.
    const bool onMegatron = Script(context.analysis, context.device).onMegatron;
    return isSwitchedOn(context.analysis.facts,
                        onMegatron ? "recompute_granularity" : "checkpointing|recompute_granularity");
}

void addSmallerStep(const FailureContext& context, std::vector<Advice>& advice, std::size_t most, bool alone) {
    const Analysis& analysis = context.analysis;
    const DeviceDigest* device = context.device;
    std::vector<Advice> found;
    if (device != nullptr && device->remedies)
        for (Prediction option : device->remedies->options) {
            if (option.fits == Fits::Yes && !speaksForAllRanks(analysis, *device, *device->remedies, option)) {
                option.fits = Fits::Unknown;
                option.probablyFits = true;
            }
            found.push_back(adviceFor(analysis, *device, *device->remedies, option));
        }
    else if (context.traced == nullptr)
        found = curesFor(context);
    const bool capsLengths = findLongSample(context, std::nullopt).has_value(); // with advice of its own
    const std::vector<Change::Kind> ruledOut = changesRuledOut(analysis, device);
    std::erase_if(found, [&](const Advice& each) {
        const bool splits = includes(each.changes, Change::Kind::SplitBatch) || each.kind == AdviceKind::SplitLogProbs;
        return (alone && splits) || (capsLengths && each.kind == AdviceKind::SmallerInput) ||
               isRuledOut(each.changes, ruledOut);
    });
    std::ranges::stable_partition(found, [](const Advice& each) { return each.outcome.fits == Fits::Yes; });
    if (context.traced == nullptr && alone)
        found.push_back(adviceFor(analysis, device, {Change::Kind::ContextParallel}));
    for (const Change& change : found.empty() && context.traced != nullptr ? plausibleFixes(context, alone) : Changes())
        if (!isRuledOut({change}, ruledOut)) found.push_back(adviceFor(analysis, device, change));
    if (context.traced != nullptr && Script(analysis, device).infers) addForInference(context, alone, found);
    advice.insert(advice.end(), found.begin(),
                  found.begin() + std::min(std::ssize(found), static_cast<std::ptrdiff_t>(most)));
    if (context.traced == nullptr && analysis.running.work == Running::Work::Training &&
        usesStepsSamples(context.failure.phase.kind) && isFollowedAlready(context, AdviceKind::SplitBatch))
        advice.push_back({AdviceKind::SmallerBatchWillNotHelp, {{"least", true}}});
}

bool canSplitBatches(const Analysis& analysis, const DeviceDigest* device) {
    const Script script(analysis, device);
    const StepHabits habits = device != nullptr && device->remedies ? device->remedies->habits : StepHabits();
    const bool ownsLoop =
        script.framework->name.empty() || (script.framework->name == "Hugging Face Trainer" && !script.usesTrl);
    // The recorder has to learn the limits from tokens, and CUDA graphs need their shapes.
    const bool hasLimits = device == nullptr || (device->shape.scalePerToken && !device->graphPools);
    return ownsLoop && hasLimits && !script.infers && !script.usesDeepSpeed && !habits.mixesSamples &&
           habits.samples != 1 && !splitsLongBatches(analysis);
}

bool splitsLongBatches(const Analysis& analysis) {
    return loggedSetting(analysis.facts, "^highwater_splits_batches$").has_value();
}

void addLongBatchSplit(const FailureContext& context, std::vector<Advice>& advice) {
    const Trials* trials = context.trials();
    if (trials == nullptr || !trials->split || !context.device->remedies ||
        !usesStepsSamples(context.failure.phase.kind) || !canSplitBatches(context.analysis, context.device))
        return;
    const bool othersFit = std::ranges::all_of(context.analysis.devices, [&](const DeviceDigest& other) {
        const TracedFailure* failure = other.decidingFailure();
        return failure == nullptr || (failure->trials && failure->trials->split &&
                                      failure->trials->split->changes.size() <= trials->split->changes.size());
    });
    const bool mayExpand = trials->split->changes.size() == 1 || !refusesExpandable(context.analysis);
    if (othersFit && mayExpand)
        advice.push_back(adviceFor(context.analysis, *context.device, *context.device->remedies, *trials->split));
}

void addLengthCap(const FailureContext& context, std::vector<Advice>& advice) {
    Advice& cap = advice.emplace_back(Advice{.kind = AdviceKind::CapLengths,
                                             .setting = context.framework.nameOf(Setting::LengthCap),
                                             .losesData = true,
                                             .cost = Cost::LosesData});
    cap.values.add("tool_output", context.framework.capMissesToolOutput);
    const Trials* trials = context.trials();
    if (trials == nullptr) return;
    const std::optional<Tokens> longest = longestThatFits(context.analysis);
    cap.values.add("longest", longest);
    cap.values.add("batch", trials->largestBatch);
    cap.values.add("share", Value::share(trials->largestShare));
    if (longest || trials->largestShare) cap.outcome.basis = Basis::Simulated;
    // Another rank may need a lower cap.
    if (!trials->cap || !(Tokens(trials->cap->changes.front().amount) <= longest)) return;
    cap.changes = trials->cap->changes;
    cap.values.add("amount", Tokens(cap.changes.front().amount));
    cap.outcome = {trials->cap->fits, Basis::Simulated, trials->cap->demand};
    if (context.device->remedies) cap.outcome.saves = context.device->remedies->demand - trials->cap->demand;
}

} // namespace hw
