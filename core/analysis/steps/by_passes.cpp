#include "core/analysis/steps/markers.h"
#include "core/analysis/trace/model_calls.h"

#include <set>
#include <utility>

namespace hw {
namespace {

/// The first call also makes what is kept for the others, so only the requests that they share are compared.
bool repeats(const History& history, AllocRange first, AllocRange call) {
    const Allocations& blocks = history.blocks();
    AllocId next = first.first;
    for (const AllocId block : call) {
        while (next != first.limit && blocks.requested[next] != blocks.requested[block]) next = after(next);
        if (next == first.limit) return false;
        next = after(next);
    }
    return 2 * call.size() > first.size();
}

/// Where the loop begins its next turn: with the inputs that it makes before the call, else with the call.
AllocId openerOf(const History& history, AllocRange previous, AllocRange call) {
    StackId position = history.stackOf(previous.last());
    for (const AllocId block : AllocRange{previous.limit, call.first}) {
        if (history.phaseOfBlock(block) == Phase::Backward) continue;
        const StackId stack = history.stackOf(block);
        if (history.stacks.order(std::exchange(position, stack), stack).kind == SourceOrder::Kind::Earlier)
            return block;
    }
    return call.first;
}

} // namespace

std::optional<StepStarts> startsByPasses(const History& history, const TrainingLog& /*log*/) {
    const Allocations& blocks = history.blocks();
    if (!history.optimizer.spans.empty() || !history.events().failures().empty()) return std::nullopt;
    std::vector<AllocRange> calls;
    for (AllocId block{}; block != blocks.ids().limit;) {
        if (!isOfModelCall(history, block)) {
            block = after(block);
            continue;
        }
        for (const AllocRange call : modelCallsAround(history, block)) {
            if (!calls.empty() && !repeats(history, calls.front(), call)) return std::nullopt;
            calls.push_back(call);
        }
        block = calls.back().limit;
    }
    if (calls.size() < 2 || history.traitsOf(calls.front().first).roles.has(FrameRole::Generation)) return std::nullopt;

    StepStarts result{{{}}, true, StepEvidence::RepeatedStacks, true};
    std::set<StackId> inputs;
    for (std::size_t i = 1; i < calls.size(); ++i) {
        const AllocId opener = openerOf(history, calls[i - 1], calls[i]);
        result.starts.push_back({blocks.allocatedAt[opener], std::nullopt});
        for (const AllocId block : AllocRange{opener, calls[i].first}) inputs.insert(blocks.stack[block]);
    }
    AllocId first = calls.front().first;
    while (first != history.tracedBlocks().first && inputs.contains(blocks.stack[before(first)])) first = before(first);
    result.starts.front().event = blocks.allocatedAt[first];
    return result;
}

} // namespace hw
