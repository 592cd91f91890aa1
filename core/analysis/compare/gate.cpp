#include "core/analysis/compare/gate.h"

#include "core/model/format.h"

#include <fmt/core.h>

#include <cmath>

namespace hw {

Gate applyGate(const Comparison& comparison, const Allowance& allowance) {
    using enum Gate::Outcome;
    const auto& [base, head] = comparison.peakAllocated;
    const Both<ComparedRun>& runs = comparison.runs;
    if (!base || !head)
        return {
            Undecided, std::nullopt,
            fmt::format("{}'s peak is unknown, since {}.", base ? "B" : "A", (base ? runs.head : runs.base).peakDoubt)};

    const double* share = std::get_if<double>(&allowance);
    const Bytes allowed = share != nullptr ? Bytes::from(std::floor(*share * base->real())).value_or(Bytes(INT64_MAX))
                                           : std::get<Bytes>(allowance);
    const Bytes over = *head - *base;
    if (over > allowed)
        return {Failed, allowed,
                fmt::format("B's peak is {} over {}, and {} is allowed.", formatBytes(over),
                            runs.base.peakDoubt.empty() ? "A's" : "the most that A reached", formatBytes(allowed))};
    // A run that dies early can show a lower peak than one that finishes.
    if (!runs.head.peakDoubt.empty())
        return {Undecided, allowed, fmt::format("B's peak is only a lower bound, since {}.", runs.head.peakDoubt)};
    return {Passed, allowed,
            over > Bytes()
                ? fmt::format("B's peak is {} over A's, and {} is allowed.", formatBytes(over), formatBytes(allowed))
                : "B's peak is not over A's."};
}

} // namespace hw
