#include "core/analysis/digest/digest.h"

#include "core/allocator/workload.h"
#include "core/analysis/model/model_summary.h"
#include "core/analysis/steps/join.h"
#include "core/analysis/structure/sites.h"
#include "core/analysis/trace/categories.h"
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

StatedMemory statedMemoryOf(const DeviceDigest& digest, const TracedFailure& failure, const StepContext& context) {
    StatedMemory known;
    for (const LoggedFailure& logged : context.log.failures)
        if (reportsEvent(logged, digest.device, failure.requested, failure.deviceFree)) {
            known.free = logged.figures.free;
            known.allowed = logged.figures.allowed;
            known.gpuSize = logged.figures.capacity;
        }
    return known;
}

/// Adds all that the causes will ask of the history, but for the trials.
void examine(TracedFailure& failure, const StepTable& table) {
    const History& history = table.history;
    const SizeModel& sizes = table.sizes;
    const EventId event = failure.state.moment.event;
    const StackId stack = history.events().stack[event];
    failure.stack = history.framesOf(stack);
    failure.category = categoryOfRequest(history, event);
    if (failure.phase == Phase::Unknown &&
        (failure.category == Category::Activations || failure.category == Category::KvCache ||
         failure.category == Category::LogitsAndLoss))
        failure.phase = Phase::Forward;

    if (const Batch* batch = sizes.batchAt(event)) {
        const std::optional<Tokens> tokens = table.shape.tokensAt(batch->scale);
        failure.batch = sizes.compare(*batch);
        if (failure.batch) failure.batch->tokens = tokens;
        if (tokens) failure.growth = sizes.growthOf(stack, failure.category, failure.requested, batch);
        const bool embeds = sizes.batches.gauge() == Batches::Gauge::Embedding;
        if (tokens > Tokens() && failure.growth != Growth::Constant && failure.growth != Growth::Quadratic)
            failure.factoring = factorByParameters(history, failure.requested, *tokens,
                                                   embeds ? Bytes::from(*table.shape.scalePerToken) : std::nullopt);
    }
    failure.difference = differenceFromUsual(sizes, event);
    const std::optional<std::size_t> step = stepHolding(sizes.steps, event);
    failure.loopAccumulation = findLoopAccumulation(history, std::span(sizes.steps).first(step ? *step + 1 : 0), event);
    failure.stateCopy = findStateCopy(history, sizes.steps, event);
}

/// What the recording says by itself.
DeviceDigest observe(const History& history, RecordingId id) {
    const Events& events = history.events();
    DeviceDigest result;
    result.device = history.recording.device;
    result.has = history.recording.has;
    result.hasSleepingPools = !history.sleepingSegments.empty();
    result.hasTrials = !history.trials.empty();
    result.startsLate = history.startsLate();
    result.capacity = history.recording.capacity;
    result.events = events.recordedCount();
    // A profile's failure is an event of another name.
    for (const EventId event : events.failures()) result.failures.push_back(describeFailure(history, {id, event}));
    for (const EventId event : events.rareIn(events.ids()))
        if (events.action[event] == Action::CaughtOutOfMemory)
            result.caught.push_back({events.size[event], history.recording.deviceFreeAt(event)});
    if (const AllocRange traced = history.tracedBlocks(); result.startsLate && !traced.empty())
        result.opening = {history.siteOf(traced.first), history.sizeOf(traced.first),
                          history.replay.allocated[startOfRecording]};
    if (!result.has.segments) result.events -= result.failures.size() + result.caught.size();
    if (history.recording.has.times) result.end = events.time[events.ids().last()];
    result.peaks = peaksIn(history.replay, events.ids());
    result.finalAllocated = history.replay.allocated[events.ids().last()];
    result.finalReserved = history.replay.reserved[events.ids().last()];
    result.atPeak = stateAt(history, {id, history.replay.allocated.peakAt(events.ids())});
    result.recordings = {{result.atPeak.moment, result.events}};
    if (history.replay.mismatches > 0)
        result.warnings.push_back({WarningKind::ApproximateBytes, {{"count", history.replay.mismatches}}});

    return result;
}

/// Where neither the log nor the rules of the sizes give a failing batch's rows, its pass and a whole step's may agree.
std::optional<BatchShape> shapeByPasses(const StepTable& table) {
    const StepSummary* step = table.failure ? table.stepAt(*table.failure) : nullptr;
    if (step == nullptr || step == table.steps.data() || step->longest || table.shape.rows) return std::nullopt;
    const Pass* failing = table.passBefore(*table.failure);
    const Pass* usual = table.trainingPassBefore(step->events.first);
    if (failing == nullptr || usual == nullptr || !usual->batch.tokens || usual->batch.scale == failing->batch.scale)
        return std::nullopt;
    const std::optional<std::int64_t> rows = usual->batch.rows.value();
    if (!(rows > 1) || failing->batch.rows.value() != rows) return std::nullopt;
    return BatchShape{usual->batch.scale / usual->batch.tokens->real(), rows};
}

void addPredictions(DeviceDigest& digest, const StepTable& table, const StepContext& context, Fixes fixes,
                    const Progress& progress) {
    const Predictor predictor(table, progress);
    progress.reach(0.7);
    const auto failure = std::ranges::find(digest.failures, table.failure,
                                           [](const TracedFailure& each) { return each.state.moment.event; });
    std::future<void> tried = std::async(launchFor(digest.events), [&] {
        if (failure != digest.failures.end()) {
            examine(*failure, table);
            failure->trials = runTrials(predictor, statedMemoryOf(digest, *failure, context));
        } else if (digest.has.segments && std::ranges::any_of(digest.steps, &StepSummary::retries)) {
            // A retry shows that the available memory was about the most that was ever reserved.
            digest.settingTrials =
                trySettings(predictor, {table.history.recording.settings, digest.peaks.reserved, {}});
        }
    });
    digest.model = summarizeModel(table);
    addRemedies(digest, predictor);
    tried.get();
    progress.reach(0.8);
    if (fixes == Fixes::Now) addFixes(digest, predictor);
}

} // namespace

DeviceDigest digest(const History& history, RecordingId id, const StepContext& context, const Progress& progress,
                    Fixes fixes) {
    DeviceDigest result = observe(history, id);
    const StepSplit split = findSteps(history, context);
    if (split.steps.empty() && result.events > 1 && !context.options.marker.empty())
        result.warnings.push_back({WarningKind::MarkerUnused, {{"marker", Value::term(context.options.marker)}}});
    result.stepsFoundBy = split.evidence;
    result.stepsGuessed = split.guessed;
    progress.reach(0.2);
    for (const StepSpan& span : split.steps) result.steps.emplace_back(summarize(history, span)).recording = id;
    joinWithLog(result, context);
    progress.reach(0.4);

    const std::vector<StepSpan> spans = spansOf(result.steps);
    std::vector<EventId> ends(spans.size());
    std::ranges::transform(spans, ends.begin(), [](const StepSpan& span) { return span.events.last(); });
    result.graphPools = graphPoolsOver(history, ends);
    std::vector<TokenCounts> counts;
    counts.reserve(spans.size());
    for (const StepSummary& step : result.steps)
        counts.push_back(
            tokenCountsOf(result.numbering.isLogs() ? context.logged.find(step.number) : nullptr, context.log));
    std::future<SiteSummary> siteSummary = std::async(launchFor(result.events), [&, peak = result.atPeak.moment.event] {
        return siteSummaryOf(history, spans, peak);
    });
    const auto sizes = std::make_shared<const SizeModel>(history, spans);
    result.shape = shapeOf(*sizes, counts);
    for (std::size_t i = 0; i < result.steps.size(); ++i) result.steps[i].scale = sizes->batches.largestScaleOf(i);
    addLengths(result, context.logged);
    progress.reach(0.5);
    std::future<std::optional<Leak>> leak =
        std::async(launchFor(result.events), [&] { return findLeak(history, spans); });
    std::unique_ptr<const StepTable> table = tableOf(result, id, history, context.logged, sizes);
    if (const std::optional<BatchShape> shape = shapeByPasses(*table)) {
        result.shape = *shape;
        addLengths(result, context.logged);
        table = tableOf(result, id, history, context.logged, sizes);
    }
    const EventId subject = table->failure.value_or(result.atPeak.moment.event);
    std::future<std::vector<SiteUsage>> sites =
        std::async(launchFor(result.events), [&] { return sitesAt(history, subject, sizes.get(), table->shape); });
    if (table->failure || !history.tracedBlocks().empty()) addPredictions(result, *table, context, fixes, progress);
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
