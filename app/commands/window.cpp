#include "app/commands/command.h"

#include <ostream>

namespace hw {

int windowCommand(const Opening& opening, const Environment& environment) {
    const auto& [run, compared, view, notes, listed] = opening.workspace;
    if (environment.graphics == nullptr)
        throw UsageError(
            "this program is built without Qt, so it has no window: use its command 'analyze PATH', or open the run "
            "with the portable download");
    if (hasDisplay()) return environment.graphics->openWindow(opening);
    if (run.empty())
        throw UsageError(
            "there is no display for the window: use 'highwater analyze PATH' or 'highwater report PATH -o FILE.png'");
    refuseToConnect(opening, "open it in the window, which asks first");
    const bool twoPaths = run.paths.size() == 1 && compared.paths.size() == 1;
    std::vector<std::string> paths;
    for (const RunInputs& each : listed) paths.insert(paths.end(), each.paths.begin(), each.paths.end());
    if (listed.empty() && twoPaths) paths = {run.paths.front(), compared.paths.front()};
    const int status =
        paths.empty() ? analyzeCommand(run, false, false, environment)
                      : compareCommand({paths, run.options, listed.empty() ? view.offset : 0, {}}, false, environment);
    environment.err << "highwater: there is no display, so the verdict was printed instead of shown in the window\n";
    return status;
}

} // namespace hw
