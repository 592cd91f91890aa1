#include "core/analysis/steps/markers.h"

#include "core/analysis/trace/model_calls.h"

#include <algorithm>
#include <set>

namespace hw {
namespace {

bool isWork(Phase phase) { return phase == Phase::Forward || phase == Phase::Backward; }

/// A trace that wraps in a step's first micro-batch shows a start, the second's, but too few allocations.
bool isShorterThanTheRest(const History& history, EventId first, const std::vector<StepStarts::Start>& later) {
    if (later.size() < 2) return false;
    const std::size_t count = history.blocks().madeIn({first, later.front().event}).size();
    for (std::size_t i = 1; i < later.size(); ++i)
        if (history.blocks().madeIn({later[i - 1].event, later[i].event}).size() <= count) return false;
    return true;
}

/// Work that began before the trace shows when its activations are freed, which its backward pass does. A step that
/// never ends might not get that far.
bool freesOlderBlocks(const History& history, EventRange range) {
    if (history.optimizer.spans.empty()) return true;
    return std::ranges::any_of(history.replay.activeAt(startOfRecording), [&](AllocId block) {
        const EventId freedAt = history.blocks().freedAt[block];
        if (!range.contains(freedAt) || history.categories[block] == Category::Gradients) return false;
        const StackTraits& release = history.stacks[history.events().stack[freedAt]];
        return release.path.empty() || isWork(release.phase);
    });
}

} // namespace

std::optional<EventId> nextTurnOfLoop(const History& history, StackId from, EventRange range) {
    for (const AllocId block : history.blocks().madeIn(range)) {
        const EventId event = history.blocks().allocatedAt[block];
        if (history.stacks[from].path.empty()) return event;
        const Phase phase = history.phaseAt(event);
        if (phase == Phase::Backward || isInterlude(phase)) continue;
        const SourceOrder::Kind order = history.stacks.order(from, history.stackOf(block)).kind;
        if (order == SourceOrder::Kind::Earlier || (order == SourceOrder::Kind::Unrelated && phase != Phase::Optimizer))
            return event;
    }
    return std::nullopt;
}

std::optional<EventId> startsOver(const History& history, EventId failure, EventId limit) {
    const AllocRange rest = history.blocks().madeIn({failure, limit});
    if (rest.empty()) return std::nullopt;
    const EventId next = history.blocks().allocatedAt[rest.first];
    if (history.phaseAt(failure) != Phase::Backward)
        return nextTurnOfLoop(history, history.events().stack[failure], {next, after(next)});
    return history.phaseAt(next) != Phase::Backward ? std::optional(next) : std::nullopt;
}

bool isGivenUp(const History& history, EventId failure) {
    const EventRange later{failure, history.events().ids().limit};
    if (startsOver(history, failure, later.limit)) return true;
    const AllocRange rest = history.blocks().madeIn(later);
    return !rest.empty() && history.phaseAt(failure) == Phase::Forward &&
           !std::ranges::equal(callersOfModel(history, history.events().stack[failure]),
                               callersOfModel(history, history.stackOf(rest.first)));
}

void addFirstStart(const History& history, EventId limit, std::vector<StepStarts::Start>& starts) {
    const Allocations& blocks = history.blocks();
    const AllocRange candidates = blocks.madeIn({startOfRecording, limit});
    std::set<StackId> openers;
    for (const StepStarts::Start& start : starts) openers.insert(history.events().stack[start.event]);

    std::optional<EventId> opener;
    std::optional<EventId> work;
    for (const AllocId block : candidates) {
        const EventId event = blocks.allocatedAt[block];
        if (!opener && openers.contains(blocks.stack[block])) opener = event;
        if (!work && (!history.recording.has.stacks || isWork(history.phaseAt(event)))) work = event;
        if (opener && work) break;
    }
    std::optional<EventId> first = opener ? opener : work;
    if (history.startsLate()) {
        const bool opensWithWork = !candidates.empty() && work == blocks.allocatedAt[candidates.first];
        const bool beginsInWork =
            opener ? work && work < opener : opensWithWork && freesOlderBlocks(history, {*work, limit});
        if (!first || beginsInWork || isShorterThanTheRest(history, *first, starts)) first = startOfRecording;
    }
    if (first) starts.insert(starts.begin(), {*first, std::nullopt});
}

} // namespace hw
