#include "core/run/separation/group.h"

#include <ranges>

namespace hw::separation {
namespace {

constexpr std::size_t mostSpeakers = 8;
/// An input is offered to so many of the best groups. More would only sort out runs that are left out anyway.
constexpr std::ptrdiff_t mostCandidates = 64;

int substanceOf(const Witness& witness) {
    if (witness.traced) return 4;
    if (!witness.logged) return 0;
    return !witness.logged->steps ? 1 : witness.logged->format == "samples" ? 2 : 3;
}

/// Each group joins the earlier one with the heaviest sign for it, of at least this weight.
std::vector<Group> joinFrom(Weight least, std::vector<Group> groups) {
    std::ranges::stable_sort(groups, &Group::outranks);
    std::vector<Group> joined;
    for (Group& group : groups) {
        Group* best = nullptr;
        Weight heaviest = least;
        for (Group& candidate : joined | std::views::take(mostCandidates)) {
            const Finding found = candidate.weigh(group);
            if (found.separates() || found.weight < heaviest || (best != nullptr && found.weight == heaviest)) continue;
            best = &candidate;
            heaviest = found.weight;
        }
        if (best != nullptr)
            best->add(std::move(group));
        else
            joined.push_back(std::move(group));
    }
    return joined;
}

} // namespace

Group::Group(const Witness& witness, std::size_t place)
    : m_members{&witness}, m_substance(substanceOf(witness)), m_place(place) {
    if (witness.traced || witness.logged)
        m_speakers[{witness.traced.has_value(), witness.failed, witness.span.has_value(), witness.rank.has_value()}] = {
            &witness};
    if (witness.span) m_end = witness.span->last;
}

void Group::add(Group other) {
    m_members.insert(m_members.end(), other.m_members.begin(), other.m_members.end());
    for (const auto& [kind, theirs] : other.m_speakers) {
        std::vector<const Witness*>& ours = m_speakers[kind];
        ours.insert(ours.end(), theirs.begin(), theirs.end());
        // A run in many parts is continued at its end, and has rank 0 at its start.
        if (ours.size() > mostSpeakers) ours.erase(ours.begin() + mostSpeakers / 2, ours.end() - mostSpeakers / 2);
    }
    if (other.m_substance == m_substance) {
        m_place = std::min(m_place, other.m_place);
        m_end = std::max(m_end, other.m_end);
    }
}

Finding Group::weigh(const Group& other) const {
    Finding heaviest;
    for (const Witness* ours : m_speakers | std::views::values | std::views::join)
        for (const Witness* theirs : other.m_speakers | std::views::values | std::views::join)
            heaviest = heavier(std::move(heaviest), separation::weigh(*ours, *theirs));
    return heaviest;
}

bool Group::outranks(const Group& other) const {
    return std::tie(m_substance, other.m_place, m_end) > std::tie(other.m_substance, m_place, other.m_end);
}

std::vector<Group> joinGroups(std::vector<Group> groups) {
    // A group that has grown may have a sign for one that it had none for, so each round is made twice.
    for (const Weight least : {Weight::Hint, Weight::Hint, Weight::Nothing, Weight::Nothing})
        groups = joinFrom(least, std::move(groups));
    std::ranges::stable_sort(groups, &Group::outranks);
    return groups;
}

} // namespace hw::separation
