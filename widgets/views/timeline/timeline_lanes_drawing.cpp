#include "core/output/wording/phrase.h"
#include "core/text/pattern.h"
#include "widgets/controls/theme.h"
#include "widgets/views/timeline/timeline_view.h"

#include <QPainter>

// The rows above the timeline: steps, phases, layers and annotations.
namespace hw {
namespace {

constexpr int stepRowHeight = 16;
constexpr int laneHeight = 14;

} // namespace

void TimelineView::arrangeLanes() {
    m_lanes.clear();
    // A row takes its space only if some band in view is wide enough for its label, and says something new.
    const EventRange shown = m_axis->eventsIn(visibleSpan());
    const auto add = [&](const char* name, const Lane& lane) {
        static const Pattern repeats = R"(^(?:step \d+|phase (?:forward|backward|optimizer))$)";
        const double narrowest = visibleSpan().length() / std::max(1, width()) * (&lane == &m_layers ? 8 : 44);
        for (auto band = std::ranges::upper_bound(lane, shown.first, {},
                                                  [](const LaneBand& each) { return each.events.limit; });
             band != lane.end() && band->events.first < shown.limit;) {
            const double start = m_axis->startOf(band->events.first);
            if (m_axis->startOf(band->events.limit) - start >= narrowest && !repeats.foundIn(band->name))
                return m_lanes.push_back({name, &lane});
            // No band that ends before this can be wide enough.
            const EventId reach = m_axis->eventsIn({start + narrowest, start + narrowest}).first;
            band = std::ranges::lower_bound(band + 1, lane.end(), reach, {},
                                            [](const LaneBand& each) { return each.events.limit; });
        }
    };
    if (m_index) add("phase", m_index->phases);
    add("layer", m_layers);
    if (m_index && selection().option("timeline.scopes") != "hidden")
        for (const Lane& lane : m_index->annotations) add("scope", lane);
    const int left = visibleHeights().length() * 20 < visibleHeights().high ? 90
                     : visibleHeights().low > 0                             ? 66
                                                                            : 56; // for decimals
    setMargins({left, (m_steps.empty() ? 0 : stepRowHeight + 1) + laneHeight * static_cast<int>(m_lanes.size()) + 4, 36,
                20 + (isStatic() ? 0 : overviewHeight)});
}

double TimelineView::topOfLane(std::size_t lane) const {
    return area().top() - 4 - laneHeight * static_cast<double>(m_lanes.size() - lane);
}

std::pair<const char*, const LaneBand*> TimelineView::laneBandAt(QPointF position) const {
    const std::optional<EventId> event = eventAt(position.x());
    for (std::size_t lane = 0; lane < m_lanes.size() && event; ++lane)
        if (position.y() >= topOfLane(lane) && position.y() < topOfLane(lane + 1))
            return {m_lanes[lane].name, bandAt(*m_lanes[lane].bands, *event)};
    return {};
}

void TimelineView::drawLanes(QPainter& painter) const {
    painter.setFont(theme::font(10));
    painter.setPen(theme::quietInk);
    const QFontMetrics metrics = painter.fontMetrics();
    const QColor fill = theme::band;
    const QRectF plot = area();
    std::vector<std::pair<QRectF, QString>> numbers;
    double numberedTo = 0;
    for (std::size_t lane = 0; lane < m_lanes.size(); ++lane) {
        const double top = topOfLane(lane);
        painter.drawText(QRectF(0, top, plot.left() - 5, laneHeight - 1), Qt::AlignRight | Qt::AlignVCenter,
                         m_lanes[lane].name);
        // A column shows the band of its highest event. Bands too narrow to tell apart are drawn as one.
        std::optional<QRectF> crowd;
        for (std::size_t first = 0, limit = 1; first < m_columns.size(); first = limit++) {
            const LaneBand* band = bandAt(*m_lanes[lane].bands, m_columns[first].peak);
            while (band != nullptr && limit < m_columns.size() && m_columns[limit].peak < band->events.limit) ++limit;
            const QRectF rect(plot.left() + static_cast<double>(first), top, static_cast<double>(limit - first),
                              laneHeight - 1);
            const bool isNarrow = band != nullptr && rect.width() < 4;
            if (isNarrow) crowd = crowd ? *crowd | rect : rect;
            if (crowd && (!isNarrow || limit == m_columns.size()))
                painter.fillRect(*std::exchange(crowd, std::nullopt), fill);
            if (band == nullptr || isNarrow) continue;
            painter.fillRect(rect.adjusted(0, 0, -1, 0), fill);
            // A number may reach into the next layer's band, which then goes without its own.
            if (m_lanes[lane].bands == &m_layers) {
                if (rect.width() >= 6 && rect.left() >= numberedTo) {
                    numbers.emplace_back(rect.translated(1, 0), toQt(band->name));
                    numberedTo = rect.left() + metrics.horizontalAdvance(numbers.back().second) + 2;
                }
                continue;
            }
            if (rect.width() < 9) continue;
            QString name = toQt(band->name);
            const int space = static_cast<int>(rect.width()) - 2;
            // "Optimizer.zero_grad#AdamW.zero_grad"
            if (metrics.horizontalAdvance(name) > space && name.contains('#'))
                name = name.section('#', 0, 0).section('.', -1);
            if (metrics.horizontalAdvance(name) <= space || space > 40)
                painter.drawText(rect.adjusted(1, 0, 0, 0), Qt::AlignVCenter,
                                 metrics.elidedText(name, Qt::ElideRight, space + 1));
        }
    }
    for (const auto& [rect, number] : numbers) painter.drawText(rect, Qt::AlignVCenter | Qt::TextDontClip, number);
    painter.setFont(theme::smallFont());
}

void TimelineView::drawSteps(QPainter& painter) const {
    const QString noun = toQt(stepNounOf(selection().run()->analysis.facts));
    const StepRow* selected = selection().step();
    double drawnTo = area().left() - 1;
    const auto first = std::ranges::upper_bound(m_steps, m_columns.front().events.first, {},
                                                [](const StepSummary* step) { return step->events.limit; });
    for (auto each = first; each != m_steps.end() && (*each)->events.first < m_columns.back().events.limit; ++each) {
        const StepSummary& step = **each;
        const bool isSelected = selected != nullptr && selected->traced == &step;
        const double left = std::max(area().left(), xAt(m_axis->startOf(step.events.first)));
        const double right = std::min(area().right(), xAt(m_axis->startOf(step.events.limit)));
        if (right < drawnTo + 1 && !isSelected && !step.failedAt) continue;
        drawnTo = right;
        const QRectF band(left, topOfLane(0) - stepRowHeight - 1,
                          std::max(1.0, right - left - (right - left > 6 ? 2 : 0)), stepRowHeight);
        painter.fillRect(band, step.failedAt ? theme::failureTint : isSelected ? theme::selected : theme::band);
        painter.setPen(step.failedAt ? theme::failure : isSelected ? theme::accent : theme::quietInk);
        for (const QString& label : {noun + " " + QString::number(step.number), QString::number(step.number)}) {
            if (band.width() < 10 || painter.fontMetrics().horizontalAdvance(label) + 5 > band.width()) continue;
            painter.drawText(band.adjusted(3, 0, 0, 0), Qt::AlignVCenter, label);
            break;
        }
    }
}

} // namespace hw
