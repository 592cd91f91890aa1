#include "core/analysis/trace/memory_state.h"
#include "widgets/controls/block_colours.h"
#include "widgets/controls/theme.h"
#include "widgets/views/timeline/timeline_view.h"

// The curves that the timeline draws over its stack, and its legend.
namespace hw {
namespace {

/// What `nvidia-smi` saw at a time of the trace. Its clock is taken to be in the zone that brings it nearest.
class PolledUse {
public:
    PolledUse(const RunFacts& facts, const History& history) {
        const auto device = facts.polledDevices.find(history.recording.device);
        if (device == facts.polledDevices.end() || !history.recording.has.times || device->second.polls.size() < 2)
            return;
        const std::span<const PolledDevice::Poll> polls = device->second.polls;
        if (!polls.front().time || !polls.back().time) return;
        m_polls = polls;
        m_zone = nearestTimeZone(*polls.back().time - history.events().time[history.events().ids().last()]);
    }

    [[nodiscard]] std::optional<Bytes> at(Time time) const {
        const auto next = std::ranges::upper_bound(m_polls, time + m_zone, {}, &PolledDevice::Poll::time);
        return next == m_polls.begin() || next == m_polls.end() ? std::nullopt : std::optional(std::prev(next)->used);
    }

private:
    std::span<const PolledDevice::Poll> m_polls;
    Time m_zone{};
};

std::optional<Simulated::Point> simulatedPeakIn(const Simulated& simulated, EventRange events) {
    const auto next = std::ranges::upper_bound(simulated.curve, events.first, {}, &Simulated::Point::event);
    if (next == simulated.curve.begin() || (simulated.outcome.failed && events.first > simulated.outcome.failed->event))
        return std::nullopt;
    Simulated::Point peak = *std::prev(next);
    for (auto point = next; point != simulated.curve.end() && point->event < events.limit; ++point)
        peak = {peak.event, std::max(peak.allocated, point->allocated), std::max(peak.reserved, point->reserved)};
    return peak;
}

} // namespace

void TimelineView::findLines() {
    m_lines.clear();
    const auto add = [this](const QString& label, QColor colour, auto valueOf) {
        Line line{label, colour, std::vector<std::optional<Bytes>>(m_columns.size())};
        std::ranges::transform(m_columns, line.values.begin(), valueOf);
        if (std::ranges::any_of(line.values, &std::optional<Bytes>::has_value)) m_lines.push_back(std::move(line));
    };
    if (history().recording.has.totals)
        add("Reserved", theme::quietInk, [](const TimelineColumn& column) { return column.reserved; });
    // Without pending frees, the active bytes are the top of the stack.
    if (m_index && m_index->hasPendingFrees())
        add("Active", theme::pendingFrees, [this](const TimelineColumn& column) {
            return history().replay.allocated[column.peak] + m_index->pendingAt(column.peak);
        });
    if (!history().sleepingSegments.empty()) {
        const std::vector<AllocId> pooled = blocksInSleepingPools(history());
        add("Without sleeping pools (inferred)", theme::warning, [&](const TimelineColumn& column) {
            Bytes awake = history().replay.allocated[column.peak];
            for (const AllocId block :
                 poolsSleepAt(history(), column.peak) ? std::span(pooled) : std::span<const AllocId>())
                if (history().blocks().allocatedAtMoment(block, column.peak)) awake -= history().blocks().size[block];
            return awake;
        });
    }
    const PolledUse polled(selection().run()->analysis.facts, history());
    add("In use on the GPU", theme::ink,
        [&](const TimelineColumn& column) { return polled.at(history().events().time[column.peak]); });
    if (selection().otherRun() != nullptr)
        add(m_alignment ? "B: allocated, by phase and layer" : "B: allocated", theme::otherRun,
            [this](const TimelineColumn& column) {
                const EventRange theirs = otherEventsBeside(column.events);
                return theirs.empty() ? std::nullopt
                                      : std::optional(selection().otherRun()->history()->replay.allocated.peak(theirs));
            });
    findOtherFailure();
    const Simulated* simulated = selection().whatIf().simulated();
    if (simulated == nullptr) return;
    // Only an allocator's setting leaves the requests as they were.
    if (!simulated->changed || selection().whatIf().asked()->conf)
        add("What if: reserved", theme::tinted(theme::simulated, 0.45), [&](const TimelineColumn& column) {
            const auto peak = simulatedPeakIn(*simulated, column.events);
            return peak ? std::optional(peak->reserved) : std::nullopt;
        });
}

QColor TimelineView::colourAt(std::size_t group) const {
    if (!m_blame) return colourOfGroup(*m_groups, group);
    return m_groups->groups()[group].blamed ? colourOfBlame(*m_blame) : besideBlame(colourOfGroup(*m_groups, group));
}

QString TimelineView::labelAt(std::size_t group) const {
    return m_groups->groups()[group].blamed ? labelOfBlame(*m_blame) : labelOfGroup(*m_groups, group);
}

void TimelineView::describeMarks() {
    using enum Legend::Mark;
    std::vector<Legend::Entry> entries;
    if (m_groups && !m_columns.empty()) {
        // Only groups that have been tall enough to see. One stays once it is there, so that zooming moves nothing
        // else.
        constexpr std::size_t stride = 16;
        const double least = visibleHeights().length() / std::max(1.0, area().height()) / 2;
        const auto look = [&](const TimelineColumn& column) {
            const BlockGroups::GroupBytes bytes = m_groups->bytesAt(column.peak);
            for (std::size_t group = 0; group < m_groups->groups().size(); ++group)
                if (bytes.at(group).real() > least) m_groupsSeen.insert(group);
        };
        const auto allocated = [this](const TimelineColumn& column) { return history().replay.allocated[column.peak]; };
        look(*std::ranges::max_element(m_columns, {}, allocated));
        for (std::size_t column = 0; column < m_columns.size(); column += stride) look(m_columns[column]);
        for (const std::size_t group : m_groupsSeen)
            entries.push_back(
                {Square, colourAt(group), fontMetrics().elidedText(labelAt(group), Qt::ElideMiddle, 230)});
    }
    if (m_groups && m_blame && !m_blame->isOfBlocks())
        entries.push_back({Square, theme::tinted(colourOfBlame(*m_blame), 0.25), labelOfBlame(*m_blame)});
    if (selection().lookup().highlight() && showsAllocations())
        entries.push_back({Square, dimmed(theme::colourOf(Category::Activations)), "Pale: not lit up"});
    for (const auto& line : m_lines) entries.push_back({Legend::Mark::Line, line.colour, line.label});
    if (m_index && !m_index->retries.empty()) entries.push_back({Triangle, theme::warning, "Retry"});
    if (m_index && !m_index->flushes.empty()) entries.push_back({Diamond, theme::quietInk, "Cache flush"});
    legend().setEntries(std::move(entries));
}

} // namespace hw
