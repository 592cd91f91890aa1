#include "core/analysis/trace/categories.h"
#include "core/analysis/trace/model_calls.h"
#include "core/frameworks/optimizers.h"

#include <algorithm>
#include <ranges>

namespace hw {
namespace {

using Counts = std::map<Bytes, std::int64_t>;

constexpr Bytes usualWorkspace{8'519'680};
constexpr Bytes hopperWorkspace = mebibyte * 32;

Bytes totalOf(const Counts& counts) {
    Bytes total;
    for (const auto& [size, count] : counts) total += size * count;
    return total;
}

bool isNearlyAll(Bytes part, Bytes whole) { return whole > Bytes() && part.real() >= 0.9 * whole.real(); }

std::int64_t countOf(const Counts& counts, Bytes size) {
    const auto found = counts.find(size);
    return found == counts.end() ? 0 : found->second;
}

/// How many times nearly all of `unit` is among `counts`.
std::int64_t copiesOf(const Counts& unit, const Counts& counts, std::int64_t most) {
    for (; most > 0; --most) {
        Bytes covered;
        for (const auto& [size, count] : unit)
            if (countOf(counts, size) >= count * most) covered += size * count;
        if (isNearlyAll(covered, totalOf(unit))) break;
    }
    return most;
}

bool areWorkspaces(const Counts::value_type& entry) { return isWorkspace(entry.first) && entry.second <= 2; }

Counts dividedBy(Counts counts, std::int64_t divisor) {
    for (auto& [size, count] : counts)
        count = count % divisor == 0 || (isWorkspace(size) && count > divisor) ? count / divisor : 0;
    return counts;
}

class OldBlocks {
public:
    OldBlocks(const History& history, Categories& result)
        : m_history(history), m_blocks(history.blocks()), m_traced(history.tracedBlocks()), m_result(result) {}

    void run() {
        std::map<StackId, std::vector<AllocId>> byRelease;
        for (const AllocId block : AllocRange{{}, m_traced.first}) {
            if (!isOldWithoutStack(m_history, block)) continue;
            const EventId freedAt = m_blocks.freedAt[block];
            if (freedAt == never)
                m_lasting[m_blocks.requested[block]].push_back(block);
            else
                byRelease[m_history.events().stack[freedAt]].push_back(block);
        }
        if ((byRelease.empty() && m_lasting.empty()) || m_traced.empty()) return;
        lookAtTrace();
        for (const auto& [stack, blocks] : byRelease) nameFreed(m_history.stacks[stack], blocks);
        // An engine's weights and its KV cache are both there from the start, in as many blocks as there are layers.
        if (m_runsModel && !m_roles.has(FrameRole::InferenceEngine)) nameLasting();
    }

private:
    void lookAtTrace() {
        constexpr std::size_t enough = 100'000;
        for (const AllocId block :
             AllocRange{m_traced.first, std::min(m_traced.limit, idAt<AllocId>(indexOf(m_traced.first) + enough))}) {
            const Category category = m_result[block];
            m_roles.add(m_history.traitsOf(block).roles);
            m_runsModel = m_runsModel || isOfModelCall(m_history, block);
            m_trains = m_trains || (m_history.recording.has.stacks && m_history.madeByBackward(block));
            if (category == Category::LogitsAndLoss)
                m_madeByWork[m_blocks.requested[block]] = category;
            else if (category == Category::Activations ||
                     (category == Category::Temporaries && isOfModelCall(m_history, block)))
                m_madeByWork.try_emplace(m_blocks.requested[block], Category::Activations);
        }
        // All of a step's gradients are there when the optimizer is called.
        for (const EventRange& call : m_history.optimizer.spans) {
            if (call.first == startOfRecording || !m_gradients.empty()) continue;
            m_gradients = inUse(Category::Gradients, before(call.first));
        }
        const Counts atEnd = inUse(Category::Gradients, m_history.events().ids().last());
        if (totalOf(atEnd) > totalOf(m_gradients)) m_gradients = atEnd;
        m_runsModel = m_runsModel || !m_history.optimizer.spans.empty();
    }

    [[nodiscard]] Counts inUse(Category category, EventId moment) const {
        Counts counts;
        for (const AllocId block : m_blocks.ids()) {
            if (m_blocks.allocatedAt[block] > moment) break;
            if (m_result[block] == category && m_blocks.freedAt[block] > moment) ++counts[m_blocks.requested[block]];
        }
        return counts;
    }

    void nameFreed(const StackTraits& release, std::span<const AllocId> blocks) {
        Counts counts;
        Bytes likeWork;
        for (const AllocId block : blocks) {
            ++counts[m_blocks.requested[block]];
            if (m_madeByWork.contains(m_blocks.requested[block])) likeWork += m_blocks.requested[block];
        }
        const Bytes total = totalOf(counts);
        const bool gradients = release.roles.has(FrameRole::ZeroGrad) ||
                               (copiesOf(m_gradients, counts, 1) == 1 && isNearlyAll(totalOf(m_gradients), total));
        if (release.phase == Phase::Optimizer && !release.roles.has(FrameRole::ZeroGrad)) {
            for (const AllocId block : blocks) m_result.infer(block, Category::OptimizerState);
            m_replaced.insert(m_replaced.end(), blocks.begin(), blocks.end());
        } else if (gradients) {
            for (const AllocId block : blocks) m_result.infer(block, Category::Gradients);
            if (totalOf(m_gradients) < total) m_gradients = counts;
        } else if (isNearlyAll(likeWork, total) || (release.path.empty() && m_trains) ||
                   release.roles.has(FrameRole::Forward)) {
            for (const AllocId block : blocks) {
                const auto like = m_madeByWork.find(m_blocks.requested[block]);
                m_result.infer(block, like == m_madeByWork.end() ? Category::Activations : like->second);
            }
        } else {
            // What goes only when the program ends has lasted.
            for (const AllocId block : blocks)
                if (m_blocks.freedAt[block] > m_blocks.allocatedAt[m_traced.last()])
                    m_lasting[m_blocks.requested[block]].push_back(block);
        }
    }

    /// The trainable parameters' sizes, and how many old blocks of each kind go with each.
    struct Training {
        Counts parameters;
        std::int64_t gradients = 0;
        std::int64_t states = 0;
    };

    [[nodiscard]] Training trainingOf(const Counts& lasting) const {
        const std::int64_t usualStates = statesOfOptimizer(m_history.recording).value_or(2);
        const Counts states = inUse(Category::OptimizerState, m_history.events().ids().last());
        // An input can have a gradient too, and FSDP's are in a few flat buffers.
        Counts gradients = m_gradients;
        std::erase_if(gradients, [&](const auto& entry) { return countOf(lasting, entry.first) < entry.second; });
        if (totalOf(gradients) * 2 > totalOf(m_gradients)) {
            const std::int64_t missing = usualStates - copiesOf(gradients, states, usualStates);
            const std::int64_t copies = copiesOf(gradients, lasting, 1 + missing);
            return {std::move(gradients), 0, std::max<std::int64_t>(0, copies - 1)};
        }
        // Gradients that are kept from step to step are among the old blocks.
        if (!states.empty()) {
            Counts parameters = dividedBy(states, usualStates);
            const std::int64_t kept = m_gradients.empty() && copiesOf(parameters, lasting, 2) == 2 ? 1 : 0;
            return {std::move(parameters), kept, 0};
        }
        return trainingByMultiples(lasting, usualStates);
    }

    /// With nothing else to go by, each size comes once for the weight, and once for each tensor that goes with it.
    [[nodiscard]] Training trainingByMultiples(Counts weights, std::int64_t usualStates) const {
        std::erase_if(weights, areWorkspaces);
        for (const std::int64_t copies : {4, 3, 2}) {
            Counts parameters = dividedBy(weights, copies);
            // Equal layers come in multiples too, but an embedding or a head comes once or twice beside them.
            const auto [fewest, most] =
                std::ranges::minmax(parameters | std::views::values |
                                    std::views::transform([](std::int64_t count) { return count == 0 ? 3 : count; }));
            const bool telling = fewest <= 2 && most >= 4 * fewest;
            const bool covers = (totalOf(parameters) * copies).real() >= 0.97 * totalOf(weights).real();
            if (!covers || !telling || (copies == 2 && !m_trains)) continue;
            const std::int64_t kept = m_gradients.empty() && (m_trains || copies == 4) ? 1 : 0;
            return {std::move(parameters), kept, std::min(usualStates, copies - 1 - kept)};
        }
        return {};
    }

    void nameLasting() {
        Counts lasting;
        for (const auto& [size, blocks] : m_lasting) lasting[size] = std::ssize(blocks);
        if (copiesOf(m_gradients, lasting, 1) == 0) nameReplacedParameters();
        if (std::ranges::all_of(lasting, areWorkspaces)) {
            for (auto& [size, blocks] : m_lasting) take(blocks, 2, Category::Temporaries);
            return;
        }
        const Training training = trainingOf(lasting);
        // With no gradient to go by, the optimizer's state may be hidden among buffers of other sizes.
        const std::int64_t commonest = std::ranges::max(lasting | std::views::values);
        const bool threefold = statesOfOptimizer(m_history.recording) && commonest % 3 == 0;
        if (training.parameters.empty() && (m_roles.has(FrameRole::DataParallel) || threefold)) return;
        Bytes rest;
        for (auto& [size, blocks] : m_lasting) {
            const std::int64_t count = countOf(training.parameters, size);
            take(blocks, count, Category::Parameters);
            take(blocks, count * training.states, Category::OptimizerState);
            take(blocks, count * training.gradients, Category::Gradients);
            if (isWorkspace(size) && blocks.size() <= 2) take(blocks, 2, Category::Temporaries);
            rest += size * std::ssize(blocks);
        }
        // DDP's buckets are as large as the gradients. Frozen weights repeat with the layers, and inputs do not.
        const Bytes trained = totalOf(training.parameters);
        const bool buckets =
            m_roles.has(FrameRole::DataParallel) && isNearlyAll(rest, trained) && isNearlyAll(trained, rest);
        Bytes repeated;
        for (const auto& [size, blocks] : m_lasting)
            if (blocks.size() > 2) repeated += size * std::ssize(blocks);
        // In a profile, all the rest is one block.
        const bool frozen = m_history.recording.has.segments ? repeated * 4 >= rest : rest * 2 >= trained;
        if (!buckets && trained > Bytes() && !frozen) return;
        for (auto& [size, blocks] : m_lasting)
            take(blocks, std::ssize(blocks), buckets ? Category::Communication : Category::Parameters);
    }

    /// An optimizer that replaces the parameters as well as its state gets to the parameter last.
    void nameReplacedParameters() {
        if (m_replaced.empty()) return;
        const auto releaseOf = [this](AllocId block) { return m_history.events().stack[m_blocks.freedAt[block]]; };
        const StackId last =
            releaseOf(std::ranges::max(m_replaced, {}, [this](AllocId block) { return m_blocks.freedAt[block]; }));
        for (const AllocId block : m_replaced)
            if (releaseOf(block) == last) m_result.infer(block, Category::Parameters);
    }

    void take(std::vector<AllocId>& blocks, std::int64_t count, Category category) {
        for (; count > 0 && !blocks.empty(); --count, blocks.pop_back()) m_result.infer(blocks.back(), category);
    }

    const History& m_history;
    const Allocations& m_blocks;
    AllocRange m_traced;
    Categories& m_result;
    std::map<Bytes, std::vector<AllocId>> m_lasting; ///< and still without a name
    std::vector<AllocId> m_replaced;                 ///< by the optimizer
    std::map<Bytes, Category> m_madeByWork;
    Counts m_gradients; ///< of one step
    FrameRoles m_roles; ///< of the trace's first requests
    bool m_runsModel = false;
    bool m_trains = false;
};

} // namespace

std::optional<std::int64_t> statesOfOptimizer(const Recording& recording) {
    const std::vector<std::string> classes = optimizerClassesOf(recording);
    if (classes.empty()) return std::nullopt;
    const Optimizer* known = optimizerOfClass(classes.front());
    return known != nullptr && known->states == 1 ? 1 : 2;
}

bool isWorkspace(Bytes size) { return size == usualWorkspace || size == hopperWorkspace; }

bool isWorkspaceOfProduct(const History& history, AllocId block) {
    constexpr Bytes lightWorkspace = mebibyte; // cuBLASLt's, which may follow the other
    const Bytes size = history.sizeOf(block);
    if ((!isWorkspace(size) && size != lightWorkspace) || !history.traitsOf(block).innerRoles.has(FrameRole::Linear))
        return false;
    if (history.isScratchOfItsLine(block)) return true;
    const AllocId next = after(block);
    return next != history.blocks().ids().limit && history.sizeOf(next) == lightWorkspace &&
           history.isScratchOfItsLine(next) && history.traitsOf(before(block)).path == history.traitsOf(block).path &&
           history.blocks().freedAt[block] < history.blocks().allocatedAt[after(next)];
}

void markWorkspaces(const History& history, Categories& result) {
    const Allocations& blocks = history.blocks();
    // The first of each size and thread. An old block without a stack could be either thread's.
    std::map<Bytes, std::map<bool, AllocId>> found;
    std::map<Bytes, int> old;
    for (const AllocId block : blocks.ids()) {
        if (!isWorkspace(blocks.requested[block]) || !history.lasts(block)) continue;
        // The last step's tensors go after its last request too.
        if (blocks.freedAt[block] != never &&
            (history.optimizer.spans.size() < 2 || blocks.allocatedAt[block] > history.optimizer.spans.front().limit))
            continue;
        const Phase phase = history.phaseOfBlock(block);
        if (isOldWithoutStack(history, block))
            ++old[blocks.requested[block]];
        else if (phase == Phase::Forward || phase == Phase::Backward)
            found[blocks.requested[block]].try_emplace(phase == Phase::Backward, block);
    }
    const Bytes size =
        found.contains(usualWorkspace) || old.contains(usualWorkspace) ? usualWorkspace : hopperWorkspace;
    for (const auto& [backward, block] : found[size])
        if (size == usualWorkspace || old[size] <= (backward ? 1 : 0)) result.infer(block, Category::Temporaries);
}

void nameOldBlocks(const History& history, Categories& result) { OldBlocks(history, result).run(); }

} // namespace hw
