#include "core/allocator/curve.h"

#include <algorithm>

namespace hw {
namespace {
constexpr std::size_t fanOut = 32;
}

Curve::Curve(std::vector<Bytes> values) : m_values(std::move(values)) {
    const auto peakOfRun = [this](const auto& eventAt) {
        std::int64_t most = INT64_MIN;
        for (std::size_t i = 0; i < fanOut; ++i) most = std::max(most, (*this)[eventAt(i)].count);
        std::size_t peak = 0;
        while ((*this)[eventAt(peak)].count != most) ++peak;
        return eventAt(peak);
    };
    for (std::size_t count = m_values.size() / fanOut; count > 0; count /= fanOut) {
        const EventId* below = m_levels.empty() ? nullptr : m_levels.back().data();
        std::vector<EventId> level(count);
        for (std::size_t run = 0; run < count; ++run) {
            const std::size_t first = run * fanOut;
            level[run] = below == nullptr ? peakOfRun([first](std::size_t i) { return idAt<EventId>(first + i); })
                                          : peakOfRun([&](std::size_t i) { return below[first + i]; });
        }
        m_levels.push_back(std::move(level));
    }
}

EventId Curve::higher(EventId a, EventId b) const {
    return (*this)[b] > (*this)[a] || ((*this)[b] == (*this)[a] && b < a) ? b : a;
}

EventId Curve::peakAt(EventRange range) const {
    EventId best = range.first;
    std::size_t first = indexOf(range.first);
    std::size_t limit = indexOf(range.limit);
    // Take the ragged ends at each level, and leave the whole runs between them to the level above.
    for (std::size_t level = 0; first < limit; ++level, first /= fanOut, limit /= fanOut) {
        const auto at = [&](std::size_t i) { return level == 0 ? idAt<EventId>(i) : m_levels[level - 1][i]; };
        while (first < limit && first % fanOut != 0) best = higher(best, at(first++));
        while (first < limit && limit % fanOut != 0) best = higher(best, at(--limit));
    }
    return best;
}

SparseCurve::SparseCurve(std::vector<EventId> changes, std::vector<Bytes> values)
    : m_changes(std::move(changes)), m_values(std::move(values)) {}

EventId SparseCurve::changeAt(EventId id) const {
    return idAt<EventId>(static_cast<std::size_t>(std::ranges::upper_bound(m_changes, id) - m_changes.begin()) - 1);
}

Bytes SparseCurve::peak(EventRange range) const {
    return m_values.peak({changeAt(range.first), after(changeAt(range.empty() ? range.first : range.last()))});
}

} // namespace hw
