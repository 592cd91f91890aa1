#include "core/run/separation/clocks.h"
#include "core/run/separation/finding.h"

namespace hw::separation {
namespace {

/// The memory between steps rises at least so many times when an optimizer's state is made.
constexpr double riseByState = 1.25;
/// A process does not lose this share of what it holds between steps.
constexpr double lostState = 0.5;

bool shareAMoment(const Traced& a, const Traced& b) {
    const auto startsInB = [&](Time start) { return std::ranges::binary_search(b.stepStarts, start); };
    const auto failsInB = [&](const Traced::Request& failure) {
        return failure.time && std::ranges::count(b.failures, failure.time, &Traced::Request::time) > 0;
    };
    return std::ranges::any_of(a.stepStarts, startsInB) || std::ranges::any_of(a.failures, failsInB);
}

/// Any two programs may share a library's files. The one with fewer may lack the set-up, or the evaluation.
bool haveMostCodeInCommon(const Witness& a, const Witness& b) {
    const std::size_t fewer = std::min(a.code.size(), b.code.size());
    return fewer == 0 || 2 * countCommon(a.code, b.code) > fewer;
}

bool isAbout(std::optional<Bytes> a, std::optional<Bytes> b) {
    return a && b && within(a->real(), b->real(), sameFigure);
}

/// Whether its first step is a training's first, after which more stays in memory.
bool makesItsState(const Traced& trace) {
    return trace.heldLater && trace.heldLater->real() > trace.heldAtFirst->real() * riseByState;
}

/// Whether the later one makes the first steps again, rather than go on from where the earlier one was.
bool beginsAnew(const Traced& earlier, const Traced& later) {
    if (later.startsLate)
        return (makesItsState(earlier) && isAbout(later.heldAtFirst, earlier.heldAtFirst)) ||
               (makesItsState(later) && earlier.trains && later.firstStep.value_or(1) <= 1);
    const bool numbersGoOn = later.firstStep > earlier.firstStep.value_or(1);
    const bool loadedItsState = (makesItsState(earlier) || earlier.startsLate) && !makesItsState(later) &&
                                isAbout(later.heldAtFirst, earlier.heldLater);
    return !numbersGoOn && !loadedItsState;
}

/// Whether the steps that both have, counted from their first, take the same memory. Empty if there is none.
std::optional<bool> haveSamePeaks(const Traced& a, const Traced& b) {
    const std::size_t common = std::min(a.stepPeaks.size(), b.stepPeaks.size());
    std::size_t same = 0;
    for (std::size_t i = 0; i < common; ++i) same += isAbout(a.stepPeaks[i], b.stepPeaks[i]) ? 1U : 0U;
    if (common > 0) return 2 * same > common;
    const bool bothFailAtOnce = a.stepPeaks.size() == b.stepPeaks.size() && !a.failures.empty() && !b.failures.empty();
    return bothFailAtOnce ? std::optional(a.failures.front().size == b.failures.front().size) : std::nullopt;
}

/// Two dumps of one process that both reach back to its start have their first steps in common.
Finding weighSideBySide(const Witness& a, const Witness& b) {
    const auto isWhole = [](const Traced& trace) { return !trace.startsLate && trace.stepPeaks.size() > 1; };
    const bool sameProgram = a.serves == b.serves && haveMostCodeInCommon(a, b);
    const bool twoProcesses = isWhole(*a.traced) && isWhole(*b.traced) && a.traced->isSnapshot == b.traced->isSnapshot;
    return twoProcesses && sameProgram ? against(Weight::Unlike, "sideBySide") : Finding{Weight::Plausible};
}

Finding weighInTurn(const Witness& first, const Witness& second) {
    const Traced& earlier = *first.traced;
    const Traced& later = *second.traced;
    // What repeats while a model is built or warmed up only looks like steps.
    const bool madeSteps = first.failed || earlier.trains || (!later.trains && !earlier.stepPeaks.empty());
    if (!madeSteps || (first.serves != second.serves && areNearInTime(first, second))) return {};
    if (earlier.trains && later.trains && !haveMostCodeInCommon(first, second)) return against(Weight::Unlike, "code");
    if (!beginsAnew(earlier, later)) {
        const bool shrinks =
            earlier.heldLater && later.heldLater && later.heldLater->real() < earlier.heldLater->real() * lostState;
        return shrinks ? against(Weight::Doubtful, "figures") : Finding{Weight::Plausible};
    }
    const bool restarts = haveSamePeaks(earlier, later).value_or(false) &&
                          mayBeRestart(first, later.stepPeaks.size() > earlier.stepPeaks.size());
    // One that starts late may yet be a second stage of the same process.
    return restarts ? Finding{Weight::Plausible}
                    : against(later.startsLate ? Weight::Doubtful : Weight::Unlike, "startsOver");
}

/// The ranks of a job start together, whenever they are dumped.
Finding weighRanks(const Witness& a, const Witness& b) {
    if (areNearInTime(a, b)) return {Weight::Plausible};
    const auto showsItsStart = [](const Traced& trace) { return !trace.startsLate && !trace.stepStarts.empty(); };
    if (!a.span || !b.span) return {};
    const Traced& later = a.span->last < b.span->last ? *b.traced : *a.traced;
    return showsItsStart(later) ? against(Weight::Doubtful, "clock") : Finding();
}

} // namespace

Finding weighTraces(const Witness& a, const Witness& b) {
    const Traced& ofA = *a.traced;
    const Traced& ofB = *b.traced;
    if (std::tie(ofA.rank, ofA.device, ofA.process) != std::tie(ofB.rank, ofB.device, ofB.process))
        return weighRanks(a, b);
    if (shareAMoment(ofA, ofB)) return {Weight::Proven};
    const std::optional<Time> gap = gapBetween(a, b);
    if (!gap) {
        const bool differ = !ofA.startsLate && !ofB.startsLate && !haveSamePeaks(ofA, ofB).value_or(true);
        return differ && a.serves == b.serves ? against(Weight::Unlike, "figures") : Finding();
    }
    if (*gap <= Time()) return weighSideBySide(a, b);
    return a.span->last < b.span->last ? weighInTurn(a, b) : weighInTurn(b, a);
}

} // namespace hw::separation
