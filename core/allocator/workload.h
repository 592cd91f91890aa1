#pragma once

#include "core/allocator/replay.h"

#include <functional>

namespace hw {

enum class RequestId : std::uint32_t {};

struct RequestSource {
    /// The recorded block that it is, or that it is modelled on. None for a request that failed and has no model.
    AllocId origin = noAllocation;
    /// When it was made. All that a step would have asked for after its failure bears the failure's event.
    EventId event{};
    PoolId pool = defaultPool;
    StreamId stream{};
};

struct Request : RequestSource {
    Bytes size; ///< 0 leaves it out
};

struct Operation {
    /// A block that is released waits for another stream before it is free.
    enum class Kind : std::uint8_t { Allocate, Release, Free, EmptyCache };
    Kind kind = Kind::Allocate;
    RequestId request{};
};

/// What a program asked of the allocator, apart from what the allocator made of it.
struct Workload {
    EventId start{}; ///< the moment before the first operation
    /// The first requests are the blocks in use then, in order of allocation.
    std::size_t inherited = 0;
    /// The segments then, in address order.
    std::vector<Segment> segments;
    Column<RequestId, Request> requests;
    std::vector<Operation> operations;

    /// The most that is in use at once, in rounded requests: what an allocator without any waste would need.
    [[nodiscard]] Bytes memoryNeeded() const;
};

/// Whether a release of the cache is followed by the growth, or the failure, of the request that caused it.
/// `empty_cache()` leaves the same events, with another stack.
bool endsRetry(const Events& events, EventId id);

bool endsEmptyCache(const Events& events, EventId id);

class WorkloadBuilder {
public:
    /// Blocks in private pools for which `leaveOut` holds are no part of the workload.
    WorkloadBuilder(const Recording& recording, const Replay& replay, EventId start,
                    const std::function<bool(const Segment&)>& leaveOut);

    /// Adds the events from the last one added up to, and without, this one. A failed request is freed at once.
    void addUntil(EventId limit);
    /// Adds the next event, which is a failure, as a request that stays.
    RequestId addFailure(AllocId model);

    RequestId allocate(const Request& request);
    void free(RequestId request) { m_workload.operations.push_back({Operation::Kind::Free, request}); }

    [[nodiscard]] std::optional<RequestId> requestOf(AllocId block) const;
    [[nodiscard]] Request describe(AllocId block) const;
    [[nodiscard]] Bytes sizeOf(RequestId request) const { return m_workload.requests[request].size; }
    Workload take() { return std::move(m_workload); }

private:
    void add(EventId id);

    const Events& m_events;
    const Replay& m_replay;
    EventId m_next;
    std::vector<std::pair<SegmentLife, bool>> m_privateSegments; ///< in address order, and whether each is left out
    std::vector<AllocId> m_inherited;
    AllocId m_firstTraced;
    std::vector<RequestId> m_traced;
    Workload m_workload;
};

} // namespace hw
