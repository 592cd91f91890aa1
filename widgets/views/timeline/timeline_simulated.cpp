#include "core/model/format.h"
#include "widgets/controls/block_colours.h"
#include "widgets/controls/theme.h"
#include "widgets/views/timeline/timeline_view.h"

#include <QPainter>

#include <ranges>

// What the timeline draws beyond the trace: the failed request, the rest of its step, and the step with a fix.
namespace hw {

const TracedFailure* TimelineView::failureHere() const {
    const TracedFailure* failure = selection().device()->decidingFailure();
    return failure != nullptr && failure->state.moment.recording == selection().historyId() ? failure : nullptr;
}

EventRange TimelineView::eventsAround(EventId event, std::ptrdiff_t stepsBefore) const {
    const auto step = std::ranges::find(m_steps, stepHolding(event));
    if (step == m_steps.end()) return history().events().ids();
    const auto first = step - std::min(step - m_steps.begin(), stepsBefore);
    return {first == m_steps.begin() ? startOfRecording : (*first)->events.first, (*step)->events.limit};
}

/// The room is kept from the start, so that nothing moves when the simulation arrives.
Span TimelineView::spanOfRest() const {
    const TracedFailure* failure = failureHere();
    const std::optional<Remedies>& remedies = selection().device()->remedies;
    if (failure == nullptr) return {0, 0};
    const EventId event = failure->state.moment.event;
    const double end = m_axis->startOf(after(event));
    const double shown = end - m_axis->startOf(opensOnAll() ? startOfRecording : eventsAround(event, 1).first);
    return {end, end + shown * (remedies && remedies->wholeStep && !opensOnAll() ? 0.4 : 0.04)};
}

std::vector<TimelineView::Outline> TimelineView::outlines() const {
    std::vector<Outline> found;
    const Span rest = spanOfRest();
    const StepOutline& ofRest = selection().whatIf().restOfFailedStep();
    if (rest.length() > 0 && !ofRest.levels.empty() && !opensOnAll())
        found.push_back({ofRest.levels, rest, QPen(theme::ink, 0, Qt::DotLine),
                         toQt("The rest of the step (simulated): " + formatBytes(std::ranges::max(ofRest.levels), 1))});
    const Simulated* simulated = selection().whatIf().simulated();
    if (simulated == nullptr || simulated->outline.levels.empty()) return found;
    const EventRange events = simulated->outline.events;
    const bool hasFailed = rest.length() > 0 && events.contains(failureHere()->state.moment.event);
    found.push_back({simulated->outline.levels,
                     {m_axis->startOf(events.first), hasFailed ? rest.high : m_axis->startOf(events.limit)},
                     QPen(theme::simulated, 2),
                     toQt((selection().whatIf().chosenFix() ? "With this fix: " : "What if: ") +
                          formatBytes(simulated->memoryNeeded, 1) + (simulated->changed ? "" : " allocated"))});
    return found;
}

double TimelineView::highestSimulated(double most) const {
    const TracedFailure* failure = failureHere();
    // What lies far above the trace is cut off, and its label has the figure.
    double highest = 0;
    if (failure != nullptr && visibleSpan().contains(m_axis->middleOf(failure->state.moment.event))) {
        highest = std::min((failure->state.allocated + failure->requested).real(), 2 * most);
        if (m_blame && !m_blame->isOfBlocks())
            highest = std::max(highest, selection().run()->analysis.budget.capacity.value_or(Bytes()).real());
    }
    for (const Outline& outline : outlines())
        if (outline.span.low < visibleSpan().high && outline.span.high > visibleSpan().low)
            highest = std::max(highest, std::min(std::ranges::max(outline.levels).real(), 1.6 * most));
    return highest;
}

void TimelineView::drawLabel(QPainter& painter, const QString& text, QColor colour, QPointF end,
                             std::vector<QRectF>& taken) const {
    painter.setFont(theme::smallFont(QFont::DemiBold));
    QRectF box(0, 0, painter.fontMetrics().horizontalAdvance(text) + 6, 16);
    box.moveBottomRight(end);
    box.moveLeft(std::max(area().left(), std::min(box.left(), area().right() - box.width())));
    box.moveTop(std::max(area().top(), std::min(box.top(), area().bottom() - box.height())));
    while (std::ranges::any_of(taken, [&box](const QRectF& other) { return other.intersects(box); }))
        box.translate(0, 4);
    taken.push_back(box);
    painter.fillRect(box, theme::translucent(theme::paper, 0.85));
    painter.setPen(colour);
    painter.drawText(box, Qt::AlignCenter, text);
}

void TimelineView::drawSimulated(QPainter& painter) const {
    const auto yOf = [this](Bytes bytes) {
        return std::clamp(pixelOf(Side::Left, bytes.real()), area().top() - 4, 1e4);
    };
    std::vector<QRectF> taken;
    constexpr double rowOfMarks = 12;
    if (m_index && !(m_index->retries.empty() && m_index->flushes.empty()))
        taken.emplace_back(area().topLeft(), QSizeF(area().width(), rowOfMarks));
    std::vector<std::function<void()>> labels;
    const TracedFailure* failure = failureHere();
    if (failure != nullptr && visibleSpan().contains(m_axis->middleOf(failure->state.moment.event))) {
        const EventId event = failure->state.moment.event;
        const Bytes held = history().replay.allocated[event];
        const double left = std::round(xAt(m_axis->startOf(event)));
        const QRectF request(QPointF(left, yOf(held + failure->requested)),
                             QPointF(std::max(left + 5, xAt(m_axis->startOf(after(event)))), yOf(held)));
        drawFailedRequest(painter, request);
        labels.emplace_back([&, request] {
            drawLabel(painter, toQt("Failed request, " + formatBytes(failure->requested, 1)), theme::failure,
                      {request.left() - 3, std::min(request.center().y() + 8, request.bottom())}, taken);
        });
    }
    const std::vector<Outline> all = outlines();
    painter.setRenderHint(QPainter::Antialiasing, false);
    for (const Outline& outline : all) {
        QPolygonF line;
        const double stride = outline.span.length() / static_cast<double>(outline.levels.size());
        double place = outline.span.low;
        for (const Bytes level : outline.levels) {
            const QPointF end(std::clamp(xAt(place + stride), -1e4, 1e4), yOf(level));
            if (!line.isEmpty() && std::abs(line.back().y() - end.y()) < 0.01)
                line.back() = end;
            else
                line << QPointF(std::clamp(xAt(place), -1e4, 1e4), end.y()) << end;
            place += stride;
        }
        painter.setPen(outline.pen);
        painter.drawPolyline(line);
        if (const QRectF box = line.boundingRect(); box.right() > area().left() && box.left() < area().right())
            labels.emplace_back([&, peak = *std::ranges::min_element(line | std::views::reverse, {}, &QPointF::y)] {
                const double width = QFontMetrics(theme::smallFont(QFont::DemiBold)).horizontalAdvance(outline.label);
                drawLabel(painter, outline.label, outline.pen.color(), peak + QPointF(width + 10, 8), taken);
            });
    }
    for (const auto& label : labels) label();
    painter.setFont(theme::smallFont());
}

} // namespace hw
