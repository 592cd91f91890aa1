#include "core/analysis/plan/step_outline.h"

#include "core/analysis/changes/rewrites.h"

#include <queue>

#include <algorithm>

namespace hw {
namespace {

StepOutline outlineFrom(const Program& program, Tick first) {
    constexpr double stretches = 240;
    double all = 0;
    for (const Tensor& tensor : program.tensors) all += tensor.born >= first ? tensor.size.real() : 0;
    StepOutline outline{program.focus != nullptr ? program.focus->events : program.events(), {}};
    std::priority_queue<std::pair<Tick, Bytes>, std::vector<std::pair<Tick, Bytes>>, std::greater<>> ends;
    Bytes level;
    double requested = 0;
    for (const Tensor& tensor : program.tensors) {
        for (; !ends.empty() && ends.top().first <= tensor.born; ends.pop()) level -= ends.top().second;
        ends.emplace(tensor.dies, tensor.size);
        level += tensor.size;
        if (tensor.born < first || all <= 0) continue;
        const auto from = static_cast<std::size_t>(requested / all * stretches);
        requested += tensor.size.real();
        outline.levels.resize(std::max(from + 1, static_cast<std::size_t>(requested / all * stretches)));
        for (Bytes& each : std::span(outline.levels).subspan(from)) each = std::max(each, level);
    }
    return outline;
}

} // namespace

StepOutline outlineOfStep(const Predictor& predictor, const Changes& changes) {
    const Program program = rewritten(predictor.steps().front(), changes);
    const EventId start = program.focus != nullptr ? program.focus->events.first : program.start;
    const auto first = std::ranges::find_if(
        program.tensors, [&](const Tensor& each) { return !program.isInherited(each) && each.request.event >= start; });
    return first != program.tensors.end() ? outlineFrom(program, first->born) : StepOutline();
}

StepOutline outlineOfRest(const Predictor& predictor) {
    const Program& program = predictor.steps().front();
    const Tensor* failed = program.failedRequest();
    return failed != nullptr && program.hasWholeSteps ? outlineFrom(program, failed->born) : StepOutline();
}

} // namespace hw
