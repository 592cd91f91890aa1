#include "core/analysis/diagnosis/judge.h"

#include "core/analysis/diagnosis/causes/causes.h"
#include "core/analysis/diagnosis/causes/long_sample.h"

#include <algorithm>

namespace hw {
namespace {

/// A cause of a later tier is the verdict only if none of an earlier one holds.
enum class Tier : std::uint8_t { Stated, Unusual, Remaining };

/// Within a tier, the more specific come first.
constexpr auto detectors = std::to_array<std::pair<Detector*, Tier>>({
    {notDeviceMemory, Tier::Stated},  {engineReport, Tier::Stated},        {listedProcess, Tier::Stated},
    {outsideAllocator, Tier::Stated}, {absurdRequest, Tier::Stated},       {expertImbalance, Tier::Unusual},
    {outlierSample, Tier::Unusual},   {longLoop, Tier::Unusual},           {lengthGrowth, Tier::Unusual},
    {growingCache, Tier::Unusual},    {keptFailure, Tier::Unusual},        {leak, Tier::Unusual},
    {accumulation, Tier::Unusual},    {transition, Tier::Unusual},         {otherProcess, Tier::Unusual},
    {memoryCap, Tier::Unusual},       {hugeRequest, Tier::Remaining},      {engineShare, Tier::Remaining},
    {failedRetry, Tier::Remaining},   {fragmentation, Tier::Remaining},    {stepChanged, Tier::Remaining},
    {tooLarge, Tier::Remaining},      {longSampleBefore, Tier::Remaining}, {undetermined, Tier::Remaining},
});

struct Tested {
    Hypothesis hypothesis;
    Tier tier = Tier::Remaining;
    Outcome outcome;

    /// An unknown outcome proves nothing. Then only the failed request itself can speak for the cause.
    [[nodiscard]] bool holds() const {
        return outcome.fits == Fits::Yes ||
               (outcome.fits == Fits::Unknown &&
                (hypothesis.ownsFailedRequest || hypothesis.remedy.kind == Change::Kind::None));
    }
    [[nodiscard]] Bytes saves() const { return outcome.saves.value_or(Bytes()); }
};

/// Those that hold come first, by tier. Of the unusual causes, one that is known to be enough and took most leads.
std::vector<Tested> testAll(const FailureContext& context) {
    std::vector<Tested> all;
    for (const auto& [detect, tier] : detectors) {
        std::optional<Hypothesis> hypothesis = detect(context);
        if (!hypothesis) continue;
        const Outcome outcome =
            hypothesis->cause == cause::undetermined ? Outcome() : testChange(context.step, hypothesis->remedy);
        Tested tested{std::move(*hypothesis), tier, outcome};
        const auto takesItsBlocks = [&](const Tested& specific) {
            return (specific.hypothesis.owns & tested.hypothesis.owns) != 0 && (specific.holds() || !tested.holds());
        };
        const bool matters = tier == Tier::Unusual &&
                             tested.saves() >= context.step.available.value_or(Bytes()) * threshold::significantShare;
        if (std::ranges::none_of(all, takesItsBlocks) && (tested.holds() || matters)) all.push_back(std::move(tested));
        if (tier == Tier::Stated) return all;
    }
    std::ranges::stable_sort(all, {}, [](const Tested& each) {
        const bool competes = each.tier == Tier::Unusual;
        return std::tuple(!each.holds(), each.tier, competes && each.outcome.fits != Fits::Yes,
                          competes ? Bytes() - each.saves() : Bytes());
    });
    return all;
}

/// The best of the others that says something of its own, or null.
const Tested* runnerUpOf(std::span<const Tested> ranked) {
    if (ranked.front().tier == Tier::Stated) return nullptr;
    const auto next = std::ranges::find_if(ranked.subspan(1), [](const Tested& each) {
        return each.tier == Tier::Unusual || each.hypothesis.cause == cause::fragmentation ||
               each.hypothesis.cause == cause::stepChanged;
    });
    return next == ranked.end() ? nullptr : &*next;
}

/// Two unusual causes may be enough only together. They then come first, unless the step would fit as it is.
std::optional<Outcome> combineTwo(const FailureContext& context, std::vector<Tested>& ranked) {
    const auto first = std::ranges::find_if_not(ranked, &Tested::holds);
    if (ranked.end() - first < 2 || ranked.front().tier != Tier::Remaining ||
        ranked.front().hypothesis.cause == cause::fragmentation)
        return std::nullopt;
    const Outcome both =
        testChange(context.step, {Change::Kind::FreeBlocks, (first[0].saves() + first[1].saves()).count});
    if (both.fits != Fits::Yes) return std::nullopt;
    ranked.erase(ranked.begin(), first);
    return Outcome{Fits::Yes, Basis::Estimated};
}

void addOutcome(const FailureContext& context, const Tested& best, Verdict& verdict) {
    using enum Change::Kind;
    const Change::Kind kind = best.hypothesis.remedy.kind;
    if (best.tier != Tier::Unusual && kind != UsualStep && kind != UsualBatch) return;
    if (best.outcome.peak && context.step.ending() != Ending::Unknown) context.addStepNeed(verdict);
    const bool byBytes = kind == FreeBlocks || kind == MoreMemory;
    if (best.outcome.fits != Fits::Yes || (byBytes && !context.step.shortfall())) return;
    verdict.add(EvidenceKind::WouldFinish,
                {{"usual_batch", kind == UsualBatch},
                 {"early_batch", kind == EarlyBatch},
                 {"peak", best.outcome.peak},
                 {"bytes", byBytes ? best.outcome.saves : std::nullopt},
                 {"shortfall", byBytes ? context.step.shortfall() : std::nullopt},
                 {"full", context.step.ending() != Ending::Unknown}},
                best.outcome.basis);
}

/// That nothing was out of the ordinary cannot be said of what a short trace does not show.
void doubtShortTrace(const FailureContext& context, Verdict& verdict) {
    const DeviceDigest* device = context.device;
    if (device == nullptr || device->steps.size() >= threshold::stepsToSeeALeak || device->steps.empty()) return;
    if (context.step.earlierStepsUnseen && !context.logShowsSteadySteps()) {
        verdict.add(DoubtKind::EarlierStepsUnseen, {{"steps", device->steps.size()}});
        if (std::ranges::count(verdict.advice, AdviceKind::RecordMoreEntries, &Advice::kind) == 0)
            verdict.advice.push_back({AdviceKind::RecordMoreEntries});
        return;
    }
    if (device->steps.front().events.first != startOfRecording && !context.step.earlierStepsUnseen) return;
    const MemoryState& state = context.traced->state;
    const Bytes unknown = state.categories[Category::Unknown];
    verdict.add(unknown > state.allocated - unknown ? DoubtKind::MostBytesUnknown : DoubtKind::TooShortForLeak,
                {{"unknown", unknown}});
}

void addOtherFailures(const FailureContext& context, Verdict& verdict) {
    const Failure& failure = context.failure;
    std::int64_t others = -1;
    std::vector<int> ranks; // that failed in this step, in order of time
    for (const Failure& each : context.analysis.failures) {
        if (each.kind != failure.kind) continue;
        const bool isNewRank = each.rank && each.step == failure.step && std::ranges::count(ranks, *each.rank) == 0;
        if (isNewRank) ranks.push_back(*each.rank);
        if (!isNewRank || ranks.size() == 1) ++others;
    }
    if (ranks.size() > 1) verdict.add(EvidenceKind::RanksFailed, {{"count", ranks.size()}, {"first", ranks.front()}});
    if (others > 0) verdict.add(EvidenceKind::OtherFailures, {{"count", others}});
}

std::optional<StepNumber> lastStepOf(const FailureContext& context) {
    if (context.device != nullptr && !context.device->steps.empty()) return context.device->steps.back().number;
    std::optional<StepNumber> last;
    for (const auto& [number, step] : context.analysis.logged.steps)
        if (step.finished) last = number;
    return context.analysis.facts.endOfLastAttempt ? std::min(last, context.analysis.facts.endOfLastAttempt) : last;
}

/// The verdict is about a first try, and the loop's retry failed too.
void addRetry(const FailureContext& context, Verdict& verdict) {
    if (context.device == nullptr) return;
    const TracedFailure& retry = context.device->failures.back();
    if (retry.state.moment == context.traced->state.moment || retry.step != context.failure.step) return;
    verdict.add(EvidenceKind::RetryFailedToo, {{"size", retry.requested}, {"held", retry.state.allocated}});
    // It began with at least all that the first try held.
    if (retry.state.allocated >= context.traced->state.allocated)
        verdict.advice.push_back({AdviceKind::RetryAfterExcept});
}

void addCircumstances(const FailureContext& context, Verdict& verdict) {
    const Analysis& analysis = context.analysis;
    const Failure& failure = context.failure;
    const DeviceDigest* device = context.device;
    if (device != nullptr && context.traced->trials && context.trials() == nullptr)
        verdict.add(DoubtKind::NotReproduced);
    if (device != nullptr && !device->steps.empty() &&
        (device->numbering.ambiguous ||
         (device->numbering.source == Numbering::Source::CountedWithinTrace && !device->numbering.offset)))
        verdict.add(DoubtKind::StepNumberGuessed, {{"ambiguous", device->numbering.ambiguous}});
    addRetry(context, verdict);
    addOtherFailures(context, verdict);
    if (failure.symptom == Symptom::ErrorAfterRefusal) verdict.add(DoubtKind::ErrorAfterRefusal, symptomOf(failure));
    if (failure.symptom == Symptom::SaysOutOfSomeMemory) verdict.add(DoubtKind::WhichMemoryUnknown);
    addJaxFigures(context, verdict);
    if (const std::optional<Bytes> capacity = failure.figures.capacity; capacity && failure.allocatedOnGpu() > capacity)
        verdict.add(EvidenceKind::MoreThanTheGpu, {{"allocated", failure.allocatedOnGpu()}, {"capacity", capacity}});

    const std::optional<StepNumber> last = lastStepOf(context);
    if (failure.step && last > failure.latestStep.value_or(*failure.step) && failure.certainty == Certainty::Certain)
        verdict.add(EvidenceKind::WentOn, {{"step", Value::step(last)}});
    if (!failure.step && analysis.logged.steps.empty() && !analysis.facts.columns.empty() &&
        !analysis.running.infers() && !analysis.running.loads() && !analysis.running.preparesWeights() &&
        analysis.facts.largestBuffers.empty() && analysis.facts.polledDevices.empty() &&
        failure.kind != FailureKind::HostOom)
        verdict.advice.push_back({AdviceKind::NameSteps});
}

void addRunnerUp(const Tested& next, bool neededToo, Verdict& verdict) {
    verdict.runnerUp = {next.hypothesis.cause, next.hypothesis.reason, next.outcome, neededToo};
    // Whatever else is fixed, a leak fills the GPU in the end.
    if ((!neededToo && !next.hypothesis.leak) || next.hypothesis.advice.empty()) return;
    const auto place = verdict.advice.begin() + (verdict.advice.empty() ? 0 : 1);
    verdict.advice.insert(place, next.hypothesis.advice.front())->values.add("also", true);
}

} // namespace

Verdict judge(const Analysis& analysis, const Failure& failure) {
    const FailureContext context(analysis, failure);
    std::vector<Tested> ranked = testAll(context);
    const std::optional<Outcome> together = combineTwo(context, ranked);
    const Tested& best = ranked.front();
    const Tested* next = runnerUpOf(ranked);

    Verdict verdict{best.hypothesis};
    addOutcome(context, best, verdict);
    // Where the cause is in the code or on the machine, the first advice is the remedy that was tested.
    const bool byBytes = best.hypothesis.remedy.kind == Change::Kind::FreeBlocks ||
                         best.hypothesis.remedy.kind == Change::Kind::MoreMemory;
    if (best.tier == Tier::Unusual && byBytes && best.outcome.fits == Fits::Yes &&
        best.outcome.basis == Basis::Simulated && !verdict.advice.empty() && verdict.advice.front().changes.empty()) {
        verdict.advice.front().outcome.fits = Fits::Yes;
        verdict.advice.front().outcome.basis = Basis::Simulated;
    }
    if (next != nullptr) addRunnerUp(*next, together.has_value(), verdict);
    if (best.tier == Tier::Remaining) doubtShortTrace(context, verdict);
    if (failure.traced) addWaste(analysis, verdict);
    rankByCost(analysis, verdict.advice);
    addCircumstances(context, verdict);
    addDoubtsOfInputs(analysis, verdict);
    // Fragmentation is there in any full GPU, so it does not compete with an unusual cause.
    const bool competes = next != nullptr && next->holds() && next->tier == best.tier;
    verdict.confidence =
        confidenceOf(together.value_or(best.outcome), competes ? &next->outcome : nullptr, verdict.doubts);

    if (!verdict.site) verdict.site = failure.site;
    if (!verdict.factoring && failure.traced) verdict.factoring = failure.traced->factoring;
    verdict.longestThatFits = longestThatFits(analysis);
    return verdict;
}

} // namespace hw
