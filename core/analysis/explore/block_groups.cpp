#include "core/analysis/explore/block_groups.h"

#include <algorithm>

namespace hw {
namespace {

constexpr std::size_t eventsBetweenCheckpoints = 128;
constexpr std::array colouredParts{ModelPart::Norm, ModelPart::Attention, ModelPart::AttentionScores, ModelPart::Mlp};
static_assert(categories.size() + colouredParts.size() <= BlockGroups::GroupBytes().size());

} // namespace

template <class IdOf, class GroupOf>
void BlockGroups::groupByRank(std::span<const EventId> moments, IdOf idOf, GroupOf describe) {
    const Allocations& blocks = m_history->blocks();
    std::map<Group, Bytes> held;
    for (const EventId moment : moments)
        for (const AllocId block : m_history->inUseAt(moment)) held[describe(block)] += blocks.size[block];
    // A side stream may hold nothing just then.
    std::unordered_map<std::uint64_t, std::pair<AllocId, std::uint8_t>> firstAndGroup;
    for (const AllocId block : blocks.ids())
        if (firstAndGroup.try_emplace(idOf(block), block, 0).second && held.size() <= mostRanked) held[describe(block)];
    for (const auto& [group, bytes] : held) m_groups.push_back(group);
    std::ranges::stable_sort(m_groups, std::greater(), [&](const Group& group) { return held.at(group); });
    m_groups.resize(std::min(m_groups.size(), mostRanked));
    for (auto& [id, entry] : firstAndGroup)
        entry.second = static_cast<std::uint8_t>(std::ranges::find(m_groups, describe(entry.first)) - m_groups.begin());
    m_groups.emplace_back();
    for (const AllocId block : blocks.ids()) m_groupOfBlock.add(firstAndGroup.at(idOf(block)).second);
}

BlockGroups::BlockGroups(HistoryPtr history, By by, const ModuleIndex* modules, std::span<const EventId> moments,
                         const Highlight* blamed)
    : m_history(std::move(history)), m_by(by) {
    const History& trace = *m_history;
    const Allocations& blocks = trace.blocks();
    const auto isOld = [&](AllocId block) { return blocks.allocatedAt[block] == startOfRecording; };
    if (by == By::Site) {
        // "backward" and "before recording" would each be one large mass.
        groupByRank(
            moments,
            [&](AllocId block) {
                return indexOf(blocks.stack[block]) << 8U | indexOf(trace.categories[block]) << 1U |
                       (isOld(block) ? 1U : 0U);
            },
            [&](AllocId block) {
                return Group{.category =
                                 trace.traitsOf(block).site ? std::nullopt : std::optional(trace.categories[block]),
                             .site = trace.siteOf(block)};
            });
    } else if (by == By::Stream) {
        // The stream of a block from before the trace is that of its free, or else of its segment.
        const auto streamOf = [&](AllocId block) {
            const EventId event = isOld(block) ? blocks.freedAt[block] : blocks.allocatedAt[block];
            if (event != never) return trace.events().stream[event];
            const std::vector<Segment>& segments = trace.recording.finalSegments;
            const auto next = std::ranges::upper_bound(segments, blocks.address[block], {}, &Segment::address);
            return next == segments.begin() ? StreamId{} : std::prev(next)->stream;
        };
        groupByRank(
            moments, [&](AllocId block) { return indexOf(streamOf(block)); },
            [&](AllocId block) { return Group{.stream = streamOf(block)}; });
    } else if (by == By::Size) {
        groupByRank(
            moments, [&](AllocId block) { return blocks.requested[block].bits(); },
            [&](AllocId block) { return Group{.size = blocks.requested[block]}; });
    } else {
        groupByCategory(by == By::Module ? modules : nullptr, by == By::Cause ? blamed : nullptr);
    }

    GroupBytes bytes{};
    for (const AllocId block : trace.inUseAt(startOfRecording)) bytes[groupOf(block)] += blocks.size[block];
    for (const EventId event : trace.events().ids()) {
        count(event, bytes);
        if (indexOf(event) % eventsBetweenCheckpoints == 0) m_checkpoints.push_back(bytes);
    }
}

void BlockGroups::groupByCategory(const ModuleIndex* modules, const Highlight* blamed) {
    std::array<std::uint8_t, categories.size()> ofCategory{};
    std::array<std::optional<std::uint8_t>, modelPartCount> ofPart{};
    for (const CategoryName& each : categories) {
        ofCategory[indexOf(each.category)] = static_cast<std::uint8_t>(m_groups.size());
        m_groups.push_back({.category = each.category});
        if (each.category != Category::Activations || modules == nullptr) continue;
        for (const ModelPart part : colouredParts) {
            ofPart[indexOf(part)] = static_cast<std::uint8_t>(m_groups.size());
            m_groups.push_back({.part = part});
        }
    }
    if (modules != nullptr) ofPart[indexOf(ModelPart::LogitsAndLoss)] = ofCategory[indexOf(Category::LogitsAndLoss)];
    if (blamed != nullptr) m_groups.push_back({.blamed = true});
    for (const AllocId block : m_history->blocks().ids()) {
        if (blamed != nullptr && blamed->contains(block)) {
            m_groupOfBlock.add(static_cast<std::uint8_t>(m_groups.size() - 1));
            continue;
        }
        const std::optional<ModelPart> part = modules != nullptr ? modules->partOf(block) : std::nullopt;
        m_groupOfBlock.add(
            (part ? ofPart[indexOf(*part)] : std::nullopt).value_or(ofCategory[indexOf(m_history->categories[block])]));
    }
}

void BlockGroups::count(EventId event, GroupBytes& bytes) const {
    const Replay& replay = m_history->replay;
    if (const AllocId block = replay.allocationOfEvent[event]; block != noAllocation)
        bytes[groupOf(block)] += replay.allocated[event] - replay.allocated[before(event)];
}

BlockGroups::GroupBytes BlockGroups::bytesAt(EventId moment) const {
    const std::size_t checkpoint = indexOf(moment) / eventsBetweenCheckpoints;
    GroupBytes bytes = m_checkpoints[checkpoint];
    for (const EventId event : EventRange{idAt<EventId>(checkpoint * eventsBetweenCheckpoints + 1), after(moment)})
        count(event, bytes);
    return bytes;
}

} // namespace hw
