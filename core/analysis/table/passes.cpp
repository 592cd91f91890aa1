#include "core/analysis/steps/markers.h"
#include "core/analysis/table/recognisers.h"
#include "core/analysis/trace/model_calls.h"
#include "core/analysis/trace/thresholds.h"

#include <algorithm>
#include <deque>

namespace hw {
namespace {

/// A ring that has wrapped begins anywhere, and the layers before its start leave their results to this backward pass.
bool lacksItsStart(const History& history, const Pass& pass) {
    const Allocations& blocks = history.blocks();
    if (!history.startsLate() || pass.forward.first != history.tracedBlocks().first) return false;
    return std::ranges::any_of(history.replay.activeAt(startOfRecording), [&](AllocId block) {
        if (!isKeptAt(history, block, pass.end)) return false;
        if (blocks.freedAt[block] == never) return pass.cutShort && history.traitsOf(block).inModel;
        return history.stacks[history.events().stack[blocks.freedAt[block]]].path.empty();
    });
}

class PassFinder {
public:
    PassFinder(const StepTable& table, StepFacts& facts)
        : m_history(table.history), m_blocks(m_history.blocks()), m_batches(table.sizes.batches), m_facts(facts) {
        std::ranges::copy(m_history.events().failures(), std::back_inserter(m_failures));
    }

    void run() {
        for (const AllocId block : m_facts.blocks) {
            const BlockFacts& row = m_facts[block];
            // A gradient scaler begins its work before the backward pass.
            const bool steps =
                row.work == Work::Optimizer && (m_undone || row.use == Use::Scratch || row.use == Use::State);
            if (followsDroppedWork(block) || steps) close(block);
            if (row.computes()) add(block);
            // A model may differentiate a small part of itself within its forward pass, which makes no weight's
            // gradient.
            m_undone = m_undone || (row.work == Work::Backward && row.use == Use::Gradient);
        }
        close(m_facts.blocks.limit);
    }

private:
    [[nodiscard]] bool followsDroppedWork(AllocId block) {
        bool dropped = false;
        for (; !m_failures.empty() && m_failures.front() < m_blocks.allocatedAt[block]; m_failures.pop_front())
            dropped = dropped || (m_open && isGivenUp(m_history, m_failures.front()));
        return dropped;
    }

    void add(AllocId block) {
        const Batch* batch = m_batch != nullptr && m_batch->blocks.contains(block) ? m_batch : m_batches.holding(block);
        const bool inCall = isOfModelCall(m_history, block);
        const bool opensCall = inCall && !m_call.contains(block);
        std::vector<Layer> layers = opensCall ? enterCall(block) : std::vector<Layer>();
        // A batch may show first within its model's call, as at a decoder's embedding.
        const bool opensBatch = batch != nullptr && batch != m_batch && (!inCall || opensCall);
        const bool runsAnother = m_open && !layers.empty() && !m_open->layers.empty();
        if (!m_open || (m_undone && m_facts[block].work == Work::Forward) ||
            ((opensBatch || runsAnother) && !awaitsBackward(block)))
            open(block);

        if (batch != nullptr) m_batch = batch;
        if (batch != nullptr && !batch->fixed) m_open->batch.scale = std::max(m_open->batch.scale, batch->scale);
        if (opensCall) m_open->calls.push_back(m_call);
        m_open->layers.insert(m_open->layers.end(), layers.begin(), layers.end());
    }

    /// Generation calls the model for each token, so only its first calls and its last are looked into.
    std::vector<Layer> enterCall(AllocId block) {
        constexpr std::size_t mostOfGeneration = 20'000;
        const AllocRange whole = modelCallOf(m_history, block);
        m_call = {std::max(whole.first, block), std::min(whole.limit, m_facts.blocks.limit)};
        if (m_history.traitsOf(block).roles.has(FrameRole::Generation)) m_generated += m_call.size();
        const bool isLast = indexOf(m_facts.blocks.limit) - indexOf(m_call.limit) < m_call.size();
        if (m_history.traitsOf(block).roles.has(FrameRole::Generation) && m_generated > mostOfGeneration && !isLast)
            return {};
        return layersOf(m_history, m_call);
    }

    void open(AllocId block) {
        // The few requests before an embedding are its batch's inputs.
        if (m_open && m_open->layers.empty() &&
            indexOf(block) - indexOf(m_open->blocks.first) <= threshold::mostInputs) {
            m_open->batch.scale = 0;
            return;
        }
        close(block);
        m_open = Pass{.blocks = {block, block}};
        m_undone = false;
    }

    /// Whether the open pass has saved something that only a later backward pass frees.
    bool awaitsBackward(AllocId now) {
        const auto undoes = [this](AllocId block) { return m_facts[block].work == Work::Backward; };
        for (const AllocId block : AllocRange{m_open->blocks.first, now})
            if (undoes(block)) return false;
        m_backward = std::max(m_backward, now);
        while (m_backward != m_facts.blocks.limit && !undoes(m_backward)) m_backward = after(m_backward);
        if (m_backward == m_facts.blocks.limit) return false;
        for (const Layer& layer : m_open->layers)
            for (const AllocId block : layer.blocks) {
                const EventId freedAt = m_blocks.freedAt[block];
                if (m_facts[block].use != Use::Batch || freedAt < m_blocks.allocatedAt[m_backward]) continue;
                const AllocId last = m_blocks.madeIn({startOfRecording, freedAt}).last();
                if (freedAt != never && m_facts.blocks.contains(last) && undoes(last)) return true;
            }
        return false;
    }

    void close(AllocId limit) {
        if (!m_open) return;
        Pass& pass = m_facts.passes.emplace_back(*std::exchange(m_open, std::nullopt));
        pass.blocks.limit = limit;
        divide(pass);
        const bool hasBackward = pass.backward != limit && m_history.recording.has.stacks;
        const auto isTail = [&](const BlockFacts& last) {
            return hasBackward ? !last.undoes() : last.use != Use::Batch && last.work == Work::Other;
        };
        while (pass.blocks.size() > 1 && isTail(m_facts[pass.blocks.last()])) pass.blocks.limit = pass.blocks.last();
        pass.backward = std::min(pass.backward, pass.blocks.limit);
        pass.forward.limit = std::min(pass.forward.limit, pass.blocks.limit);
        findEnd(pass);
        pass.lacksStart = lacksItsStart(m_history, pass);
    }

    void divide(Pass& pass) const {
        pass.forward = {pass.blocks.limit, pass.blocks.first};
        pass.backward = pass.blocks.limit;
        for (const AllocId block : pass.blocks) {
            if (m_facts[block].undoes()) pass.backward = std::min(pass.backward, block);
            if (m_facts[block].work != Work::Forward) continue;
            pass.forward = {std::min(pass.forward.first, block), after(block)};
            pass.backward = pass.blocks.limit;
        }
        if (pass.forward.empty()) pass.forward = {pass.blocks.first, pass.backward};
        if (pass.backward != pass.blocks.limit) pass.forward.limit = pass.backward;
    }

    /// The backward pass frees what it no longer needs even before its first request, so the end is the last request.
    void findEnd(Pass& pass) const {
        const Events& events = m_history.events();
        pass.end = m_blocks.allocatedAt[pass.forward.last()];
        const bool isLast = pass.forward.limit == m_blocks.ids().limit;
        for (const EventId event :
             events.rareIn({pass.end, isLast ? events.ids().limit : m_blocks.allocatedAt[pass.forward.limit]})) {
            if (events.action[event] != Action::OutOfMemory || pass.backward != pass.blocks.limit) continue;
            pass.cutShort = true;
            pass.end = event;
            return;
        }
    }

    const History& m_history;
    const Allocations& m_blocks;
    const Batches& m_batches;
    StepFacts& m_facts;
    std::optional<Pass> m_open;
    bool m_undone = false; ///< the open pass has had its backward pass
    const Batch* m_batch = nullptr;
    AllocRange m_call;
    AllocId m_backward{}; ///< the next request of a backward pass
    std::size_t m_generated = 0;
    std::deque<EventId> m_failures; ///< that are still to come
};

std::optional<PassKind> kindByFrames(const History& history, const Pass& pass) {
    for (const AllocId block : pass.blocks) {
        if (history.traitsOf(block).phase == Phase::Evaluation) return PassKind::Evaluation;
        if (history.traitsOf(block).roles.has(FrameRole::Generation)) return PassKind::Generation;
    }
    return std::nullopt;
}

/// A pass without a backward pass that comes after the training is an evaluation, whatever its functions are called.
PassKind kindByPlace(const History& history, const StepFacts& facts, const Pass& pass, const Pass& previous) {
    // Without stacks, a backward pass shows only where it makes new gradients.
    if (!history.recording.has.stacks) return PassKind::Scoring;
    if (!previous.trains()) return previous.kind == PassKind::Evaluation ? PassKind::Evaluation : PassKind::Scoring;
    for (const AllocId block : AllocRange{previous.blocks.limit, pass.blocks.first})
        if (facts[block].work == Work::Optimizer) return PassKind::Evaluation;
    // A failure may have cut a micro-batch short of its backward pass.
    return facts.step != nullptr && facts.step->failedAt ? PassKind::Scoring : PassKind::Evaluation;
}

} // namespace

void findPasses(const StepTable& table, StepFacts& facts) { PassFinder(table, facts).run(); }

void findKinds(const StepTable& table, StepFacts& facts) {
    const Pass* previous = nullptr;
    for (Pass& pass : facts.passes) {
        if (pass.backward != pass.blocks.limit)
            pass.kind = PassKind::Training;
        else if (const std::optional<PassKind> named = kindByFrames(table.history, pass))
            pass.kind = *named;
        else if (previous != nullptr)
            pass.kind = kindByPlace(table.history, facts, pass, *previous);
        previous = &pass;
    }
}

} // namespace hw
