#include "core/analysis/trace/history.h"

#include "core/analysis/trace/backward_ties.h"
#include "core/analysis/trace/categories.h"
#include "core/analysis/trace/compiled_stacks.h"
#include "core/analysis/trace/graph_pools.h"
#include "core/analysis/trace/kernel_trials.h"
#include "core/analysis/trace/memory_state.h"
#include "core/analysis/trace/older_bytes.h"
#include "core/base/large_vector.h"
#include "core/base/parallel.h"

#include <algorithm>

namespace hw {
namespace {

constexpr std::size_t checkpointEvents = 256;

OptimizerCalls annotatedCalls(const Recording& recording) {
    OptimizerCalls calls;
    const Events& events = recording.events;
    for (const Annotation& scope : *recording.annotations) {
        if (!scope.name.starts_with("Optimizer.step#")) continue;
        calls.source = OptimizerCalls::Source::Annotations;
        const Time end = scope.end.value_or(events.time[events.ids().last()]);
        if (end < events.time[startOfRecording]) continue; // annotations can reach back further than the events
        const EventId first = events.firstFrom(scope.start.value_or(Time()));
        calls.spans.push_back({first, std::max(first, events.firstFrom(end + Time(1)))});
    }
    std::ranges::sort(calls.spans, {}, &EventRange::limit);
    return calls;
}

OptimizerCalls callsByFrames(const History& history) {
    OptimizerCalls calls;
    bool inside = false;
    for (const AllocId block : history.tracedBlocks()) {
        const StackTraits& traits = history.traitsOf(block);
        const EventId event = history.blocks().allocatedAt[block];
        const bool optimizes = traits.phase == Phase::Optimizer && traits.roles.has(FrameRole::OptimizerStep);
        if (optimizes && !inside) calls.spans.push_back({event, event});
        if (optimizes) calls.spans.back().limit = after(event);
        inside = optimizes;
    }
    if (!calls.spans.empty()) calls.source = OptimizerCalls::Source::Frames;
    return calls;
}

} // namespace

const EventRange* OptimizerCalls::next(EventId event) const {
    const auto found = std::ranges::upper_bound(spans, event, {}, &EventRange::limit);
    return found == spans.end() ? nullptr : &*found;
}

History::History(Recording recorded, const Progress& progress)
    : recording(withOlderBytesDivided(withGeneratedLinesFolded(std::move(recorded)))),
      optimizer(annotatedCalls(recording)) {
    std::future<StackIndex> index =
        std::async(launchFor(events().ids().size()), [this] { return StackIndex(*recording.stacks); });
    replay = replayLifetimes(recording, progress.stage(0.3));
    stacks = index.get();
    for (const AllocId block : AllocRange{{}, blocks().madeIn(events().ids()).first})
        m_startsLate = m_startsLate || blocks().requested[block] > Bytes();
    markCaughtFailures(recording, stacks);
    // What a block is for follows from its stack and its lifetime, and not from where it lies.
    std::future<void> sizes =
        std::async(launchFor(events().ids().size()), [&] { replaySizes(recording, replay, progress.stage(0.3)); });
    constexpr std::size_t passes = 20; // at most, about
    const Progress sorting = progress.stage(0.35, passes * blocks().ids().size());
    if (optimizer.source == OptimizerCalls::Source::None) optimizer = callsByFrames(*this);
    m_phases.values.reserve(blocks().ids().size());
    for (const AllocId block : blocks().ids()) {
        sorting.count(indexOf(block));
        const EventId request = blocks().allocatedAt[block];
        m_phases.add(request == startOfRecording ? traitsOf(block).phase : phaseAt(request));
    }
    trials = findTrials(*this);
    Categories found = categorize(*this, sorting);
    categories = found.take();
    weightCopies = std::move(found.weightCopies);
    progress.throwIfCancelled();
    parameterOfGradient = pairGradients(*this);
    sleepingSegments = findSleepingSegments(*this);
    graphPools = findGraphPools(*this);
    sizes.get();
    addCheckpoints();
}

void History::addCheckpoints() {
    m_checkpoints = largeVector<CategoryBytes>(events().recordedCount() / checkpointEvents + 1);
    for (const AllocId block : inUseAt(startOfRecording))
        m_checkpoints.front()[categories[block]] += blocks().size[block];
    // Each first holds the change since the one before.
    const auto parts = partsOf(IdRange<std::size_t>{1, m_checkpoints.size()}, partsFor(events().recordedCount()));
    forEachPart(parts.size(), [&](std::size_t part) {
        for (const std::size_t checkpoint : parts[part])
            count({idAt<EventId>((checkpoint - 1) * checkpointEvents + 1),
                   idAt<EventId>(checkpoint * checkpointEvents + 1)},
                  m_checkpoints[checkpoint]);
    });
    for (std::size_t checkpoint = 1; checkpoint < m_checkpoints.size(); ++checkpoint)
        for (const CategoryName& each : hw::categories)
            m_checkpoints[checkpoint][each.category] += m_checkpoints[checkpoint - 1][each.category];
}

void History::count(EventRange range, CategoryBytes& bytes) const {
    Bytes previous = replay.allocated[before(range.first)];
    for (const EventId event : range) {
        const Bytes allocated = replay.allocated[event];
        if (const AllocId block = replay.allocationOfEvent[event]; block != noAllocation)
            bytes[categories[block]] += allocated - previous;
        previous = allocated;
    }
}

CategoryBytes History::categoryBytesAt(EventId moment) const {
    const std::size_t checkpoint = indexOf(moment) / checkpointEvents;
    CategoryBytes bytes = m_checkpoints[checkpoint];
    count({idAt<EventId>(checkpoint * checkpointEvents + 1), after(moment)}, bytes);
    return bytes;
}

Bytes History::sizeOf(std::span<const AllocId> some) const {
    Bytes total;
    for (const AllocId block : some) total += sizeOf(block);
    return total;
}

std::vector<AllocId> History::inUseAt(EventId moment) const {
    std::vector<AllocId> inUse = replay.activeAt(moment);
    std::erase_if(inUse, [&](AllocId block) { return !blocks().allocatedAtMoment(block, moment); });
    return inUse;
}

Phase History::phaseAt(EventId request) const {
    const StackTraits& traits = stacks[events().stack[request]];
    if (traits.phase != Phase::Unknown) return traits.phase;
    if (recording.has.stacks && recording.has.pythonStacks && traits.path.empty()) return Phase::Backward;
    const EventRange* call = optimizer.next(request);
    return call != nullptr && call->contains(request) ? Phase::Optimizer : Phase::Unknown;
}

bool History::isScratchOfItsLine(AllocId block) const {
    return block != AllocId{} && after(block) != blocks().ids().limit &&
           blocks().freedAt[block] < blocks().allocatedAt[after(block)] &&
           traitsOf(before(block)).path == traitsOf(block).path;
}

bool History::hasTrialsIn(EventRange range) const {
    const AllocRange made = blocks().madeIn(range);
    const auto next = std::ranges::lower_bound(trials, made.first);
    return next != trials.end() && made.contains(*next);
}

bool History::sleeps(const Segment& segment) const {
    return segment.isPrivate() && std::ranges::binary_search(sleepingSegments, segment.address);
}

Frame History::siteAt(EventId request, StackId stack) const {
    const StackTraits& traits = stacks[stack];
    if (traits.site) return frame(*traits.site);
    if (!recording.has.stacks) return {"no stacks", "", 0};
    if (request == startOfRecording && stack == emptyStack) return {"before recording", "", 0};
    return {(traits.path.empty() && recording.has.pythonStacks) || traits.phase == Phase::Backward ? "backward"
                                                                                                   : "inside PyTorch",
            "", 0};
}

std::vector<Frame> History::framesOf(StackId stack) const {
    std::vector<Frame> frames;
    for (const FrameId id : recording.stacks->frames(stack)) frames.push_back(frame(id));
    return frames;
}

} // namespace hw
