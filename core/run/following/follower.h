#pragma once

#include "core/run/run.h"

namespace hw {

/// Keeps a run up to date while its job writes. It polls, because a write on another host raises no event here. One
/// thread at a time may use it.
class Follower {
public:
    enum class Keeps : std::uint8_t { History, DigestsOnly };
    Follower(std::vector<std::string> paths, const RunOptions& options, Keeps keeps);
    ~Follower();
    Follower(const Follower&) = delete;
    Follower& operator=(const Follower&) = delete;

    /// The run as it is now, or null if nothing of it has changed. The first call reads it as `loadRun` does.
    /// Throws FileError or Cancelled, and may then be called again.
    RunPtr poll(Progress& progress);
    /// In place of the first poll. The analysis of a large trace may then await its fixes, which `read` adds.
    RunPtr readVerdictFirst(Progress& progress);
    /// The run as it is now, changed or not.
    RunPtr read(Progress& progress);

    /// When one of its inputs last changed. Nothing until they have been found.
    [[nodiscard]] std::optional<std::chrono::system_clock::time_point> lastHeard() const { return m_lastHeard; }
    /// Whether a snapshot that has just changed is still left out, since it may be half written.
    [[nodiscard]] bool awaitsFile() const { return m_awaitsFile; }
    /// Until the next poll, so that a job that writes nothing costs next to nothing.
    [[nodiscard]] std::chrono::milliseconds pause() const { return m_pause; }

private:
    struct Memory;
    /// Puts a snapshot that is still changing back as it was last read.
    void holdBack(std::vector<Source>& sources);
    RunPtr update(bool onlyIfChanged, Progress& progress);

    std::vector<std::string> m_paths;
    RunOptions m_options;
    std::unique_ptr<Memory> m_memory;
    std::optional<std::chrono::system_clock::time_point> m_lastHeard;
    bool m_awaitsFile = false;
    std::chrono::milliseconds m_pause{500};
};

} // namespace hw
