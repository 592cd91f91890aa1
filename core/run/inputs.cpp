#include "core/run/inputs.h"

#include "core/run/remote/remote_run.h"

namespace hw {

InputFinder::InputFinder(std::vector<std::string> paths, const std::optional<RunOptions>& options) {
    for (std::string& path : paths) {
        const std::optional<HostPath> remote = hostPathOf(path);
        if (!remote) {
            m_local.push_back(std::move(path));
            continue;
        }
        std::shared_ptr<RemoteRun>& run = m_remote[remote->host];
        if (!run) run = std::make_shared<RemoteRun>(remote->host, options);
        run->addPath(path, remote->path);
    }
}

Inputs InputFinder::find(Progress& progress) {
    std::vector<std::string> unreadable;
    Inputs inputs{findSources(m_local, unreadable, progress)};
    std::ranges::transform(unreadable, std::back_inserter(inputs.warnings), skippedFile);
    for (const auto& [host, run] : m_remote) run->addTo(inputs, progress);
    return inputs;
}

} // namespace hw
