#pragma once

#include "core/analysis/history.h"

namespace hw {

/// The blocks allocated at one moment, by the calls of user code that made them.
struct Flame {
    struct Node {
        Frame frame;
        bool inferred = false; ///< the backward pass made its blocks, which are tied to this call
        Bytes bytes;
        CategoryBytes categories;
        std::size_t blocks = 0;
        std::optional<Bytes> blockSize; ///< if all its blocks are alike
        std::size_t parent = 0;
        std::vector<std::size_t> children; ///< largest first
    };

    /// The root, which holds all allocated bytes, comes first.
    std::vector<Node> nodes;
};

Flame flameAt(const History& history, EventId moment);

} // namespace hw
