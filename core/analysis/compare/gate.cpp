#include "core/analysis/compare/comparison.h"

#include <cmath>

namespace hw {

Gate applyGate(const Comparison& comparison, const Allowance& allowance) {
    using enum Gate::Outcome;
    const auto& [base, head] = comparison.peakAllocated;
    if (!base || !head) return {Undecided, std::nullopt};
    const double* share = std::get_if<double>(&allowance);
    const Bytes allowed = share != nullptr ? Bytes::from(std::floor(*share * base->real())).value_or(Bytes(INT64_MAX))
                                           : std::get<Bytes>(allowance);
    if (*head - *base > allowed) return {Failed, allowed};
    // A run that dies early can show a lower peak than one that finishes.
    return {comparison.runs.head.peakDoubt == PeakDoubt::None ? Passed : Undecided, allowed};
}

} // namespace hw
