#include "core/analysis/trace/categories.h"
#include "core/analysis/trace/model_calls.h"

#include <absl/container/flat_hash_set.h>
#include <algorithm>

namespace hw {
namespace {

/// For code that makes one kind of block, whatever calls it. The first that applies.
std::optional<Category> categoryByMaker(FrameRoles roles) {
    constexpr std::array<std::pair<FrameRole, Category>, 8> makers{{
        {FrameRole::Compiler, Category::Temporaries},
        {FrameRole::Scratch, Category::Temporaries},
        {FrameRole::KvCache, Category::KvCache},
        {FrameRole::GatheredWeights, Category::Parameters},
        {FrameRole::Communication, Category::Communication},
        {FrameRole::GradientReduction, Category::Communication},
        {FrameRole::GradientBuffer, Category::Gradients},
        {FrameRole::OptimizerState, Category::OptimizerState},
    }};
    for (const auto& [role, category] : makers)
        if (roles.has(role)) return category;
    return std::nullopt;
}

Category categoryByStack(const StackTraits& traits, Phase phase) {
    if (const auto category = categoryByMaker(traits.innerRoles)) return *category;
    const FrameRoles roles = traits.roles;
    const bool computes = roles.has(FrameRole::Forward) || phase == Phase::Backward;
    if (!computes && roles.has(FrameRole::GradientWork)) return Category::Gradients;
    if (!computes && (phase == Phase::Optimizer || roles.has(FrameRole::OptimizerSetUp)))
        return Category::OptimizerState;
    if (!computes && roles.has(FrameRole::Weights)) return Category::Parameters;
    // A module's constructor calls its parts'. A data set's calls none that allocates.
    if (!computes && traits.constructors > 1) return Category::Parameters;
    if (traits.computesLoss) return Category::LogitsAndLoss;
    const bool forward = phase == Phase::Backward ? traits.runsModel : roles.has(FrameRole::Forward);
    return forward ? Category::Activations : Category::Unknown;
}

class Categorizer {
public:
    Categorizer(const History& history, const Progress& progress)
        : m_history(history),
          m_blocks(history.blocks()),
          m_traced(history.tracedBlocks()),
          m_result(history, progress) {}

    Categories run() {
        const Progress& progress = m_result.progress;
        // A stack is nearly always in the phase that it was in the last time.
        Column<StackId, std::optional<std::pair<Phase, Category>>> known;
        known.values.resize(m_history.recording.stacks->stackIds().size());
        for (const AllocId block : m_blocks.ids()) {
            progress.count(indexOf(block));
            auto& ofStack = known[m_blocks.stack[block]];
            if (!ofStack || ofStack->first != phaseOf(block))
                ofStack.emplace(phaseOf(block), categoryByStack(m_history.traitsOf(block), phaseOf(block)));
            m_result.infer(block, ofStack->second);
            const Category category = m_result[block];
            const bool lasts = m_blocks.freedAt[block] == never;
            if (category == Category::Parameters || (category == Category::OptimizerState && lasts))
                m_parameterSizes.insert(m_blocks.requested[block].count);
        }
        m_knowsParameters = !m_parameterSizes.empty();
        for (const AllocId block : AllocRange{{}, m_traced.first})
            if (isOldWithoutStack(m_history, block) && m_blocks.freedAt[block] == never)
                m_parameterSizes.insert(m_blocks.requested[block].count);
        const EventId workBegins = firstWork();
        for (const AllocId block : m_blocks.ids()) {
            progress.count(indexOf(block));
            if (m_result[block] == Category::Unknown) m_result.infer(block, categoryByLifetime(block, workBegins));
        }
        markLogits();
        if (m_history.recording.has.stacks) sortOutBackward();
        findLongModelCalls(m_history, progress);
        for (const auto refine : {sortOutParallelBuffers, markTemporaries, markGrowingCaches, markWorkspaces,
                                  nameOldBlocks, markReboundParameters, markWeightCopies}) {
            refine(m_history, m_result);
            progress.throwIfCancelled();
        }
        for (const AllocId block : m_history.trials) m_result.infer(block, Category::Temporaries);
        return std::move(m_result);
    }

private:
    [[nodiscard]] Phase phaseOf(AllocId block) const { return m_history.phaseOfBlock(block); }

    [[nodiscard]] bool hasParameterSize(AllocId block) const {
        return m_parameterSizes.contains(m_blocks.requested[block].count);
    }

    [[nodiscard]] EventId firstWork() const {
        if (!m_history.recording.has.stacks) return m_history.optimizer.spans.empty() ? never : startOfRecording;
        for (const AllocId block : m_traced)
            if (const Phase phase = phaseOf(block); phase == Phase::Forward || phase == Phase::Backward)
                return m_blocks.allocatedAt[block];
        return never;
    }

    [[nodiscard]] Category categoryByLifetime(AllocId block, EventId workBegins) const {
        const EventId allocatedAt = m_blocks.allocatedAt[block];
        const EventId freedAt = m_blocks.freedAt[block];
        const bool hasStacks = m_history.recording.has.stacks;
        const Phase phase = phaseOf(block);
        if (!m_traced.contains(block) && m_blocks.stack[block] == emptyStack) return Category::Unknown;

        const EventRange* call = m_history.optimizer.next(allocatedAt);
        const bool beforeFirstCall =
            call != nullptr && call == m_history.optimizer.spans.data() && !m_history.startsLate();
        if (freedAt == never && hasParameterSize(block) && phase != Phase::Backward &&
            (hasStacks ? allocatedAt < workBegins : beforeFirstCall))
            return Category::Parameters;
        if (phase == Phase::Backward || (!hasStacks && workBegins != never)) return categoryInBackward(block, call);
        const bool inLoop = allocatedAt >= workBegins || freedAt != never;
        const bool computes = phase == Phase::Unknown || phase == Phase::Forward || phase == Phase::Evaluation;
        return inLoop && computes && workBegins != never ? Category::Activations : Category::Unknown;
    }

    /// A gradient is as large as its parameter, and lives until the optimizer has seen it.
    [[nodiscard]] Category categoryInBackward(AllocId block, const EventRange* call) const {
        if (call == nullptr) return hasParameterSize(block) ? Category::Gradients : Category::Activations;
        if (m_blocks.freedAt[block] >= call->first && (hasParameterSize(block) || !m_knowsParameters))
            return Category::Gradients;
        return m_blocks.freedAt[block] == never ? Category::Unknown : Category::Activations;
    }

    /// No frame names the output layer. Its result, and the gradients of it, are told by having the size of the
    /// loss function's largest tensor, in full or half precision.
    void markLogits() {
        // A stack that makes logits makes them also where no loss follows, unless it serves other layers too.
        Column<StackId, int> votes;
        votes.values.resize(m_history.recording.stacks->stackIds().size());
        for (const AllocId block : m_traced) {
            m_result.progress.count(indexOf(block));
            --votes[m_blocks.stack[block]];
            if (m_history.traitsOf(block).computesLoss && m_blocks.requested[block] >= mebibyte)
                markAroundLoss(block, votes);
        }
        for (const AllocId block : m_blocks.ids())
            if (m_blocks.stack[block] != emptyStack && votes[m_blocks.stack[block]] > 0)
                m_result.infer(block, Category::LogitsAndLoss);
    }

    void markAroundLoss(AllocId loss, Column<StackId, int>& votes) {
        constexpr std::size_t reach = 12;
        const Bytes size = m_blocks.requested[loss];
        const auto hasItsSize = [&](AllocId other) {
            return m_blocks.requested[other] == size || m_blocks.requested[other] * 2 == size;
        };
        for (AllocId earlier = loss; earlier != m_traced.first && indexOf(loss) - indexOf(earlier) < reach;) {
            earlier = before(earlier);
            if (m_blocks.requested[earlier] < mebibyte || m_history.traitsOf(earlier).computesLoss) continue;
            if (!hasItsSize(earlier) || m_result[earlier] != Category::Activations) break;
            m_result.infer(earlier, Category::LogitsAndLoss);
            votes[m_blocks.stack[earlier]] += 3; // against one for each of its blocks
            if (m_history.traitsOf(earlier).roles.has(FrameRole::Forward)) break;
        }
        for (const AllocId later :
             AllocRange{after(loss), std::min(m_traced.limit, idAt<AllocId>(indexOf(loss) + 2 * reach))})
            if (hasItsSize(later) && m_result[later] == Category::Activations && m_history.madeByBackward(later))
                m_result.infer(later, Category::LogitsAndLoss);
    }

    /// An activation's gradient has the size of a forward block. What else the backward pass makes and drops is a
    /// parameter's gradient on its way into a sum or a reduction, or scratch.
    void sortOutBackward() {
        if (m_parameterSizes.empty()) return;
        absl::flat_hash_set<std::int64_t> forwardSizes;
        for (const AllocId block : m_traced) {
            m_result.progress.count(indexOf(block));
            const Category category = m_result[block];
            if (category != Category::Activations && category != Category::LogitsAndLoss) continue;
            const Bytes size = m_blocks.requested[block];
            if (!m_history.madeByBackward(block)) {
                forwardSizes.insert(size.count);
            } else if (category == Category::Activations && !forwardSizes.empty() &&
                       !forwardSizes.contains(size.count)) {
                if (m_parameterSizes.contains(size.count) || m_parameterSizes.contains((size * 2).count))
                    m_result.infer(block, Category::Gradients);
                else if (m_blocks.freedAt[block] != never)
                    m_result.infer(block, Category::Temporaries);
            }
        }
    }

    const History& m_history;
    const Allocations& m_blocks;
    AllocRange m_traced;
    Categories m_result;
    absl::flat_hash_set<std::int64_t> m_parameterSizes; ///< with those of old blocks that last
    bool m_knowsParameters = false;                     ///< by their stacks
};

} // namespace

Categories::Categories(const History& history, const Progress& work)
    : progress(work), weightCopies(history.blocks().ids().size()), m_stated(history.blocks().ids().size()) {
    m_values.values.assign(m_stated.size(), Category::Unknown);
    for (const AllocId block : history.recording.tensors.empty() ? AllocRange() : ids())
        if (const NamedTensor* tensor = tensorIn(history, block)) {
            m_values[block] = tensor->category;
            m_stated[indexOf(block)] = true;
        }
}

Categories categorize(const History& history, const Progress& progress) { return Categorizer(history, progress).run(); }

Category categoryOfRequest(const History& history, EventId request) {
    const StackId stack = history.events().stack[request];
    const StackTraits& traits = history.stacks[stack];
    // A compiled backward pass makes blocks of every kind, which only their lifetimes tell apart.
    if (traits.path.empty() || (traits.phase == Phase::Backward && !traits.site && !categoryByMaker(traits.innerRoles)))
        return Category::Unknown;
    // One line can make both scratch and a result that is kept.
    bool makesTemporaries = false;
    for (const AllocId block : history.blocks().ids()) {
        if (history.stackOf(block) != stack) continue;
        if (history.categories[block] != Category::Temporaries) return history.categories[block];
        makesTemporaries = true;
    }
    return makesTemporaries ? Category::Temporaries : categoryByStack(traits, history.phaseAt(request));
}

} // namespace hw
