#include "core/analysis/changes/rewrites.h"

namespace hw {

bool freeOutputs(Program& program, std::int64_t /*amount*/) {
    std::vector<std::pair<Tensor*, Tick>> held;
    Bytes bytes;
    for (const BatchPass& pass : program.passes) {
        if (pass.kind == PassKind::Generation) continue;
        std::set<StackId> stacks;
        for (const Tensor& tensor : program.forwardOf(pass)) stacks.insert(tensor.stack);
        const bool isFirst = &pass == program.passes.data();
        const Tick next =
            &pass == &program.passes.back() ? static_cast<Tick>(program.tensors.size()) : (&pass + 1)->first;
        // A result that outlasts the next pass too is kept on purpose, or leaks.
        for (Tensor& tensor : program.between(isFirst ? 0 : (&pass - 1)->first, pass.first)) {
            const bool isOutput = tensor.stack == emptyStack ? isLeftover(program, tensor)
                                                             : tensor.isForward() && stacks.contains(tensor.stack);
            if (!isOutput || tensor.dies <= pass.first + 1 || tensor.dies > next) continue;
            // The last of an evaluation's results are used after its loop.
            if (pass.kind == PassKind::Evaluation && tensor.dies > pass.limit + 1) continue;
            held.emplace_back(&tensor, pass.first);
            bytes += tensor.size;
        }
    }
    if (bytes < program.demand() * threshold::sizeTolerance) return false;
    for (const auto& [tensor, tick] : held) {
        program.needless.push_back(*tensor);
        tensor->dies = tick;
    }
    return true;
}

} // namespace hw
