#pragma once

#include "core/analysis/explore/module_index.h"
#include "core/analysis/explore/word_filter.h"

namespace hw {

/// Some blocks, by the calls that made them; or two sets of blocks, set against each other.
struct Flame {
    struct Node {
        Frame frame;
        bool inferred = false; ///< the backward pass made its blocks, which are tied to this call
        /// Its width. In a difference, each site counts with the larger of its two sides.
        Bytes bytes;
        Bytes base; ///< in a difference
        Bytes head;
        CategoryBytes categories;
        std::size_t blocks = 0;
        std::optional<Bytes> blockSize; ///< if all its blocks are alike
        Bytes lit;                      ///< of the blocks that are highlighted
        Bytes blamed;
        std::array<Bytes, modelPartCount> parts{};
        Bytes inLayers;
        std::size_t parent = 0;
        std::vector<std::size_t> children; ///< largest first

        /// The part of the model that nearly all its bytes are of.
        [[nodiscard]] std::optional<ModelPart> part() const;
    };

    /// The root, which holds all bytes, comes first, and a node before its children.
    std::vector<Node> nodes;
    bool isDifference = false;

    /// From below the root down to the node, as text that outlasts this flame.
    [[nodiscard]] std::vector<std::string> pathOf(std::size_t node) const;
    [[nodiscard]] std::optional<std::size_t> find(std::span<const std::string> path) const;
};

struct FlameOptions {
    bool bottomUp = false;
    bool allFrames = false;   ///< PyTorch's and C++ frames too
    bool ignoreLines = false; ///< for two runs whose code has moved
    /// These may be null. They are of the history that `annotated` points to, and skip any other's blocks.
    const History* annotated = nullptr;
    std::shared_ptr<const ModuleIndex> modules;
    std::shared_ptr<const Highlight> highlight;
    std::shared_ptr<const Highlight> blamed;
};

struct BlockSet {
    const History* history = nullptr;
    std::vector<AllocId> blocks;
};

BlockSet liveAt(const History& history, EventId moment);
BlockSet allocatedIn(const History& history, EventRange events);
/// Those made in the range that are still allocated at its end.
BlockSet leftBehindBy(const History& history, EventRange events);

Flame flameOf(const BlockSet& set, const FlameOptions& options = {});
Flame differenceOf(const BlockSet& base, const BlockSet& head, const FlameOptions& options = {});

} // namespace hw
