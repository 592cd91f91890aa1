#include "core/analysis/diagnosis/judge.h"

#include <algorithm>

namespace hw {

bool isGrave(const Doubt& doubt) {
    using enum DoubtKind;
    constexpr std::array grave{InputsConflict,
                               InputCutOff,
                               FromPolls,
                               NoHistory,
                               NoSteps,
                               MostBytesUnknown,
                               FewLeakingSteps,
                               NothingToCompare,
                               NothingKnownOfCache,
                               KillWouldLookTheSame,
                               ReadingsWithoutSteps,
                               EarlierStepsUnseen,
                               FailingLengthsUnlogged,
                               HolderMayBeThisRun};
    return std::ranges::count(grave, doubt.kind) > 0;
}

Confidence confidenceOf(const Outcome& best, const Outcome* next, std::span<const Doubt> doubts) {
    if (best.basis == Basis::Untested || std::ranges::any_of(doubts, isGrave)) return Confidence::Low;
    const bool shown = best.basis == Basis::Recorded || (best.basis == Basis::Simulated && best.fits == Fits::Yes);
    const bool leads = next == nullptr || best.saves >= next->saves.value_or(Bytes()) * threshold::clearLead;
    return shown && leads && doubts.empty() ? Confidence::High : Confidence::Medium;
}

void addDoubtsOfInputs(const Analysis& analysis, Explanation& explanation) {
    if (analysis.doubts.mixedRuns || analysis.doubts.logOutrunsTrace) explanation.add(DoubtKind::InputsConflict);
}

} // namespace hw
