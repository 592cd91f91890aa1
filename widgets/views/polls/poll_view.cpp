#include "widgets/views/polls/poll_view.h"

#include "core/model/format.h"
#include "widgets/controls/limit.h"
#include "widgets/controls/theme.h"

#include <QDateTime>
#include <QPainter>

namespace hw {
namespace {

/// The stamp is already by the writer's clock, so it is shown without conversion.
std::string clockOf(Time time) {
    return QDateTime::fromMSecsSinceEpoch(time.count() / 1000).toUTC().toString("HH:mm:ss").toStdString();
}

} // namespace

PollView::PollView(Selection& selection) : PlotView(selection, "polls", "In use on the GPU", {56, 8, 44, 20}) {
    setNote("polled by nvidia-smi, for all processes");
    connect(&selection, &Selection::deviceChanged, this, [this] { reset(false); });
    connect(&selection, &Selection::stepsChanged, this, [this] { reset(true); });
}

void PollView::reset(bool keepsZoom) {
    setPlaceholder(devices().empty() ? "This needs a log of nvidia-smi, such as from nvidia-smi "
                                       "--query-gpu=timestamp,index,memory.used --format=csv -l 1"
                                     : "");
    if (devices().empty()) return redraw();
    const auto fullest = std::ranges::max_element(devices(), {}, [](const auto& entry) { return entry.second.peak(); });
    m_fullest = fullest->first;
    m_top = axisTop(fullest->second.peak().real(), limitOf(selection()));
    std::vector<Legend::Entry> entries{{Legend::Mark::Line, theme::ink, QString("GPU %1, the fullest").arg(m_fullest)}};
    if (devices().size() > 1) entries.push_back({Legend::Mark::Line, theme::bar, "The other GPUs"});
    legend().setEntries(std::move(entries));
    const Span polls{0, static_cast<double>(fullest->second.polls.size())};
    keepsZoom ? moveBounds(polls, 10) : setBounds(polls, 10);
    redraw();
}

void PollView::prepare() {
    const std::vector<PolledDevice::Poll>& polls = devices().at(m_fullest).polls;
    std::vector<AxisTick> ticks = countTicks(visibleSpan(), area().width() / 110);
    std::erase_if(ticks, [&](const AxisTick& tick) { return tick.value >= static_cast<double>(polls.size()); });
    for (AxisTick& tick : ticks)
        if (const std::optional<Time> time = polls[static_cast<std::size_t>(tick.value)].time)
            tick.label = clockOf(*time);
    setAxis(Side::Bottom, visibleSpan(), ticks, theme::quietInk);
    setAxis(Side::Left, {0, m_top}, byteTicks(m_top, std::min(8.0, area().height() / 22)), theme::quietInk);
}

const PolledDevice::Poll* PollView::pollAt(const PolledDevice& device, double x) const {
    const auto indexAt = [&](double pixel) {
        return static_cast<std::size_t>(std::clamp(valueAt(pixel), 0.0, static_cast<double>(device.polls.size())));
    };
    const std::size_t first = indexAt(x);
    if (first == device.polls.size()) return nullptr;
    return &*std::ranges::max_element(
        std::span(device.polls).subspan(first, std::max<std::size_t>(1, indexAt(x + 1) - first)), {},
        &PolledDevice::Poll::used);
}

void PollView::draw(QPainter& painter) const {
    const auto drawLine = [&](const PolledDevice& device, QColor colour) {
        QPolygonF line;
        for (int column = 0; column < static_cast<int>(area().width()); ++column)
            if (const PolledDevice::Poll* poll = pollAt(device, area().left() + column))
                line.append({area().left() + column, pixelOf(Side::Left, poll->used.real()) - 1});
        painter.setPen(QPen(colour, 1));
        painter.drawPolyline(line);
    };
    for (const auto& [index, device] : devices()) drawLine(device, theme::bar);
    drawLine(devices().at(m_fullest), theme::ink);
    if (const auto limit = limitOf(selection()); limit && limit->bytes <= m_top)
        drawLimit(painter, limit->bytes, limit->label);
}

QString PollView::describeAt(QPointF position) const {
    QStringList lines;
    for (const auto& [index, device] : devices())
        if (const PolledDevice::Poll* poll = pollAt(device, position.x()))
            lines.append(toQt("GPU " + std::to_string(index) + ": " + formatBytes(poll->used) +
                              (poll->time ? " at " + clockOf(*poll->time) : "")));
    return lines.join('\n');
}

} // namespace hw
