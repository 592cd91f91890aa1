#pragma once

#include "core/run/read_histories.h"

namespace hw {

/// The files that a run's paths name or hold at one time.
struct Inputs {
    std::vector<Source> sources;
    std::vector<Warning> warnings;
    /// The snapshots among them whose digests another host has made, by name.
    std::map<std::string, Histories::File> digested;
};

/// Finds a run's files, here and on other hosts, as often as it is asked.
class InputFinder {
public:
    /// Snapshots on other hosts are digested there if the options for that are given, and else copied.
    InputFinder(std::vector<std::string> paths, const std::optional<RunOptions>& options);

    /// Throws FileError or Cancelled.
    Inputs find(Progress& progress);
    [[nodiscard]] bool isRemote() const { return !m_remote.empty(); }

private:
    std::vector<std::string> m_local;
    std::map<std::string, std::shared_ptr<class RemoteRun>> m_remote; ///< by host
};

} // namespace hw
