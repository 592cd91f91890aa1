#include "core/analysis/changes/rewrites.h"

namespace hw {

/// Context parallelism. The amount is the number of GPUs, each of which has that part of every sample's queries.
bool splitLengths(Program& program, std::int64_t amount) {
    bool changed = false;
    for (BatchPass& pass : program.passes) {
        if (!pass.tokens || pass.kind == PassKind::Generation) continue;
        resizeRows(program, pass, 1 / static_cast<double>(amount));
        changed = true;
    }
    return changed;
}

} // namespace hw
