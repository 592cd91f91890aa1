#include "app/commands/command.h"

#include <ostream>

namespace hw {

int windowCommand(const RunArguments& run, const Environment& environment) {
    if (environment.graphics == nullptr)
        throw UsageError(
            "highwater-cli is built without Qt, so it has no window: use 'highwater-cli analyze PATH', or highwater");
    if (hasDisplay()) return environment.graphics->openWindow(run);
    if (run.empty())
        throw UsageError(
            "there is no display for the window: use 'highwater analyze PATH' or 'highwater report PATH -o FILE.png'");
    const int status = analyzeCommand(run, false, environment);
    environment.err << "highwater: there is no display, so the verdict was printed instead of shown in the window\n";
    return status;
}

} // namespace hw
