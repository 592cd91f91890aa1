#include "app/commands/command.h"

#include "core/model/format.h"
#include "core/output/wording/warnings.h"

#include <ostream>

namespace hw {

RunPtr load(const RunInputs& run, Progress& progress) {
    return run.demo ? loadDemoRun(run.options, progress) : loadRun(run.paths, run.options, progress);
}

Opening openingOf(const RunArguments& run, const std::vector<std::string>& compared) {
    if (!compared.empty() && !run.empty()) throw UsageError("--compare takes the two runs, and no other paths");
    if (!compared.empty())
        return {{{{compared[0]}, false, run.options}, {{compared[1]}, false, run.options}, {}, {}}, {}};
    if (run.paths.size() == 1 && isWorkspaceFile(run.paths.front()))
        return {readWorkspace(run.paths.front()), run.paths.front()};
    return {{run, {}, {}, {}}, {}};
}

void refuseToConnect(const Opening& opening, std::string_view wayOut) {
    if (const std::vector<std::string> hosts = hostsOf(opening.workspace); !opening.path.empty() && !hosts.empty())
        throw FileError(opening.path, "this workspace would connect to " + listOf(hosts) + ": " + std::string(wayOut));
}

RunPtr loadWithWarnings(const RunArguments& run, const Environment& environment) {
    if (run.empty()) throw UsageError("name a snapshot, a log or a run's folder, or pass --demo");
    if (run.demo && !run.paths.empty()) throw UsageError("--demo takes no paths");
    Progress progress;
    RunPtr loaded = load(run, progress);
    warn(loaded->warnings, environment);
    return loaded;
}

void warn(std::span<const Warning> warnings, const Environment& environment) {
    for (const Warning& warning : warnings) environment.err << "highwater: warning: " << sentence(warning) << '\n';
}

void print(const std::string& result, const Environment& environment) {
    environment.out << result << std::flush;
    if (!environment.out) throw FileError("standard output", "cannot write");
}

} // namespace hw
