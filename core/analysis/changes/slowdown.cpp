#include "core/analysis/changes/deciding_steps.h"

#include <algorithm>

namespace hw {
namespace {

struct Effort {
    double requests = 0;
    double bytes = 0;
};

Effort effortOf(const Program& program) {
    Effort effort;
    for (const Tensor& tensor : program.tensors) {
        if (tensor.work == Work::Other || program.isInherited(tensor)) continue;
        effort.requests += tensor.times;
        effort.bytes += tensor.times * tensor.size.real();
    }
    return effort;
}

struct Pace {
    double step = 0;      ///< seconds
    double launching = 0; ///< of those, what the host needs to launch the step's work
};

/// Of the last whole step. The host runs ahead of the GPU, so the usual time between two requests is its own.
std::optional<Pace> paceOf(const StepTable& table) {
    const History& history = table.history;
    const auto step = std::find_if(table.steps.rbegin(), table.steps.rend(),
                                   [](const StepSummary& each) { return each.complete && each.end > each.start; });
    if (step == table.steps.rend() || !step->start) return std::nullopt;
    const AllocRange made = history.blocks().madeIn(step->events);
    constexpr std::size_t enough = 500;
    std::vector<Time> gaps;
    const auto timeOf = [&](std::size_t index) {
        return history.events().time[history.blocks().allocatedAt[idAt<AllocId>(index)]];
    };
    for (std::size_t i = indexOf(made.first) + 1; i < indexOf(made.limit); i += made.size() / enough + 1)
        gaps.push_back(timeOf(i) - timeOf(i - 1));
    if (gaps.empty()) return std::nullopt;
    using Seconds = std::chrono::duration<double>;
    return Pace{Seconds(*step->end - *step->start).count(),
                Seconds(median(gaps)).count() * static_cast<double>(made.size())};
}

} // namespace

/// The GPU's time is taken to follow the bytes that a step writes, and the host's its requests. The slower one counts.
std::optional<double> estimateSlowdown(const StepTable& table, const Program& recorded, const Program& changed) {
    constexpr double bytesPerSecondToHost = 20e9;
    const Effort before = effortOf(recorded);
    const Effort after = effortOf(changed);
    const std::optional<Pace> pace = paceOf(table);
    if (before.bytes <= 0 || (!pace && changed.transferred > Bytes())) return std::nullopt;
    double ratio = after.bytes / before.bytes;
    if (pace) {
        ratio = std::max(ratio, std::min(1.0, pace->launching / pace->step) * after.requests / before.requests);
        if (changed.transferred > Bytes())
            ratio = std::max(ratio, 1.0) + changed.transferred.real() / bytesPerSecondToHost / pace->step;
    }
    return std::max(0.0, ratio - 1);
}

} // namespace hw
