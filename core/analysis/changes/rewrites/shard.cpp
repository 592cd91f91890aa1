#include "core/analysis/changes/rewrites.h"

#include <algorithm>

namespace hw {
namespace {

/// The weights by FSDP's groups: those of one layer, and the root's.
struct Groups {
    Bytes layer;
    Bytes root;
    std::set<Bytes> rootSizes;
};

Groups groupsOf(const Program& program, std::int64_t layers) {
    Groups groups;
    for (const auto& [size, count] : program.countOf(Use::Weights)) {
        // An encoder's layers and a decoder's differ a little, so the count need not be a multiple.
        if (2 * count < layers || count <= 2) {
            groups.root += size * count;
            groups.rootSizes.insert(size);
        } else {
            groups.layer += size * count / layers;
        }
    }
    return groups;
}

void addGathering(Program& program, const BatchPass& pass, const Groups& groups, std::int64_t gpus,
                  std::vector<Tensor>& added) {
    const std::vector<std::span<Tensor>> layers = program.layersOf(pass);
    if (layers.empty()) return;
    const auto add = [&](Bytes size, Tick from, Tick until) {
        const Tensor& near = program.tensors[static_cast<std::size_t>(from)];
        added.push_back({size, from - 0.5, until, Use::GatheredWeights, near.work});
        added.back().pass = near.pass;
        added.back().request = {.event = near.request.event};
    };
    // Each group is gathered into a buffer, and copied out of it. A buffer stays until the next is full.
    add(groups.root, pass.first, pass.limit);
    add(groups.root, pass.first, layers.front().front().born);
    for (const std::span<Tensor> layer : layers) {
        add(groups.layer, layer.front().born, layer.back().born + 1);
        add(groups.layer, layer.front().born,
            &layer.back() == &layers.back().back() ? layer.back().born + 1 : layer.back().born + 1.25);
    }
    if (pass.kind != PassKind::Training) return;

    // A group's gradients are whole until it is done, and are then copied into a buffer and reduced.
    Bytes waiting;
    Bytes ofRoot;
    Bytes ofLayers;
    std::vector<std::size_t> pieces;
    Tick firstLayer = pass.limit - 1;
    for (Tensor& tensor : program.backwardOf(pass)) {
        if (tensor.use != Use::Gradient) continue;
        const bool isRoots = groups.rootSizes.contains(tensor.size);
        added.push_back(tensor.during(tensor.born, pass.limit));
        added.back().use = Use::GradientPiece;
        (isRoots ? ofRoot : waiting) += tensor.size;
        if (!isRoots) pieces.push_back(added.size() - 1);
        tensor.size = tensor.size / gpus;
        if (isRoots || waiting < groups.layer - groups.layer / 8) continue;
        for (const std::size_t piece : std::exchange(pieces, {})) added[piece].dies = tensor.born + 1;
        ofLayers = std::exchange(waiting, {});
    }
    for (const Tensor& tensor : layers.back())
        if (tensor.dies > pass.backward) firstLayer = std::min(firstLayer, tensor.dies - 1);
    add(groups.layer, pass.backward, pass.limit - 1); // the next layer's, which is fetched ahead
    add(groups.layer, firstLayer, pass.limit - 1);
    add(ofLayers, firstLayer, pass.limit - 1);
    add(ofRoot, pass.limit - 1, pass.limit);
}

} // namespace

/// FSDP2 around each layer and the root. The amount is the number of GPUs.
bool shard(Program& program, std::int64_t amount) {
    std::size_t layers = 0;
    for (const BatchPass& pass : program.passes) layers = std::max(layers, program.layersOf(pass).size());
    if (layers == 0 || amount < 2 || program.has(Use::GatheredWeights)) return false;
    const Groups groups = groupsOf(program, static_cast<std::int64_t>(layers));
    if (groups.layer == Bytes()) return false;
    std::vector<Tensor> added;
    for (const BatchPass& pass : program.passes) addGathering(program, pass, groups, amount, added);
    for (Tensor& tensor : program.tensors) {
        using enum Use;
        if (tensor.use == Communication) tensor.size = {}; // DDP's buckets
        if (tensor.use == Weights || tensor.use == State || tensor.use == Scratch ||
            (tensor.use == Gradient && tensor.pass == Tensor::none))
            tensor.size = tensor.size / amount;
    }
    program.segments.clear();
    program.settle(added);
    return true;
}

} // namespace hw
