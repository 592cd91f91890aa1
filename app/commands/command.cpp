#include "app/commands/command.h"

#include <ostream>

namespace hw {

RunPtr loadWithWarnings(const RunArguments& run, const Environment& environment) {
    if (run.empty()) throw UsageError("name a snapshot, a log or a run's folder, or pass --demo");
    Progress progress;
    RunPtr loaded = run.load(progress);
    for (const std::string& warning : loaded->warnings) environment.err << "highwater: warning: " << warning << '\n';
    return loaded;
}

void print(const std::string& result, const Environment& environment) {
    environment.out << result << std::flush;
    if (!environment.out) throw FileError("standard output", "cannot write");
}

} // namespace hw
