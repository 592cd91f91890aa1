#include "core/analysis/trace/weights.h"

#include "core/analysis/trace/model_calls.h"

#include <algorithm>
#include <set>

namespace hw {

void markReboundParameters(const History& history, Column<AllocId, Category>& result) {
    const Allocations& blocks = history.blocks();
    // The result of an expression is its last request, and the assignment follows once its temporaries are gone.
    constexpr std::size_t reach = 8;
    for (const AllocId old : blocks.ids()) {
        const EventId freedAt = blocks.freedAt[old];
        if (result[old] != Category::Parameters || freedAt == never || freedAt == startOfRecording) continue;
        const StackId release = history.events().stack[freedAt];
        if (release != emptyStack && release != blocks.stack[old] && history.stacks[release].phase != Phase::Optimizer)
            continue;
        const AllocRange earlier = blocks.madeIn({startOfRecording, freedAt});
        for (std::size_t back = 1; back <= std::min(reach, earlier.size()); ++back) {
            const auto block = idAt<AllocId>(indexOf(earlier.limit) - back);
            if (blocks.requested[block] != blocks.requested[old] || blocks.freedAt[block] <= freedAt ||
                history.phaseOfBlock(block) != Phase::Optimizer)
                continue;
            result[block] = Category::Parameters;
            break;
        }
    }
}

void markWeightCopies(const History& history, Column<AllocId, Category>& result) {
    const Allocations& blocks = history.blocks();
    const AllocRange traced = blocks.madeIn(history.events().ids());
    AllocRange call{traced.first, traced.first};
    while (call.first != traced.limit && !isOfModelCall(history, call.first)) call.first = after(call.first);
    if (call.first == traced.limit) return;
    const std::span<const AllocRange> calls = modelCallsAround(history, call.first);
    call = calls.front();

    std::map<Bytes, std::size_t> halves;
    for (const AllocId block : AllocRange{{}, call.first})
        if (result[block] == Category::Parameters && blocks.freedAt[block] > blocks.allocatedAt[call.first])
            ++halves[blocks.requested[block] / 2];
    // A weight is cast on the line that multiplies by it, before the product is made.
    const auto mayBeCopy = [&](AllocId block) {
        return after(block) != traced.limit && history.traitsOf(after(block)).path == history.traitsOf(block).path &&
               halves.contains(blocks.requested[block]);
    };
    std::map<Bytes, std::vector<AllocId>> candidates;
    for (const AllocId block : call)
        if (mayBeCopy(block)) candidates[blocks.requested[block]].push_back(block);

    // Activations can have one of these sizes by chance, but not most of them.
    std::erase_if(halves, [](const auto& entry) { return entry.first < kibibyte * 64; });
    std::erase_if(candidates, [&](const auto& entry) { return !halves.contains(entry.first); });
    if (candidates.size() < 2 || 2 * candidates.size() <= halves.size()) return;
    std::set<std::pair<StackId, Bytes>> copies;
    Column<StackId, char> casts;
    casts.values.resize(history.recording.stacks->stackIds().size());
    for (const auto& [size, found] : candidates) {
        if (found.size() > halves[size]) continue; // some are activations, and nothing tells which
        for (const AllocId block : found) {
            copies.emplace(blocks.stack[block], size);
            casts[blocks.stack[block]] = 1;
        }
    }
    for (const AllocId block : traced)
        if (casts[blocks.stack[block]] != 0 && copies.contains({blocks.stack[block], blocks.requested[block]}) &&
            mayBeCopy(block))
            result[block] = Category::Temporaries;
}

const NamedTensor* tensorIn(const History& history, AllocId block) {
    const std::vector<NamedTensor>& tensors = history.recording.tensors;
    const Address address = history.blocks().address[block];
    const auto found = std::ranges::lower_bound(tensors, address, {}, &NamedTensor::address);
    return history.blocks().freedAt[block] == never && found != tensors.end() && found->address == address ? &*found
                                                                                                           : nullptr;
}

void applyTensorNames(const History& history, Column<AllocId, Category>& result) {
    if (history.recording.tensors.empty()) return;
    for (const AllocId block : result.ids())
        if (history.blocks().freedAt[block] == never)
            if (const NamedTensor* tensor = tensorIn(history, block)) result[block] = tensor->category;
}

} // namespace hw
