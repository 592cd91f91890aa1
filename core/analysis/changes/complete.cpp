#include "core/analysis/changes/complete.h"

namespace hw {

Program complete(const StepTable& table, EventRange events, Rest rest) {
    Program program = readProgram(table, playOut(table.sizes, events));
    if (rest == Rest::OfWholeStep) return program;
    if (!program.hasWholeSteps && table.failure == events.last()) {
        program.firstStep = firstStepOf(table);
        if (program.firstStep && finishFirstStep(program, *program.firstStep)) addSteadyStep(program);
    } else if (!table.failure && table.state.stateIsNew && events.contains(table.state.lastUpdate->first) &&
               table.history.blocks().madeIn({events.limit, table.history.events().ids().limit}).empty()) {
        Program steady = program;
        addSteadyStep(steady);
        if (steady.demand() > program.demand()) return steady;
    }
    return program;
}

/// Adam keeps two values for each gradient, and makes a third. A forward pass's result gets two gradients of its size.
Bytes leastStillToCome(Phase phase, const CategoryBytes& held, Bytes requested) {
    if (phase == Phase::Optimizer)
        return std::max(Bytes(), held[Category::Gradients] * 3 - held[Category::OptimizerState] - requested);
    return phase == Phase::Backward ? requested : requested * 2;
}

} // namespace hw
