#include "core/analysis/changes/deciding_steps.h"

#include <algorithm>

namespace hw {
namespace {

using Seconds = std::chrono::duration<double>;

struct Effort {
    double requests = 0;
    double bytes = 0;
};

/// A backward pass takes twice as long as its forward pass, whatever it allocates.
Effort effortOf(const Program& program) {
    Effort effort;
    for (const Tensor& tensor : program.tensors) {
        if (tensor.work == Work::Other || program.isInherited(tensor) || tensor.use == Use::State) continue;
        effort.requests += tensor.times;
        const bool trains = tensor.pass != Tensor::none &&
                            program.passes[static_cast<std::size_t>(tensor.pass)].kind == PassKind::Training;
        const double weight = tensor.use != Use::Batch || !trains ? 1
                              : tensor.work == Work::Forward      ? 3
                              : tensor.work == Work::Recompute    ? 1
                                                                  : 0;
        effort.bytes += weight * tensor.times * tensor.size.real();
    }
    return effort;
}

struct Pace {
    double step = 0;      ///< seconds
    double launching = 0; ///< of those, what the host needs to launch the step's work
    double waiting = 0;   ///< the share of the rest that it waits for the GPU between two requests
};

/// Of the last whole step that another follows. Between two requests the host works briefly, or else it waits.
std::optional<Pace> paceOf(const StepTable& table) {
    constexpr Time longestLaunch = std::chrono::microseconds(500);
    const History& history = table.history;
    const auto next =
        std::adjacent_find(table.steps.rbegin(), table.steps.rend(), [](const auto& later, const auto& step) {
            return step.complete && step.start && later.start > step.start;
        });
    if (next == table.steps.rend()) return std::nullopt;
    const StepSummary& step = next[1];
    const AllocRange made = history.blocks().madeIn(step.events);
    const auto timeOf = [&](AllocId block) { return history.events().time[history.blocks().allocatedAt[block]]; };
    Time launching{};
    Time waiting{};
    constexpr std::size_t enough = 5000;
    const std::size_t stride = made.size() / enough + 1;
    for (std::size_t i = indexOf(made.first) + 1; i < indexOf(made.limit); i += stride) {
        const auto block = idAt<AllocId>(i);
        const Time gap = timeOf(block) - timeOf(before(block));
        launching += std::min(gap, longestLaunch);
        if (history.phaseOfBlock(before(block)) != Phase::Optimizer) waiting += gap - std::min(gap, longestLaunch);
    }
    Pace pace{Seconds(*next->start - *step.start).count()};
    pace.launching = std::min(pace.step, Seconds(launching * stride).count());
    if (pace.launching < pace.step)
        pace.waiting = std::min(1.0, Seconds(waiting * stride).count() / (pace.step - pace.launching));
    return pace;
}

bool usesTensorCores(const Program& program) { return program.halfPrecision == true || program.has(Use::WeightCopy); }

} // namespace

/// The GPU's time is taken to follow the bytes that a step writes, and the host's its requests. The slower one counts,
/// but a host that waits for the GPU does not launch meanwhile, so there both do.
std::optional<double> estimateSlowdown(const StepTable& table, const Program& recorded, const Program& changed) {
    constexpr double bytesPerSecondToHost = 40e9; // from pinned memory, as an H100 did it
    const Effort before = effortOf(recorded);
    const Effort after = effortOf(changed);
    const std::optional<Pace> pace = paceOf(table);
    // What 16 bits gain over float32 depends on the GPU, and on whether TF32 was on.
    if (before.bytes <= 0 || (!pace && changed.transferred > Bytes()) ||
        usesTensorCores(recorded) != usesTensorCores(changed))
        return std::nullopt;
    // Fewer bytes mean fewer casts and element-wise kernels. The products, about half of the time, stay.
    double ratio = after.bytes / before.bytes;
    if (ratio < 1 && changed.passes.size() == recorded.passes.size() &&
        std::ranges::equal(changed.passes, recorded.passes, {}, &BatchPass::scale, &BatchPass::scale))
        ratio = (1 + ratio) / 2;
    if (pace) {
        const double launching = pace->launching / pace->step;
        const double launches = after.requests / before.requests;
        ratio = std::max(ratio + pace->waiting * launching * std::max(0.0, launches - 1), launching * launches);
        ratio += changed.transferred.real() / bytesPerSecondToHost / pace->step;
    }
    return ratio - 1;
}

} // namespace hw
