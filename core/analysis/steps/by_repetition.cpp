#include "core/analysis/steps/markers.h"
#include "core/analysis/trace/statistics.h"

#include <unordered_map>
#include <utility>

namespace hw {
namespace {

using Cycle = std::vector<AllocId>;

/// The occurrences of one stack or size, one a period, if they come evenly through most of the trace.
std::optional<Cycle> cycleOf(const std::vector<AllocId>& occurrences, std::size_t traced, std::size_t mostPerPeriod) {
    for (std::size_t lag = 1; lag <= mostPerPeriod && 2 * lag < occurrences.size(); ++lag) {
        Cycle cycle;
        for (std::size_t i = (occurrences.size() - 1) % lag; i < occurrences.size(); i += lag)
            cycle.push_back(occurrences[i]);
        std::vector<std::size_t> gaps;
        for (std::size_t i = 1; i < cycle.size(); ++i) gaps.push_back(indexOf(cycle[i]) - indexOf(cycle[i - 1]));
        const std::size_t period = median(gaps);
        const auto even = std::ranges::count_if(
            gaps, [&](std::size_t gap) { return lag == 1 ? 2 * gap > period && gap < 2 * period : gap == period; });
        const std::size_t covered = indexOf(cycle.back()) - indexOf(cycle.front()) + period;
        if (10 * static_cast<std::size_t>(even) >= 8 * gaps.size() && 10 * covered >= 6 * traced) return cycle;
    }
    return std::nullopt;
}

/// Layers and micro-batches repeat too, so the longest regular cycle is taken for the step.
std::optional<Cycle> longestCycle(const History& history) {
    const Allocations& blocks = history.blocks();
    const AllocRange traced = history.tracedBlocks();
    std::unordered_map<std::uint64_t, std::vector<AllocId>> occurrences;
    for (const AllocId block : traced) {
        const Phase phase = history.traitsOf(block).phase;
        if (isInterlude(phase) || phase == Phase::Init || phase == Phase::Load) continue;
        occurrences[history.recording.has.stacks ? indexOf(blocks.stack[block]) : blocks.requested[block].bits()]
            .push_back(block);
    }
    std::optional<Cycle> longest;
    for (const auto& entry : occurrences) {
        // Some stack occurs once a step, but a size may recur within one.
        std::optional<Cycle> cycle = cycleOf(entry.second, traced.size(), history.recording.has.stacks ? 1 : 8);
        if (!cycle || (!history.recording.has.stacks && cycle->size() < 4)) continue;
        if (!longest || std::pair(cycle->size(), cycle->front()) < std::pair(longest->size(), longest->front()))
            longest = std::move(cycle);
    }
    return longest;
}

/// A step begins where the least is held, at a point where the program goes round a loop outside the model.
std::optional<EventId> startWithin(const History& history, AllocRange period) {
    const Allocations& blocks = history.blocks();
    const Curve& held = history.replay.requested;
    std::optional<EventId> best;
    StackId previous = blocks.stack[before(period.first)];
    for (const AllocId block : period) {
        const EventId event = blocks.allocatedAt[block];
        if (history.recording.has.stacks) {
            const Phase phase = history.phaseAt(event);
            if (phase == Phase::Backward || isInterlude(phase)) continue;
            const SourceOrder order =
                history.stacks.order(std::exchange(previous, blocks.stack[block]), blocks.stack[block]);
            const bool reentersModel =
                order.withinModel && history.stacks[blocks.stack[block]].roles.has(FrameRole::Embedding);
            if (order.kind != SourceOrder::Kind::Earlier || (order.withinModel && !reentersModel)) continue;
        }
        if (!best || held[before(event)] < held[before(*best)]) best = event;
    }
    return best;
}

/// Steps give back most of what they take. The layers of one forward pass do not.
bool releasesBetween(const History& history, const std::vector<StepStarts::Start>& starts) {
    const Curve& held = history.replay.requested;
    std::size_t releasing = 0;
    for (std::size_t i = 1; i < starts.size(); ++i) {
        const Bytes peak = held.peak({starts[i - 1].event, starts[i].event});
        if ((peak - held[before(starts[i].event)]) * 2 >= peak - held[before(starts[i - 1].event)]) ++releasing;
    }
    return 2 * releasing >= starts.size();
}

/// After the last cycle, a step may have begun that did not get as far as its own. It does so where the first
/// stack of a step comes once more than it does in a step.
void addUnfinishedStep(const History& history, std::vector<StepStarts::Start>& starts) {
    const Allocations& blocks = history.blocks();
    const StackId opener = history.events().stack[starts.back().event];
    int remaining = 0;
    for (const AllocId block : blocks.madeIn({starts.end()[-2].event, starts.back().event}))
        remaining += blocks.stack[block] == opener ? 1 : 0;
    if (remaining == 0) return;
    for (const AllocId block : blocks.madeIn({starts.back().event, history.events().ids().limit}))
        if (blocks.stack[block] == opener && remaining-- == 0)
            return starts.push_back({blocks.allocatedAt[block], std::nullopt});
}

} // namespace

std::optional<StepStarts> startsByRepetition(const History& history, const TrainingLog& /*log*/) {
    const std::optional<Cycle> cycle = longestCycle(history);
    if (!cycle) return std::nullopt;
    StepStarts result{.starts = {},
                      .lastIsWhole = false,
                      .evidence =
                          history.recording.has.stacks ? StepEvidence::RepeatedStacks : StepEvidence::RepeatedSizes,
                      .guessed = true};
    for (std::size_t i = 1; i < cycle->size(); ++i)
        if (const auto start = startWithin(history, {after((*cycle)[i - 1]), after((*cycle)[i])}))
            result.starts.push_back({*start, std::nullopt});
    if (result.starts.size() < 2 || !releasesBetween(history, result.starts)) return std::nullopt;

    addUnfinishedStep(history, result.starts);
    const auto allocationsIn = [&](std::size_t step) {
        const EventId limit =
            step + 1 < result.starts.size() ? result.starts[step + 1].event : history.events().ids().limit;
        return history.blocks().madeIn({result.starts[step].event, limit}).size();
    };
    for (std::size_t step = 0; step + 1 < result.starts.size(); ++step)
        result.lastIsWhole = result.lastIsWhole || allocationsIn(result.starts.size() - 1) >= allocationsIn(step);
    addFirstStart(history, result.starts.front().event, result.starts);
    return result;
}

} // namespace hw
