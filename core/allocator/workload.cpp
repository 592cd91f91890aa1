#include "core/allocator/workload.h"

#include "core/allocator/rules.h"

#include <algorithm>
#include <utility>

namespace hw {
namespace {

/// The last of some segments in address order that holds the address, or their end.
template <class Range, class Projection> auto holderOf(const Range& segments, Address address, Projection segmentOf) {
    const auto next =
        std::ranges::upper_bound(segments, address, {}, [&](const auto& each) { return segmentOf(each).address; });
    return next != segments.begin() && address < segmentOf(*std::prev(next)).end() ? std::prev(next) : segments.end();
}

} // namespace

Bytes Workload::memoryNeeded() const {
    std::vector<Bytes> held(requests.size());
    Bytes total;
    const auto hold = [&](RequestId id) {
        total += held[indexOf(id)] = requests[id].size.roundedUpTo(allocator::smallestBlock);
    };
    for (std::size_t i = 0; i < inherited; ++i) hold(idAt<RequestId>(i));
    Bytes peak = total;
    for (const auto [kind, request] : operations) {
        if (kind == Operation::Kind::Allocate) hold(request);
        if (kind == Operation::Kind::Release || kind == Operation::Kind::Free)
            total -= std::exchange(held[indexOf(request)], {});
        peak = std::max(peak, total);
    }
    return peak;
}

bool endsRetry(const Events& events, EventId id) {
    const Action action = events.action[id];
    if (action == Action::OutOfMemory) return true;
    if (action != Action::SegmentAlloc && action != Action::SegmentMap) return false;
    const EventId previous = before(id);
    return shrinks(events.action[previous]) &&
           (events.stack[previous] == events.stack[id] || events.stack[previous] == emptyStack);
}

WorkloadBuilder::WorkloadBuilder(const Recording& recording, const Replay& replay, EventId start,
                                 const std::function<bool(const Segment&)>& leaveOut)
    : m_events(recording.events),
      m_replay(replay),
      m_next(after(start)),
      m_inherited(replay.activeAt(start)),
      m_firstTraced(replay.allocations.madeIn({m_next, m_next}).first) {
    for (const SegmentLife& life : replay.segments)
        if (life.segment.isPrivate() && life.until == never)
            m_privateSegments.emplace_back(life, leaveOut(life.segment));
    std::ranges::sort(m_privateSegments, {}, [](const auto& each) { return each.first.segment.address; });
    m_workload.start = start;
    m_workload.inherited = m_inherited.size();
    std::vector<Segment>& segments = m_workload.segments = replay.segmentsAt(start);
    std::erase_if(segments, [&](const Segment& segment) { return segment.isPrivate() && leaveOut(segment); });
    for (const AllocId block : m_inherited) {
        Request request = describe(block);
        const auto segment = holderOf(segments, replay.allocations.address[block], std::identity());
        if (segment != segments.end()) request.stream = segment->stream;
        const RequestId id = m_workload.requests.add(request);
        if (replay.allocations.freedAt[block] <= start) m_workload.operations.push_back({Operation::Kind::Release, id});
    }
}

Request WorkloadBuilder::describe(AllocId block) const {
    const Allocations& blocks = m_replay.allocations;
    const EventId event = blocks.allocatedAt[block];
    Request request{{block, event, m_events.noteOf(event).pool, m_events.stream[event]}, blocks.requested[block]};
    // Up to PyTorch 2.10 events name no pool, so it is that of the lasting segment at the address, if the block is of
    // its time.
    const auto holder = holderOf(m_privateSegments, blocks.address[block],
                                 [](const auto& each) -> const Segment& { return each.first.segment; });
    if (holder == m_privateSegments.end() || (event < holder->first.from && !holder->first.segment.expandable))
        return request;
    request.pool = holder->first.segment.pool;
    if (holder->second) request.size = {};
    return request;
}

std::optional<RequestId> WorkloadBuilder::requestOf(AllocId block) const {
    if (block >= m_firstTraced) {
        const std::size_t index = indexOf(block) - indexOf(m_firstTraced);
        return index < m_traced.size() ? std::optional(m_traced[index]) : std::nullopt;
    }
    const auto found = std::ranges::lower_bound(m_inherited, block);
    if (found == m_inherited.end() || *found != block) return std::nullopt;
    return idAt<RequestId>(static_cast<std::size_t>(found - m_inherited.begin()));
}

RequestId WorkloadBuilder::allocate(const Request& request) {
    const RequestId id = m_workload.requests.add(request);
    m_workload.operations.push_back({Operation::Kind::Allocate, id});
    return id;
}

RequestId WorkloadBuilder::addFailure(AllocId model) {
    const EventId id = std::exchange(m_next, after(m_next));
    return allocate({{model, id, defaultPool, m_events.stream[id]}, m_events.size[id]});
}

void WorkloadBuilder::addUntil(EventId limit) {
    while (m_next < limit)
        if (m_events.action[m_next] == Action::OutOfMemory)
            free(addFailure(noAllocation));
        else
            add(std::exchange(m_next, after(m_next)));
}

bool endsEmptyCache(const Events& events, EventId id) {
    if (!shrinks(events.action[id])) return false;
    return id == events.ids().last() || (!shrinks(events.action[after(id)]) && !endsRetry(events, after(id)));
}

void WorkloadBuilder::add(EventId id) {
    if (endsEmptyCache(m_events, id)) m_workload.operations.push_back({Operation::Kind::EmptyCache, {}});
    const AllocId block = m_replay.allocationOfEvent[id];
    if (block == noAllocation) return;
    const Allocations& blocks = m_replay.allocations;
    if (blocks.allocatedAt[block] == id) return m_traced.push_back(allocate(describe(block)));
    const std::optional<RequestId> request = requestOf(block);
    if (request && blocks.reusableAt[block] == id)
        free(*request);
    else if (request && blocks.reusableAt[block] != after(id))
        m_workload.operations.push_back({Operation::Kind::Release, *request});
}

} // namespace hw
