#include "app/commands/command.h"
#include "core/io/text.h"

namespace hw {

int reportCommand(const RunArguments& run, const std::string& output, const Environment& environment) {
    if (environment.graphics == nullptr)
        throw UsageError("highwater-cli is built without Qt, so it cannot draw a report: use highwater, which needs no "
                         "display for it");
    if (!lowercase(output).ends_with(".png")) throw FileError(output, "a report's name must end in .png");
    const RunPtr loaded = loadWithWarnings(run, environment);
    refuseToOverwriteInput(*loaded, output);
    writeAtomically(output, environment.graphics->drawReport(loaded));
    return exitDone;
}

} // namespace hw
