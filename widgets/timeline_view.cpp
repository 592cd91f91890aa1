#include "widgets/timeline_view.h"

#include "core/model/format.h"
#include "widgets/limit.h"
#include "widgets/theme.h"

#include <QPainter>

namespace hw {
namespace {

constexpr double bandHeight = 18;

double placeOf(EventId event) { return static_cast<double>(indexOf(event)); }

} // namespace

TimelineView::TimelineView(Selection& selection) : PlotView("Timeline", {56, 24, 44, 20}), m_selection(selection) {
    connect(&selection, &Selection::historyChanged, this, &TimelineView::reset);
    connect(&selection, &Selection::momentChanged, this, &TimelineView::follow);
    connect(&selection.historyJob(), &JobRunner::busyChanged, this, [this] {
        if (m_selection.history() == nullptr) reset();
    });
}

void TimelineView::reset() {
    m_columns.clear();
    m_steps.clear();
    m_failures.clear();
    legend().setEntries({});
    setNote({});
    const History* history = m_selection.history();
    if (history == nullptr || history->events().recordedCount() <= 1) {
        setPlaceholder(history == nullptr
                           ? m_selection.whyNoDetails()
                           : "This snapshot has no history. To record one, call "
                             "torch.cuda.memory._record_memory_history(stacks=\"python\") before training.");
        return redraw();
    }
    setPlaceholder({});
    setNote("by event · wheel zooms, drag pans");
    for (const StepSummary& step : m_selection.device()->steps)
        if (step.recording == m_selection.historyId()) m_steps.push_back(&step);
    for (const TracedFailure& failure : m_selection.device()->failures)
        if (failure.state.moment.recording == m_selection.historyId()) m_failures.push_back(failure.state.moment.event);

    const double count = placeOf(history->events().ids().limit);
    setBounds({0, count}, 12);
    const StepRow* row = m_selection.step();
    const auto selected = std::ranges::find(m_steps, row != nullptr ? row->traced : nullptr);
    if (selected == m_steps.end()) return redraw();
    constexpr std::ptrdiff_t stepsShown = 5;
    const auto first = selected - std::min(selected - m_steps.begin(), stepsShown - 1);
    const auto last = first + std::min(m_steps.end() - first, stepsShown) - 1;
    showSpan({first == m_steps.begin() ? 0 : placeOf((*first)->events.first), placeOf((*last)->events.limit)});
}

void TimelineView::follow() {
    const std::optional<Moment> moment = m_selection.moment();
    const Span span = visibleSpan();
    if (!moment || m_selection.history() == nullptr || span.contains(placeOf(moment->event))) return redrawOverlay();
    showSpan({placeOf(moment->event) - span.length() / 2, placeOf(moment->event) + span.length() / 2});
}

double TimelineView::xOf(double event) const {
    return area().left() + (event - visibleSpan().low) / visibleSpan().length() * area().width();
}

QPoint TimelineView::positionOf(EventId event) const {
    return {static_cast<int>(xOf(placeOf(event) + 0.5)), static_cast<int>(area().center().y())};
}

void TimelineView::prepare() {
    m_columns = layoutTimeline(*m_selection.history(), visibleSpan(), static_cast<int>(area().width()));
    Bytes most;
    CategoryBytes present;
    for (const TimelineColumn& column : m_columns) {
        most = std::max({most, column.reserved, m_selection.history()->replay.allocated[column.peak]});
        for (const CategoryName& each : categories) present[each.category] += column.categories[each.category];
    }
    m_top = axisTop(most.real(), limitOf(m_selection));
    setAxis(Side::Left, {0, m_top}, byteTicks(m_top, std::min(8.0, area().height() / 22)), theme::quietInk);
    setAxis(Side::Bottom, visibleSpan(), countTicks(visibleSpan(), area().width() / 110), theme::quietInk);

    std::vector<Legend::Entry> entries;
    for (const CategoryName& each : categories)
        if (present[each.category] > Bytes())
            entries.push_back({Legend::Mark::Square, theme::colourOf(each.category), toQt(each.label)});
    if (m_selection.history()->recording.has.totals)
        entries.push_back({Legend::Mark::Line, theme::quietInk, "Reserved"});
    if (!std::ranges::equal(entries, legend().entries(), {}, &Legend::Entry::text, &Legend::Entry::text))
        legend().setEntries(std::move(entries));
}

void TimelineView::drawSteps(QPainter& painter) const {
    const QString noun = toQt(m_selection.run()->analysis.facts.stepNoun);
    const StepRow* selected = m_selection.step();
    double drawnTo = area().left() - 1;
    const auto first = std::ranges::upper_bound(m_steps, visibleSpan().low, {},
                                                [](const StepSummary* step) { return placeOf(step->events.limit); });
    for (auto each = first; each != m_steps.end() && placeOf((*each)->events.first) < visibleSpan().high; ++each) {
        const StepSummary& step = **each;
        const bool isSelected = selected != nullptr && selected->traced == &step;
        const double left = std::max(area().left(), xOf(placeOf(step.events.first)));
        const double right = std::min(area().right(), xOf(placeOf(step.events.limit)));
        if (right < drawnTo + 1 && !isSelected && !step.failedAt) continue;
        drawnTo = right;
        const QRectF band(left, area().top() - bandHeight - 4, std::max(1.0, right - left - (right - left > 6 ? 2 : 0)),
                          bandHeight);
        painter.fillRect(band, step.failedAt ? theme::failureTint : isSelected ? theme::selected : theme::band);
        painter.setPen(step.failedAt ? theme::failure : isSelected ? theme::accent : theme::quietInk);
        for (const QString& label : {noun + " " + QString::number(step.number), QString::number(step.number)}) {
            if (painter.fontMetrics().horizontalAdvance(label) + 5 > band.width()) continue;
            painter.drawText(band.adjusted(3, 0, 0, 0), Qt::AlignVCenter, label);
            break;
        }
    }
}

void TimelineView::drawFailures(QPainter& painter) const {
    painter.setFont(theme::smallFont(QFont::DemiBold));
    painter.setPen(theme::failure);
    double labelledTo = 0;
    for (const EventId failure : m_failures) {
        if (!visibleSpan().contains(placeOf(failure))) continue;
        const double x = std::round(xOf(placeOf(failure) + 0.5));
        // The mark stops above the curve, whose last spike may be one pixel wide.
        const double level = pixelOf(Side::Left, m_selection.history()->replay.allocated[failure].real());
        painter.fillRect(QRectF(QPointF(x - 1, area().top() - 4), QPointF(x + 1, level)), theme::failure);
        const QRectF label(x + 4, area().top() - 2, painter.fontMetrics().horizontalAdvance("OOM") + 4, bandHeight - 2);
        if (label.left() < labelledTo) continue;
        painter.fillRect(label, theme::paper);
        painter.drawText(label, Qt::AlignCenter, "OOM");
        labelledTo = label.right();
    }
}

void TimelineView::draw(QPainter& painter) const {
    const QRectF plot = area();
    const auto yOf = [&](Bytes bytes) { return std::round(plot.bottom() - bytes.real() / m_top * plot.height()); };
    double x = plot.left();
    double previousLine = m_columns.empty() ? 0 : yOf(m_columns.front().reserved);
    for (const TimelineColumn& column : m_columns) {
        Bytes below;
        for (const CategoryName& each : categories) {
            const double bottom = yOf(below);
            below += column.categories[each.category];
            if (yOf(below) < bottom)
                painter.fillRect(QRectF(x, yOf(below), 1, bottom - yOf(below)), theme::colourOf(each.category));
        }
        const double line = yOf(column.reserved);
        if (column.reserved > Bytes())
            painter.fillRect(QRectF(x, std::min(line, previousLine) - 1, 1, std::abs(line - previousLine) + 1),
                             theme::quietInk);
        previousLine = line;
        ++x;
    }
    if (const auto limit = limitOf(m_selection); limit && limit->bytes <= m_top)
        drawLimit(painter, limit->bytes, limit->label);
    drawFailures(painter);
}

void TimelineView::drawOverlay(QPainter& painter) const {
    drawSteps(painter);
    const std::optional<Moment> moment = m_selection.moment();
    if (!moment || !visibleSpan().contains(placeOf(moment->event))) return;
    const double x = std::round(xOf(placeOf(moment->event) + 0.5));
    if (!std::ranges::binary_search(m_failures, moment->event))
        painter.fillRect(QRectF(x, area().top() - 4, 1, area().height() + 4), theme::accent);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme::accent);
    painter.drawPolygon(QPolygonF({{x - 4, area().top() - 4}, {x + 5, area().top() - 4}, {x + 0.5, area().top() + 3}}));
}

std::optional<EventId> TimelineView::eventAt(double x) const {
    constexpr double reach = 3;
    const double eventsPerPixel = visibleSpan().length() / area().width();
    for (const EventId failure : m_failures)
        if (eventsPerPixel > 0.3 && std::abs(xOf(placeOf(failure) + 0.5) - x) <= reach) return failure;
    const double column = std::floor(x - area().left());
    if (column < 0 || column >= static_cast<double>(m_columns.size())) return std::nullopt;
    return m_columns[static_cast<std::size_t>(column)].peak;
}

void TimelineView::clickAt(QPointF position) {
    const std::optional<EventId> event = eventAt(position.x());
    if (!event) return;
    m_selection.selectMoment({m_selection.historyId(), *event});
    const bool onBand = position.y() < area().top();
    if (onBand && m_selection.step() != nullptr) m_selection.selectNeighbourStep(0);
}

QString TimelineView::describeAt(QPointF position) const {
    const std::optional<EventId> event = eventAt(position.x());
    if (!event) return {};
    const History& history = *m_selection.history();
    std::string text = "Event " + formatCount(static_cast<std::int64_t>(indexOf(*event)));
    if (history.events().action[*event] == Action::OutOfMemory)
        text += ": a request for " + formatBytes(history.events().size[*event]) + " failed";
    if (history.recording.has.totals) text += "\nReserved: " + formatBytes(history.replay.reserved[*event]);
    text += "\nAllocated: " + formatBytes(history.replay.allocated[*event]);
    const CategoryBytes bytes = history.categoryBytesAt(*event);
    for (const CategoryName& each : categories)
        if (bytes[each.category] > Bytes())
            text += "\n    " + std::string(each.label) + ": " + formatBytes(bytes[each.category]);
    return toQt(text);
}

} // namespace hw
