#include "core/analysis/structure/sites.h"

#include "core/analysis/trace/backward_ties.h"
#include "core/analysis/trace/memory_state.h"
#include "core/analysis/trace/statistics.h"

namespace hw {

std::vector<SiteUsage> sitesAt(const History& history, EventId moment, const SizeModel* sizes,
                               const BatchShape& shape) {
    const Batch* batch = sizes != nullptr && shape.scalePerToken ? sizes->batchAt(moment) : nullptr;
    struct Tally {
        Bytes bytes;
        std::size_t blocks = 0;
        std::map<Growth, Bytes> requestedByGrowth;
    };
    const Allocations& blocks = history.blocks();
    std::map<std::pair<Site, Category>, Tally> tallies;
    const bool asleep = poolsSleepAt(history, moment);
    for (const AllocId block : history.inUseAt(moment)) {
        if (asleep && liesInSleepingPool(history, block)) continue;
        Tally& tally = tallies[{tiedSiteOf(history, block), history.categories[block]}];
        tally.bytes += blocks.size[block];
        ++tally.blocks;
        const Batch* own = batch != nullptr && batch->blocks.contains(block) ? batch : nullptr;
        const Growth growth = sizes != nullptr ? sizes->growthOf(blocks.stack[block], history.categories[block],
                                                                 blocks.requested[block], own)
                                               : Growth::Unknown;
        tally.requestedByGrowth[growth] += blocks.requested[block];
    }

    std::vector<SiteUsage> sites;
    for (const auto& [key, tally] : tallies) {
        const Growth growth = keyOfLargest(tally.requestedByGrowth);
        SiteUsage& usage = sites.emplace_back(SiteUsage{key.first.frame, key.second, tally.bytes, tally.blocks, growth,
                                                        std::nullopt, key.first.inferred});
        if (growth == Growth::Linear)
            usage.bytesPerToken =
                Bytes::from(tally.requestedByGrowth.at(growth).real() / batch->scale * *shape.scalePerToken);
    }
    std::ranges::stable_sort(sites, std::greater(), &SiteUsage::bytes);
    return sites;
}

std::vector<BlockGroup> blockGroupsAt(const History& history, EventId moment) {
    const Allocations& blocks = history.blocks();
    std::map<std::tuple<Bytes, Category, Site>, std::int64_t> counts;
    for (const AllocId block : history.inUseAt(moment))
        ++counts[{blocks.requested[block], history.categories[block], tiedSiteOf(history, block)}];

    std::vector<BlockGroup> groups;
    groups.reserve(counts.size());
    for (const auto& [key, count] : counts) {
        const auto& [each, category, site] = key;
        groups.push_back({site.frame, category, each, count, site.inferred});
    }
    std::ranges::stable_sort(groups, std::greater(), [](const BlockGroup& group) { return group.each * group.count; });
    return groups;
}

} // namespace hw
