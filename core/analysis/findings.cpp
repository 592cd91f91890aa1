#include "core/analysis/findings.h"

#include "core/analysis/steps/join.h"

namespace hw {
namespace {

void addBatches(DeviceDigest& digest, const SizedTrace& trace, const SizeModel* sizes) {
    std::vector<double> ratios;
    for (const auto& [step, tokens] : sizes != nullptr ? sizes->tokensOfOtherSteps() : std::map<std::size_t, double>())
        ratios.push_back(trace.passes.largestScaleOf(step) / tokens);
    std::vector<std::optional<Tokens>> logged(digest.steps.size());
    std::ranges::transform(digest.steps, logged.begin(), &StepSummary::longest);
    digest.shape = trace.shape(ratios.empty() ? std::nullopt : std::optional(median(ratios)), logged);

    const bool logHasLengths = std::ranges::any_of(logged, &std::optional<Tokens>::has_value);
    for (std::size_t i = 0; i < digest.steps.size(); ++i) {
        StepSummary& step = digest.steps[i];
        step.scale = trace.passes.largestScaleOf(i);
        step.batchTokens = digest.shape.tokensAt(step.scale);
        step.longestInferred = !logHasLengths && step.batchTokens && digest.shape.rows;
        if (step.longestInferred) step.longest = *step.batchTokens / *digest.shape.rows;
    }
}

} // namespace

void addFindings(DeviceDigest& digest, const SizedTrace& trace, const SizeModel* sizes, const StepContext& context,
                 const Progress& progress) {
    const History& history = trace.history;

    addBatches(digest, trace, sizes);
    digest.leak = findLeak(history, trace.steps);
    if (digest.failures.empty()) {
        // A retry shows that the room was about the most that was ever reserved.
        if (history.recording.has.segments && std::ranges::any_of(digest.steps, &StepSummary::retries))
            digest.settingTrials = trySettings(trace, history.events().ids().limit,
                                               {history.recording.settings, digest.peaks.reserved, {}}, progress);
        return;
    }

    TracedFailure& failure = digest.failures.back();
    const EventId event = failure.state.moment.event;
    TrialContext known{.shape = digest.shape};
    if (digest.numberedByLog && !digest.numbersAmbiguous) known.logged = context.logged.find(failure.step);
    for (const LoggedFailure& logged : context.log.failures)
        if (reportsEvent(logged, digest.device, failure.requested, failure.deviceFree)) {
            known.free = logged.figures.free;
            known.allowed = logged.figures.allowed;
            known.card = logged.figures.capacity;
        }
    failure.trials = runTrials(trace, event, known, progress);
    if (std::optional<Trials>& trials = failure.trials;
        trials && trials->largestShare && !trials->batch && sizes != nullptr && sizes->tokens()) {
        // A profile has the sizes of blocks, whose tails keep them from being whole multiples of the tokens.
        trials->batch = sizes->tokens();
        trials->largestBatch = Tokens::from(trials->batch->real() * *trials->largestShare);
    }
    const std::optional<std::size_t> step = trace.stepHolding(event);
    failure.hoard = findHoard(history, std::span(trace.steps).first(step ? *step + 1 : 0), event);
    failure.stateCopy = findStateCopy(history, trace.steps, event);
}

} // namespace hw
