#pragma once

#include <optional>
#include <string>

namespace hw {

/// A path on another host, written as for scp: gpu01:/scratch/run, me@gpu01:run or [::1]:run.
struct HostPath {
    std::string host;
    std::string path; ///< from the home folder, unless it starts with a slash
};

/// Nothing for a local path. A local file of that name wins.
std::optional<HostPath> hostPathOf(const std::string& text);

} // namespace hw
