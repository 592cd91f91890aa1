#include "core/analysis/explore/blame.h"

#include <algorithm>
#include <set>

namespace hw {
namespace {

bool isModelState(Category category) {
    return category == Category::Parameters || category == Category::OptimizerState ||
           category == Category::Gradients || category == Category::Communication;
}

class Blamer {
public:
    Blamer(const Analysis& analysis, Moment moment, const History& history)
        : m_verdict(analysis.verdict),
          m_history(history),
          m_blocks(history.blocks()),
          m_moment(moment.event),
          m_live(history.inUseAt(moment.event)),
          m_traced(analysis.device()->decidingFailure()) {
        for (const StepSummary& step : analysis.device()->steps)
            if (step.recording == moment.recording && step.events.first <= m_moment)
                m_stepStarts.push_back(step.events.first);
    }

    std::optional<Blame> blame() {
        using enum Blame::Kind;
        const Cause cause = m_verdict.cause;
        if (cause == cause::leak) return finish(Leak, leaked());
        if (m_traced == nullptr) return std::nullopt;
        if (cause == cause::outlierSample || cause == cause::lengthGrowth || cause == cause::expertImbalance)
            return finish(Batch, ofFailingPass());
        if (cause == cause::stepChanged) return finish(Step, liveThat([&](AllocId block) { return isOfStep(block); }));
        if (cause == cause::accumulation) return finish(Results, kept());
        if (cause == cause::transition) return finish(Copy, liveThat([&](AllocId block) { return isAtSite(block); }));
        if (cause == cause::kvCache) return ofCategory(Category::KvCache);
        if (cause == cause::tooLarge) return ofCategory(m_traced->state.categories.largest());
        if (cause == cause::fragmentation) return finish(FreePieces, {});
        if (cause == cause::otherProcess) return finish(OtherProcesses, {});
        if (cause == cause::outsideAllocator) return finish(Outside, {});
        return std::nullopt;
    }

private:
    [[nodiscard]] EventId stepStart() const { return m_stepStarts.empty() ? startOfRecording : m_stepStarts.back(); }
    [[nodiscard]] bool isOfStep(AllocId block) const {
        return m_blocks.allocatedAt[block] >= std::max(stepStart(), after(startOfRecording));
    }
    [[nodiscard]] bool isOfBatch(AllocId block) const {
        return isOfStep(block) && !isModelState(m_history.categories[block]);
    }
    [[nodiscard]] bool isAtSite(AllocId block) const { return m_history.siteOf(block) == m_verdict.site; }
    [[nodiscard]] auto stepOf(EventId event) const { return std::ranges::upper_bound(m_stepStarts, event); }

    template <class Test> [[nodiscard]] std::vector<AllocId> liveThat(Test test) const {
        std::vector<AllocId> found;
        std::ranges::copy_if(m_live, std::back_inserter(found), test);
        return found;
    }

    /// Earlier micro-batches of the step have left nothing large behind.
    [[nodiscard]] std::vector<AllocId> ofFailingPass() const {
        constexpr std::int64_t partsOfLive = 1000;
        const std::vector<AllocId> live = liveThat([&](AllocId block) { return isOfBatch(block); });
        const Bytes notable = m_history.sizeOf(live) / partsOfLive;
        const auto first =
            std::ranges::find_if(live, [&](AllocId block) { return m_history.sizeOf(block) >= notable; });
        std::vector<AllocId> found = live;
        if (first != live.end())
            for (const AllocId block : m_blocks.madeIn({m_blocks.allocatedAt[*first], after(m_moment)}))
                if (isOfBatch(block)) found.push_back(block);
        return found;
    }

    /// A result may keep its whole graph.
    [[nodiscard]] std::vector<AllocId> kept() const {
        const std::vector<AllocId> atSite = liveThat([&](AllocId block) { return isAtSite(block); });
        const bool isAll =
            m_traced->loopAccumulation && m_history.sizeOf(atSite) * 2 > m_traced->loopAccumulation->total;
        return isAll ? atSite : liveThat([&](AllocId block) { return isOfBatch(block); });
    }

    /// What outlives the step after its own, of the stacks that have left something in several steps or are the
    /// verdict's site.
    [[nodiscard]] std::vector<AllocId> leaked() const {
        std::map<StackId, std::set<std::ptrdiff_t>> stepsOfStack;
        std::set<StackId> leaking;
        for (const AllocId block : m_live) {
            const StackId stack = m_history.stackOf(block);
            if (leaking.contains(stack)) continue;
            std::set<std::ptrdiff_t>& steps = stepsOfStack[stack];
            if (!isOfStep(block) && !isModelState(m_history.categories[block]))
                steps.insert(stepOf(m_blocks.allocatedAt[block]) - m_stepStarts.begin());
            if (steps.size() >= threshold::leakingSteps || isAtSite(block)) leaking.insert(stack);
        }
        std::vector<AllocId> found;
        for (const AllocId block : m_blocks.ids()) {
            if (!leaking.contains(m_history.stackOf(block))) continue;
            const auto next = stepOf(m_blocks.allocatedAt[block]);
            if (m_stepStarts.end() - next > 1 && m_blocks.freedAt[block] > next[1]) found.push_back(block);
        }
        return found.empty() ? liveThat([&](AllocId block) { return isAtSite(block); }) : found;
    }

    [[nodiscard]] std::optional<Blame> ofCategory(Category category) const {
        // A model that is too large is so by its weights, gradients and optimizer's state together.
        const bool ofState = isModelState(category);
        std::vector<AllocId> found;
        for (const AllocId block : m_blocks.ids())
            if (ofState ? isModelState(m_history.categories[block]) : m_history.categories[block] == category)
                found.push_back(block);
        std::optional<Blame> result = finish(ofState ? Blame::Kind::ModelState : Blame::Kind::Category, found);
        if (result) result->category = category;
        return result;
    }

    [[nodiscard]] std::optional<Blame> finish(Blame::Kind kind, std::span<const AllocId> blocks) const {
        Blame result{.kind = kind, .failed = m_traced != nullptr, .blocks = {std::vector<bool>(m_blocks.ids().size())}};
        for (const AllocId block : blocks) result.blocks.ofBlock[indexOf(block)] = true;
        for (const AllocId block : m_live)
            if (result.blocks.contains(block)) result.held[m_history.categories[block]] += m_history.sizeOf(block);
        if (result.isOfBlocks() && result.held.total() == Bytes()) return std::nullopt;
        return result;
    }

    const Verdict& m_verdict;
    const History& m_history;
    const Allocations& m_blocks;
    EventId m_moment;
    std::vector<AllocId> m_live;
    const TracedFailure* m_traced;
    std::vector<EventId> m_stepStarts; ///< up to the moment's
};

} // namespace

std::optional<Blame> blameOf(const Analysis& analysis, RecordingId recording, const History& history) {
    const DeviceDigest* device = analysis.device();
    if (device == nullptr || analysis.failedOutsideTraces()) return std::nullopt;
    const Moment moment = device->failures.empty() ? device->atPeak.moment : device->decidingFailure()->state.moment;
    return moment.recording == recording ? Blamer(analysis, moment, history).blame() : std::nullopt;
}

} // namespace hw
