#include "core/model/recording.h"

#include "core/base/large_vector.h"

#include <algorithm>
#include <ranges>

namespace hw {

void Events::addNote(EventNote note) {
    if (note == EventNote()) return;
    const EventId id = ids().last();
    if (!notes.empty() && notes.back().first.limit == id && notes.back().second == note)
        notes.back().first.limit = after(id);
    else
        notes.emplace_back(EventRange{id, after(id)}, std::move(note));
}

const EventNote& Events::noteOf(EventId id) const {
    static const EventNote none;
    const auto found = std::ranges::upper_bound(notes, id, {}, [](const auto& each) { return each.first.limit; });
    return found != notes.end() && found->first.contains(id) ? found->second : none;
}

void Events::add(std::span<const Event> events) {
    if (recordedCount() == 0 && !events.empty()) {
        m_latest = events.front().time;
        time = {};
        time.add(1, [this](std::size_t) { return m_latest; });
    }
    if (const std::size_t needed = action.size() + events.size(); needed > action.values.capacity()) {
        // Room that is never filled costs no memory, and copying does cost time.
        const std::size_t room = std::max(8 * needed, needed > 1'000'000 ? std::size_t{1} << 24 : 0);
        reserveLarge(action.values, room);
        const auto reserve = [room](auto&... columns) { (columns.reserve(room), ...); };
        reserve(address, size, time, stack);
    }
    for (std::size_t i = 0; i < events.size(); ++i)
        if (!concernsBlock(events[i].action)) m_rare.push_back(idAt<EventId>(action.size() + i));
    addRows(events);
}

void Events::addRows(std::span<const Event> events) {
    const std::size_t first = action.size();
    action.values.resize(first + events.size());
    std::ranges::transform(events, action.values.begin() + static_cast<std::ptrdiff_t>(first), &Event::action);
    address.add(events.size(), [events](std::size_t i) { return events[i].address; });
    size.add(events.size(), [events](std::size_t i) { return events[i].size; });
    stack.add(events.size(), [events](std::size_t i) { return events[i].stack; });
    stream.add(events.size(), [events](std::size_t i) { return events[i].stream; });
    Time latest = m_latest;
    time.add(events.size(),
             [&](std::size_t i) { return latest = Time(std::max(latest.count(), events[i].time.count())); });
    m_latest = latest;
}

Event Events::at(EventId id) const { return {action[id], address[id], size[id], time[id], stack[id], stream[id]}; }

std::span<const EventId> Events::rareIn(EventRange range) const {
    const auto first = std::ranges::lower_bound(m_rare, range.first);
    return {first, std::lower_bound(first, m_rare.end(), range.limit)};
}

std::vector<EventId> Events::failures() const {
    std::vector<EventId> found;
    std::ranges::copy_if(m_rare, std::back_inserter(found),
                         [this](EventId id) { return action[id] == Action::OutOfMemory; });
    return found;
}

EventId Events::firstFrom(Time moment) const {
    const auto recorded = std::views::iota(std::size_t{1}, action.size());
    const auto found =
        std::ranges::lower_bound(recorded, moment, {}, [this](std::size_t row) { return time[idAt<EventId>(row)]; });
    return idAt<EventId>(1 + static_cast<std::size_t>(found - recorded.begin()));
}

} // namespace hw
