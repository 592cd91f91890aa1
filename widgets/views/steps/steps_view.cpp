#include "widgets/views/steps/steps_view.h"

#include "core/model/format.h"
#include "core/output/wording/names.h"
#include "core/output/wording/phrase.h"
#include "widgets/controls/block_colours.h"
#include "widgets/controls/choice.h"
#include "widgets/controls/limit.h"
#include "widgets/controls/theme.h"
#include "widgets/notes/anchors.h"

namespace hw {
namespace {

double numberOf(const StepRow& row) { return static_cast<double>(row.number); }

double heightOf(const StepRow& row) {
    const double held = std::max(row.peakAllocated, row.peakReserved).value_or(Bytes()).real();
    // An absurd request would flatten all else.
    return std::max(held, std::min(failedRequestOf(row).value_or(Span{0, 0}).high, 4 * held));
}

std::string figuresOf(const StepRow& row, std::string_view prefix) {
    std::string text;
    if (row.peakAllocated) text += "\n" + std::string(prefix) + "Peak allocated: " + formatBytes(*row.peakAllocated);
    if (row.peakReserved) text += "\n" + std::string(prefix) + "Peak reserved: " + formatBytes(*row.peakReserved);
    return text;
}

} // namespace

std::optional<Span> failedRequestOf(const StepRow& row) {
    if (row.failure == nullptr || !row.failure->figures.requested || !row.failure->figures.allocated)
        return std::nullopt;
    const double taken = budgetAt(*row.failure).used().real();
    return Span{taken, taken + row.failure->figures.requested->real()};
}

std::optional<Span> othersUnderRequestOf(const StepRow& row) {
    const std::optional<Span> request = failedRequestOf(row);
    const double held = request ? row.failure->otherProcesses().value_or(Bytes()).real() : 0;
    return request && held > request->low / 50 ? std::optional(Span{request->low - held, request->low}) : std::nullopt;
}

std::optional<Tokens> misleadingMaximumOf(const StepRow& row) {
    const bool misleads = row.logged != nullptr && row.logged->longestPart && row.longest &&
                          *row.longest / *row.logged->longestPart >= 1.5;
    return misleads ? row.logged->longestPart : std::nullopt;
}

StepsView::StepsView(Selection& selection)
    : PlotView(selection, "steps", "Steps", {56, 20, 44, 20}),
      m_choice(addControl(new Choice(selection, "steps.overlay", "What to draw over the peaks"))) {
    onScreenOnly(*m_choice);
    connect(&selection, &Selection::deviceChanged, this, &StepsView::reset);
    connect(&selection, &Selection::stepsChanged, this, &StepsView::grow);
    connect(&selection, &Selection::momentChanged, this, &StepsView::follow);
    connect(&selection.whatIf(), &WhatIfState::changed, this, &StepsView::restyle);
    connect(m_choice, &Choice::chosen, this, &StepsView::restyle);
    connect(&selection, &Selection::otherRunChanged, this, [this, &selection] {
        if (selection.comparison()->offset != m_offset) reset();
    });
}

const Risk* StepsView::risk() const {
    const Analysis& analysis = selection().run()->analysis;
    return analysis.isAtRisk() && !analysis.risk->byPolls && selection().otherRun() == nullptr ? &*analysis.risk
                                                                                               : nullptr;
}

std::vector<std::pair<std::size_t, const RunTable::Row*>> StepsView::listedRuns() const {
    std::vector<std::pair<std::size_t, const RunTable::Row*>> runs;
    const Study* study = selection().runs().study();
    for (std::size_t i = 0; study != nullptr && i < study->runs.size(); ++i)
        if (!study->table.rows[i].peaks.empty()) runs.emplace_back(i, &study->table.rows[i]);
    return runs;
}

void StepsView::offerOverlays() {
    const std::span<const StepRow> rows = selection().steps();
    std::vector<Choice::Item> items;
    for (const auto& [value, label] : overlayChoices(selection().run()->analysis, rows))
        items.push_back({toQt(value), toQt(label)});
    // The lines of many runs leave no room for another.
    if (selection().runs().study() != nullptr)
        std::ranges::stable_partition(items, [](const Choice::Item& item) { return item.value == "none"; });
    m_choice->setItems(std::move(items));
    std::vector<double> gaps;
    for (std::size_t i = 1; i < rows.size(); ++i) gaps.push_back(numberOf(rows[i]) - numberOf(rows[i - 1]));
    m_interval = gaps.empty() ? 1 : median(gaps);
}

Span StepsView::spanOfSteps() const {
    const std::span<const StepRow> rows = selection().steps();
    Span numbers{numberOf(rows.front()), numberOf(rows.back())};
    if (selection().otherRun() != nullptr && !selection().comparison()->steps.empty())
        numbers = {
            std::min(numbers.low, numberOf(selection().otherRun()->steps().front()) - static_cast<double>(m_offset)),
            std::max(numbers.high, numberOf(selection().otherRun()->steps().back()) - static_cast<double>(m_offset))};
    for (const auto& [index, run] : listedRuns())
        numbers = {std::min(numbers.low, static_cast<double>(run->peaks.front().first)),
                   std::max(numbers.high, static_cast<double>(run->peaks.back().first))};
    // A failure that is far away would leave no room for the steps so far.
    constexpr double mostAhead = 5;
    if (risk() != nullptr)
        numbers.high = std::clamp(static_cast<double>(risk()->forecast.latest), numbers.high,
                                  numbers.high + mostAhead * numbers.length());
    constexpr double fewestSlots = 7;
    const double spare = std::max(0.0, fewestSlots - 1 - numbers.length() / m_interval) / 2 + 0.6;
    return {numbers.low - spare * m_interval,
            numbers.high + spare * m_interval + (risk() != nullptr ? numbers.length() / 50 : 0)};
}

void StepsView::reset() {
    m_followed.reset();
    m_offset = selection().comparison() != nullptr ? selection().comparison()->offset : 0;
    offerOverlays();
    setTitle(toQt(capitalized(stepNounOf(selection().run()->analysis.facts))) + "s");
    const DeviceDigest* device = selection().device();
    m_choice->setToolTip(
        device != nullptr && device->stepsFoundBy != StepEvidence::None
            ? plainTip(toQt("Steps were found by " + std::string(describe(device->stepsFoundBy)) + "."))
            : "");
    if (!selection().steps().empty()) {
        setBounds(spanOfSteps(), 5 * m_interval);
        restoreSpan();
    }
    restyle();
}

void StepsView::grow() {
    offerOverlays();
    if (!selection().steps().empty()) moveBounds(spanOfSteps(), 5 * m_interval);
    restyle();
}

void StepsView::restyle() {
    const std::span<const StepRow> rows = selection().steps();
    const Analysis& analysis = selection().run()->analysis;
    m_slots.clear();
    m_otherSlots.clear();
    m_overlay = overlayOf(analysis, rows, m_choice->value().toStdString());
    m_overlayRange = {0, 0};
    const Selection* other = selection().otherRun();
    m_otherOverlay = other != nullptr
                         ? overlayOf(other->run()->analysis, other->steps(), m_choice->value().toStdString())
                         : StepOverlay();
    for (const StepOverlay* overlay : {&m_overlay, &m_otherOverlay})
        for (const auto& value : overlay->values)
            if (value)
                m_overlayRange = {std::min(m_overlayRange.low, value->low),
                                  std::max(m_overlayRange.high, value->high * 1.04)};
    m_mostBytes =
        selection().whatIf().simulated() != nullptr ? selection().whatIf().simulated()->outcome.peakReserved.real() : 0;
    for (const StepRow& row : rows) m_mostBytes = std::max(m_mostBytes, heightOf(row));
    for (const StepRow& row :
         selection().otherRun() != nullptr ? selection().otherRun()->steps() : std::span<const StepRow>())
        m_mostBytes = std::max(m_mostBytes, heightOf(row));
    for (const auto& [index, run] : listedRuns())
        m_mostBytes = std::max(m_mostBytes, run->peakAllocated.value_or(Bytes()).real());
    if (risk() != nullptr && static_cast<double>(risk()->forecast.earliest) < bounds().high)
        m_mostBytes = std::max(m_mostBytes, risk()->available.real());
    setMargins({m_mostBytes > 0 ? 56 : 8, 20, m_overlay.isLength ? 44 : 60, 20});
    describeMarks();
    if (rows.empty())
        setPlaceholder("No steps were found. File › Steps and columns lets you say what marks them.");
    else
        setPlaceholder(m_mostBytes == 0 && m_overlayRange.length() == 0
                           ? toQt("The log has " + counted(rows.size(), stepNounOf(analysis.facts)) +
                                  ", but no memory figures for them. Log torch.cuda.max_memory_allocated() as peak_mem "
                                  "in each, or choose a metric at the top right.")
                           : "");
    redraw();
}

void StepsView::describeMarks() {
    using enum Legend::Mark;
    const std::span<const StepRow> rows = selection().steps();
    std::vector<Legend::Entry> entries;
    const auto addIfAny = [&](auto test, Legend::Mark mark, QColor colour, const QString& text) {
        if (std::ranges::any_of(rows, test)) entries.push_back({mark, colour, text});
    };
    const bool sinceStart = std::ranges::any_of(rows, [](const StepRow& row) {
        return row.traced == nullptr && row.logged != nullptr && row.logged->peaksSinceStart;
    });
    const QString run = selection().otherRun() != nullptr ? "A: peak allocated" : "Peak allocated";
    addIfAny([](const StepRow& row) { return row.peakAllocated && row.failure == nullptr; }, Square, theme::bar,
             run + (sinceStart ? " so far" : ""));
    if (selection().otherRun() != nullptr && m_mostBytes > 0) entries.push_back({Square, theme::otherRun, "B"});
    addIfAny([](const StepRow& row) { return row.peakReserved.has_value(); }, Square, theme::tinted(theme::bar, 0.7),
             selection().otherRun() != nullptr ? "Reserved, paler" : "Reserved");
    const bool otherFailed =
        selection().otherRun() != nullptr && selection().otherRun()->run()->analysis.failure() != nullptr;
    addIfAny([&](const StepRow& row) { return otherFailed || row.failure != nullptr; }, Square, theme::failure,
             "Failed");
    addIfAny([&](const StepRow& row) { return otherFailed || failedRequestOf(row).has_value(); }, DashedBox,
             theme::failure, "Its request");
    addIfAny([](const StepRow& row) { return othersUnderRequestOf(row).has_value(); }, Square, theme::otherProcesses,
             "Other processes");
    if (risk() != nullptr) {
        entries.push_back({Square, theme::tinted(theme::risk, 0.7), "Projected peaks"});
        if (static_cast<double>(risk()->forecast.earliest) < bounds().high)
            entries.push_back({Square, theme::risk, "Failure expected, with the allocator's waste"});
    }
    if (!listedRuns().empty()) entries.push_back({Line, colourOfRank(0), "Each run's peaks, in its colour in Runs"});
    addIfAny([](const StepRow& row) { return row.nearMiss; }, Triangle, theme::warning, "Near miss");
    addIfAny([](const StepRow& row) { return row.outlier && row.failure == nullptr; }, Diamond, theme::length,
             "Outlier");
    if (m_overlayRange.length() > 0)
        entries.push_back({Dot, theme::length,
                           fontMetrics().elidedText(toQt(m_overlay.label), Qt::ElideMiddle, 220) +
                               (m_overlay.isLength ? toQt(", " + selection().run()->analysis.facts.lengthUnit) : "")});
    if (std::ranges::any_of(m_otherOverlay.values, [](const auto& value) { return value.has_value(); }))
        entries.push_back({Ring, theme::length, "B's"});
    if (const std::optional<Limit> limit = otherLimitOf(selection()))
        entries.push_back({Line, theme::otherRun, limit->label});
    const auto misled =
        std::ranges::find_if(rows, [](const StepRow& row) { return misleadingMaximumOf(row).has_value(); });
    if (misled != rows.end() && selection().otherRun() == nullptr && m_choice->value() == "longest")
        entries.push_back({Ring, theme::length, toQt(misled->logged->longestPartName)});
    if (selection().whatIf().simulated() != nullptr) entries.push_back({Line, theme::simulated, "What if: reserved"});
    legend().setEntries(std::move(entries));
}

void StepsView::follow() {
    const StepRow* row = selection().step();
    const auto followed = std::exchange(m_followed, row != nullptr ? std::optional(row->number) : std::nullopt);
    if (row != nullptr && followed == row->number && selection().isScrubbing()) return;
    const Span span = visibleSpan();
    const double number = row != nullptr ? numberOf(*row) : span.low;
    showSpan(span.contains(number) ? span : Span{number - span.length() / 2, number + span.length() / 2});
}

double StepsView::slotWidth() const { return area().width() * m_interval / visibleSpan().length(); }

double StepsView::topOfAxis() const {
    return std::max(axisTop(m_mostBytes, limitOf(selection())), axisTop(m_mostBytes, otherLimitOf(selection())));
}

QPoint StepsView::positionOf(StepNumber step) const {
    return QPointF(xAt(static_cast<double>(step)), area().center().y()).toPoint();
}

std::vector<StepsView::Slot> StepsView::slotsOf(std::span<const StepRow> rows, StepNumber shift,
                                                const StepOverlay* overlay) const {
    std::vector<Slot> result;
    const auto weight = [](const StepRow* row) { return std::pair(row->failure != nullptr, row->peakAllocated); };
    const auto place = [shift](const StepRow& row) { return static_cast<double>(row.number - shift); };
    const Span span = visibleSpan();
    const double left = area().left();
    const double scale = area().width() / span.length();
    for (auto row = std::ranges::lower_bound(rows, span.low, {}, place); row != rows.end() && place(*row) <= span.high;
         ++row) {
        const double x = left + (place(*row) - span.low) * scale;
        if (result.empty() || std::round(x) != std::round(result.back().x)) result.push_back({x, &*row});
        Slot& slot = result.back();
        if (weight(&*row) > weight(slot.highest)) slot.highest = &*row;
        if (row->isMarked() && (slot.marked == nullptr || weight(&*row) > weight(slot.marked))) slot.marked = &*row;
        slot.reserved = std::max(slot.reserved, row->peakReserved);
        if (const auto value =
                overlay != nullptr ? overlay->values[static_cast<std::size_t>(row - rows.begin())] : std::nullopt)
            slot.overlay = slot.overlay ? StepOverlay::Value{std::max(slot.overlay->high, value->high),
                                                             std::min(slot.overlay->low, value->low)}
                                        : *value;
    }
    return result;
}

void StepsView::prepare() {
    const Span span = visibleSpan();
    m_slots = slotsOf(selection().steps(), 0, &m_overlay);
    if (selection().otherRun() != nullptr)
        m_otherSlots = slotsOf(selection().otherRun()->steps(), m_offset, &m_otherOverlay);

    std::vector<AxisTick> numbers;
    const double labelWidth = 24 + 8 * std::log10(std::max(1.0, span.high));
    double last = numberOf(selection().steps().back());
    if (risk() != nullptr) last = bounds().high;
    if (const Selection* otherRun = selection().otherRun(); otherRun != nullptr && !otherRun->steps().empty())
        last = std::max(last, numberOf(otherRun->steps().back()) - static_cast<double>(m_offset));
    for (const double value : roundValues(span, area().width() / labelWidth))
        if (value >= numberOf(selection().steps().front()) && value <= last)
            numbers.push_back({value, std::to_string(std::llround(value))});
    setAxis(Side::Bottom, span, numbers, theme::quietInk);
    const double ticks = std::min(8.0, area().height() / 22);
    const double top = topOfAxis();
    if (m_mostBytes > 0) setAxis(Side::Left, {0, top}, byteTicks(top, ticks), theme::quietInk);
    if (m_overlayRange.length() > 0)
        setAxis(Side::Right, m_overlayRange,
                m_overlay.isLength ? tokenTicks(m_overlayRange.high, ticks)
                : m_overlay.isSize ? byteTicks(m_overlayRange.high, ticks)
                                   : numberTicks(m_overlayRange, ticks),
                theme::length);
}

const StepRow* StepsView::rowAt(double x) const {
    const auto distance = [x](const Slot& slot) { return std::abs(slot.x - x); };
    // Among crowded steps, a marked one is what the pointer is after.
    for (const Slot& slot : m_slots)
        if (slot.marked != nullptr && slotWidth() < 3 && distance(slot) <= 3) return slot.marked;
    const auto slot = std::ranges::min_element(m_slots, {}, distance);
    return slot != m_slots.end() &&
                   distance(*slot) <= std::max(slotWidth() * (selection().otherRun() != nullptr ? 0.5 : 1), 4.0)
               ? slot->highest
               : nullptr;
}

void StepsView::clickAt(QPointF position) {
    if (const StepRow* row = rowAt(position.x())) selection().selectStepNumber(row->number);
}

std::optional<Anchor> StepsView::anchorAt(QPointF position) const {
    const StepRow* row = rowAt(position.x());
    if (row == nullptr) return std::nullopt;
    Anchor anchor = anchorIn(selection(), key());
    anchor.step = row->number;
    anchor.height = heightAt(position.y());
    return anchor;
}

std::optional<QPointF> StepsView::placeOf(const Anchor& anchor) const {
    return anchor.step ? std::optional(QPointF(xAt(static_cast<double>(*anchor.step)), yOfHeight(anchor.height)))
                       : std::nullopt;
}

QPointF StepsView::cursorPlace() const {
    const StepRow* row = selection().step();
    return row != nullptr ? QPointF(xAt(numberOf(*row)), yOfHeight(row->peakAllocated)) : area().center();
}

QString StepsView::describeAt(QPointF position) const {
    const auto describeRow = [](const Selection& source, const StepRow& row, const StepOverlay& overlay,
                                const std::string& indent) {
        const RunFacts& facts = source.run()->analysis.facts;
        std::string text = stepNounOf(facts) + " " + std::to_string(row.number);
        if (!remarkOf(row).empty()) text += " (" + std::string(remarkOf(row)) + ")";
        text += figuresOf(row, indent);
        if (const auto& value = overlay.values[static_cast<std::size_t>(&row - source.steps().data())])
            text += "\n" + indent + overlay.label + ": " + overlay.text(*value, facts.lengthUnit);
        if (failedRequestOf(row))
            text += "\n" + indent + "Failed request: " + formatBytes(*row.failure->figures.requested);
        return text;
    };
    const StepRow* row = rowAt(position.x());
    std::string text = row != nullptr ? capitalized(describeRow(selection(), *row, m_overlay, "")) : "";
    const Selection* other = selection().otherRun();
    const StepNumber number = row != nullptr ? row->number : std::llround(valueAt(position.x()));
    if (const StepRow* theirs = other != nullptr ? other->findStep(number + m_offset) : nullptr)
        text += (text.empty() ? "B's " : "\nB's ") + describeRow(*other, *theirs, m_otherOverlay, "    ");
    if (row == nullptr && risk() != nullptr && number > risk()->lastStep) {
        const std::vector<Forecast::Point>& points = risk()->forecast.projection;
        const auto point = std::ranges::min_element(
            points, {}, [&](const auto& each) { return std::abs(each.step - valueAt(position.x())); });
        text = fill("Projected for {step}: a peak of about {usual:1}, from {low:1} to {high:1}",
                    {{"step", Value::step(std::llround(point->step))},
                     {"usual", Bytes::from(point->usual)},
                     {"low", Bytes::from(std::max(0.0, point->low))},
                     {"high", Bytes::from(point->high)}},
                    Wording(selection().run()->analysis.facts));
    }
    if (row == nullptr) return toQt(text);
    if (const Simulated* simulated = selection().whatIf().simulated();
        simulated != nullptr && simulated->steps.contains(row->number))
        text += "\nWhat if: " + formatBytes(simulated->steps.at(row->number).reserved) + " reserved";
    return toQt(text);
}

} // namespace hw
