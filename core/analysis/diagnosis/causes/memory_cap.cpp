#include "core/analysis/diagnosis/causes/causes.h"

#include <cmath>

namespace hw {

std::optional<Hypothesis> memoryCap(const FailureContext& context) {
    const MemoryFigures& figures = context.figures;
    // Without the GPU's figures, as on MPS, the limit is the machine's own.
    if (!figures.free || !context.failure.reservedOnGpu()) return std::nullopt;
    const Bytes uncapped = *context.failure.reservedOnGpu() + *figures.free;
    const Bytes cap =
        context.trials() != nullptr ? context.trials()->machine.cap.value_or(uncapped) : *context.failure.usable();
    if (cap >= uncapped) return std::nullopt;

    Hypothesis result(cause::memoryCap,
                      {ReasonKind::Capped, {{"cap", cap}, {"inferred", !figures.allowed}, {"free", figures.free}}},
                      {Change::Kind::MoreMemory, (uncapped - cap).count});
    context.addRequest(result);
    if (!figures.allowed) result.add(DoubtKind::LimitInferred);
    Advice& raise = result.advice.emplace_back(Advice{AdviceKind::RaiseCap});
    if (context.step.ending() == Ending::Modelled && figures.capacity > Bytes() &&
        cap + *context.step.shortfall() <= uncapped) {
        raise.values.add("fraction", std::ceil((cap + *context.step.shortfall()) / *figures.capacity * 100) / 100);
        raise.outcome = {Fits::Yes, Basis::Simulated, context.step.memoryNeeded()};
    }
    addSmallerStep(context, result.advice, 2);
    return result;
}

} // namespace hw
