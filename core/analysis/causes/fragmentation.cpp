#include "core/analysis/advice/advice.h"
#include "core/model/format.h"

#include <fmt/core.h>

namespace hw {

std::optional<Verdict> fragmentation(const Case& found) {
    const Failure& failure = found.failure;
    const MemoryFigures& figures = failure.figures;
    const Trials* trials = found.trials();
    if (!figures.allocated || !figures.requested || !figures.reservedUnallocated || !failure.usable())
        return std::nullopt;
    const Bytes room = trials != nullptr ? trials->room : *failure.usable();
    const Bytes needed = trials != nullptr ? trials->demand : *failure.allocatedOnCard() + *figures.requested;
    const bool cured = trials != nullptr && std::ranges::any_of(trials->settings, &SettingTrial::fits);
    // Where the rest of the step is unknown, it needs a wide margin. Even pages waste a little.
    const bool curedByEstimate = cured && trials->ending == Ending::Guessed;
    const double mostOfRoom = curedByEstimate ? 0.95 : !found.knowsWholeStep() ? 0.7 : cured ? 1 : 0.98;
    if (needed.real() > mostOfRoom * room.real() || *figures.reservedUnallocated * 2 < room - needed - *figures.free ||
        (trials == nullptr && *figures.free > *figures.requested && !figures.allowed))
        return std::nullopt;

    Verdict verdict{.cause = cause::fragmentation,
                    .confidence = found.knowsWholeStep() && cured ? Confidence::High : Confidence::Medium};
    const Bytes stranded = failure.traced ? failure.traced->state.stranded : Bytes();
    const bool onOtherStreams = stranded * 2 > *figures.reservedUnallocated;
    verdict.headline = onOtherStreams
                           ? fmt::format("{} because {} of cache was stranded on other streams or pools.",
                                         found.whatHappened(), formatBytes(stranded))
                           : fmt::format("{} because its {} of cache was in pieces, all too small for the request.",
                                         found.whatHappened(), formatBytes(*figures.reservedUnallocated));
    verdict.evidence.push_back(trials != nullptr
                                   ? found.demandEvidence()
                                   : fmt::format("With the request it needed {}, far below the {} that PyTorch could "
                                                 "use. That the rest of the step would fit is inferred.",
                                                 formatBytes(needed), formatBytes(room)));
    verdict.evidence.push_back(*found.requestEvidence(std::nullopt));
    if (failure.traced && failure.traced->state.largestFreeBlock > Bytes())
        verdict.evidence.push_back(fmt::format("The largest free block that it could have used was {}.",
                                               formatBytes(failure.traced->state.largestFreeBlock)));
    addAllocatorSettings(found, verdict.advice);
    if (onOtherStreams)
        verdict.advice.emplace_back(
            "Allocate on one stream, or on fewer: each stream's cache serves that stream alone (untested).");
    addSmallerStep(found, verdict.advice, cured ? 1 : 2);
    return verdict;
}

} // namespace hw
