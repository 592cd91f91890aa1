#pragma once

#include "core/base/error.h"

#include <atomic>
#include <cstdint>

namespace hw {

/// Shared between a job and whoever waits for it. Work is counted in bytes of input as stored.
class Progress {
public:
    Progress() = default;
    /// A stage of a job, which counts for so much of that job's work, and is cancelled with it.
    Progress(const Progress& whole, std::int64_t weight, std::int64_t total = 0)
        : m_whole(&whole), m_weight(weight), m_total(total) {}
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress() { passOn(1); }

    void expect(std::int64_t bytes) { m_total += bytes; }
    void advance(std::int64_t bytes) const;
    [[nodiscard]] double share() const;
    /// A stage of this stage, which counts for that share of it, and expects so many items.
    [[nodiscard]] Progress stage(double share, std::size_t items = 0) const {
        return {m_whole != nullptr ? *m_whole : *this,
                m_whole != nullptr ? take(static_cast<std::int64_t>(share * static_cast<double>(m_weight))) : 0,
                static_cast<std::int64_t>(items)};
    }
    /// For a stage that counts no bytes: says what share of it is done. Throws Cancelled when asked to.
    void reach(double done) const {
        throwIfCancelled();
        passOn(done);
    }

    /// For each item of a long pass, in a stage that expects items. Throws Cancelled when asked to.
    void count(std::size_t item) const {
        constexpr std::size_t atOnce = std::size_t{1} << 16;
        if (item % atOnce != atOnce - 1) return;
        throwIfCancelled();
        advance(atOnce);
    }

    void cancel() { m_cancelled = true; }
    [[nodiscard]] bool cancelled() const { return m_cancelled || (m_whole != nullptr && m_whole->cancelled()); }
    void throwIfCancelled() const {
        if (cancelled()) throw Cancelled();
    }

private:
    void passOn(double done) const;
    /// Leaves so much of its weight for another to report.
    std::int64_t take(std::int64_t weight) const { return m_passedOn += weight, weight; }

    const Progress* m_whole = nullptr;
    std::int64_t m_weight = 0;
    std::atomic<std::int64_t> m_total = 0;
    // A job may report through a constant reference, with which it cannot cancel.
    mutable std::atomic<std::int64_t> m_done = 0;
    mutable std::atomic<std::int64_t> m_passedOn = 0;
    std::atomic<bool> m_cancelled = false;
};

} // namespace hw
