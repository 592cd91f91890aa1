#include "app/commands/digest.h"

#include "core/run/digests/write_digest.h"

#include <ostream>

namespace hw {

int digestCommand(const RunArguments& run, const std::string& output, const Environment& environment) {
    Progress progress;
    for (const std::string& warning : writeDigest(run.options, run.paths, output, progress))
        environment.err << "highwater: warning: " << warning << '\n';
    return exitDone;
}

} // namespace hw
