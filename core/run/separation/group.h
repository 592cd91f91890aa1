#pragma once

#include "core/run/separation/finding.h"

namespace hw::separation {

/// Inputs that are taken to be of one run.
class Group {
public:
    /// `place` is that of its path on the command line.
    Group(const Witness& witness, std::size_t place);
    void add(Group other);

    /// The heaviest finding between a member of each.
    [[nodiscard]] Finding weigh(const Group& other) const;
    /// Whether it is the better one to show.
    [[nodiscard]] bool outranks(const Group& other) const;

    /// The one that stands for the run comes first.
    [[nodiscard]] const std::vector<const Witness*>& members() const { return m_members; }

private:
    std::vector<const Witness*> m_members;
    /// A few of each kind speak for all, so that a thousand ranks are not compared in pairs.
    std::map<std::tuple<bool, bool, bool, bool>, std::vector<const Witness*>> m_speakers;
    int m_substance = 0;
    std::size_t m_place = 0;
    std::optional<Time> m_end;
};

/// Joins the groups that may be of one run, those with a sign for it first. The best to show comes first.
std::vector<Group> joinGroups(std::vector<Group> groups);

} // namespace hw::separation
