#include "core/allocator/simulation.h"

#include "core/allocator/caching_allocator.h"
#include "core/allocator/rules.h"

#include <algorithm>
#include <cmath>

namespace hw {
namespace {

Address topOf(const Replay& replay) {
    Address top{};
    for (const SegmentLife& life : replay.segments) top = std::max(top, life.segment.end());
    // Expandable ranges need much space below it.
    return top > Address{std::uint64_t{1} << 44} && top < Address{std::uint64_t{1} << 62}
               ? top
               : Address{std::uint64_t{1} << 56};
}

class Player {
public:
    Player(const Recording& recording, const Replay& replay, const Workload& workload, const Machine& machine)
        : allocator(machine, topOf(replay)),
          m_events(recording.events),
          m_workload(workload),
          m_asRecorded(recording.has.segments && machine.settings == recording.settings) {
        m_blocks.values.assign(workload.requests.size(), noBlock);
        startsAfresh = m_asRecorded && exceeds(machine.limit());
        if (m_asRecorded && !startsAfresh && !workload.segments.empty()) adopt(replay.allocations);
    }

    /// Returns the request that ended the play: one for which `goesOn`, told whether it was served, returned false.
    template <class Before, class After>
    std::optional<Request> play(const Progress& progress, Before beforeRequest, After goesOn) {
        for (const RequestId id : IdRange<RequestId>{{}, idAt<RequestId>(m_workload.inherited)})
            if (m_blocks[id] == noBlock && !allocate(id)) return m_workload.requests[id];
        std::size_t count = 0;
        for (const auto [kind, id] : m_workload.operations) {
            if (++count % (std::size_t{1} << 14) == 0) progress.throwIfCancelled();
            if (kind == Operation::Kind::Allocate) {
                const Request& request = m_workload.requests[id];
                beforeRequest(request);
                if (!goesOn(request, allocate(id))) return request;
            } else if (kind == Operation::Kind::EmptyCache) {
                allocator.emptyCache();
                forgetCompleted();
            } else if (m_blocks[id] != noBlock) {
                letGo(id, kind);
            }
        }
        return std::nullopt;
    }

    CachingAllocator allocator;
    bool startsAfresh = false; ///< because the recorded segments exceed the limit

private:
    [[nodiscard]] bool exceeds(std::optional<Bytes> limit) const {
        Bytes reserved;
        for (const Segment& segment : m_workload.segments) reserved += segment.size;
        return limit && reserved > *limit;
    }

    /// A block whose size was changed is left for `play` to allocate.
    void adopt(const Allocations& blocks) {
        std::vector<std::pair<Place, RequestId>> ids;
        for (const RequestId id : IdRange<RequestId>{{}, idAt<RequestId>(m_workload.inherited)})
            if (const Request& request = m_workload.requests[id]; request.size == blocks.requested[request.origin])
                ids.emplace_back(blocks.address.placeOf[request.origin], id);
        std::ranges::sort(ids);
        std::vector<CachingAllocator::Use> uses;
        uses.reserve(ids.size());
        for (const auto& [place, id] : ids)
            uses.push_back({blocks.address.at[place], blocks.size[m_workload.requests[id].origin]});
        const std::vector<BlockId> adopted = allocator.adopt(m_workload.segments, uses);
        for (std::size_t i = 0; i < ids.size(); ++i) m_blocks[ids[i].second] = adopted[i];
    }

    bool allocate(RequestId id) {
        const Request& request = m_workload.requests[id];
        if (request.size <= Bytes()) return true;
        constexpr Bytes beyondAnyGpu = gibibyte * (std::int64_t{1} << 16);
        if (request.size > beyondAnyGpu) return false;
        std::optional<Address> recorded;
        if (m_asRecorded && request.event != startOfRecording &&
            m_events.action[before(request.event)] == Action::SegmentAlloc)
            recorded = m_events.address[before(request.event)];
        m_blocks[id] = allocator.allocate(request.size, request.stream, request.pool, recorded);
        if (!m_pending.empty()) forgetCompleted();
        return m_blocks[id] != noBlock;
    }

    void letGo(RequestId id, Operation::Kind kind) {
        if (kind == Operation::Kind::Release) {
            m_pending[m_blocks[id]] = id;
            return allocator.release(m_blocks[id]);
        }
        if (!m_pending.empty()) m_pending.erase(m_blocks[id]);
        allocator.free(std::exchange(m_blocks[id], noBlock));
    }

    void forgetCompleted() {
        for (const BlockId block : allocator.takeCompleted()) m_blocks[m_pending.extract(block).mapped()] = noBlock;
    }

    const Events& m_events;
    const Workload& m_workload;
    bool m_asRecorded;
    Column<RequestId, BlockId> m_blocks;
    std::map<BlockId, RequestId> m_pending;
};

/// The available memory that a request's own events prove, if it retried or failed. Another process may have changed
/// it.
Bytes availableShownBy(const Recording& recording, const Replay& replay, EventId request, Bytes peak) {
    const Events& events = recording.events;
    const Bytes segment = allocator::segmentSizeFor(allocator::roundRequest(events.size[request], recording.settings),
                                                    recording.settings);
    if (events.action[request] == Action::OutOfMemory)
        return replay.reserved[request] + std::clamp(recording.deviceFreeAt(request).value_or(Bytes()), Bytes(),
                                                     std::max(Bytes(), segment - Bytes(1)));
    if (events.action[before(request)] != Action::SegmentAlloc || !endsRetry(events, before(request))) return peak;
    EventId first = before(request);
    while (events.action[before(first)] == Action::SegmentFree) first = before(first);
    const bool peakExplainsIt = replay.reserved[before(first)] + segment > peak;
    return peakExplainsIt || recording.settings.collectionThreshold > 0 ? peak : replay.reserved[request];
}

} // namespace

SimulationResult simulate(const Recording& recording, const Replay& replay, const Workload& workload,
                          const Machine& machine, const Progress& progress, const SimulationObserver& observer) {
    Player player(recording, replay, workload, machine);
    const CachingAllocator& allocator = player.allocator;
    SimulationResult outcome;
    const auto notePeaks = [&] {
        outcome.peakAllocated = std::max(outcome.peakAllocated, allocator.allocated());
        outcome.peakReserved = std::max(outcome.peakReserved, allocator.reserved());
    };
    notePeaks();
    outcome.failed = player.play(
        progress, [](const Request&) {},
        [&](const Request& request, bool served) {
            notePeaks();
            if (served && observer) observer(request, allocator.allocated(), allocator.reserved());
            return served;
        });
    notePeaks();
    outcome.retries = allocator.retries();
    outcome.feltLimit = player.startsAfresh || allocator.feltLimit();
    return outcome;
}

SelfCheck checkSimulator(const Recording& recording, const Replay& replay, const Workload& workload,
                         const Machine& known, const Progress& progress) {
    // Whatever growth succeeded stayed within the peak, and whatever failed went beyond it, so it can be the available
    // memory.
    const Bytes peak = replay.reserved.peak(recording.events.ids());
    Player player(
        recording, replay, workload,
        {recording.settings, peak, known.cap, known.gpuSize.value_or(known.available.value_or(peak) + gibibyte)});
    // Pools that the workload leaves out count in the recording alone.
    const Bytes leftOut =
        recording.has.segments ? replay.reserved[workload.start] - player.allocator.reserved() : Bytes();
    SelfCheck check;
    Bytes recordedPeak;
    Bytes simulatedPeak;
    player.play(
        progress,
        [&](const Request& request) {
            const bool retried = recording.events.action[request.event] == Action::OutOfMemory ||
                                 endsRetry(recording.events, before(request.event)) ||
                                 recording.settings.expandableSegments;
            player.allocator.setAvailable(
                retried ? std::optional(availableShownBy(recording, replay, request.event, peak) - leftOut)
                        : std::nullopt);
        },
        [&](const Request& request, bool) {
            const Bytes recorded = replay.reserved[request.event] - leftOut;
            ++check.requests;
            if (player.allocator.reserved() == recorded) ++check.agreeing;
            recordedPeak = std::max(recordedPeak, recorded);
            simulatedPeak = std::max(simulatedPeak, player.allocator.reserved());
            return true;
        });
    if (recordedPeak > Bytes()) check.peakError = std::abs(simulatedPeak / recordedPeak - 1);
    return check;
}

} // namespace hw
