#include "core/allocator/curve.h"

#include <algorithm>

namespace hw {
namespace {
constexpr std::size_t fanOut = 32;
}

Curve::Curve(std::span<const Bytes> values)
    : Curve(values.size(), [values](EventRange range, std::span<Bytes> part) {
          std::ranges::copy(values.subspan(indexOf(range.first), part.size()), part.begin());
      }) {}

Curve::Curve(std::size_t count, const std::function<void(EventRange, std::span<Bytes>)>& fill) {
    m_values.reserve(count);
    std::vector<EventId>& peaks = m_levels.emplace_back();
    peaks.reserve(count / fanOut);
    std::array<Bytes, fanOut * fanOut> buffer;
    for (std::size_t first = 0; first < count; first += buffer.size()) {
        const std::span<Bytes> values = std::span(buffer).first(std::min(buffer.size(), count - first));
        fill({idAt<EventId>(first), idAt<EventId>(first + values.size())}, values);
        m_values.add(values.size(), [values](std::size_t i) { return values[i]; });
        for (std::size_t run = 0; run + fanOut <= values.size(); run += fanOut) {
            std::int64_t most = INT64_MIN;
            for (const Bytes value : values.subspan(run, fanOut)) most = std::max(most, value.count);
            std::size_t peak = run;
            while (values[peak].count != most) ++peak;
            peaks.push_back(idAt<EventId>(first + peak));
        }
    }
    addHigherLevels();
}

void Curve::addHigherLevels() {
    while (m_levels.back().size() >= fanOut) {
        const std::vector<EventId>& below = m_levels.back();
        std::vector<EventId> level(below.size() / fanOut);
        for (std::size_t run = 0; run < level.size(); ++run)
            level[run] = std::ranges::max(std::span(below).subspan(run * fanOut, fanOut), {},
                                          [this](EventId id) { return (*this)[id]; });
        m_levels.push_back(std::move(level));
    }
}

EventId Curve::higher(EventId a, EventId b) const {
    return (*this)[b] > (*this)[a] || ((*this)[b] == (*this)[a] && b < a) ? b : a;
}

EventId Curve::peakAt(EventRange range) const {
    // The whole runs in the middle are left to the level above. They come first, since their peak rules out most ends.
    const auto search = [&](const auto& self, std::size_t level, std::size_t first, std::size_t limit) -> EventId {
        const std::size_t firstRun = (first + fanOut - 1) / fanOut;
        const std::size_t limitRun = limit / fanOut;
        EventId best = firstRun < limitRun ? self(self, level + 1, firstRun, limitRun) : range.first;
        const auto takePartOfRun = [&](std::size_t from, std::size_t to) {
            if (from >= to) return;
            if (level < m_levels.size() && from / fanOut < m_levels[level].size() &&
                higher(best, m_levels[level][from / fanOut]) == best)
                return;
            for (std::size_t i = from; i < to; ++i)
                best = higher(best, level == 0 ? idAt<EventId>(i) : m_levels[level - 1][i]);
        };
        takePartOfRun(first, std::min(limit, firstRun * fanOut));
        takePartOfRun(std::max(firstRun, limitRun) * fanOut, limit);
        return best;
    };
    return search(search, 0, indexOf(range.first), indexOf(range.limit));
}

SparseCurve::SparseCurve(std::vector<EventId> changes, std::span<const Bytes> values)
    : m_changes(std::move(changes)), m_values(values) {}

EventId SparseCurve::changeAt(EventId id) const {
    return idAt<EventId>(static_cast<std::size_t>(std::ranges::upper_bound(m_changes, id) - m_changes.begin()) - 1);
}

Bytes SparseCurve::peak(EventRange range) const {
    return m_values.peak({changeAt(range.first), after(changeAt(range.empty() ? range.first : range.last()))});
}

} // namespace hw
