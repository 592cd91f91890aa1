#pragma once

#include "core/model/ids.h"

#include <map>
#include <mutex>
#include <span>

namespace hw {

/// The calls of a model that have been found so far. Calls that follow each other are found together, and in a trace of
/// inference they can be all of it, so nobody should search for them twice. Any thread may use it.
class KnownCalls {
public:
    /// The calls that were added with the one that made this block, or none.
    [[nodiscard]] std::span<const AllocRange> around(AllocId block) const {
        const std::lock_guard lock(m_mutex);
        const auto found = m_byLimit.upper_bound(block);
        if (found == m_byLimit.end() || block < found->second.front().first) return {};
        return found->second;
    }

    std::span<const AllocRange> add(std::vector<AllocRange> calls) {
        const std::lock_guard lock(m_mutex);
        const AllocId limit = calls.back().limit;
        return m_byLimit.try_emplace(limit, std::move(calls)).first->second;
    }

private:
    mutable std::mutex m_mutex;
    std::map<AllocId, std::vector<AllocRange>> m_byLimit;
};

} // namespace hw
