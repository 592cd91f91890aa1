#include "widgets/views/timeline/timeline_view.h"

#include "widgets/controls/choice.h"
#include "widgets/controls/limit.h"
#include "widgets/controls/search_field.h"
#include "widgets/controls/theme.h"
#include "widgets/state/release.h"

#include <QLineEdit>

namespace hw {

TimelineView::TimelineView(Selection& selection)
    : PlotView(selection, "timeline", "Timeline", {56, 32, 36, 20 + overviewHeight}),
      m_search(addControl(searchField(selection, searchOption, "Search", "Search all views"))),
      m_stacking(addControl(new Choice(selection, "timeline.stack", "What to stack",
                                       {{"blocks", "allocations"}, {"category", "totals"}}))),
      m_colouring(addControl(new Choice(selection, "timeline.colour", "What the colours mean"))),
      m_axisChoice(addControl(new Choice(selection, "timeline.axis", "The horizontal axis"))),
      m_indexJob(selection.newJob(this)),
      m_groupsJob(selection.newJob(this)),
      m_layersJob(selection.newJob(this)),
      m_alignmentJob(selection.newJob(this)),
      m_sizesJob(selection.newJob(this)) {
    onScreenOnly(*m_search);
    letHeightsZoom();
    for (JobRunner* job : {&m_indexJob, &m_groupsJob}) job->giveWayToWindow();
    connect(&selection, &Selection::historyChanged, this, &TimelineView::reset);
    connect(&selection, &Selection::momentChanged, this, &TimelineView::follow);
    connect(&selection, &Selection::blockChanged, this, &TimelineView::redraw);
    connect(&selection, &Selection::rangeChanged, this, &TimelineView::followRange);
    connect(&selection.whatIf(), &WhatIfState::changed, this, [this] {
        if (m_history == this->selection().history()) redraw();
    });
    connect(&selection.lookup(), &BlockLookup::highlightChanged, this, &TimelineView::redraw);
    connect(&selection.lookup(), &BlockLookup::modulesChanged, this, &TimelineView::takeModules);
    connect(&selection.lookup(), &BlockLookup::blameChanged, this, &TimelineView::followBlame);
    connect(&selection.lookup(), &BlockLookup::zoomWanted, this, &TimelineView::zoomTo);
    connect(&selection.whatIf(), &WhatIfState::restChanged, this, &TimelineView::redraw);
    // A zoom means nothing without its axis.
    connect(&selection, &Selection::collecting, this, [this](ViewState& state) {
        if (m_axis && m_axis->bySize() && state.options.contains("timeline.span"))
            state.options["timeline.axis"] = "size";
    });
    connect(m_stacking, &Choice::chosen, this, &TimelineView::redraw);
    connect(m_axisChoice, &Choice::chosen, this, &TimelineView::setUpAxis);
    connect(&selection.historyJob(), &JobRunner::busyChanged, this, [this, &selection] {
        if (!selection.history()) reset();
    });
    connect(&selection, &Selection::otherRunChanged, this, &TimelineView::followOtherRun);
}

bool TimelineView::showsAllocations() const { return m_stacking->value() == "blocks"; }

void TimelineView::offerColours() {
    std::vector<Choice::Item> items{{"category", "colour: category"},
                                    {"module", "colour: module"},
                                    {"site", "colour: site"},
                                    {"stream", "colour: stream"},
                                    {"size", "colour: size"}};
    // The first is the default. Layers are too thin to see over many steps, and without stacks most is unknown.
    constexpr std::size_t fewSteps = 8;
    const std::optional<ModelSummary>& model = selection().device()->model;
    const auto isColoured = [](const auto& part) {
        return part.first == ModelPart::Attention || part.first == ModelPart::Mlp;
    };
    const CategoryBytes atPeak = history().categoryBytesAt(history().replay.allocated.peakAt(history().events().ids()));
    const QString best = !history().recording.has.stacks ? "size"
                         : model && m_steps.size() < fewSteps && std::ranges::any_of(model->savedByPart, isColoured)
                             ? "module"
                         : atPeak[atPeak.largest()].real() > 0.85 * atPeak.total().real() ? "site"
                                                                                          : "category";
    std::ranges::stable_partition(items, [&](const Choice::Item& item) { return item.value == best; });
    if (selection().lookup().blame() && selection().otherRun() == nullptr)
        items.insert(items.begin(), {"cause", "colour: cause"});
    m_colouring->setItems(std::move(items));
    // The earliest workspaces have one choice for both.
    if (selection().option("timeline.stack") != "site") return;
    selection().setOption("timeline.stack", "category");
    selection().setOption("timeline.colour", "site");
}

void TimelineView::followBlame() {
    if (!placeholder().isEmpty() || !m_history || m_history != selection().history()) return;
    offerColours();
    fetchGroups();
}

void TimelineView::fetchGroups() {
    m_groupsJob.cancel();
    const auto by = static_cast<BlockGroups::By>(
        QStringList{"category", "module", "site", "stream", "size", "cause"}.indexOf(m_colouring->value()));
    const std::shared_ptr<const ModuleIndex>& modules = selection().lookup().modules();
    if (!placeholder().isEmpty() || (by == BlockGroups::By::Module && !modules)) return;
    const std::vector<EventId> moments{history().replay.allocated.peakAt(history().events().ids()),
                                       m_steps.empty() ? startOfRecording : m_steps[m_steps.size() / 2]->peakAt};
    const std::shared_ptr<const Blame> blame = by == BlockGroups::By::Cause ? selection().lookup().blame() : nullptr;
    m_groupsJob.start(
        [kept = m_history, by, modules, moments, blame](Progress&) {
            return std::make_shared<const BlockGroups>(kept, by, modules.get(), moments,
                                                       blame ? &blame->blocks : nullptr);
        },
        [this, blame](const std::shared_ptr<const BlockGroups>& groups) {
            m_groups = groups;
            m_blame = blame;
            m_groupsSeen.clear();
            redraw();
        });
}

void TimelineView::takeModules() {
    if (!placeholder().isEmpty()) return;
    if (m_colouring->value() == "module") fetchGroups();
    followOtherRun();
    m_layersJob.start([kept = m_history, modules = selection().lookup().modules()](
                          Progress&) { return std::make_shared<Lane>(layerLane(*kept, *modules)); },
                      [this](const std::shared_ptr<Lane>& lane) {
                          m_layers = std::move(*lane);
                          redraw();
                      });
}

void TimelineView::followRange() {
    setNote(selection().range() && m_axis ? describeRange(*selection().range()) : QString());
}

void TimelineView::reset() {
    for (JobRunner* job : {&m_indexJob, &m_groupsJob, &m_layersJob, &m_alignmentJob, &m_sizesJob}) job->cancel();
    if (std::exchange(m_history, selection().history()) != selection().history()) releaseElsewhere(m_sizes);
    releaseElsewhere(m_index);
    releaseElsewhere(m_groups);
    m_otherRun = {};
    m_alignment.reset();
    m_layers.clear();
    m_lanes.clear();
    setNote({});
    m_axis.reset();
    m_columns.clear();
    m_steps.clear();
    m_failures.clear();
    legend().setEntries({});
    if (!m_history || history().events().recordedCount() <= 1) {
        if (m_history || selection().device() == nullptr)
            setRecordingHint(m_history ? "This snapshot has no history of allocations."
                                       : "A timeline needs a memory snapshot.");
        else
            setPlaceholder(selection().whyNoDetails());
        return redraw();
    }
    setPlaceholder({});
    for (const StepSummary& step : selection().device()->steps)
        if (step.recording == selection().historyId()) m_steps.push_back(&step);
    for (const TracedFailure& failure : selection().device()->failures)
        if (failure.state.moment.recording == selection().historyId()) m_failures.push_back(failure.state.moment.event);
    offerAxes();
    constexpr std::size_t eventsSummedAtOnce = 300'000;
    if (m_axisChoice->value() == "size" && !m_sizes && history().events().recordedCount() > eventsSummedAtOnce) {
        setPlaceholder("Loading…");
        m_sizesJob.start(
            [kept = m_history](Progress&) { return std::make_shared<const RequestedBytes>(kept->events()); },
            [this](const std::shared_ptr<const RequestedBytes>& sizes) {
                m_sizes = sizes;
                reset();
            });
        return redraw();
    }
    m_indexJob.start([kept = m_history](Progress&) { return std::make_shared<const TimelineIndex>(kept); },
                     [this](const std::shared_ptr<const TimelineIndex>& index) {
                         m_index = index;
                         redraw();
                     });
    setUpAxis(); // first, since all else may redraw
    offerColours();
    if (selection().lookup().knowsBlame()) fetchGroups();
    if (selection().lookup().modules()) takeModules();
}

bool TimelineView::opensOnAll() const { return selection().run()->analysis.verdict.cause == cause::leak; }

void TimelineView::offerAxes() {
    std::vector<Choice::Item> axes{{"events", "axis: events"}, {"size", "axis: bytes"}};
    // The first is the default. A saved zoom that names no axis is one of events.
    if (!m_failures.empty() && !opensOnAll() && selection().option("timeline.span").isEmpty())
        std::swap(axes[0], axes[1]);
    if (history().recording.has.times) axes.push_back({"time", "axis: time"});
    m_axisChoice->setItems(std::move(axes));
}

/// A failed step is shown beside the one before it.
Span TimelineView::firstSpan() const {
    const StepRow* row = selection().step();
    const auto selected = std::ranges::find(m_steps, row != nullptr ? row->traced : nullptr);
    if (opensOnAll() || selected == m_steps.end()) return bounds();
    if (const TracedFailure* failure = failureHere();
        failure != nullptr && (*selected)->events.contains(failure->state.moment.event))
        return {m_axis->startOf(eventsAround(failure->state.moment.event, 1).first), spanOfRest().high};
    if (m_steps.size() <= 6) return bounds();
    const std::ptrdiff_t stepsShown = isStatic() ? 2 : 5;
    const auto first = selected - std::min(selected - m_steps.begin(), stepsShown - 1);
    const auto last = first + std::min(m_steps.end() - first, stepsShown) - 1;
    return {m_axis->startOf(first == m_steps.begin() ? startOfRecording : (*first)->events.first),
            m_axis->startOf((*last)->events.limit)};
}

void TimelineView::setUpAxis() {
    if (!placeholder().isEmpty()) return;
    const bool wasMoved = m_axis && visibleSpan() != firstSpan().within(bounds());
    const EventRange shown = wasMoved ? m_axis->eventsIn(visibleSpan()) : EventRange();
    const bool bySize = m_axisChoice->value() == "size";
    if (bySize && !m_sizes) m_sizes = std::make_shared<const RequestedBytes>(history().events());
    m_axis = bySize ? EventAxis(history().events(), m_sizes)
                    : EventAxis(history().events(), m_axisChoice->value() == "time");
    m_overview.clear();
    if (isStatic() && !m_axis->byTime()) setNote(bySize ? "by bytes requested" : "by event");
    setBounds({0, std::max(m_axis->startOf(history().events().ids().limit), spanOfRest().high)}, m_axis->shortest());
    const Span span = wasMoved ? Span{m_axis->startOf(shown.first), m_axis->startOf(shown.limit)} : firstSpan();
    showSpan(span.length() > 0 ? span : bounds());
    restoreSpan();
    redraw();
}

/// A single event is shown with its step.
void TimelineView::zoomTo(EventRange events) {
    if (!m_axis) return;
    const bool endsInFailure = failureHere() != nullptr && events.last() == failureHere()->state.moment.event;
    if (events.size() <= 1) events = eventsAround(events.first, 0);
    const Span span{m_axis->startOf(events.first), endsInFailure ? spanOfRest().high : m_axis->startOf(events.limit)};
    const double margin = std::max(span.length() / 10, m_axis->shortest());
    showSpan({span.low - margin, span.high + margin});
}

void TimelineView::follow() {
    const std::optional<Moment> moment = selection().moment();
    const Span span = visibleSpan();
    if (!moment || !m_axis || span.contains(m_axis->middleOf(moment->event))) return redrawOverlay();
    const double place = m_axis->middleOf(moment->event);
    showSpan({place - span.length() / 2, place + span.length() / 2});
}

QPoint TimelineView::positionOf(EventId event) const {
    return {static_cast<int>(xOf(event)), static_cast<int>(area().center().y())};
}

QRectF TimelineView::overviewArea() const {
    return {area().left(), area().bottom() + 20, area().width(), overviewHeight};
}

void TimelineView::prepare() {
    arrangeLanes();
    const auto width = static_cast<int>(area().width());
    m_columns = layoutTimeline(history(), *m_axis, visibleSpan(), width);
    if (std::ssize(m_overview) != width) {
        m_overview.clear();
        for (const TimelineColumn& column : layoutTimeline(history(), *m_axis, bounds(), width))
            m_overview.push_back(history().replay.allocated[column.peak]);
    }
    findLines();
    Bytes most;
    for (const TimelineColumn& column : m_columns) most = std::max(most, history().replay.allocated[column.peak]);
    for (const Line& line : m_lines)
        for (const std::optional<Bytes>& value : line.values) most = std::max(most, value.value_or(Bytes()));
    most = std::max(most, Bytes::from(highestSimulated(most.real())).value_or(most));
    // A limit far above the data would flatten the bands.
    double tallest = axisTop(most.real(), std::nullopt);
    for (const std::optional<Limit>& limit : {limitOf(selection()), otherLimitOf(selection())})
        if (limit && limit->bytes < 1.6 * most.real()) tallest = std::max(tallest, axisTop(most.real(), limit));
    setTallest(tallest);
    paintAllocations();
    setAxis(Side::Left, visibleHeights(), byteTicks(visibleHeights(), std::min(8.0, area().height() / 22)),
            theme::quietInk);
    const double ticks = area().width() / 110;
    setAxis(Side::Bottom, visibleSpan(),
            m_axis->byTime()   ? numberTicks(visibleSpan(), ticks, " s")
            : m_axis->bySize() ? byteTicks(visibleSpan(), ticks)
                               : countTicks(visibleSpan(), ticks),
            theme::quietInk);
    describeMarks();
}

const StepSummary* TimelineView::stepHolding(EventId event) const {
    const auto step =
        std::ranges::upper_bound(m_steps, event, {}, [](const StepSummary* each) { return each->events.limit; });
    return step != m_steps.end() && (*step)->events.contains(event) ? *step : nullptr;
}

std::optional<EventId> TimelineView::eventAt(double x) const {
    constexpr double reach = 3;
    for (const EventId failure : m_failures)
        if (std::abs(xOf(failure) - x) <= reach) return failure;
    const double column = std::floor(x - area().left());
    if (column < 0 || column >= static_cast<double>(m_columns.size())) return std::nullopt;
    return m_columns[static_cast<std::size_t>(column)].peak;
}

} // namespace hw
