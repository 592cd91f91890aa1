#include "core/analysis/changes/complete.h"

#include <algorithm>

namespace hw {

bool finishFirstInference(Program& program, const FirstStep& model) {
    if (program.passes.empty() || !model.layers) return false;
    const Tick failure = static_cast<Tick>(program.tensors.size()) - 1;
    std::vector<Tensor> cache;
    std::ranges::copy_if(program.of(program.passes.back()), std::back_inserter(cache), [&](const Tensor& tensor) {
        return tensor.aliveAt(failure) && program.traitsOf(tensor).innerRoles.has(FrameRole::KvCache) &&
               tensor.size >= threshold::smallestTensor.bytes();
    });
    const std::int64_t begun = std::ssize(cache) / 2; // keys and values
    if (begun == 0) return false;
    // The last layer's peak lies on all the others' caches. The one that failed may not have come to its own.
    std::vector<Tensor> added;
    const Tick from = begun > 1 ? cache.front().born - 0.5 : cache.back().born + 0.5;
    for (std::int64_t layer = begun > 1 ? begun - 1 : begun; layer < *model.layers; ++layer)
        for (const Tensor& tensor : std::span(cache).first(2)) added.push_back(tensor.during(from, endless));
    program.settle(added);
    program.hasWholeSteps = begun > 1;
    return true;
}

} // namespace hw
