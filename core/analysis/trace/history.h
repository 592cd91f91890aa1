#pragma once

#include "core/allocator/replay.h"
#include "core/analysis/trace/known_calls.h"
#include "core/analysis/trace/stack_traits.h"
#include "core/model/category.h"

#include <algorithm>

namespace hw {

/// The calls of an optimizer's `step` that a trace shows.
struct OptimizerCalls {
    enum class Source : std::uint8_t { None, Annotations, Frames };
    Source source = Source::None;
    std::vector<EventRange> spans; ///< in order; one that allocates nothing is empty

    /// The first call that has not ended by this event, or null.
    [[nodiscard]] const EventRange* next(EventId event) const;
};

/// A recording with all that follows from it alone. It is large, so a run keeps few of them at a time.
struct History {
    History(Recording recorded, const Progress& progress);

    Recording recording;
    Replay replay;
    StackIndex stacks;
    OptimizerCalls optimizer;
    Column<AllocId, Category> categories;
    std::vector<bool> weightCopies; ///< by block: whether autocast made it of a weight
    /// Each gradient whose parameter can be inferred, with that parameter, in order.
    std::vector<std::pair<AllocId, AllocId>> parameterOfGradient;
    /// Where the segments of pools that can sleep begin, in order.
    std::vector<Address> sleepingSegments;
    std::vector<PoolId> graphPools;
    /// In order: the blocks in which a kernel is only tried. They are no part of any demand.
    std::vector<AllocId> trials;
    /// Filled by `modelCallsAround`.
    mutable KnownCalls knownCalls;

    [[nodiscard]] const Events& events() const { return recording.events; }
    [[nodiscard]] const Allocations& blocks() const { return replay.allocations; }
    [[nodiscard]] const Frame& frame(FrameId id) const { return recording.stacks->frame(id); }
    [[nodiscard]] const StackTraits& traitsOf(AllocId block) const { return stacks[blocks().stack[block]]; }

    [[nodiscard]] StackId stackOf(AllocId block) const { return blocks().stack[block]; }
    /// As it was requested.
    [[nodiscard]] Bytes sizeOf(AllocId block) const { return blocks().requested[block]; }
    [[nodiscard]] Bytes sizeOf(std::span<const AllocId> some) const;
    /// Those whose requests the trace has.
    [[nodiscard]] AllocRange tracedBlocks() const { return blocks().madeIn(events().ids()); }
    /// In order of allocation, without those that are freed and wait for another stream.
    [[nodiscard]] std::vector<AllocId> inUseAt(EventId moment) const;
    /// Whether there was memory in use before the first event: the trace wrapped, or began late.
    [[nodiscard]] bool startsLate() const { return m_startsLate; }

    /// The phase of a request. The backward thread has no Python frames, which tells it from the others.
    [[nodiscard]] Phase phaseAt(EventId request) const;
    [[nodiscard]] Phase phaseOfBlock(AllocId block) const { return m_phases[block]; }
    /// Made by the backward pass itself, and not by a forward call that it repeats.
    [[nodiscard]] bool madeByBackward(AllocId block) const {
        return phaseOfBlock(block) == Phase::Backward && !traitsOf(block).runsModel;
    }

    /// Whether it is in use to the last request. Lightning frees cuBLAS's workspaces after that.
    [[nodiscard]] bool lasts(AllocId block) const {
        return blocks().freedAt[block] > blocks().allocatedAt[blocks().ids().last()];
    }
    /// Whether it follows a result of the same line, and is freed before the next request, as a kernel's workspace is.
    [[nodiscard]] bool isScratchOfItsLine(AllocId block) const;

    /// Whether a segment belongs to an inference engine that gives its memory back while the trainer runs. Inferred.
    [[nodiscard]] bool sleeps(const Segment& segment) const;

    [[nodiscard]] bool isOfGraph(PoolId pool) const { return std::ranges::count(graphPools, pool) > 0; }
    [[nodiscard]] bool isTrial(AllocId block) const { return std::ranges::binary_search(trials, block); }
    [[nodiscard]] bool hasTrialsIn(EventRange range) const;

    /// The site of a request or, where it has none, a frame whose name says why.
    [[nodiscard]] Frame siteAt(EventId request, StackId stack) const;
    [[nodiscard]] Frame siteOf(AllocId block) const {
        return siteAt(blocks().allocatedAt[block], blocks().stack[block]);
    }
    [[nodiscard]] std::vector<Frame> framesOf(StackId stack) const;

    /// Adds up to the allocated bytes.
    [[nodiscard]] CategoryBytes categoryBytesAt(EventId moment) const;

private:
    void count(EventRange range, CategoryBytes& bytes) const;
    void addCheckpoints();

    bool m_startsLate = false;
    Column<AllocId, Phase> m_phases;
    std::vector<CategoryBytes> m_checkpoints;
};

using HistoryPtr = std::shared_ptr<const History>;

} // namespace hw
