#pragma once

#include "core/analysis/trace/history.h"

/// The backward thread has no frames of user code, so its blocks are tied to the calls whose gradients they are.
namespace hw {

struct Site {
    Frame frame;
    bool inferred = false;

    auto operator<=>(const Site&) const = default;
};

/// Gradients come in the reverse order of the parameters that have their size. The history needs its categories.
std::vector<std::pair<AllocId, AllocId>> pairGradients(const History& history);

/// The calls that a block of the backward pass is tied to, outermost first, ending in user code. Empty if it has a
/// site of its own, or no tie. It looks at a bounded number of events around the block.
std::span<const FrameId> tiedCallsOf(const History& history, AllocId block);

/// The site that a block is tied to, else its own.
Site tiedSiteOf(const History& history, AllocId block);

/// Ties take a search each, which more blocks than this cannot afford.
constexpr std::size_t mostTied = 200'000;

} // namespace hw
