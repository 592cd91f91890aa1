#include "core/output/export/trace_samples.h"

namespace hw::exports {

std::size_t pieceEventsFor(std::size_t events) {
    constexpr std::size_t samplesOfPiece = 5;
    return events <= mostSamples ? 1 : events * samplesOfPiece / mostSamples + 1;
}

std::vector<EventId> samplesOf(const Replay& replay, const Stretch& stretch, std::size_t pieceEvents) {
    std::vector<EventId> ends{stretch.events.limit};
    for (const StepSummary* step : stretch.steps) ends.insert(ends.end(), {step->events.first, step->events.limit});
    std::ranges::sort(ends);
    std::vector<EventId> samples{stretch.events.first};
    EventId first = stretch.events.first;
    for (const EventId end : ends)
        while (first < end) {
            const EventRange piece{first, idAt<EventId>(std::min(indexOf(first) + pieceEvents, indexOf(end)))};
            EventId lowest = first;
            for (const EventId event : piece)
                if (replay.allocated[event] < replay.allocated[lowest]) lowest = event;
            const Bytes mostReserved = replay.reserved.peak(piece);
            EventId fullest = first;
            while (replay.reserved[fullest] < mostReserved) fullest = after(fullest);
            samples.insert(samples.end(), {replay.allocated.peakAt(piece), fullest, replay.requested.peakAt(piece),
                                           lowest, piece.last()});
            first = piece.limit;
        }
    std::ranges::sort(samples);
    samples.erase(std::unique(samples.begin(), samples.end()), samples.end());
    return samples;
}

} // namespace hw::exports
