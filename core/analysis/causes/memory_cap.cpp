#include "core/analysis/advice/advice.h"
#include "core/model/format.h"

#include <fmt/core.h>

#include <cmath>

namespace hw {

std::optional<Finding> memoryCap(const Case& found) {
    const MemoryFigures& figures = found.failure.figures;
    // Without the card's figures, as on MPS, the limit is the machine's own.
    if (!figures.free || !found.failure.reservedOnCard()) return std::nullopt;
    const Bytes uncapped = *found.failure.reservedOnCard() + *figures.free;
    const Bytes cap =
        found.trials() != nullptr ? found.trials()->machine.cap.value_or(uncapped) : *found.failure.usable();
    if (cap >= uncapped) return std::nullopt;

    const std::string limit = (figures.allowed ? "" : "about ") + formatBytes(cap);
    Finding finding = Finding::of(found, cause::memoryCap, uncapped - cap, "the process was limited to " + limit);
    Verdict& verdict = finding.verdict;
    verdict.headline = fmt::format("{} because {}, while the card had {} free.", found.whatHappened(), finding.inShort,
                                   formatBytes(*figures.free));
    if (const auto request = found.requestEvidence(std::nullopt))
        verdict.evidence.insert(verdict.evidence.begin(), *request);
    if (!figures.allowed) {
        verdict.confidence = Confidence::Medium;
        verdict.evidence.emplace_back(
            "The limit is inferred: the allocator refused a request for which the driver had room.");
    }
    std::string enough;
    if (found.knowsWholeStep() && figures.capacity > Bytes())
        enough = fmt::format(": {:.2f} gets this step through (simulated)",
                             std::ceil((cap + *found.lacking()) / *figures.capacity * 100) / 100);
    verdict.advice.push_back(
        "Raise or remove set_per_process_memory_fraction, or per_process_memory_fraction in PYTORCH_ALLOC_CONF" +
        enough + ".");
    if (found.trials() != nullptr) addSmallerStep(found, verdict.advice, 2);
    return finding;
}

} // namespace hw
