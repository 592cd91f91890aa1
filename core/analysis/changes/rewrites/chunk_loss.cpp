#include "core/analysis/changes/rewrites.h"

#include <algorithm>

namespace hw {
namespace {

bool isLogits(const Tensor& tensor) { return tensor.use == Use::Batch && tensor.part == ModelPart::LogitsAndLoss; }

/// What the backward pass does once for all tokens, it then does for each chunk, after making its logits again.
void addRecomputation(Program& program, const BatchPass& pass, std::span<const Tensor> logits, Tick end,
                      std::vector<Tensor>& added) {
    for (Tensor tensor : logits) {
        tensor.work = Work::Recompute;
        added.push_back(tensor.during(pass.backward + 0.5, tensor.dies));
    }
    // The head's gradient is a sum over the chunks, so it is there beside each chunk's share.
    for (Tensor tensor : program.between(pass.backward, end + 2)) {
        if ((tensor.use != Use::Gradient && tensor.use != Use::GradientPiece) || tensor.size < mebibyte) continue;
        tensor.use = Use::GradientPiece;
        added.push_back(tensor.during(pass.backward + 0.5, tensor.born + 1));
        break;
    }
}

/// The size of a pass's logits. Nothing if it has none, or computes them in chunks already.
std::optional<Bytes> logitsOf(Program& program, const BatchPass& pass) {
    Bytes largest;
    for (const Tensor& tensor : program.forwardOf(pass)) {
        if (!isLogits(tensor) || (tensor.stack != emptyStack && !program.traitsOf(tensor).computesLoss)) continue;
        // The compiler makes all chunks' logits again at once, so they would save nothing.
        if (program.traitsOf(tensor).roles.has(FrameRole::Checkpoint) || program.isCompiled(tensor))
            return std::nullopt;
        largest = std::max(largest, tensor.size);
    }
    // A loss on anything that is no wider than the layers has no logits.
    const std::vector<std::span<Tensor>> layers = program.layersOf(pass);
    const Tensor* hidden = layers.empty() ? nullptr : resultOf(layers.back());
    return largest < mebibyte || (hidden != nullptr && largest <= hidden->size * 2) ? std::nullopt
                                                                                    : std::optional(largest);
}

bool chunk(Program& program, const BatchPass& pass, std::int64_t chunks, std::vector<Tensor>& added) {
    const std::optional<Bytes> logits = logitsOf(program, pass);
    if (!logits || isCompiledWhole(program, pass)) return false;
    const auto isWide = [&](const Tensor& tensor) {
        return isLogits(tensor) && tensor.size > *logits * threshold::narrowestLogits;
    };
    Tick end = pass.backward;
    for (const Tensor& tensor : program.backwardOf(pass))
        if (isWide(tensor)) end = std::min(pass.limit, std::max(end, tensor.dies));
    std::vector<Tensor> saved;
    std::vector<Tensor*> group; // one model's
    const auto finishGroup = [&] {
        const bool saves = std::ranges::any_of(
            group, [&](const Tensor* each) { return each->dies > pass.backward && each->dies <= end; });
        for (Tensor* each : group) {
            if (saves) saved.push_back(each->during(each->born, each->dies > end ? 0 : each->dies));
            each->dies = std::min(each->dies, group.back()->born + 1);
        }
        // A chunk's logits go once they are cast.
        if (group.size() > 2 && group[0]->dies < pass.backward + 1)
            group[0]->dies = std::min(group[0]->dies, group[1]->born + 1);
        group.clear();
    };
    for (Tensor& tensor : program.of(pass)) {
        if (tensor.layer != Tensor::none || tensor.born == pass.backward) finishGroup();
        if (!isWide(tensor)) continue;
        tensor.resize(1 / static_cast<double>(chunks));
        tensor.times *= static_cast<float>(chunks);
        if (tensor.born < pass.backward) group.push_back(&tensor);
    }
    finishGroup();
    if (!saved.empty()) addRecomputation(program, pass, saved, end, added);
    return true;
}

} // namespace

/// The amount is the number of chunks.
bool chunkLoss(Program& program, std::int64_t amount) {
    std::vector<Tensor> added;
    bool changed = false;
    for (const BatchPass& pass : program.passes)
        changed = (amount > 1 && chunk(program, pass, amount, added)) || changed;
    if (changed) program.settle(added);
    return changed;
}

} // namespace hw
