#include "core/analysis/explore/event_alignment.h"

#include <algorithm>

namespace hw {
namespace {

/// Events of one phase, which its layers divide into pieces.
struct PhaseRun {
    /// 0 before the first layer, 2n - 1 in layer n, and 2n after it.
    struct Piece {
        std::int64_t place = 0;
        EventRange events;
    };
    Phase phase = Phase::Unknown;
    std::vector<Piece> pieces;
};

std::vector<PhaseRun> phaseRunsOf(const EventAlignment::Side& side) {
    const Allocations& blocks = side.history.blocks();
    const std::vector<Layer>& layers = side.modules.layers();
    std::vector<PhaseRun> runs;
    auto layer = layers.begin();
    for (const AllocId block : blocks.madeIn(side.events)) {
        while (layer != layers.end() && layer->blocks.limit <= block) ++layer;
        const Phase phase = side.history.phaseOfBlock(block);
        // The loop's own small requests between phases belong to the one before.
        if (runs.size() == 1 && runs.back().phase == Phase::Unknown) runs.back().phase = phase;
        const bool opens = runs.empty() || (phase != Phase::Unknown && phase != runs.back().phase);
        const std::int64_t former = opens ? 0 : runs.back().pieces.back().place;
        const std::int64_t place =
            layer != layers.end() && layer->blocks.contains(block) ? 2 * *layer->number - 1 : former + former % 2;
        if (!opens && place == former) continue;
        const EventId first = runs.empty() ? side.events.first : blocks.allocatedAt[block];
        if (!runs.empty()) runs.back().pieces.back().events.limit = first;
        if (opens || place < former) runs.push_back({phase, {}});
        runs.back().pieces.push_back({place, {first, side.events.limit}});
    }
    return runs;
}

} // namespace

EventAlignment::EventAlignment(const Side& own, const Side& other) {
    constexpr std::ptrdiff_t reach = 4; // phases that only the other trace has
    const std::vector<PhaseRun> theirs = phaseRunsOf(other);
    auto next = theirs.begin();
    for (const PhaseRun& run : phaseRunsOf(own)) {
        const auto limit = next + std::min(reach, theirs.end() - next);
        const auto match = std::ranges::find(next, limit, run.phase, &PhaseRun::phase);
        if (match == limit) continue;
        next = std::next(match);
        const auto wholeOf = [](const PhaseRun& each) {
            return EventRange{each.pieces.front().events.first, each.pieces.back().events.limit};
        };
        if (run.pieces.size() == 1 || match->pieces.size() == 1) {
            m_pairs.push_back({wholeOf(run), wholeOf(*match)});
            continue;
        }
        for (const PhaseRun::Piece& piece : run.pieces) {
            // What follows the last layer is the head, however many layers there are.
            const bool isHead =
                &piece == &run.pieces.back() && piece.place % 2 == 0 && match->pieces.back().place % 2 == 0;
            const auto same = isHead
                                  ? std::prev(match->pieces.end())
                                  : std::ranges::lower_bound(match->pieces, piece.place, {}, &PhaseRun::Piece::place);
            if (same != match->pieces.end() && (isHead || same->place == piece.place))
                m_pairs.push_back({piece.events, same->events});
        }
    }
    if (m_pairs.empty() && !own.events.empty() && !other.events.empty()) m_pairs.push_back({own.events, other.events});
}

EventRange EventAlignment::across(EventRange events) const {
    EventRange result;
    for (auto pair =
             std::ranges::upper_bound(m_pairs, events.first, {}, [](const Pair& each) { return each.own.limit; });
         pair != m_pairs.end() && pair->own.first < events.limit; ++pair) {
        const EventRange part = atSameShare(
            {std::max(events.first, pair->own.first), std::min(events.limit, pair->own.limit)}, pair->own, pair->other);
        result = {result.empty() ? part.first : result.first, part.limit};
    }
    return result;
}

EventRange atSameShare(EventRange events, EventRange own, EventRange other) {
    const auto across = [&](EventId event) {
        return idAt<EventId>(indexOf(other.first) + (indexOf(event) - indexOf(own.first)) * other.size() / own.size());
    };
    const EventId first = across(events.first);
    return {first, std::max(after(first), across(std::min(events.limit, own.limit)))};
}

} // namespace hw
