#include "core/model/format.h"
#include "core/output/wording/names.h"
#include "widgets/controls/block_colours.h"
#include "widgets/controls/choice.h"
#include "widgets/controls/limit.h"
#include "widgets/controls/theme.h"
#include "widgets/views/steps/steps_view.h"

#include <QPainter>

namespace hw {

void StepsView::drawBar(QPainter& painter, const Slot& slot, bool ofOtherRun) const {
    const StepRow& row = *slot.highest;
    // Crowded steps of two runs cannot stand side by side, so the second's show only their tops.
    const bool paired = selection().otherRun() != nullptr && slotWidth() >= 5;
    const double width = std::clamp(slotWidth() * (paired            ? 0.38
                                                   : slotWidth() < 3 ? 1
                                                                     : 0.66),
                                    row.failure != nullptr ? 3.0 : 1.0, paired ? 40.0 : 64.0);
    const double left = std::round(slot.x) - std::floor(!paired ? width / 2 : ofOtherRun ? 0 : width);
    const auto between = [&](double low, double high) {
        return QRectF(QPointF(left, std::max(area().top(), pixelOf(Side::Left, high))),
                      QPointF(left + std::ceil(width), pixelOf(Side::Left, low)));
    };
    const QColor own = ofOtherRun ? theme::otherRun : theme::bar;
    const QColor colour = row.failure != nullptr ? theme::failure : own;
    if (ofOtherRun && !paired && row.peakAllocated)
        return painter.fillRect(between(row.peakAllocated->real(), row.peakAllocated->real()).adjusted(0, -1, 0, 1),
                                colour);
    const std::optional<Span> request = m_mostBytes > 0 ? failedRequestOf(row) : std::nullopt;
    if (slot.reserved)
        painter.fillRect(between(0, request ? request->low : slot.reserved->real()), theme::tinted(own, 0.7));
    if (const std::optional<Span> others = request ? othersUnderRequestOf(row) : std::nullopt)
        painter.fillRect(between(others->low, others->high), theme::otherProcesses);
    if (request) drawFailedRequest(painter, between(request->low, request->high));
    if (row.peakAllocated)
        painter.fillRect(between(0, row.peakAllocated->real()), colour);
    else if (row.failure != nullptr)
        painter.fillRect(QRectF(left, area().bottom() - 3, width, 3), colour);
}

void StepsView::drawOverlayLine(QPainter& painter) const {
    const auto pointOf = [this](const Slot& slot, double value) {
        return QPointF(slot.x, pixelOf(Side::Right, value));
    };
    QPolygonF line;
    for (const Slot& slot : m_slots) {
        if (!slot.overlay) continue;
        line.append(pointOf(slot, slot.overlay->high));
        if (m_choice->value() == "spread")
            painter.fillRect(QRectF(line.back(), pointOf(slot, slot.overlay->low))
                                 .adjusted(slotWidth() < 9 ? 0 : -1.5, 0, slotWidth() < 9 ? 1 : 1.5, 0),
                             theme::translucent(theme::length, 0.5));
    }
    painter.setRenderHint(QPainter::Antialiasing, slotWidth() >= 2);
    painter.setPen(QPen(theme::length, 1));
    painter.drawPolyline(line);
    for (const Slot& slot : m_slots) {
        if (!slot.overlay || (slotWidth() < 9 && slot.highest->failure == nullptr)) continue;
        drawMark(painter, Legend::Mark::Dot, theme::length, pointOf(slot, slot.overlay->high));
        if (const std::optional<Tokens> logged = misleadingMaximumOf(*slot.highest);
            logged && selection().otherRun() == nullptr && m_choice->value() == "longest")
            drawMark(painter, Legend::Mark::Ring, theme::length, pointOf(slot, logged->real()));
    }
}

void StepsView::drawOtherOverlayLine(QPainter& painter) const {
    QPolygonF line;
    for (const Slot& slot : m_otherSlots)
        if (slot.overlay) line.append({slot.x, pixelOf(Side::Right, slot.overlay->high)});
    painter.setPen(QPen(theme::length, 1, Qt::DashLine));
    painter.drawPolyline(line);
    if (slotWidth() < 9) return;
    for (const QPointF& point : std::as_const(line)) drawMark(painter, Legend::Mark::Ring, theme::length, point);
}

void StepsView::drawProjection(QPainter& painter, const Risk& risk) const {
    const Forecast& forecast = risk.forecast;
    const auto at = [this](double step, double bytes) {
        return QPointF(xAt(step), pixelOf(Side::Left, std::clamp(bytes, 0.0, 4 * topOfAxis())));
    };
    QPolygonF usual;
    QPolygonF band;
    for (const Forecast::Point& point : forecast.projection) {
        usual.append(at(point.step, point.usual));
        if (point.step < static_cast<double>(selection().steps().back().number) - m_interval) continue;
        band.prepend(at(point.step, point.low) + QPointF(0, 2));
        band.append(at(point.step, point.high) - QPointF(0, 2));
    }
    painter.save();
    painter.setClipRect(area(), Qt::IntersectClip);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme::translucent(theme::risk, 0.3));
    painter.drawPolygon(band);
    painter.setPen(QPen(theme::risk, 1.5, Qt::DashLine));
    painter.drawPolyline(usual);
    // On the line that is drawn, so that the two are read as one.
    const double limit = limitOf(selection()).value_or(Limit{risk.available.real(), {}}).bytes;
    painter.setPen(QPen(theme::risk, 6, Qt::SolidLine, Qt::RoundCap));
    painter.drawLine(at(static_cast<double>(forecast.earliest), limit),
                     at(static_cast<double>(forecast.latest), limit) + QPointF(0.1, 0));
    painter.restore();
}

void StepsView::drawMarks(QPainter& painter) const {
    const Simulated* simulated = selection().whatIf().simulated();
    double markedTo = 0;
    for (const Slot& slot : m_slots) {
        if (simulated != nullptr && simulated->steps.contains(slot.highest->number)) {
            const double half = std::clamp(slotWidth() * 0.45, 0.5, 40.0);
            painter.fillRect(QRectF(slot.x - half,
                                    pixelOf(Side::Left, simulated->steps.at(slot.highest->number).reserved.real()) - 1,
                                    2 * half, 2),
                             theme::simulated);
        }
        if (slot.marked == nullptr || slot.marked->failure != nullptr || slot.x < markedTo) continue;
        drawMark(painter, slot.marked->nearMiss ? Legend::Mark::Triangle : Legend::Mark::Diamond,
                 slot.marked->nearMiss ? theme::warning : theme::length, {slot.x, area().top() - 8});
        markedTo = slot.x + 6;
    }
}

void StepsView::drawCallout(QPainter& painter) const {
    const Analysis& analysis = selection().run()->analysis;
    const std::optional<BlamedSample>& sample = analysis.verdict.sample;
    const auto slot =
        std::ranges::find(m_slots, analysis.failure(), [](const Slot& each) { return each.highest->failure; });
    if (analysis.failure() == nullptr || slot == m_slots.end()) return;
    if (!calloutRow().isEmpty() && !sample) return;
    painter.setFont(theme::smallFont(QFont::DemiBold));
    QString text = toQt(capitalized(std::string(remarkOf(*slot->highest))));
    if (sample) {
        text = toQt(sample->tokens ? formatCount(sample->tokens->count) + " " + analysis.facts.lengthUnit
                                   : "batch " + formatTimes(sample->timesTypical.value_or(1)) + " the usual");
        if (sample->inferred) text += " (inferred)";
        if (!sample->id.empty())
            text = painter.fontMetrics().elidedText(toQt(sampleName(sample->id)), Qt::ElideMiddle, 260) + " · " + text;
    }
    const double width = painter.fontMetrics().horizontalAdvance(text) + 4;
    const QRectF place(std::max(area().left(), std::min(slot->x - (calloutRow().isEmpty() ? width / 2 : width + 8),
                                                        area().right() - width)),
                       area().top() - 20, width, 17);
    painter.fillRect(place.adjusted(-6, 0, 6, 0), theme::paper); // so that it leaves no half of a mark
    painter.setPen(sample ? theme::length : theme::failure);
    painter.drawText(place, Qt::AlignCenter, text);
}

void StepsView::drawListedRuns(QPainter& painter) const {
    painter.setRenderHint(QPainter::Antialiasing);
    for (const auto& [index, run] : listedRuns()) {
        QPolygonF line;
        for (const auto& [step, peak] : run->peaks) {
            const QPointF point(std::clamp(xAt(static_cast<double>(step)), -1e4, 1e4), yOfHeight(peak));
            // The steps that share a pixel are drawn as the highest.
            if (line.isEmpty() || point.x() >= line.back().x() + 1)
                line << point;
            else
                line.back().setY(std::min(line.back().y(), point.y()));
        }
        painter.setPen(QPen(colourOfRank(index), 2));
        painter.drawPolyline(line);
        drawMark(painter, Legend::Mark::Dot, colourOfRank(index), line.back());
    }
}

void StepsView::draw(QPainter& painter) const {
    painter.save();
    painter.setClipRect(area().adjusted(0, -5, 0, 5));
    if (const StepRow* row = isStatic() ? nullptr : selection().step()) {
        const double width = std::clamp(slotWidth(), 5.0, 96.0);
        const QRectF column(xAt(static_cast<double>(row->number)) - width / 2, area().top(), width, area().height());
        painter.fillRect(column, theme::selected);
        painter.fillRect(QRectF(column.left(), area().bottom() + 1, width, 2), theme::accent);
    }
    for (const Slot& slot : m_slots) drawBar(painter, slot, false);
    for (const Slot& slot : m_otherSlots) drawBar(painter, slot, true);
    painter.save();
    drawListedRuns(painter);
    if (m_overlayRange.length() > 0) {
        drawOtherOverlayLine(painter);
        drawOverlayLine(painter);
    }
    painter.restore();
    if (risk() != nullptr) drawProjection(painter, *risk());
    const Simulated* simulated = selection().whatIf().simulated();
    if (simulated != nullptr && simulated->available && !selection().option("whatif.card").isEmpty() &&
        pixelOf(Side::Left, simulated->available->real()) >= area().top())
        drawLevel(painter, pixelOf(Side::Left, simulated->available->real()),
                  toQt("What if: available " + formatBytes(*simulated->available, 1)), theme::simulated,
                  Qt::AlignRight);
    const Analysis& analysis = selection().run()->analysis;
    if (const auto longest = simulated != nullptr ? simulated->longestThatFits : analysis.verdict.longestThatFits;
        longest && m_choice->value() == "longest" && analysis.verdict.sample &&
        selection().device() == analysis.device()) {
        const bool failsInTheMiddle = std::ranges::any_of(m_slots, [this](const Slot& slot) {
            return slot.highest->failure != nullptr && std::abs(slot.x - area().center().x()) < 120;
        });
        drawLevel(painter, pixelOf(Side::Right, longest->real()),
                  toQt("Longest that fits: " + formatCount(longest->count)), theme::length,
                  failsInTheMiddle ? Qt::AlignRight : Qt::AlignHCenter);
    }
    drawOtherLimit(painter);
    if (const auto limit = limitOf(selection()); limit && m_mostBytes > 0 && limit->bytes <= topOfAxis())
        drawLimit(painter, limit->bytes, limit->label);

    painter.restore();
    painter.save();
    drawMarks(painter);
    painter.restore();
    drawCallout(painter);
}

} // namespace hw
