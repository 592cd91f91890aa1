#include "core/analysis/changes/rewrites.h"

namespace hw {

/// The amount is the number of samples in a micro-batch. More of them are taken to be like those that it has.
bool setBatchSize(Program& program, std::int64_t amount) {
    bool changed = false;
    for (BatchPass& pass : program.passes) {
        if ((pass.kind != PassKind::Training && pass.kind != PassKind::Scoring) || !pass.samples) continue;
        const double ratio = static_cast<double>(amount) / static_cast<double>(*pass.samples);
        const double share = ratio >= 1 || pass.largestSample == 0
                                 ? ratio
                                 : pass.largestSample + (1 - pass.largestSample) * static_cast<double>(amount - 1) /
                                                            static_cast<double>(*pass.samples - 1);
        for (Tensor& tensor : program.between(0, changed ? 0 : pass.first))
            if (isLeftover(program, tensor)) tensor.resize(share);
        resizeRows(program, pass, share);
        pass.largestSample /= share;
        if (pass.rows) pass.rows = *pass.rows / *pass.samples * amount;
        pass.samples = amount;
        changed = true;
    }
    return changed;
}

} // namespace hw
