#include "core/analysis/trace/categories.h"

namespace hw {
namespace {

enum class Task : std::uint8_t { Other, Forward, Backward, Optimizer, Transfer };

class TemporaryFinder {
public:
    TemporaryFinder(const History& history, Categories& result)
        : m_history(history), m_blocks(history.blocks()), m_result(result) {
        m_fates.values.resize(history.recording.stacks->stackIds().size());
    }

    void run() {
        sweepBackwards();
        for (const auto& [block, cutAt] : m_cutShort) {
            m_result.progress.count(indexOf(block));
            const Fates fates = m_fates[m_blocks.stack[block]];
            if (fates.dropped && (!fates.kept || m_blocks.freedAt[block] < cutAt))
                m_result.infer(block, Category::Temporaries);
        }
        // A model that trains with its cache switched on only keeps its keys and values there for the backward pass.
        for (const AllocId block : m_cached)
            if (m_fates[m_blocks.stack[block]].kept) m_result.infer(block, Category::Activations);
    }

private:
    /// What became of a stack's blocks in work that ran to its end.
    struct Fates {
        bool dropped = false;
        bool kept = false;
    };

    [[nodiscard]] Task workOf(AllocId block) const {
        if (m_history.madeByBackward(block)) return Task::Backward;
        const Phase phase = m_history.phaseOfBlock(block);
        const FrameRoles roles = m_history.traitsOf(block).roles;
        if (roles.has(FrameRole::Forward)) return phase == Phase::Evaluation ? Task::Other : Task::Forward;
        if (phase == Phase::Optimizer || roles.has(FrameRole::OptimizerSetUp)) return Task::Optimizer;
        return movesState(phase) ? Task::Transfer : Task::Other;
    }

    void sweepBackwards() {
        const Events& events = m_history.events();
        EventId failure = never;
        EventId backward = never;
        EventId otherWork = never;
        std::pair<Task, EventId> next{Task::Other, never};
        std::vector<EventId> failures = events.failures();
        const AllocRange traced = m_history.tracedBlocks();
        for (AllocId block = traced.limit; block != traced.first;) {
            block = before(block);
            m_result.progress.count(indexOf(block));
            const EventId event = m_blocks.allocatedAt[block];
            for (; !failures.empty() && failures.back() > event; failures.pop_back()) failure = failures.back();
            const Task work = workOf(block);
            if (work != next.first) otherWork = next.second;
            next = {work, event};
            if (work == Task::Backward) backward = event;
            if (work == Task::Forward) judgeForward(block, backward, failure);
            if (work == Task::Optimizer) judgeOptimizer(block, otherWork, failure);
            if (work == Task::Transfer && m_result[block] == Category::Unknown &&
                m_blocks.freedAt[block] < std::min(otherWork, failure))
                m_result.infer(block, Category::Temporaries);
        }
    }

    void judgeForward(AllocId block, EventId backward, EventId failure) {
        const EventId freedAt = m_blocks.freedAt[block];
        if (m_result[block] == Category::KvCache) {
            m_cached.push_back(block);
            if (backward < failure && backward < freedAt && freedAt != never &&
                !m_history.traitsOf(block).roles.has(FrameRole::Generation))
                m_fates[m_blocks.stack[block]].kept = true;
        }
        if (m_result[block] != Category::Activations) return;
        // An exception frees what was saved as well, so a pass without a backward pass tells nothing.
        if (backward < failure)
            settle(block, freedAt < backward);
        else
            m_cutShort.emplace_back(block, failure);
    }

    void judgeOptimizer(AllocId block, EventId end, EventId failure) {
        if (m_result[block] != Category::OptimizerState ||
            m_history.traitsOf(block).innerRoles.has(FrameRole::OptimizerState))
            return;
        // After the last call, the state may be freed with no allocation in between.
        if (const EventRange* call = m_history.optimizer.next(m_blocks.allocatedAt[block]);
            end == never && failure == never && call != nullptr &&
            m_history.optimizer.source == OptimizerCalls::Source::Annotations)
            end = call->limit;
        // The state survives an exception, but scratch may too, for as long as the traceback holds it.
        if (m_blocks.freedAt[block] < end || end < failure)
            settle(block, m_blocks.freedAt[block] < end);
        else if (m_blocks.stack[block] != emptyStack)
            m_cutShort.emplace_back(block, failure);
    }

    void settle(AllocId block, bool dropped) {
        Fates& fates = m_fates[m_blocks.stack[block]];
        (dropped ? fates.dropped : fates.kept) = true;
        if (dropped) m_result.infer(block, Category::Temporaries);
    }

    const History& m_history;
    const Allocations& m_blocks;
    Categories& m_result;
    Column<StackId, Fates> m_fates;
    /// Blocks of work that a failure or the end of the trace cuts short, which go by the fates of their stack.
    std::vector<std::pair<AllocId, EventId>> m_cutShort;
    std::vector<AllocId> m_cached;
};

} // namespace

void markTemporaries(const History& history, Categories& result) { TemporaryFinder(history, result).run(); }

} // namespace hw
