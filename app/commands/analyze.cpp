#include "app/commands/command.h"
#include "core/output/json_report.h"
#include "core/output/text_report.h"

#include <ostream>

namespace hw {

int analyzeCommand(const RunArguments& run, bool json, const Environment& environment) {
    const RunPtr loaded = loadWithWarnings(run, environment);
    environment.out << (json ? jsonReport(*loaded) : textReport(*loaded)) << std::flush;
    if (!environment.out) throw FileError("standard output", "cannot write");
    return exitDone;
}

} // namespace hw
