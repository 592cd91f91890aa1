#pragma once

#include "core/analysis/explore/module_index.h"
#include "core/analysis/explore/word_filter.h"

namespace hw {

/// Divides all blocks of a history into a few groups, each of which gets a colour.
class BlockGroups {
public:
    enum class By : std::uint8_t { Category, Module, Site, Stream, Size, Cause };
    /// What its blocks have in common. Nothing is set for the group of all that are left over.
    struct Group {
        std::optional<Category> category;
        std::optional<ModelPart> part;
        std::optional<Frame> site;
        std::optional<StreamId> stream;
        std::optional<Bytes> size;
        bool blamed = false;

        auto operator<=>(const Group&) const = default;
    };
    static constexpr std::size_t mostRanked = 9;
    using GroupBytes = std::array<Bytes, 14>;

    /// `modules` is needed only to go by module, and `blamed` by cause. Of sites, streams and sizes, those that hold
    /// most at the moments get a group each.
    BlockGroups(HistoryPtr history, By by, const ModuleIndex* modules, std::span<const EventId> moments,
                const Highlight* blamed = nullptr);

    [[nodiscard]] By by() const { return m_by; }
    [[nodiscard]] const std::vector<Group>& groups() const { return m_groups; }
    [[nodiscard]] std::size_t groupOf(AllocId block) const { return m_groupOfBlock[block]; }
    /// Adds up to the allocated bytes.
    [[nodiscard]] GroupBytes bytesAt(EventId moment) const;

private:
    void groupByCategory(const ModuleIndex* modules, const Highlight* blamed);
    /// Blocks with the same `idOf` must have the same `describe`, which may be slow.
    template <class IdOf, class GroupOf>
    void groupByRank(std::span<const EventId> moments, IdOf idOf, GroupOf describe);
    void count(EventId event, GroupBytes& bytes) const;

    HistoryPtr m_history;
    By m_by;
    std::vector<Group> m_groups;
    Column<AllocId, std::uint8_t> m_groupOfBlock;
    std::vector<GroupBytes> m_checkpoints;
};

} // namespace hw
