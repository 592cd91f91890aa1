#include "core/analysis/changes/rewrites.h"
#include "core/frameworks/optimizers.h"

#include <algorithm>

namespace hw {
namespace {

const Optimizer& adamW() { return optimizers().front(); }

/// Muon takes the matrices that repeat with the layers, and leaves the rest to AdamW.
const Optimizer& optimizerFor(const Optimizer& chosen, Bytes weight, std::int64_t copies) {
    return chosen.key == "muon" && !isMatrixOfLayers(weight, copies) ? adamW() : chosen;
}

Tensor ofOptimizer(const Program& program, Bytes size, Use use) {
    Tensor tensor{.size = size, .use = use, .work = Work::Optimizer};
    tensor.request = {.event = program.start};
    return tensor;
}

/// PyTorch's AdamW makes a tensor for each weight at once. Adafactor and Muon make a few for one weight at a time.
void addScratch(const Program& program, const Optimizer& chosen, const SizeCounts& trained, Tick tick,
                std::vector<Tensor>& added) {
    const auto add = [&](Bytes size) {
        added.push_back(ofOptimizer(program, size, Use::Scratch).during(tick - 0.25, tick - 0.125));
    };
    for (const auto& [size, copies] : trained)
        for (std::int64_t i = 0; i < copies && &optimizerFor(chosen, size, copies) == &adamW(); ++i) add(size);
    for (int i = 0; i < 3 && chosen.key == "adafactor"; ++i) add(trained.rbegin()->first);
}

} // namespace

bool isMatrixOfLayers(Bytes weight, std::int64_t copies) {
    return copies > 2 && weight >= threshold::smallestMatrix.bytes();
}

bool onlyConvolves(const Program& program) {
    FrameRoles roles;
    for (const Tensor& tensor : program.tensors)
        if (tensor.layer != Tensor::none) roles.add(program.traitsOf(tensor).innerRoles);
    return roles.has(FrameRole::Convolution) && !roles.has(FrameRole::Linear);
}

/// The amount counts the optimizers from 1.
bool changeOptimizer(Program& program, std::int64_t amount) {
    if (amount < 1 || amount > std::ssize(optimizerKeys())) return false;
    const Optimizer& chosen = optimizers()[static_cast<std::size_t>(amount - 1)];
    const std::vector<std::string> classes = optimizerClassesOf(program.history->recording);
    const auto last = std::find_if(program.passes.rbegin(), program.passes.rend(),
                                   [](const BatchPass& pass) { return pass.kind == PassKind::Training; });
    if (last == program.passes.rend() || (!classes.empty() && optimizerOfClass(classes.front()) == &chosen))
        return false;
    if (chosen.key == "muon" && onlyConvolves(program)) return false;
    SizeCounts trained;
    for (const Tensor& tensor : program.tensors)
        if (tensor.use == Use::Gradient && tensor.aliveAt(last->limit - 1) && tensor.dies >= last->limit)
            ++trained[tensor.size];
    if (trained.empty()) return false;

    const auto old = std::ranges::find(program.tensors, Use::State, &Tensor::use);
    const Tick made = old == program.tensors.end() ? 0 : old->born;
    for (Tensor& tensor : program.tensors)
        if (tensor.use == Use::State || tensor.use == Use::Scratch) tensor.size = {};
    std::vector<Tensor> added;
    for (const auto& [size, copies] : trained) {
        double states = optimizerFor(chosen, size, copies).states;
        if (states < 1 && program.halfPrecision == true) states *= 2; // its bytes are not of the weights' type
        for (; states > 0; --states)
            added.insert(added.end(), static_cast<std::size_t>(copies),
                         ofOptimizer(program, size.times(std::min(1.0, states)), Use::State).during(made, endless));
    }
    for (const BatchPass& pass : program.passes)
        if (pass.kind == PassKind::Training && (&pass == &*last || (&pass + 1)->step != pass.step))
            addScratch(program, chosen, trained, pass.limit, added);
    program.segments.clear();
    program.settle(added);
    return true;
}

} // namespace hw
