#include "core/analysis/digest/digest.h"

#include "core/allocator/workload.h"
#include "core/analysis/digest/remedies.h"
#include "core/analysis/model/summarize_model.h"
#include "core/analysis/steps/join.h"
#include "core/analysis/steps/merge_steps.h"
#include "core/analysis/structure/sites.h"
#include "core/analysis/trace/categorize.h"
#include "core/analysis/trace/memory_state.h"
#include "core/base/parallel.h"

namespace hw {
namespace {

TracedFailure describeFailure(const History& history, Moment moment) {
    const Event event = history.events().at(moment.event);
    TracedFailure failure;
    failure.state = stateAt(history, moment);
    if (failure.state.sleeping > Bytes()) failure.stateIfAwake = stateAt(history, moment, Pools::Awake);
    failure.requested = event.size;
    failure.deviceFree = history.recording.deviceFreeAt(moment.event);
    if (history.recording.has.times) failure.time = event.time;
    failure.phase = history.phaseAt(moment.event);
    failure.site = history.siteAt(moment.event, event.stack);
    return failure;
}

/// A run that failed before it logged a step has made none, so what repeats in its trace are micro-batches.
bool failedInFirstStep(const DeviceDigest& digest, const TrainingLog& log) {
    return digest.stepsGuessed && !digest.startsLate && !log.failures.empty() && log.steps.size() == 1 &&
           !log.steps.begin()->second.finished;
}

void joinWithLog(DeviceDigest& digest, const StepContext& context) {
    if (digest.steps.empty()) return;
    TracedSteps trace{digest.steps, {}, digest.device, digest.end, digest.startsLate, digest.has.end};
    for (const TracedFailure& each : digest.failures)
        trace.failures.push_back(
            {each.state.moment.event, each.phase, each.requested, each.state.allocated, each.deviceFree});
    if (context.options.marker.empty() && !context.options.offset) {
        if (failedInFirstStep(digest, context.log)) {
            trace.steps = digest.steps = {merged(digest.steps)};
            digest.steps.front().complete = digest.stepsGuessed = false;
            digest.stepsFoundBy = StepEvidence::None;
        }
        trace.steps = digest.steps = mergedAsLogged(trace, context.log);
    }
    const StepNumbers joined = numberSteps(trace, context);
    digest.numbering = joined.numbering;
    for (std::size_t i = 0; i < digest.steps.size(); ++i) digest.steps[i].number = joined.numbers[i];
    for (TracedFailure& failure : digest.failures)
        if (const auto step = stepHolding(digest.steps, failure.state.moment.event))
            failure.step = digest.steps[*step].number;

    using enum WarningKind;
    std::erase_if(digest.warnings,
                  [](const Warning& old) { return old.kind == StepsUnmatched || old.kind == StepsGuessed; });
    if (!digest.numbering.isLogs() && !context.log.steps.empty()) digest.warnings.push_back({StepsUnmatched, {}});
    if (digest.numbering.ambiguous) digest.warnings.push_back({StepsGuessed, {}});
}

TrialContext trialContextOf(const DeviceDigest& digest, const StepContext& context) {
    const TracedFailure& failure = digest.failures.back();
    TrialContext known{.shape = digest.shape};
    if (digest.numbering.isLogs() && !digest.numbering.ambiguous) known.logged = context.logged.find(failure.step);
    for (const LoggedFailure& logged : context.log.failures)
        if (reportsEvent(logged, digest.device, failure.requested, failure.deviceFree)) {
            known.free = logged.figures.free;
            known.allowed = logged.figures.allowed;
            known.gpuSize = logged.figures.capacity;
        }
    return known;
}

/// Adds all that the causes will ask of the history, but only begins the trials.
void examine(TracedFailure& failure, const SizeModel& sizes, const TrialContext& known, const Progress& progress) {
    const History& history = sizes.history;
    const EventId event = failure.state.moment.event;
    const StackId stack = history.events().stack[event];
    failure.stack = history.framesOf(stack);
    failure.category = categoryOfRequest(history, event);
    if (failure.phase == Phase::Unknown &&
        (failure.category == Category::Activations || failure.category == Category::KvCache ||
         failure.category == Category::LogitsAndLoss))
        failure.phase = Phase::Forward;

    if (const Pass* pass = sizes.passAt(event)) {
        const std::optional<Tokens> tokens = known.shape.tokensAt(pass->scale);
        failure.batch = sizes.compare(*pass);
        if (failure.batch) failure.batch->tokens = tokens;
        if (tokens) failure.growth = sizes.growthOf(stack, failure.category, failure.requested, pass);
        const bool embeds = sizes.passes.gauge() == Passes::Gauge::Embedding;
        if (tokens > Tokens() && failure.growth != Growth::Constant && failure.growth != Growth::Quadratic)
            failure.factoring = factorByParameters(history, failure.requested, *tokens,
                                                   embeds ? Bytes::from(*known.shape.scalePerToken) : std::nullopt);
    }
    failure.difference = differenceFromUsual(sizes, event);
    failure.trials = beginTrials(sizes, event, known, progress);
    const std::optional<std::size_t> step = stepHolding(sizes.steps, event);
    failure.loopAccumulation = findLoopAccumulation(history, std::span(sizes.steps).first(step ? *step + 1 : 0), event);
    failure.stateCopy = findStateCopy(history, sizes.steps, event);
}

} // namespace

DeviceDigest digest(const History& history, RecordingId id, const StepContext& context, const Progress& progress) {
    const Events& events = history.events();
    DeviceDigest result;
    result.device = history.recording.device;
    result.has = history.recording.has;
    result.hasSleepingPools = !history.sleepingSegments.empty();
    result.startsLate = history.startsLate();
    result.capacity = history.recording.capacity;
    result.events = events.recordedCount();
    // A profile's failure is an event of another name.
    const std::vector<EventId> failures = events.failures();
    if (!result.has.segments) result.events -= failures.size();
    if (history.recording.has.times) result.end = events.time[events.ids().last()];
    result.peaks = peaksIn(history.replay, events.ids());
    result.finalAllocated = history.replay.allocated[events.ids().last()];
    result.finalReserved = history.replay.reserved[events.ids().last()];
    result.atPeak = stateAt(history, {id, history.replay.allocated.peakAt(events.ids())});
    result.recordings = {{result.atPeak.moment, result.events}};
    if (history.replay.mismatches > 0)
        result.warnings.push_back({WarningKind::ApproximateBytes, {{"count", history.replay.mismatches}}});

    const StepSplit split = findSteps(history, context);
    if (split.steps.empty() && result.events > 1 && !context.options.marker.empty())
        result.warnings.push_back({WarningKind::MarkerUnused, {{"marker", Value::term(context.options.marker)}}});
    result.stepsFoundBy = split.evidence;
    result.stepsGuessed = split.guessed;
    progress.reach(0.2);
    for (const StepSpan& span : split.steps) result.steps.emplace_back(summarize(history, span)).recording = id;
    for (const EventId event : failures) result.failures.push_back(describeFailure(history, {id, event}));
    joinWithLog(result, context);
    progress.reach(0.4);

    std::vector<StepSpan> spans;
    std::vector<TokenCounts> counts;
    for (const StepSummary& step : result.steps) {
        spans.push_back({step.events, step.complete, step.annotated});
        counts.push_back(
            tokenCountsOf(result.numbering.isLogs() ? context.logged.find(step.number) : nullptr, context.log));
    }
    std::future<SiteSummary> siteSummary = std::async(launchFor(result.events), [&, peak = result.atPeak.moment.event] {
        return siteSummaryOf(history, spans, peak);
    });
    const SizeModel sizes(history, spans);
    result.shape = shapeOf(sizes, counts);
    for (std::size_t i = 0; i < result.steps.size(); ++i) result.steps[i].scale = sizes.passes.largestScaleOf(i);
    addLengths(result, context.logged);
    progress.reach(0.5);
    std::future<std::optional<Leak>> leak =
        std::async(launchFor(result.events), [&] { return findLeak(history, spans); });
    std::future<Trials> trials;
    if (!result.failures.empty()) {
        const TrialContext known = trialContextOf(result, context);
        examine(result.failures.back(), sizes, known, progress);
        if (const std::optional<Trials>& begun = result.failures.back().trials)
            trials = std::async(launchFor(result.events), finishTrials, *begun, std::cref(sizes), failures.back(),
                                known, std::cref(progress));
    } else if (result.has.segments && std::ranges::any_of(result.steps, &StepSummary::retries)) {
        // A retry shows that the available memory was about the most that was ever reserved.
        result.settingTrials =
            trySettings(sizes, events.ids().limit, {history.recording.settings, result.peaks.reserved, {}}, progress);
    }

    progress.reach(0.7);
    std::optional<LastFailure> failed;
    if (const TracedFailure* last = result.failures.empty() ? nullptr : &result.failures.back()) {
        const bool playedOut = last->trials && last->trials->ending != Ending::Unknown;
        failed = {last->state.moment.event, playedOut ? std::optional(last->trials->memoryNeeded) : std::nullopt};
    }
    result.model = summarizeModel(history, spans, failed);
    const EventId subject = (result.failures.empty() ? result.atPeak : result.failures.back().state).moment.event;
    std::future<std::vector<SiteUsage>> sites = std::async(
        launchFor(result.events), [&, shape = result.shape] { return sitesAt(history, subject, &sizes, shape); });
    if (result.model) addRemedies(result, stepFactsOf(result, id, sizes, context.logged), progress);

    if (trials.valid()) result.failures.back().trials = trials.get();
    result.leak = leak.get();
    result.siteSummary = siteSummary.get();
    result.sites = sites.get();
    constexpr std::size_t sitesKept = 30;
    result.sites.resize(std::min(result.sites.size(), sitesKept));
    return result;
}

void addLengths(DeviceDigest& digest, const LoggedSteps& logged) {
    addLengths(digest.steps, digest.shape, digest.numbering.isLogs() ? &logged : nullptr);
}

void joinLater(DeviceDigest& digest, const StepContext& context) {
    joinWithLog(digest, context);
    addLengths(digest, context.logged);
}

} // namespace hw
