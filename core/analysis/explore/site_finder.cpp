#include "core/analysis/explore/site_finder.h"

#include "core/analysis/explore/block_identity.h"

namespace hw {

SiteFinder::SiteFinder(const History& history, std::size_t blocks) : m_history(history), m_ties(blocks <= mostTied) {}

std::size_t SiteFinder::find(AllocId block) {
    const StackId stack = m_history.stackOf(block);
    const auto tie = m_ties ? tiedCallsOf(m_history, block) : std::span<const FrameId>();
    const auto [known, isNew] = m_known.try_emplace({stack, m_history.blocks().allocatedAt[block] == startOfRecording,
                                                     tie.empty() ? std::nullopt : std::optional(tie.back())});
    if (!isNew) return known->second;
    Origin origin{tie.empty() ? Site{m_history.siteOf(block)} : tiedSiteOf(m_history, block),
                  operatorOf(m_history, stack)};
    const auto [entry, added] = m_indexes.try_emplace(origin, m_origins.size());
    if (added) m_origins.push_back(std::move(origin));
    return known->second = entry->second;
}

} // namespace hw
