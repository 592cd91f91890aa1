#include "core/analysis/explore/model_tree.h"

#include "core/analysis/trace/categories.h"
#include "core/text/text.h"

#include <algorithm>
#include <set>

namespace hw {
namespace {

struct GrowingNode {
    ModelTree::Node node;
    std::set<std::int64_t> layers; ///< 0 stands for outside them
    std::map<ModelTree::Key, GrowingNode> children;

    void add(AllocId block, Bytes size, Bytes requested, std::int64_t layer) {
        node.blockSize = node.blocks.empty() || node.blockSize == requested ? std::optional(requested) : std::nullopt;
        node.bytes += size;
        node.blocks.push_back(block);
        layers.insert(layer);
    }

    ModelTree::Node finish(const ModelTree::Key& key) {
        node.key = key;
        node.layers = layers.contains(0) ? 0 : layers.size();
        for (auto& [childKey, child] : children) node.children.push_back(child.finish(childKey));
        std::ranges::stable_sort(node.children, std::greater(), &ModelTree::Node::bytes);
        return std::move(node);
    }
};

/// "layers.3.mlp" gives "layers.*.mlp" and layer 4. A name without a number gives layer 0.
std::pair<std::string, std::int64_t> patternAndLayerOf(std::string_view name) {
    constexpr std::size_t mostDigits = 9;
    std::string pattern;
    std::int64_t layer = 0;
    while (!name.empty()) {
        const std::string_view word = name.substr(0, name.find('.'));
        const bool isNumber = !word.empty() && word.size() <= mostDigits && std::ranges::all_of(word, isDigit);
        if (isNumber && layer == 0) layer = std::stoll(std::string(word)) + 1;
        pattern += std::string(pattern.empty() ? "" : ".") + std::string(isNumber ? "*" : word);
        name.remove_prefix(std::min(name.size(), word.size() + 1));
    }
    return {pattern, layer};
}

} // namespace

ModelTree modelTreeOf(const History& history, const ModuleIndex& modules, std::span<const AllocId> blocks) {
    using Kind = ModelTree::Kind;
    SiteFinder finder(history, blocks.size());
    GrowingNode root;
    std::vector<ModelTree::Key> path;
    for (const AllocId block : blocks) {
        const Category category = history.categories[block];
        const Bytes requested = history.sizeOf(block);
        std::int64_t layer = modules.layerOf(block).value_or(0);
        path.assign(1, {.kind = Kind::Category, .category = category});
        if (layer > 0) path.push_back({.kind = Kind::Layers});
        if (const auto part = modules.partOf(block);
            part && category != Category::LogitsAndLoss && (part != ModelPart::Other || !modules.layers().empty()))
            path.push_back({.kind = Kind::Part, .part = *part});
        else if (category == Category::Activations && history.phaseOfBlock(block) == Phase::Backward)
            path.push_back({.kind = Kind::BackwardPass});
        if (const NamedTensor* tensor = tensorIn(history, block)) {
            path.push_back({.kind = Kind::Tensors});
            std::tie(path.back().tensors, layer) = patternAndLayerOf(tensor->name);
        } else if (const SiteFinder::Origin& origin = finder[finder.find(block)];
                   history.traitsOf(block).site || !origin.site.frame.file.empty() || !origin.operatorName.empty()) {
            path.push_back({.kind = Kind::Origin, .origin = origin});
        } else {
            path.push_back({.kind = Kind::Size, .size = requested});
        }
        GrowingNode* node = &root;
        node->add(block, history.blocks().size[block], requested, layer);
        for (const ModelTree::Key& key : path) {
            node = &node->children[key];
            node->add(block, history.blocks().size[block], requested, layer);
        }
    }
    return {root.finish({})};
}

} // namespace hw
