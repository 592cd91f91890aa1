#pragma once

#include "core/io/error.h"

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace hw {

/// Shared between a job and whoever waits for it. Work is counted in bytes of input as stored.
class Progress {
public:
    void expect(std::int64_t bytes) { m_total += bytes; }
    void advance(std::int64_t bytes) { m_done += bytes; }
    [[nodiscard]] double share() const {
        const auto total = static_cast<double>(m_total.load());
        return total > 0 ? std::min(1.0, static_cast<double>(m_done.load()) / total) : 0.0;
    }

    void cancel() { m_cancelled = true; }
    [[nodiscard]] bool cancelled() const { return m_cancelled; }
    void throwIfCancelled() const {
        if (m_cancelled) throw Cancelled();
    }

private:
    std::atomic<std::int64_t> m_total = 0;
    std::atomic<std::int64_t> m_done = 0;
    std::atomic<bool> m_cancelled = false;
};

} // namespace hw
