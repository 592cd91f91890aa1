#include "core/analysis/trace/older_bytes.h"

#include "core/analysis/trace/categories.h"

#include <algorithm>
#include <unordered_map>

namespace hw {
namespace {

struct Lasting {
    std::vector<Bytes> gradients; ///< that the optimizer's last call finds
    Bytes state;                  ///< that its calls have made and kept
};

Lasting lastingIn(const Recording& recording, Time call) {
    const Events& events = recording.events;
    const StackIndex stacks(*recording.stacks);
    std::unordered_map<Address, EventId> inUse;
    Lasting lasting;
    const auto phaseOf = [&](EventId request) { return stacks[events.stack[request]].phase; };
    const EventId start = events.firstFrom(call);
    for (const EventId event : events.ids()) {
        if (event == start)
            for (const auto& [address, request] : inUse)
                if (phaseOf(request) == Phase::Backward) lasting.gradients.push_back(events.size[request]);
        if (events.action[event] == Action::Alloc) inUse[events.address[event]] = event;
        if (events.action[event] == Action::FreeCompleted) inUse.erase(events.address[event]);
    }
    for (const auto& [address, request] : inUse)
        if (phaseOf(request) == Phase::Optimizer) lasting.state += events.size[request];
    std::ranges::sort(lasting.gradients);
    return lasting;
}

} // namespace

Recording withOlderBytesDivided(Recording recording) {
    if (recording.has.segments || !recording.has.stacks || recording.finalBlocks.size() != 1) return recording;
    const auto call =
        std::find_if(recording.annotations->rbegin(), recording.annotations->rend(),
                     [](const Annotation& scope) { return scope.start && scope.name.starts_with("Optimizer.step#"); });
    if (call == recording.annotations->rend()) return recording;
    const Lasting lasting = lastingIn(recording, *call->start);
    Bytes trained;
    for (const Bytes size : lasting.gradients) trained += size;
    LiveBlock rest = recording.finalBlocks.front();
    if (trained == Bytes() || rest.size < trained) return recording;
    const std::int64_t states = lasting.state * 2 > trained ? 0 : statesOfOptimizer(recording).value_or(0);
    const std::int64_t copies = std::min(1 + states, rest.size.count / trained.count);

    // The reader's invented addresses are odd, and this block has the last of them.
    recording.finalBlocks.clear();
    for (const Bytes size : lasting.gradients)
        for (std::int64_t i = 0; i < copies; ++i) {
            recording.finalBlocks.push_back({rest.address, size, size});
            rest = {rest.address + Bytes(2), rest.size - size, rest.size - size};
        }
    if (rest.size > Bytes()) recording.finalBlocks.push_back(rest);
    return recording;
}

} // namespace hw
