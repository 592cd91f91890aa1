#include "core/output/wording/verdict.h"

#include "core/model/format.h"
#include "core/output/code/code.h"
#include "core/output/wording/activities.h"
#include "core/output/wording/symptoms.h"
#include "core/output/wording/verdict_phrases.h"

#include <fmt/format.h>

#include <algorithm>

namespace hw {
namespace {

/// "Rollout 27 ran out of memory on rank 2 in actor_train"
std::string whatHappened(const Analysis& analysis, const Failure& failure, const Wording& wording) {
    std::set<std::optional<int>> others;
    for (const Failure& each : analysis.failures)
        if (each.kind == failure.kind && each.step == failure.step && each.rank && each.rank != failure.rank)
            others.insert(each.rank);
    const ModelSummary* model = analysis.model();
    const bool inFirstPass = model != nullptr && model->completesFirstStep && failure.traced;
    // What was running says more than a general phase, but for one that lies between steps.
    const std::vector<Activity>& activities = analysis.running.activities;
    const bool phaseSaysIt = !activities.empty() && activities.front() >= Activity::LogProbs &&
                             activities.front() <= Activity::Evaluation && failure.phase.kind != Phase::Forward &&
                             !failure.phase.name.empty();
    const std::string activity = activities.empty() || phaseSaysIt ? "" : phraseOf(activities.front()).sentence;
    const bool isGeneral = failure.phase.name == nameOf(failure.phase.kind) && failure.phase.kind < Phase::Evaluation;
    const bool hidesPhase = failure.phase.name == nameOf(Phase::Forward) ||
                            (!activity.empty() && ((isGeneral && failure.phase.kind != Phase::Backward) ||
                                                   activities.front() == Activity::GatheringState));
    return fill(
        "[One of {noun}s {first:n} to {last:n}|{^step}|The run] [{?memory}ran out of memory|failed][ on rank "
        "{rank:n}[ and {others:other}]][ in {phase}[{?activity},]][ {activity}][ in layer {layer:n}[ of {layers:n}]]",
        {{"step", Value::step(failure.step)},
         {"first", failure.step},
         {"last", failure.latestStep},
         {"memory", failure.kind != FailureKind::Other && failure.kind != FailureKind::HostOom},
         {"rank", analysis.hasSeveralRanks() ? failure.rank : std::nullopt},
         {"others", others.empty() ? Value() : others.size()},
         {"phase", Value::term(hidesPhase ? "" : failure.phase.name)},
         {"activity", Value::term(activity)},
         {"layer", inFirstPass ? model->failedLayer : std::nullopt},
         {"layers", inFirstPass ? model->layers : std::nullopt}},
        wording);
}

Values withOutcome(Values values, const Outcome& outcome) {
    values.add("basis", Value::term(nameOf(outcome.basis)));
    values.add("simulated", outcome.basis == Basis::Simulated);
    values.add("fits", outcome.fits == Fits::Yes);
    values.add("fails", outcome.fits == Fits::No);
    values.add("peak", outcome.peak);
    values.add("saves", outcome.saves);
    return values;
}

EvidenceLine lineOf(const RunnerUp& second, const Wording& wording) {
    Values values = withOutcome(
        {{"together", second.neededToo}, {"fragmentation", second.cause == cause::fragmentation}}, second.outcome);
    values.add("reason", Value::term(fill(phraseOf(second.reason.kind).phrase, second.reason.values, wording)));
    return {"runner_up", second.outcome.basis, &second.reason.values,
            fill("{?together}It is not the only cause, and both need a fix: {reason}.|"
                 "Runner-up: [{?fragmentation}fragmentation, as ]{reason}. [{?fits}Fixing that alone would "
                 "[{?simulated}|probably ]have been enough too|"
                 "{?fails}Fixing that alone would not have been enough|Whether fixing that alone would have been "
                 "enough is unknown].",
                 values, wording)};
}

} // namespace

std::string_view nameOf(Basis basis) {
    constexpr std::array<std::string_view, 5> names{"recorded", "simulated", "estimated", "inferred", "untested"};
    return names[static_cast<std::size_t>(basis)];
}

std::string summaryOf(const LoggedFailure& failure) { return fill(symptomPhrase, symptomOf(failure)); }

std::string headlineOf(const Analysis& analysis) {
    const Wording wording(analysis.facts);
    const Reason& reason = analysis.verdict.reason;
    const auto [phrase, headline] = phraseOf(reason.kind);
    Values values = reason.values;
    std::string because = fill(phrase, values, wording);
    if (because.ends_with('.')) because.pop_back(); // an exception's message may be a sentence
    values.add("reason", Value::term(because));
    if (const Failure* failure = analysis.failure())
        values.add("failed", Value::term(whatHappened(analysis, *failure, wording)));
    const bool cutOff = std::ranges::count(analysis.verdict.doubts, DoubtKind::InputCutOff, &Doubt::kind) > 0;
    return (cutOff ? "An input was cut off, so how the run ended is unknown. In what is left: " : "") +
           fill(headline.empty() ? "{failed} because {reason}." : headline, values, wording);
}

std::vector<EvidenceLine> evidenceLinesOf(const Analysis& analysis) {
    const Wording wording(analysis.facts);
    const Verdict& verdict = analysis.verdict;
    std::vector<EvidenceLine> lines;
    const auto addDoubts = [&](bool grave) {
        for (const Doubt& doubt : verdict.doubts)
            if (const auto [key, sentence] = phraseOf(doubt.kind); isGrave(doubt) == grave)
                lines.push_back({key, Basis::Inferred, &doubt.values, fill(sentence, doubt.values, wording)});
    };
    addDoubts(true);
    for (const Evidence& each : verdict.evidence) {
        const auto [key, sentence] = phraseOf(each.kind);
        lines.push_back({key, each.basis, &each.values,
                         fill(sentence, withOutcome(each.values, {Fits::Unknown, each.basis}), wording)});
    }
    if (verdict.runnerUp) lines.push_back(lineOf(*verdict.runnerUp, wording));
    addDoubts(false);
    return lines;
}

std::string slowdownOf(std::span<const Change> changes) {
    using enum Change::Kind;
    constexpr auto reasons = std::to_array<std::pair<Change::Kind, std::string_view>>({
        {Checkpointing, "recomputes the layers"},
        {ChunkedLoss, "computes the logits twice"},
        {SplitBatch, "runs more passes"},
        {SplitEvaluation, "evaluates more batches"},
        {OffloadOptimizer, "updates the weights on the CPU"},
        {OffloadActivations, "copies the activations to the CPU and back"},
        {Shard, "gathers the weights in each pass"},
        {ContextParallel, "exchanges keys and values between GPUs"},
    });
    if (includes(changes, SplitLongBatch) && changes.size() == 1)
        return "The other steps stay as they are. A loss across the batch, such as a contrastive one, would change.";
    std::vector<std::string_view> found;
    for (const auto& [kind, reason] : reasons)
        if (includes(changes, kind)) found.push_back(reason);
    return found.empty() ? "" : fmt::format("It may be slower, as it {}.", fmt::join(found, " and "));
}

std::string sentence(const Advice& advice, const Wording& wording) {
    const auto worded = [&](const Advice& each) {
        Values values = withOutcome(each.values, each.outcome);
        values.add("setting", Value::term(each.setting));
        return fill(phraseOf(each.kind).sentence, values, wording);
    };
    std::string text = fill("[{?also}Fix the other cause too. ]", advice.values) + worded(advice);
    if (advice.kind >= AdviceKind::CapLengths) return text;
    std::string conflicts = fill(expandableConflict, advice.values);
    for (const Advice& other : advice.together) {
        std::string clause = worded(other);
        clause.front() = static_cast<char>(std::tolower(clause.front()));
        text += (&other == &advice.together.back() ? "; and " : "; ") + clause;
        conflicts += fill(expandableConflict, other.values);
    }
    Values values = withOutcome(advice.values, advice.outcome);
    values.add("several", !advice.together.empty());
    values.add("slows", Value::term(slowdownOf(advice.changes)));
    values.add("numerics",
               includes(advice.changes, Change::Kind::Bf16) || includes(advice.changes, Change::Kind::Autocast));
    values.add("learning",
               includes(advice.changes, Change::Kind::Lora) || includes(advice.changes, Change::Kind::Optimizer));
    values.add("loses", advice.losesData);
    return text +
           fill("[. [{?several}Together these save|That saves] {saves:1}[{?partial} up to the failed request|{?fits}, "
                "and the {noun} fits in {peak:1}|"
                "{?probably}, and the {noun} probably fits in {peak:1}|{?fails}, which is not enough: the {noun} still "
                "needs {peak:1}|, and the peak is then {peak:1}]|"
                ". The {noun} [{?fits}fits in|{?probably}probably fits in|needs] {peak:1}] ({basis})."
                "[ {slows}]"
                "[{?numerics} This changes the numerics.][{?learning} This changes how the model learns.][{?loses} "
                "This loses data.]",
                values, wording) +
           conflicts;
}

VerdictText::VerdictText(const Analysis& analysis)
    : headline(headlineOf(analysis)), cause(analysis.verdict.cause.label) {
    const Wording wording(analysis.facts);
    const Verdict& verdict = analysis.verdict;
    if (verdict.cause != hw::cause::undetermined && verdict.reason.kind != ReasonKind::NoHistory &&
        (verdict.cause != hw::cause::none || verdict.confidence == Confidence::Low))
        cause += fmt::format(" · {} confidence", nameOf(verdict.confidence));
    if (const std::optional<Risk>& risk = analysis.risk; analysis.isAtRisk())
        cause =
            "At risk" + (risk->latestSeconds && !verdict.reason.values["ended"]
                             ? " · out of memory in " + formatDurations(*risk->earliestSeconds, *risk->latestSeconds)
                             : "");
    for (EvidenceLine& line : evidenceLinesOf(analysis)) evidence.push_back(std::move(line.text));
    const CodeWriter writer(analysis);
    for (const Advice& each : verdict.advice) {
        advice.push_back(sentence(each, wording));
        code.push_back(writer.codeOf(each));
    }
    for (const Caution& each : verdict.cautions)
        cautions.push_back(fill(phraseOf(each.kind).sentence, each.values, wording));
}

} // namespace hw
