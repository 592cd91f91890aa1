#include "core/run/file_names.h"
#include "core/run/separation/clocks.h"
#include "core/run/separation/finding.h"

#include <ranges>

namespace hw::separation {
namespace {

/// Ranks that are not named print their own figures, but those differ by less than this share.
constexpr double betweenRanks = 0.25;
/// Of one log's failures, so many are looked for in the other.
constexpr std::ptrdiff_t failuresCompared = 8;

enum class Likeness : std::uint8_t { Unknown, Same, Different, FarApart };

/// Empty with fewer than two steps in common.
std::optional<bool> mostlyAgree(const Logged::Figures& a, const Logged::Figures& b, StepNumber offset, double share) {
    int common = 0;
    int agreeing = 0;
    for (const auto& [step, value] : a)
        if (const auto other = b.find(step + offset); other != b.end()) {
            ++common;
            agreeing += within(value, other->second, share) ? 1 : 0;
        }
    return common < 2 ? std::nullopt : std::optional(2 * agreeing >= common);
}

/// One log may count from 0, and the other from 1.
Likeness likenessOf(const Logged::Figures& a, const Logged::Figures& b) {
    if (!mostlyAgree(a, b, 0, sameFigure).has_value()) return Likeness::Unknown;
    const auto agreeWithin = [&](double share) {
        return std::ranges::any_of(std::array{0, 1, -1},
                                   [&](int offset) { return mostlyAgree(a, b, offset, share).value_or(false); });
    };
    return agreeWithin(sameFigure)     ? Likeness::Same
           : agreeWithin(betweenRanks) ? Likeness::Different
                                       : Likeness::FarApart;
}

/// Of the figure in which they differ most.
Likeness likenessOf(const Logged& a, const Logged& b) {
    Likeness likeness = Likeness::Unknown;
    for (const auto& [name, figures] : a.figures)
        if (const auto other = b.figures.find(name); other != b.figures.end())
            likeness = std::max(likeness, likenessOf(figures, other->second));
    return likeness;
}

bool stampsAgree(const Witness& a, const Witness& b) {
    int common = 0;
    int agreeing = 0;
    for (const auto& [step, stamp] : a.logged->stamps)
        if (const auto other = b.logged->stamps.find(step); other != b.logged->stamps.end()) {
            ++common;
            agreeing += coincide(a, stamp, b, other->second) ? 1 : 0;
        }
    return 2 * agreeing > common;
}

/// Within one line, and the step that failed.
StepNumber reachOf(const Logged::Steps& a, const Logged::Steps& b) { return std::max(a.interval, b.interval) + 1; }

/// Two logs that start at the same step, and are not known to be of the same time.
Finding weighRepeat(const Witness& a, const Witness& b) {
    const Logged::Steps& ofA = *a.logged->steps;
    const Logged::Steps& ofB = *b.logged->steps;
    const bool sameRank = a.rank.value_or(0) == b.rank.value_or(0);
    const Likeness likeness = sameRank ? likenessOf(*a.logged, *b.logged) : Likeness::Unknown;
    if (gapBetween(a, b) > Time() && (sameRank || !areNearInTime(a, b))) {
        if (likeness > Likeness::Same) return against(Weight::Impossible, "figures");
        const auto [earlier, later] = a.span->last < b.span->last ? std::pair(&a, &b) : std::pair(&b, &a);
        if (!mayBeRestart(*earlier, later->logged->steps->last > earlier->logged->steps->last))
            return against(Weight::Doubtful, "startsOver");
        return {likeness == Likeness::Same ? Weight::Plausible : Weight::Nothing};
    }
    if (likeness <= Likeness::Same) return {likeness == Likeness::Same ? Weight::Hint : Weight::Nothing};
    const bool endApart = std::abs(ofA.last - ofB.last) > reachOf(ofA, ofB);
    const bool farApart = likeness == Likeness::FarApart && a.logged->format == b.logged->format;
    return endApart || farApart ? against(Weight::Doubtful, "figures") : Finding();
}

/// `higher` starts at a later step, as a resumed run does, or a log with a constant offset.
Finding weighSequel(const Witness& lower, const Witness& higher) {
    const Logged::Steps& first = *lower.logged->steps;
    const Logged::Steps& second = *higher.logged->steps;
    const bool goesOn = second.first <= first.last + reachOf(first, second);
    if (gapBetween(lower, higher) <= Time())
        return {goesOn && second.last >= first.last ? Weight::Plausible : Weight::Nothing};
    if (lower.span->last < higher.span->last) return {goesOn ? Weight::Proven : Weight::Nothing};
    return mayOverlapInSomeZone(lower, higher) ? Finding() : against(Weight::Doubtful, "stepsGoBack");
}

/// A file of the name that has another launch's steps would have had this one's too, so it failed before any.
bool failsWhereTheOtherSteps(const Witness& failing, const Witness& other) {
    const auto isOfNoRank = [](const LoggedFailure& oom) { return !oom.rank && oom.device.value_or(0) == 0; };
    return !failing.logged->steps && other.logged->steps && std::ranges::any_of(failing.logged->ooms, isOfNoRank) &&
           namesTwoLaunches(failing.file, other.file);
}

Finding weighSteps(const Witness& a, const Witness& b) {
    if (endTogether(a, b) || stampsAgree(a, b)) return {Weight::Plausible};
    if (failsWhereTheOtherSteps(a, b) || failsWhereTheOtherSteps(b, a)) return against(Weight::Doubtful, "noSteps");
    if (!a.logged->steps || !b.logged->steps || a.serves != b.serves) return {};
    const Logged::Steps& ofA = *a.logged->steps;
    const Logged::Steps& ofB = *b.logged->steps;
    if (std::abs(ofA.first - ofB.first) < reachOf(ofA, ofB)) return weighRepeat(a, b);
    return ofA.first < ofB.first ? weighSequel(a, b) : weighSequel(b, a);
}

/// A short message lacks some figures, or all.
bool maySayTheSame(const MemoryFigures& a, const MemoryFigures& b) {
    return std::ranges::all_of(
        std::array{&MemoryFigures::requested, &MemoryFigures::capacity, &MemoryFigures::free}, [&](const auto figure) {
            return !(a.*figure) || !(b.*figure) || within((a.*figure)->real(), (b.*figure)->real(), sameRequest);
        });
}

/// A process ends in one failure, so two that differ are of two processes.
Finding weighFailures(const Logged& a, const Logged& b) {
    bool ofOneProcess = false;
    for (const auto& [few, all] : {std::pair(&a, &b), std::pair(&b, &a)})
        for (const LoggedFailure& ours : few->ooms | std::views::take(failuresCompared))
            for (const LoggedFailure& theirs : all->ooms) {
                if ((ours.rank && theirs.rank && ours.rank != theirs.rank) ||
                    (ours.device && theirs.device && ours.device != theirs.device))
                    continue;
                const bool hasSizes = ours.figures.requested && theirs.figures.requested;
                if (ours.kind == theirs.kind && maySayTheSame(ours.figures, theirs.figures))
                    return {hasSizes ? Weight::Proven : Weight::Nothing};
                ofOneProcess = ofOneProcess || ours.rank.value_or(0) == theirs.rank.value_or(0);
            }
    return ofOneProcess ? against(Weight::Doubtful, "failure") : Finding();
}

} // namespace

Finding weighLogs(const Witness& a, const Witness& b) {
    return heavier(weighSteps(a, b), weighFailures(*a.logged, *b.logged));
}

} // namespace hw::separation
