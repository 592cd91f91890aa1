#include "core/analysis/changes/play_out.h"

#include "core/allocator/rules.h"
#include "core/analysis/structure/size_model.h"
#include "core/analysis/trace/statistics.h"

#include <cmath>

namespace hw {
namespace {

bool agree(Bytes a, Bytes b) {
    return std::abs((a - b).real()) <= allocator::smallestBlock.real() + a.real() * threshold::sizeTolerance;
}

class Continuation {
public:
    Continuation(const SizeModel& sizes, const Batch& failing, const Batch& model, EventId failure,
                 WorkloadBuilder& builder, PlayedOut& result)
        : m_sizes(sizes),
          m_history(sizes.history),
          m_blocks(m_history.blocks()),
          m_failing(failing),
          m_model(model),
          m_failure(failure),
          m_builder(builder),
          m_result(result),
          m_cursor(model.blocks.first) {}

    /// Matches the failing batch's requests with the model's. Returns the one that stands for the failed request.
    std::optional<AllocId> align() {
        const Event failed = m_history.events().at(m_failure);
        std::size_t earlier = 0;
        for (const AllocId block : AllocRange{m_failing.blocks.first, m_blocks.madeIn({m_failure, m_failure}).first}) {
            if (m_blocks.stack[block] == failed.stack) ++earlier;
            const std::optional<RequestId> request = m_builder.requestOf(block);
            if (request)
                pair(*request, match(m_blocks.stack[block], m_blocks.requested[block]), m_blocks.requested[block],
                     m_blocks.allocatedAtMoment(block, m_failure));
        }
        if (const auto found = match(failed.stack, failed.size)) return found;
        for (const AllocId block : failed.stack == emptyStack ? AllocRange() : m_model.blocks)
            if (m_blocks.stack[block] == failed.stack && earlier-- == 0) return block;
        return std::nullopt;
    }

    Ending playFrom(AllocId counterpart, RequestId failed) {
        pair(failed, counterpart, m_history.events().size[m_failure], true);
        // What the model had freed by now is kept for work that the model does not show.
        for (const auto& [model, size] : m_held)
            if (m_blocks.freedAt[model] < m_blocks.allocatedAt[counterpart]) m_doubtful += size;
        m_result.unexplained = m_doubtful;
        m_inUse = m_history.replay.allocated[m_failure] + m_history.events().size[m_failure];
        // What is in doubt matters as far as it could raise the peak, were it twice as large.
        Bytes peak = m_inUse;
        Bytes highestPeak = m_inUse + m_doubtful;
        for (const AllocId block : m_history.replay.activeAt(m_failure))
            if (block < m_failing.blocks.first) m_older[m_blocks.stack[block]].push_back(block);
        // A batch of the failing step itself shows nothing of what follows the batches.
        const bool whole = m_model.step != m_failing.step;
        const EventId end =
            whole ? m_sizes.steps[m_model.step].events.limit : m_blocks.allocatedAt[m_model.blocks.limit];
        for (const EventId event : EventRange{after(m_blocks.allocatedAt[counterpart]), end}) {
            const AllocId block = m_history.replay.allocationOfEvent[event];
            if (block == noAllocation) continue;
            if (m_blocks.allocatedAt[block] == event) allocateLike(block);
            peak = std::max(peak, m_inUse);
            highestPeak = std::max(highestPeak, m_inUse + m_doubtful);
            if (m_blocks.reusableAt[block] != event) continue;
            if (const auto doubtful = m_doubtfulBlocks.extract(block)) m_doubtful -= doubtful.mapped();
            const std::optional<RequestId> request = counterpartOf(block);
            if (!request) continue;
            m_builder.free(*request);
            m_inUse -= m_builder.sizeOf(*request);
        }
        return whole && highestPeak - peak <= peak * threshold::modelError ? Ending::Modelled : Ending::Guessed;
    }

    /// The requests before the failure, with the blocks that they match.
    absl::btree_map<RequestId, AllocId> models;

private:
    [[nodiscard]] SizeModel::Resized expected(AllocId block) const {
        return m_sizes.resize(m_blocks.stack[block], m_history.categories[block], m_blocks.requested[block],
                              m_model.scale, m_failing.scale);
    }

    /// Some scratch buffers exist only at some sizes, so the two sequences can be a little out of step.
    std::optional<AllocId> match(StackId stack, Bytes size) {
        const auto search = [&](std::size_t reach, bool bySize) -> std::optional<AllocId> {
            for (std::size_t i = 0; i < 2 * reach; ++i) {
                const AllocId block =
                    idAt<AllocId>(i % 2 == 0 ? indexOf(m_cursor) + i / 2 : indexOf(m_cursor) - (i + 1) / 2);
                if (m_model.blocks.contains(block) && m_blocks.stack[block] == stack && !m_requests.contains(block) &&
                    (bySize ? agree(size, expected(block).size) : block >= m_cursor))
                    return block;
            }
            return std::nullopt;
        };
        std::optional<AllocId> found = search(3, true);
        if (!found && stack != emptyStack) found = search(1, false);
        if (!found) found = search(32, true);
        if (!found) found = search(stack != emptyStack ? 32 : 1, false);
        if (found) m_cursor = after(*found);
        return found;
    }

    void pair(RequestId request, std::optional<AllocId> model, Bytes size, bool held) {
        if (model) m_requests[*model] = request;
        models[request] = model.value_or(noAllocation);
        if (model && held) m_held.emplace_back(*model, size);
        const Bytes usual = model ? expected(*model).size : Bytes();

        if (agree(size, usual)) return;
        if (held) m_doubtful += size > usual ? size - usual : usual - size;

        if (size < usual) return;
        m_result.surpluses[request] = size - usual;
        if (model && usual >= mebibyte) m_ratioOfStack[m_blocks.stack[*model]] = m_ratioOfSize[usual] = size / usual;
    }

    void allocateLike(AllocId block) {
        const bool setsUp = m_model.step == 0 && m_blocks.freedAt[block] == never;
        const bool leavesStep =
            isInterlude(m_history.traitsOf(block).phase) && !isInterlude(m_history.stacks[m_failing.kind].phase);
        if (setsUp || leavesStep || m_history.isTrial(block)) return;
        // A later batch of another kind and the same size has the same samples, as when log-probabilities come first.
        const Batch* batch = m_sizes.batches.holding(block);
        const bool sameBatch = batch == &m_model || (batch->kind != m_model.kind && batch->scale == m_model.scale);
        Request request = m_builder.describe(block);
        request.event = m_failure;
        Bytes usual = request.size;
        if (sameBatch && request.size > Bytes()) {
            const SizeModel::Resized resized = expected(block);
            usual = resized.size;
            request.size = usual.times(surplusRatioOf(block, usual));

            if (!resized.byRule && m_model.scale != m_failing.scale) m_doubtful += m_doubtfulBlocks[block] = usual;
        }
        m_inUse += request.size;
        const RequestId id = m_requests[block] = m_builder.allocate(request);
        m_result.scales[id] = batch->fixed ? 0 : sameBatch ? m_failing.scale : batch->scale;
        if (request.size > usual) m_result.surpluses[id] = request.size - usual;
    }

    /// What grew beyond its batch in one layer is taken to do so in the next, and in its gradient.
    [[nodiscard]] double surplusRatioOf(AllocId block, Bytes usual) const {
        const StackId stack = m_blocks.stack[block];
        if (const auto known = m_ratioOfStack.find(stack); stack != emptyStack && known != m_ratioOfStack.end())
            return known->second;
        const auto known = m_ratioOfSize.find(usual);
        return stack == emptyStack && known != m_ratioOfSize.end() ? known->second : 1;
    }

    /// A block from before the model's batch stands for one from before the failing batch that the same code made.
    std::optional<RequestId> counterpartOf(AllocId block) {
        if (const auto known = m_requests.find(block); known != m_requests.end()) return known->second;
        if (block >= m_model.blocks.first) return std::nullopt;
        std::vector<AllocId>& candidates = m_older[m_blocks.stack[block]];
        const auto latest = [&](auto suits) { return std::find_if(candidates.rbegin(), candidates.rend(), suits); };
        auto found = latest([&](AllocId each) {
            return indexOf(m_failing.blocks.first) - indexOf(each) == indexOf(m_model.blocks.first) - indexOf(block);
        });
        if (found == candidates.rend())
            found = latest([&](AllocId each) { return m_blocks.requested[each] == m_blocks.requested[block]; });
        if (found == candidates.rend() && m_blocks.stack[block] != emptyStack) found = candidates.rbegin();
        if (found == candidates.rend()) return std::nullopt;
        const AllocId real = *found;
        candidates.erase(std::prev(found.base()));
        return m_builder.requestOf(real);
    }

    const SizeModel& m_sizes;
    const History& m_history;
    const Allocations& m_blocks;
    const Batch& m_failing;
    const Batch& m_model;
    EventId m_failure;
    WorkloadBuilder& m_builder;
    PlayedOut& m_result;
    AllocId m_cursor;
    absl::btree_map<AllocId, RequestId> m_requests; ///< for the model's blocks
    std::vector<std::pair<AllocId, Bytes>> m_held;  ///< those whose requests are in use at the failure
    std::map<StackId, std::vector<AllocId>> m_older;
    std::map<StackId, double> m_ratioOfStack;
    std::map<Bytes, double> m_ratioOfSize;
    Bytes m_inUse;
    Bytes m_doubtful; ///< in use, and of a size that the model does not account for
    std::map<AllocId, Bytes> m_doubtfulBlocks;
};

/// Adds a failed request to a workload that has got as far as it, then what the step would have gone on to do. All of
/// these are freed at the end.
Ending playFailure(const SizeModel& sizes, EventId failure, WorkloadBuilder& builder, PlayedOut& result) {
    const Batch* failing = sizes.batchAt(failure);
    const Batch* model = failing != nullptr ? usualBatchFor(sizes, *failing) : nullptr;
    std::optional<Continuation> continuation;
    const std::optional<AllocId> counterpart =
        model != nullptr ? continuation.emplace(sizes, *failing, *model, failure, builder, result).align()
                         : std::nullopt;
    const RequestId failed = builder.addFailure(counterpart.value_or(noAllocation));
    result.scales[failed] = failing != nullptr ? failing->scale : 0;
    const Ending ending = counterpart ? continuation->playFrom(*counterpart, failed) : Ending::Unknown;
    if (counterpart) result.models.merge(continuation->models);
    for (auto played = result.scales.find(failed); played != result.scales.end(); ++played) builder.free(played->first);
    return ending;
}

WorkloadBuilder workloadFrom(const History& history, EventId first) {
    return {history.recording, history.replay, first == startOfRecording ? first : before(first),
            [&history](const Segment& segment) { return history.sleeps(segment); }};
}

} // namespace

PlayedOut playOut(const SizeModel& sizes, EventRange events) {
    PlayedOut result;
    WorkloadBuilder builder = workloadFrom(sizes.history, events.first);
    std::optional<std::size_t> lastPlayed;
    for (const EventId event : sizes.history.events().rareIn(events)) {
        if (sizes.history.events().action[event] != Action::OutOfMemory) continue;
        const std::optional<std::size_t> step = stepHolding(sizes.steps, event);
        if (step && step == lastPlayed) continue;
        lastPlayed = step;
        builder.addUntil(event);
        result.ending = std::min(result.ending, playFailure(sizes, event, builder, result));
    }
    builder.addUntil(events.limit);
    result.workload = builder.take();
    for (Request& request : sizes.history.trials.empty() ? std::span<Request>() : result.workload.requests.values)
        if (sizes.history.isTrial(request.origin) &&
            sizes.history.events().action[request.event] != Action::OutOfMemory)
            request.size = {};
    return result;
}

SelfCheck checkSimulator(const History& history, EventRange events, const Machine& known, const Progress& progress) {
    WorkloadBuilder builder = workloadFrom(history, events.first);
    builder.addUntil(events.limit);
    return checkSimulator(history.recording, history.replay, builder.take(), known, progress);
}

} // namespace hw
