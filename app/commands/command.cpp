#include "app/commands/command.h"

#include "core/model/format.h"
#include "core/output/export/bundle.h"
#include "core/output/wording/warnings.h"
#include "core/run/file_names.h"
#include "core/text/text.h"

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
    if (run.paths.size() == 1 && isBundleFile(run.paths.front())) return {workspaceOfBundle(run.paths.front()), {}};
    return {{run, {}, {}, {}}, {}};
}

Opening openingOfMany(const RunArguments& given) {
    // Two folders are more often the parts of one run.
    std::vector<std::string> runs = runsAmong(given.paths);
    if (runs.size() <= 2) return openingOf(given, {});
    std::ranges::sort(runs, naturallyLess);
    Workspace workspace{{{runs.front()}, false, given.options}, {}, {}, {}};
    for (const std::string& run : runs) workspace.listed.push_back({{run}, false, given.options});
    return {workspace, {}};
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

std::vector<RunPtr> loadEach(std::span<const std::string> paths, const RunOptions& options,
                             const Environment& environment) {
    std::vector<RunPtr> runs;
    for (const std::string& path : paths) {
        const auto run = std::make_shared<Run>(*loadWithWarnings({{path}, false, options}, environment));
        run->kept.reset();
        runs.push_back(run);
    }
    return runs;
}

void warn(std::span<const Warning> warnings, const Environment& environment) {
    for (const Warning& warning : warnings) environment.err << "highwater: warning: " << sentence(warning) << '\n';
}

void print(const std::string& result, const Environment& environment) {
    environment.out << result << std::flush;
    if (!environment.out) throw FileError("standard output", "cannot write");
}

} // namespace hw
