#include "widgets/views/lengths/lengths_view.h"

#include "core/analysis/diagnosis/failure_context.h"
#include "core/model/format.h"
#include "core/output/wording/phrase.h"
#include "widgets/controls/theme.h"
#include "widgets/notes/anchors.h"

#include <QPainter>

namespace hw {
namespace {

std::string countOf(double length) { return formatCount(Tokens::from(length).value_or(Tokens()).count); }
std::string sizeOf(double bytes) { return formatBytes(Bytes::from(bytes).value_or(Bytes()), 1); }

} // namespace

LengthsView::LengthsView(Selection& selection) : PlotView(selection, "lengths", "Memory vs length", {56, 8, 44, 20}) {
    connect(&selection, &Selection::deviceChanged, this, [this] { reset(false); });
    connect(&selection, &Selection::stepsChanged, this, [this] { reset(true); });
    connect(&selection, &Selection::momentChanged, this, &LengthsView::redrawOverlay);
}

void LengthsView::reset(bool keepsZoom) {
    m_fit = fitLengths(selection().steps());
    m_available = availableMemoryOf(selection().run()->analysis, selection().device());
    m_meetsLimitAt = m_available ? m_fit.curve.sizeAt(m_available->real()) : std::nullopt;
    double longest = 1;
    m_top = 1;
    m_otherFit = selection().otherRun() != nullptr ? fitLengths(selection().otherRun()->steps()) : LengthFit();
    if (m_otherFit.measure != m_fit.measure) m_otherFit = {};
    for (const LengthFit* fit : {&m_fit, &m_otherFit})
        for (const LengthFit::Point& point : fit->points)
            std::tie(longest, m_top) = std::pair(std::max(longest, point.length), std::max(m_top, point.bytes));
    // Far beyond the points, a fitted curve says little.
    if (m_meetsLimitAt > 20 * longest) m_meetsLimitAt.reset();
    if (m_meetsLimitAt)
        std::tie(longest, m_top) = std::pair(std::max(longest, *m_meetsLimitAt), std::max(m_top, m_available->real()));
    if (m_available && m_available->real() < 3 * m_top) m_top = std::max(m_top, m_available->real());
    m_top *= 1.1;
    keepsZoom ? moveBounds({0, longest * 1.06}, 10) : setBounds({0, longest * 1.06}, 10);
    restoreSpan();

    using enum Legend::Mark;
    const std::string& unit = selection().run()->analysis.facts.lengthUnit;
    std::vector<Legend::Entry> entries{
        {Dot, theme::bar, selection().otherRun() != nullptr ? "A step's peak in run A" : "A step's peak"}};
    if (!m_otherFit.points.empty()) entries.push_back({Diamond, theme::otherRun, "in run B"});
    for (const bool played : {false, true})
        if (std::ranges::any_of(m_fit.points, [&](const LengthFit::Point& point) {
                return rowOf(point).failure != nullptr && point.playedToEnd == played;
            }))
            entries.push_back({played ? Ring : Dot, theme::failure,
                               played ? "Failed, simulated to its end" : "Failed, as far as it got"});
    if (m_fit.curve.terms.empty())
        entries.push_back({None, {}, "No curve could be fitted to these steps"});
    else
        entries.push_back({Line, theme::length,
                           m_fit.curve.terms.size() > 2
                               ? "Fit: quadratic"
                               : toQt("Fit: " + sizeOf(m_fit.curve.terms[0]) + " + " +
                                      sizeOf(m_fit.curve.terms[1] * 1000) + " for each 1,000")});
    legend().setEntries(m_fit.points.empty() ? std::vector<Legend::Entry>() : entries);
    constexpr std::array measures{"by the longest sample", "by the largest micro-batch (inferred)",
                                  "by the mean length"};
    setNote(m_fit.points.empty() ? "" : measures[static_cast<std::size_t>(m_fit.measure)] + toQt(", in " + unit));
    setPlaceholder(m_fit.points.empty()
                       ? "This needs each step's peak and length. Before each step, call highwater_recorder.step() "
                         "with its lengths, or write them to a file, a line each:\n"
                         "{\"step\": 7, \"sample_id\": \"a1\", \"seq_len\": 812}"
                       : "");
    redraw();
}

void LengthsView::prepare() {
    setAxis(Side::Bottom, visibleSpan(), countTicks(visibleSpan(), area().width() / 90), theme::quietInk);
    setAxis(Side::Left, {0, m_top}, byteTicks(m_top, std::min(8.0, area().height() / 22)), theme::quietInk);
}

QPointF LengthsView::positionOf(const LengthFit::Point& point) const {
    return {xAt(point.length), area().bottom() - point.bytes / m_top * area().height()};
}

void LengthsView::drawFit(QPainter& painter) const {
    QPolygonF curve;
    for (int x = 0; x <= static_cast<int>(area().width()); x += 4)
        curve.append({area().left() + x,
                      pixelOf(Side::Left, std::clamp(m_fit.curve.at(valueAt(area().left() + x)), -m_top, 2 * m_top))});
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(theme::length, 1.2));
    painter.drawPolyline(curve);
    if (!m_meetsLimitAt) return;
    const QPointF meeting(xAt(*m_meetsLimitAt), pixelOf(Side::Left, m_available->real()));
    painter.setPen(QPen(theme::length, 1, Qt::DotLine));
    painter.drawLine(meeting, QPointF(meeting.x(), area().bottom()));
    const std::optional<Tokens> simulated = selection().run()->analysis.verdict.longestThatFits;
    const bool farOut = *m_meetsLimitAt > 3 * std::ranges::max(m_fit.points, {}, &LengthFit::Point::length).length;
    std::string text =
        "Full near " + countOf(*m_meetsLimitAt) + (farOut ? " (rough: far beyond these steps)" : " (fitted)");
    if (simulated && m_fit.measure == LengthFit::Measure::Longest &&
        selection().device() == selection().run()->analysis.device())
        text += "; with fragmentation, at " + formatCount(simulated->count) + " (simulated)";
    const double width = painter.fontMetrics().horizontalAdvance(toQt(text)) + 10;
    painter.drawText(QRectF(meeting.x() + width > area().right() ? meeting.x() - width : meeting.x(),
                            area().bottom() - 17, width, 16),
                     Qt::AlignCenter, toQt(text));
}

void LengthsView::draw(QPainter& painter) const {
    painter.setClipRect(area().adjusted(-4, -4, 4, 4));
    if (m_available && m_available->real() <= m_top)
        drawLimit(painter, m_available->real(), toQt("Available to PyTorch " + formatBytes(*m_available, 1)));
    if (!m_fit.curve.terms.empty()) drawFit(painter);
    drawOtherLimit(painter);
    std::set<std::pair<int, int>> drawn;
    for (const LengthFit::Point& point : m_otherFit.points)
        if (const QPointF at = positionOf(point); drawn.emplace(qRound(at.x() / 2), qRound(at.y() / 2)).second)
            drawMark(painter, Legend::Mark::Diamond,
                     selection().otherRun()->steps()[point.row].failure != nullptr ? theme::failure : theme::otherRun,
                     at);
    drawn.clear();
    for (const LengthFit::Point& point : m_fit.points) {
        const QPointF at = positionOf(point);
        const bool failed = rowOf(point).failure != nullptr;
        if (visibleSpan().contains(point.length) &&
            (drawn.emplace(qRound(at.x() / 2), qRound(at.y() / 2)).second || failed))
            drawMark(painter, point.playedToEnd ? Legend::Mark::Ring : Legend::Mark::Dot,
                     failed ? theme::failure : theme::bar, at);
    }
}

void LengthsView::drawOverlay(QPainter& painter) const {
    const auto place = selection().step() != nullptr ? placeOf({.step = selection().step()->number}) : std::nullopt;
    if (!place || !area().contains(*place)) return;
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(theme::accent, 2));
    painter.drawEllipse(*place, 7, 7);
}

const LengthFit::Point* LengthsView::pointNear(QPointF position, double reach) const {
    const auto distance = [&](const LengthFit::Point& point) {
        return (positionOf(point) - position).manhattanLength();
    };
    const auto nearest = std::ranges::min_element(m_fit.points, {}, distance);
    return nearest != m_fit.points.end() && distance(*nearest) <= reach ? &*nearest : nullptr;
}

void LengthsView::clickAt(QPointF position) {
    if (const LengthFit::Point* point = pointNear(position, 16)) selection().selectStep(point->row);
}

std::optional<Anchor> LengthsView::anchorAt(QPointF position) const {
    const LengthFit::Point* point = pointNear(position, area().width());
    if (point == nullptr) return std::nullopt;
    Anchor anchor = anchorIn(selection(), key());
    anchor.step = rowOf(*point).number;
    return anchor;
}

std::optional<QPointF> LengthsView::placeOf(const Anchor& anchor) const {
    const auto point = std::ranges::find(m_fit.points, anchor.step,
                                         [this](const LengthFit::Point& each) { return rowOf(each).number; });
    return point == m_fit.points.end() ? std::nullopt : std::optional(positionOf(*point));
}

QPointF LengthsView::cursorPlace() const {
    return placeOf({.step = selection().step() != nullptr ? std::optional(selection().step()->number) : std::nullopt})
        .value_or(area().center());
}

QString LengthsView::describeAt(QPointF position) const {
    const LengthFit::Point* point = pointNear(position, 16);
    if (point == nullptr) return {};
    const RunFacts& facts = selection().run()->analysis.facts;
    return toQt(capitalized(stepNounOf(facts)) + " " + std::to_string(rowOf(*point).number) + "\n" +
                countOf(point->length) + " " + facts.lengthUnit + "\n" +
                (point->playedToEnd ? "Would have needed " : "Peak allocated: ") + sizeOf(point->bytes));
}

} // namespace hw
