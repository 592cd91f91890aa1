#include "widgets/views/events/events_panel.h"

#include "core/model/format.h"
#include "widgets/controls/block_text.h"
#include "widgets/controls/theme.h"

#include <QTableView>

namespace hw {

EventsPanel::EventsPanel(Selection& selection)
    : TablePanel(selection, "Events", "events.filter",
                 {{"Event>", 72},
                  {"Action", 106},
                  {"Size>", 84},
                  {"Allocated>", 84},
                  {"Site", 0},
                  {"Reserved>", 84},
                  {"Stream>", 64},
                  {"Address", 120}}) {
    sortBy(0, Qt::AscendingOrder);
    connect(&selection, &Selection::momentChanged, this, &EventsPanel::follow);
}

void EventsPanel::fetch() {
    const auto work = [history = selection().history(), wanted = query<EventTable::Order>()](Progress& progress) {
        return std::make_shared<const EventTable>(eventTableOf(*history, wanted, progress));
    };
    job().start(work, [this](const std::shared_ptr<const EventTable>& table) {
        m_table = table;
        m_firstShown = 0;
        m_inOrder = query<EventTable::Order>().order == EventTable::Order::Event;
        const std::size_t all = selection().history()->events().recordedCount();
        const std::size_t shown = std::min(table->rows.size(), mostRows);
        std::string note =
            (shown < all ? formatCount(static_cast<std::int64_t>(shown)) + " of " : "") + counted(all, "event");
        if (shown < table->rows.size()) note = m_inOrder ? note + ", around the selected one" : "The first " + note;
        showRows(shown, toQt(note));
        follow();
    });
}

void EventsPanel::follow() {
    if (!hasRows() || !isVisible()) return;
    const std::optional<std::size_t> row =
        selection().moment() ? m_table->rowOf(selection().moment()->event) : std::nullopt;
    const std::size_t shown = std::min(m_table->rows.size(), mostRows);
    // At the first or last row too, so that the arrow keys go on.
    if (row && m_inOrder && (*row <= m_firstShown || *row + 1 >= m_firstShown + shown)) {
        m_firstShown = std::min(*row - std::min(*row, shown / 2), m_table->rows.size() - shown);
        table().viewport()->update();
    }
    const bool isShown = row && *row >= m_firstShown && *row < m_firstShown + shown;
    pointAt(isShown ? std::optional(*row - m_firstShown) : std::nullopt);
}

void EventsPanel::choose(std::size_t row) {
    const EventId event = m_table->rows[m_firstShown + row];
    const AllocId block = selection().history()->replay.allocationOfEvent[event];
    selection().selectMoment({selection().historyId(), event}, Selection::Move::Scrub);
    selection().selectBlock(block == noAllocation ? std::nullopt : std::optional(block));
}

QVariant EventsPanel::cell(std::size_t row, int column, int role) const {
    const History& history = *selection().history();
    const EventId id = m_table->rows[m_firstShown + row];
    const Event event = history.events().at(id);
    const AllocId block = history.replay.allocationOfEvent[id];
    const bool failed = event.action == Action::OutOfMemory;
    if (role == Qt::ForegroundRole && failed) return theme::failure;
    if (role == Qt::DecorationRole && column == 4 && block != noAllocation)
        return swatchOf(theme::colourOf(history.categories[block]));
    if (role == Qt::FontRole && column == 7) return theme::fixedFont();
    if (role == Qt::ToolTipRole && block != noAllocation) return storyOf(selection(), block);
    if (role != Qt::DisplayRole) return {};
    switch (column) {
    case 0: return toQt(formatCount(static_cast<std::int64_t>(indexOf(id))));
    case 1: return toQt(keyOf(event.action));
    case 2: return toQt(formatBytes(event.size));
    case 3: return toQt(formatBytes(history.replay.allocated[id]));
    case 4: return toQt(locationOf(siteOfEvent(history, id)));
    case 5: return history.recording.has.totals ? toQt(formatBytes(history.replay.reserved[id])) : "unknown";
    case 6: return QString::number(indexOf(event.stream));
    default:
        return event.action >= Action::OutOfMemory || event.action == Action::Marker ? QString()
                                                                                     : addressText(event.address);
    }
}

} // namespace hw
