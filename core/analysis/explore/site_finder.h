#pragma once

#include "core/analysis/trace/backward_ties.h"

namespace hw {

/// Numbers the sites and operators of many blocks, and works each out once for all blocks of a stack.
class SiteFinder {
public:
    struct Origin {
        Site site;
        std::string operatorName; ///< empty if no frame names it

        auto operator<=>(const Origin&) const = default;
    };

    /// Ties to the forward pass are left out if more than `mostTied` blocks are to come.
    SiteFinder(const History& history, std::size_t blocks);

    /// An index for `operator[]`.
    std::size_t find(AllocId block);
    const Origin& operator[](std::size_t index) const { return m_origins[index]; }

private:
    const History& m_history;
    bool m_ties;
    std::vector<Origin> m_origins;
    std::map<Origin, std::size_t> m_indexes;
    std::map<std::tuple<StackId, bool, std::optional<FrameId>>, std::size_t> m_known;
};

} // namespace hw
