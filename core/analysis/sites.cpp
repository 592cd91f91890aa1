#include "core/analysis/sites.h"

#include "core/model/format.h"

namespace hw {

std::vector<SiteUsage> sitesAt(const History& history, EventId moment, const SizeModel* sizes) {
    struct Tally {
        Bytes bytes;
        std::size_t blocks = 0;
        std::map<Growth, Bytes> requestedByGrowth;
    };
    const Allocations& blocks = history.blocks();
    std::map<std::pair<Frame, Category>, Tally> tallies;
    for (const AllocId block : history.replay.activeAt(moment)) {
        if (!blocks.allocatedAtMoment(block, moment)) continue;
        Tally& tally = tallies[{history.siteOf(block), history.categories[block]}];
        tally.bytes += blocks.size[block];
        ++tally.blocks;
        tally.requestedByGrowth[sizes != nullptr ? sizes->growthOf(block) : Growth::Unknown] += blocks.requested[block];
    }

    std::vector<SiteUsage> sites;
    for (const auto& [key, tally] : tallies) {
        const Growth growth = std::ranges::max_element(tally.requestedByGrowth, {}, [](const auto& entry) {
                                  return entry.second;
                              })->first;
        SiteUsage& usage =
            sites.emplace_back(SiteUsage{key.first, key.second, tally.bytes, tally.blocks, growth, std::nullopt});
        if (growth == Growth::Linear) usage.bytesPerToken = tally.requestedByGrowth.at(growth) / sizes->tokens()->count;
    }
    std::ranges::stable_sort(sites, std::greater(), &SiteUsage::bytes);
    return sites;
}

std::string perTokenText(const SiteUsage& usage) {
    if (usage.bytesPerToken) return formatBytes(*usage.bytesPerToken);
    return usage.growth == Growth::Constant ? "constant" : usage.growth == Growth::Quadratic ? "quadratic" : "?";
}

std::vector<BlockGroup> blockGroupsAt(const History& history, EventId moment) {
    const Allocations& blocks = history.blocks();
    std::map<std::tuple<Bytes, Category, Frame>, std::int64_t> counts;
    for (const AllocId block : history.replay.activeAt(moment))
        if (blocks.allocatedAtMoment(block, moment))
            ++counts[{blocks.requested[block], history.categories[block], history.siteOf(block)}];

    std::vector<BlockGroup> groups;
    groups.reserve(counts.size());
    for (const auto& [key, count] : counts)
        groups.push_back({std::get<Frame>(key), std::get<Category>(key), std::get<Bytes>(key), count});
    std::ranges::stable_sort(groups, std::greater(), [](const BlockGroup& group) { return group.each * group.count; });
    return groups;
}

} // namespace hw
