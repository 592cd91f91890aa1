#include "core/analysis/trace/model_calls.h"

#include "core/analysis/trace/statistics.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <algorithm>
#include <utility>

namespace hw {
namespace {

constexpr FrameId noFrame{std::numeric_limits<std::uint32_t>::max()};

struct Search {
    const History& history;
    const Progress& progress; ///< counts the blocks that it goes through
};

/// Requests that follow each other under one frame.
struct Visit {
    FrameId frame;
    AllocRange blocks;
};

/// The compiler casts a weight whenever it suits, often a layer ahead, and makes small things for the backward pass
/// last.
bool isOutOfOrder(const History& history, AllocId block, Bytes largest = {}) {
    constexpr std::int64_t farSmaller = 1024;
    return history.traitsOf(block).roles.has(FrameRole::Compiled) && !history.weightCopies.empty() &&
           (history.weightCopies[indexOf(block)] || history.sizeOf(block) * farSmaller < largest ||
            history.isTrial(block));
}

std::vector<Visit> visitsOf(const Search& search, AllocRange range, std::size_t depth) {
    const History& history = search.history;
    std::vector<Visit> visits;
    Bytes largest;
    FrameId current = noFrame;
    for (const AllocId block : range) {
        search.progress.count(indexOf(block));
        const std::span<const FrameId> calls = callsOf(history, block);
        const FrameId frame = depth < calls.size() ? calls[depth] : noFrame;
        const std::vector<FrameId>& instances = history.traitsOf(block).instances;
        const FrameId instance = depth < instances.size() ? instances[depth] : frame;
        if (visits.empty() || (instance != current && !isOutOfOrder(history, block, largest))) {
            visits.push_back({frame, {block, block}});
            current = instance;
        }
        visits.back().blocks.limit = after(block);
        largest = std::max(largest, history.sizeOf(block));
    }
    return visits;
}

std::size_t distinctStacks(const History& history, std::span<const AllocRange> ranges) {
    absl::flat_hash_set<StackId> stacks;
    for (const AllocRange range : ranges)
        for (const AllocId block : range) stacks.insert(history.traitsOf(block).code);
    return stacks.size();
}

/// A statement of several lines also returns to its first line, but to run other code.
bool turnsAreAlike(const Search& search, const Loop& loop) {
    const History& history = search.history;
    absl::flat_hash_map<StackId, AllocId> firstSeen;
    std::size_t later = 0;
    std::size_t repeated = 0;
    for (const AllocRange turn : loop.turns)
        for (const AllocId block : turn) {
            search.progress.count(indexOf(block));
            if (firstSeen.try_emplace(history.traitsOf(block).code, block).first->second < turn.first) ++repeated;
            if (turn != loop.turns.front()) ++later;
        }
    return 2 * repeated > later;
}

/// Some lines run in the first turn alone, and those of an inner loop more often, so most requests decide the count.
std::optional<Loop> loopOver(const Search& search, std::span<const Visit> visits, std::size_t depth) {
    const History& history = search.history;
    if (visits.size() == 1) return std::nullopt;
    absl::flat_hash_map<FrameId, std::size_t> counts;
    absl::flat_hash_map<FrameId, std::size_t> requests;
    for (std::size_t i = 0; i < visits.size(); ++i) {
        search.progress.count(i);
        ++counts[visits[i].frame];
        requests[visits[i].frame] += visits[i].blocks.size();
    }
    std::map<std::size_t, std::size_t> votes;
    for (const auto& [frame, visited] : counts)
        if (visited > 1) votes[visited] += requests[frame];
    if (votes.empty()) return std::nullopt;
    const std::size_t count = keyOfLargest(votes);
    // A last turn that a failure cuts short reaches its first lines only.
    const auto opener = std::ranges::find_if(
        visits, [&](const Visit& visit) { return counts[visit.frame] == count || counts[visit.frame] == count + 1; });
    Loop loop{{{visits.front().blocks.first, {}}}, depth};
    for (const Visit& visit : visits) {
        if (visit.frame == opener->frame && &visit != &*opener) loop.turns.push_back({visit.blocks.first, {}});
        loop.turns.back().limit = visit.blocks.limit;
    }
    // A line that both begins and ends each turn has one visit more than there are turns.
    if (loop.turns.size() > count && loop.turns.back() == visits.back().blocks && counts.size() > 1 &&
        visits.back().blocks.size() != opener->blocks.size() &&
        history.traitsOf(visits.back().blocks.first).code != history.traitsOf(opener->blocks.first).code) {
        loop.turns.pop_back();
        loop.turns.back().limit = visits.back().blocks.limit;
    }
    return turnsAreAlike(search, loop) ? std::optional(std::move(loop)) : std::nullopt;
}

/// The outermost loops among requests that share their first `depth` frames.
void addLoops(const Search& search, AllocRange range, std::size_t depth, std::vector<Loop>& loops) {
    const History& history = search.history;
    constexpr std::size_t deepest = 200;
    while (range.size() > 1 && isOutOfOrder(history, range.first)) range.first = after(range.first);
    if (range.size() < 2 || depth > deepest) return;
    const std::vector<Visit> visits = visitsOf(search, range, depth);
    absl::flat_hash_map<FrameId, std::size_t> lastVisit;
    for (std::size_t i = 0; i < visits.size(); ++i) {
        search.progress.count(i);
        lastVisit[visits[i].frame] = i;
    }
    for (std::size_t first = 0, last = 0; first < visits.size(); first = ++last) {
        for (std::size_t i = first; i <= last && last + 1 < visits.size(); ++i)
            last = std::max(last, lastVisit[visits[i].frame]);
        const std::span<const Visit> linked = std::span(visits).subspan(first, last - first + 1);
        if (std::optional<Loop> loop = loopOver(search, linked, depth))
            loops.push_back(std::move(*loop));
        else
            for (const Visit& visit : linked)
                if (visit.frame != noFrame) addLoops(search, visit.blocks, depth + 1, loops);
    }
}

/// The loops that do most of a turn's work. A stage does little but call its layers, and a layer does much besides its
/// loop over heads or experts.
std::vector<Loop> mainLoopsOf(const Search& search, AllocRange turn, std::size_t depth, double leastShare) {
    const History& history = search.history;
    constexpr std::size_t fewestStacks = 6;
    std::vector<Loop> loops;
    for (const Visit& visit : visitsOf(search, turn, depth)) addLoops(search, visit.blocks, depth + 1, loops);
    std::erase_if(
        loops, [&](const Loop& each) { return distinctStacks(history, std::span(each.turns).last(1)) < fewestStacks; });
    std::size_t stacks = 0;
    for (const Loop& each : loops) stacks += distinctStacks(history, std::span(each.turns).last(1));
    if (stacks > 0 &&
        static_cast<double>(stacks) < leastShare * static_cast<double>(distinctStacks(history, {&turn, 1})))
        loops.clear();
    return loops;
}

void addLayers(const Search& search, const Loop& loop, std::vector<Loop>& layers) {
    Loop rest{{}, loop.depth};
    const auto flush = [&] {
        if (!rest.turns.empty()) layers.push_back({std::exchange(rest.turns, {}), loop.depth});
    };
    for (const AllocRange turn : loop.turns) {
        const std::vector<Loop> inner = mainLoopsOf(search, turn, loop.depth, 2.0 / 3);
        if (inner.empty())
            rest.turns.push_back(turn);
        else
            flush();
        for (const Loop& each : inner) addLayers(search, each, layers);
    }
    flush();
}

std::size_t entryDepth(const History& history, AllocId block) {
    return callersOfModel(history, history.stackOf(block)).size();
}

/// Whether a loop that spans all of a model's requests is the caller's loop over the model, and not the model's own.
bool repeatsTheModel(const Search& search, const Loop& loop) {
    const History& history = search.history;
    const AllocRange first = loop.turns.front();
    if (history.traitsOf(first.first).roles.has(FrameRole::Embedding)) return true;
    // Turns that one backward pass undoes together are parts of one pass.
    const Allocations& blocks = history.blocks();
    EventId lastFree = startOfRecording;
    for (const AllocId block : first)
        if (blocks.freedAt[block] != never) lastFree = std::max(lastFree, blocks.freedAt[block]);
    // One that fails does not get so far. Only the first turn makes anything that is meant to last.
    for (const AllocId block : loop.turns[1]) lastFree = std::max(lastFree, blocks.freedAt[block]);
    const AllocRange meanwhile = blocks.madeIn({blocks.allocatedAt[loop.turns.back().last()], lastFree});
    if (!meanwhile.empty() && history.phaseOfBlock(meanwhile.last()) == Phase::Backward) return false;
    return loop.depth == entryDepth(history, first.first) || !mainLoopsOf(search, first, loop.depth, 0.5).empty();
}

std::vector<AllocRange> findCallsAround(const Search& search, AllocId block) {
    const History& history = search.history;
    const std::span<const FrameId> caller = callersOfModel(history, history.stackOf(block));
    const auto belongs = [&](AllocId other) {
        search.progress.count(indexOf(other));
        const std::span<const FrameId> calls = callsOf(history, other);
        return isOfModelCall(history, other) && calls.size() >= caller.size() &&
               std::equal(caller.begin(), caller.end(), calls.begin()) &&
               (calls.size() == caller.size() || history.stacks[calls[caller.size()]].has(FrameRole::Forward));
    };
    AllocRange range{block, after(block)};
    while (range.first != AllocId{} && belongs(before(range.first))) range.first = before(range.first);
    while (range.limit != history.blocks().ids().limit && belongs(range.limit)) range.limit = after(range.limit);

    std::vector<Loop> loops;
    addLoops(search, range, caller.size(), loops);
    const auto whole = std::ranges::find(loops, range.limit, [](const Loop& loop) { return loop.turns.back().limit; });
    if (whole == loops.end() || loops.size() > 1) return {range};
    // Only what the first call makes for all the others can come before the caller's loop.
    for (const AllocId early : AllocRange{range.first, whole->turns.front().first})
        if (history.traitsOf(early).roles.has(FrameRole::Embedding) ||
            history.blocks().freedAt[early] < history.blocks().allocatedAt[range.last()])
            return {range};
    if (!repeatsTheModel(search, *whole)) return {range};
    whole->turns.front().first = range.first;
    return std::move(whole->turns);
}

} // namespace

std::span<const FrameId> callersOfModel(const History& history, StackId stack) {
    const std::span<const FrameId> calls = history.stacks[stack].calls;
    const auto isForward = [&](FrameId frame) { return history.stacks[frame].has(FrameRole::Forward); };
    return {calls.begin(), std::ranges::find_if(calls, isForward)};
}

bool isOfModelCall(const History& history, AllocId block) {
    const StackTraits& traits = history.traitsOf(block);
    return traits.inModel && traits.phase != Phase::Backward && history.blocks().allocatedAt[block] != startOfRecording;
}

std::span<const AllocRange> modelCallsAround(const History& history, AllocId block) {
    const std::span<const AllocRange> known = history.knownCalls.around(block);
    return known.empty() ? history.knownCalls.add(findCallsAround({history, Progress()}, block)) : known;
}

void findLongModelCalls(const History& history, const Progress& progress) {
    constexpr std::size_t many = std::size_t{1} << 17;
    const AllocRange traced = history.tracedBlocks();
    for (const AllocRange part : partsOf(traced, traced.size() / many)) {
        if (!history.knownCalls.around(part.first).empty()) continue;
        AllocId block = part.first;
        while (block != part.limit && isOfModelCall(history, block)) block = after(block);
        if (block == part.limit) history.knownCalls.add(findCallsAround({history, progress}, part.first));
    }
}

AllocRange modelCallOf(const History& history, AllocId block) {
    return *std::ranges::upper_bound(modelCallsAround(history, block), block, {}, &AllocRange::limit);
}

std::vector<Loop> layerLoopsOf(const History& history, AllocRange call) {
    const Progress unwatched;
    const Search search{history, unwatched};
    std::vector<Loop> outermost;
    addLoops(search, call, entryDepth(history, call.first), outermost);
    std::vector<Loop> layers;
    for (const Loop& loop : outermost) addLayers(search, loop, layers);

    // Beside the layers, a head or a loss in chunks may repeat a line or two.
    std::size_t richest = 0;
    for (const Loop& loop : layers)
        richest = std::max(richest, distinctStacks(history, std::span(loop.turns).first(1)));
    std::erase_if(layers, [&](const Loop& loop) {
        const AllocRange turn = loop.turns.front();
        bool callsModule = false;
        for (const AllocId block : turn) {
            const std::span<const FrameId> calls = callsOf(history, block);
            for (const FrameId frame : calls.subspan(std::min(loop.depth, calls.size())))
                callsModule = callsModule || history.stacks[frame].has(FrameRole::Forward);
        }
        return !callsModule || 3 * distinctStacks(history, {&turn, 1}) < richest;
    });
    return layers;
}

} // namespace hw
