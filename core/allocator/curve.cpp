#include "core/allocator/curve.h"

namespace hw {
namespace {
constexpr std::size_t fanOut = 32;
}

Curve::Curve(std::vector<Bytes> values) : m_values(std::move(values)) {
    for (std::size_t count = m_values.size() / fanOut; count > 0; count /= fanOut) {
        const auto below = [this](std::size_t i) { return m_levels.empty() ? idAt<EventId>(i) : m_levels.back()[i]; };
        std::vector<EventId> level(count);
        for (std::size_t run = 0; run < count; ++run) {
            level[run] = below(run * fanOut);
            for (std::size_t i = 1; i < fanOut; ++i) level[run] = higher(level[run], below(run * fanOut + i));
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

} // namespace hw
