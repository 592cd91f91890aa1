#include "widgets/steps_view.h"

#include "core/model/format.h"
#include "widgets/limit.h"
#include "widgets/theme.h"

#include <QPainter>

namespace hw {
namespace {

std::optional<Bytes> barOf(const StepRow& row) { return row.peakAllocated ? row.peakAllocated : row.peakReserved; }

/// A failed request lies on top of all that was taken: the allocated bytes, the cache, and what others held.
std::optional<Span> requestOf(const StepRow& row) {
    if (row.failure == nullptr || !row.failure->figures.requested || !row.failure->figures.allocated)
        return std::nullopt;
    const double taken = budgetAt(*row.failure).used().real();
    return Span{taken, taken + row.failure->figures.requested->real()};
}

/// The longest sample, or the mean where a log has no more.
std::optional<Tokens> lengthOf(const StepRow& row, bool mean) {
    return mean && row.logged != nullptr ? row.logged->meanLength : row.longest;
}

/// A logged maximum that is far from the whole truth.
std::optional<Tokens> misleadingMaximum(const StepRow& row) {
    const bool misleads = row.logged != nullptr && row.logged->longestPart && row.longest &&
                          *row.longest / *row.logged->longestPart >= 1.5;
    return misleads ? row.logged->longestPart : std::nullopt;
}

} // namespace

StepsView::StepsView(Selection& selection) : PlotView("Steps", {56, 20, 44, 20}), m_selection(selection) {
    connect(&selection, &Selection::deviceChanged, this, &StepsView::reset);
    connect(&selection, &Selection::momentChanged, this, &StepsView::follow);
}

void StepsView::reset() {
    const std::span<const StepRow> rows = m_selection.steps();
    const Analysis& analysis = m_selection.run()->analysis;
    m_slots.clear();
    m_mostBytes = m_mostTokens = 0;
    m_meanLengths = std::ranges::none_of(rows, [](const StepRow& row) { return row.longest.has_value(); });
    std::vector<double> gaps;
    for (const StepRow& row : rows) {
        const double held = barOf(row).value_or(Bytes()).real();
        // An absurd request would flatten all else.
        m_mostBytes = std::max({m_mostBytes, held, std::min(requestOf(row).value_or(Span{0, 0}).high, 4 * held)});
        m_mostTokens = std::max(m_mostTokens, lengthOf(row, m_meanLengths).value_or(Tokens()).real());
        if (&row != rows.data()) gaps.push_back(static_cast<double>(row.number - (&row - 1)->number));
    }
    m_interval = gaps.empty() ? 1 : median(gaps);

    using enum Legend::Mark;
    std::vector<Legend::Entry> entries;
    const auto any = [&](auto test) { return std::ranges::any_of(rows, test); };
    const QString measure = any([](const StepRow& row) { return row.peakAllocated && row.failure == nullptr; })
                                ? "Peak allocated"
                                : "Peak reserved";
    if (any([](const StepRow& row) { return row.traced != nullptr && row.failure == nullptr; }))
        entries.push_back({Square, theme::bar, measure});
    if (any([](const StepRow& row) { return row.traced == nullptr && barOf(row) && row.failure == nullptr; }))
        entries.push_back(
            {Square, theme::mixed,
             measure +
                 (any([](const StepRow& row) { return row.logged != nullptr && row.logged->peaksSinceStart; })
                      ? " so far"
                      : "") +
                 ", from the log"});
    if (any([](const StepRow& row) { return row.failure != nullptr; }))
        entries.push_back({Square, theme::failure, "Failed"});
    if (any([](const StepRow& row) { return requestOf(row).has_value(); }))
        entries.insert(entries.end(), {{Square, theme::outside, "Cached or outside PyTorch"},
                                       {DashedBox, theme::failure, "Failed request"}});
    if (m_mostTokens > 0)
        entries.push_back({Dot, theme::length, m_meanLengths ? "Mean length, in tokens" : "Longest sample, in tokens"});
    if (const auto misled =
            std::ranges::find_if(rows, [](const StepRow& row) { return misleadingMaximum(row).has_value(); });
        misled != rows.end())
        entries.push_back({Ring, theme::length, toQt(misled->logged->longestPartName)});
    legend().setEntries(std::move(entries));

    setTitle(toQt(capitalized(analysis.facts.stepNoun)) + "s");
    const DeviceDigest* device = m_selection.device();
    setNote(device != nullptr && !device->stepsFoundBy.empty() ? toQt("found by " + device->stepsFoundBy)
            : rows.empty()                                     ? ""
                                                               : "from the log");
    if (rows.empty())
        setPlaceholder("No steps were found. File › Steps and columns lets you say what marks them.");
    else
        setPlaceholder(m_mostBytes == 0 && m_mostTokens == 0
                           ? toQt("The log has " + counted(rows.size(), analysis.facts.stepNoun) +
                                  ", but neither memory figures nor lengths for them.")
                           : "");
    if (!rows.empty()) {
        constexpr double fewestSlots = 7;
        const double spare = std::max(0.0, fewestSlots - static_cast<double>(rows.size())) / 2 + 0.6;
        setBounds({static_cast<double>(rows.front().number) - spare * m_interval,
                   static_cast<double>(rows.back().number) + spare * m_interval},
                  5 * m_interval);
    }
    redraw();
}

void StepsView::follow() {
    const StepRow* row = m_selection.step();
    const Span span = visibleSpan();
    const double number = row != nullptr ? static_cast<double>(row->number) : span.low;
    showSpan(span.contains(number) ? span : Span{number - span.length() / 2, number + span.length() / 2});
}

double StepsView::xOf(const StepRow& row) const {
    return area().left() +
           (static_cast<double>(row.number) - visibleSpan().low) / visibleSpan().length() * area().width();
}

double StepsView::slotWidth() const { return area().width() * m_interval / visibleSpan().length(); }

QPoint StepsView::positionOf(StepNumber step) const {
    return QPointF(xOf({.number = step}), area().center().y()).toPoint();
}

void StepsView::prepare() {
    const std::span<const StepRow> rows = m_selection.steps();
    const Span span = visibleSpan();
    m_slots.clear();
    const auto weight = [](const StepRow* row) { return std::pair(row->failure != nullptr, barOf(*row)); };
    const auto number = [](const StepRow& row) { return static_cast<double>(row.number); };
    for (auto row = std::ranges::lower_bound(rows, span.low, {}, number);
         row != rows.end() && number(*row) <= span.high; ++row) {
        if (m_slots.empty() || xOf(*row) - m_slots.back().x >= 1) m_slots.push_back({xOf(*row), &*row, &*row});
        Slot& slot = m_slots.back();
        if (weight(&*row) > weight(slot.highest)) slot.highest = &*row;
        if (lengthOf(*row, m_meanLengths) > lengthOf(*slot.longest, m_meanLengths)) slot.longest = &*row;
    }

    std::vector<Tick> numbers;
    const double labelWidth = 24 + 8 * std::log10(std::max(1.0, span.high));
    for (const double value : roundValues(span, area().width() / labelWidth))
        if (value >= number(rows.front()) && value <= number(rows.back()))
            numbers.push_back({value, std::to_string(std::llround(value))});
    setAxis(Side::Bottom, span, numbers, theme::quietInk);
    const double ticks = std::min(8.0, area().height() / 22);
    const double top = axisTop(m_mostBytes, limitOf(m_selection));
    if (m_mostBytes > 0) setAxis(Side::Left, {0, top}, byteTicks(top, ticks), theme::quietInk);
    if (m_mostTokens > 0)
        setAxis(Side::Right, {0, m_mostTokens * 1.04}, tokenTicks(m_mostTokens * 1.04, ticks), theme::length);
}

void StepsView::drawBar(QPainter& painter, const Slot& slot) const {
    const StepRow& row = *slot.highest;
    const double width = std::clamp(slotWidth() * 0.66, row.failure != nullptr ? 3.0 : 1.0, 64.0);
    const auto between = [&](double low, double high) {
        return QRectF(QPointF(std::round(slot.x - width / 2), std::max(area().top(), pixelOf(Side::Left, high))),
                      QPointF(std::round(slot.x + width / 2), pixelOf(Side::Left, low)));
    };
    if (const std::optional<Span> request = requestOf(row)) {
        painter.fillRect(between(0, request->low), theme::outside);
        drawFailedRequest(painter, between(request->low, request->high));
    }
    const QColor colour = row.failure != nullptr ? theme::failure : row.traced != nullptr ? theme::bar : theme::mixed;
    if (barOf(row))
        painter.fillRect(between(0, barOf(row)->real()), colour);
    else if (row.failure != nullptr)
        painter.fillRect(QRectF(slot.x - width / 2, area().bottom() - 3, width, 3), colour);
}

void StepsView::drawLengths(QPainter& painter) const {
    const auto pointOf = [this](const Slot& slot, Tokens tokens) {
        return QPointF(slot.x, pixelOf(Side::Right, tokens.real()));
    };
    QPolygonF line;
    for (const Slot& slot : m_slots)
        if (const std::optional<Tokens> length = lengthOf(*slot.longest, m_meanLengths))
            line.append(pointOf(slot, *length));
    painter.setRenderHint(QPainter::Antialiasing, slotWidth() >= 2);
    painter.setPen(QPen(theme::length, 1));
    painter.drawPolyline(line);
    painter.setRenderHint(QPainter::Antialiasing);
    for (const Slot& slot : m_slots) {
        const std::optional<Tokens> length = lengthOf(*slot.longest, m_meanLengths);
        if (!length || (slotWidth() < 9 && slot.longest->failure == nullptr)) continue;
        painter.setPen(QPen(theme::paper, 1));
        painter.setBrush(theme::length);
        painter.drawEllipse(pointOf(slot, *length), 4, 4);
        if (const std::optional<Tokens> logged = misleadingMaximum(*slot.longest)) {
            painter.setPen(QPen(theme::length, 1.5));
            painter.setBrush(theme::paper);
            painter.drawEllipse(pointOf(slot, *logged), 3.5, 3.5);
        }
    }
}

void StepsView::drawCallout(QPainter& painter) const {
    const Analysis& analysis = m_selection.run()->analysis;
    const std::optional<BlamedSample>& sample = analysis.verdict.sample;
    const auto slot =
        std::ranges::find(m_slots, analysis.failure(), [](const Slot& each) { return each.highest->failure; });
    if (!sample || slot == m_slots.end()) return;
    QString text = toQt(sample->tokens ? formatTokens(*sample->tokens)
                                       : "batch " + formatTimes(sample->timesTypical.value_or(1)) + " the usual");
    if (sample->inferred) text += " (inferred)";
    painter.setFont(theme::smallFont(QFont::DemiBold));
    if (!sample->id.empty())
        text = painter.fontMetrics().elidedText(toQt(sample->name()), Qt::ElideMiddle, 260) + " · " + text;
    const double width = painter.fontMetrics().horizontalAdvance(text) + 2;
    painter.setPen(theme::length);
    painter.drawText(QRectF(std::max(area().left(), std::min(slot->x - width / 2, area().right() - width)), 0, width,
                            area().top() - 2),
                     Qt::AlignCenter, text);
}

void StepsView::draw(QPainter& painter) const {
    painter.save();
    painter.setClipRect(area().adjusted(0, -5, 0, 5));
    if (const StepRow* row = m_selection.step()) {
        const double width = std::clamp(slotWidth(), 5.0, 96.0);
        painter.fillRect(QRectF(xOf(*row) - width / 2, area().top(), width, area().height()), theme::selected);
    }
    for (const Slot& slot : m_slots) drawBar(painter, slot);
    if (const auto limit = limitOf(m_selection);
        limit && m_mostBytes > 0 && limit->bytes <= axisTop(m_mostBytes, limit))
        drawLimit(painter, limit->bytes, limit->label);
    drawLengths(painter);
    painter.restore();
    drawCallout(painter);
}

const StepRow* StepsView::rowAt(double x) const {
    const auto distance = [x](const Slot& slot) { return std::abs(slot.x - x); };
    const auto slot = std::ranges::min_element(m_slots, {}, distance);
    return slot != m_slots.end() && distance(*slot) <= std::max(slotWidth(), 4.0) ? slot->highest : nullptr;
}

void StepsView::clickAt(QPointF position) {
    if (const StepRow* row = rowAt(position.x()))
        m_selection.selectStep(static_cast<std::size_t>(row - m_selection.steps().data()));
}

QString StepsView::describeAt(QPointF position) const {
    const StepRow* row = rowAt(position.x());
    if (row == nullptr) return {};
    std::string text = capitalized(m_selection.run()->analysis.facts.stepNoun) + " " + std::to_string(row->number);
    if (!row->remark().empty()) text += " (" + std::string(row->remark()) + ")";
    if (row->peakAllocated) text += "\nPeak allocated: " + formatBytes(*row->peakAllocated);
    if (row->peakReserved) text += "\nPeak reserved: " + formatBytes(*row->peakReserved);
    if (row->longest) text += "\nLongest sample: " + formatTokens(*row->longest);
    if (row->logged != nullptr && row->logged->meanLength)
        text += "\nMean length: " + formatTokens(*row->logged->meanLength);
    if (requestOf(*row)) text += "\nFailed request: " + formatBytes(*row->failure->figures.requested);
    return toQt(text);
}

} // namespace hw
