#include "core/analysis/changes/complete.h"

#include "core/analysis/trace/graph_pools.h"

#include <algorithm>

namespace hw {

Program complete(const StepTable& table, EventRange events, Rest rest) {
    Program program = readProgram(table, playOut(table.sizes, events));
    program.graphPools = graphPoolsAt(table.history, table.failure.value_or(table.history.events().ids().last()));
    if (program.graphPools > Bytes()) program.inGraphPools = std::min(program.graphPools, program.peakByPool(true));
    if (rest == Rest::OfWholeStep) return program;
    if (!program.hasWholeSteps && table.failure == events.last()) {
        program.firstStep = firstStepOf(table);
        if (program.firstStep && program.firstStep->generates)
            finishFirstInference(program, *program.firstStep);
        else if (program.firstStep && finishFirstStep(program, *program.firstStep))
            addSteadyStep(program);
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

void addSteadyStep(Program& program) {
    if (program.passes.empty()) return;
    const auto first = std::ranges::find(program.passes, program.passes.back().step, &BatchPass::step);
    const Tick start = first->first;
    const auto end = static_cast<Tick>(program.tensors.size());
    const auto passes = static_cast<std::int32_t>(program.passes.end() - first);
    const std::vector<BatchPass> again(first, program.passes.end());
    program.passes.insert(program.passes.end(), again.begin(), again.end());
    std::vector<Tensor> added;
    for (Tensor& tensor : program.between(start, end)) {
        // The gradients that the trace ends with would be cleared.
        if (tensor.dies == endless && tensor.use == Use::Gradient) tensor.dies = end;
        if (tensor.dies == endless) continue;
        added.push_back(tensor.during(tensor.born - start + end, tensor.dies - start + end));
        if (tensor.pass != Tensor::none) added.back().pass += passes;
    }
    program.settle(added);
    program.hasSteadyStep = true;
}

std::optional<Program> startedAnew(const Program& program) {
    const auto isOldState = [&](const Tensor& tensor) {
        return tensor.use == Use::State && program.isInherited(tensor);
    };
    const auto trained = std::find_if(program.passes.rbegin(), program.passes.rend(),
                                      [](const BatchPass& pass) { return pass.kind == PassKind::Training; });
    if (trained == program.passes.rend() || std::ranges::none_of(program.tensors, isOldState)) return std::nullopt;
    Program anew = program;
    addSteadyStep(anew);
    for (Tensor& tensor : anew.tensors)
        if (isOldState(tensor) && tensor.dies == endless) tensor.born = trained->limit;
    anew.segments.clear();
    anew.settle();
    return anew;
}

} // namespace hw
