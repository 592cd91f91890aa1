#include "core/analysis/table/recognisers.h"
#include "core/analysis/trace/categories.h"
#include "core/analysis/trace/model_calls.h"
#include "core/analysis/trace/statistics.h"
#include "core/analysis/trace/thresholds.h"

#include <algorithm>

namespace hw {
namespace {

class PartFinder {
public:
    PartFinder(const History& history, StepFacts& facts)
        : m_history(history), m_sizes(history.blocks().requested), m_facts(facts) {}

    std::optional<Bytes> run(AllocRange blocks, std::span<const Layer> layers);

private:
    using Unit = std::vector<AllocId>; ///< the requests of one line of a layer

    void findCallers(AllocRange blocks);
    Bytes widthOf(const Layer& layer);
    Bytes widthOfCompiled(const Layer& layer);
    [[nodiscard]] std::vector<Unit> unitsOf(const Layer& layer) const;
    void divideLayer(const Layer& layer);
    void markNorms(const Layer& layer, Bytes hidden);
    void markScores(const Unit& attention, Bytes hidden);
    void markScoresByOperator(AllocRange blocks);
    [[nodiscard]] bool projectsThreeTimes(const Unit& unit, Bytes hidden) const;
    [[nodiscard]] FrameRoles rolesWithin(AllocId block, std::size_t depth) const;
    [[nodiscard]] ModelPart& at(AllocId block) const { return m_facts[block].part; }

    const History& m_history;
    const Column<AllocId, Bytes>& m_sizes;
    StepFacts& m_facts;
    std::optional<Bytes> m_hidden;
    bool m_attends = false;
    std::map<FrameId, std::set<FrameId>> m_callers; ///< of each line of a `forward`
};

std::optional<Bytes> PartFinder::run(AllocRange blocks, std::span<const Layer> layers) {
    for (const AllocId block : blocks) {
        const FrameRoles roles = m_history.traitsOf(block).innerRoles;
        if (at(block) == ModelPart::Other && roles.has(FrameRole::Embedding)) at(block) = ModelPart::Embedding;
        if (at(block) == ModelPart::Other && roles.has(FrameRole::Norm)) at(block) = ModelPart::Norm;
    }
    if (!layers.empty()) findCallers(blocks);
    for (const Layer& layer : layers) divideLayer(layer);
    markScoresByOperator(blocks);
    // After a transformer's layers, only the head is wider than they are.
    for (const AllocId block : m_attends ? AllocRange{layers.back().blocks.limit, blocks.limit} : AllocRange())
        if (at(block) == ModelPart::Other && m_facts[block].work == Work::Forward && m_sizes[block] > *m_hidden * 2)
            at(block) = ModelPart::LogitsAndLoss;
    return m_hidden;
}

void PartFinder::findCallers(AllocRange blocks) {
    std::set<StackId> seen;
    std::span<const FrameId> previous;
    for (const AllocId block : blocks) {
        if (!seen.insert(m_history.stackOf(block)).second) continue;
        const std::span<const FrameId> calls = callsOf(m_history, block);
        const auto known = static_cast<std::size_t>(std::ranges::mismatch(calls, previous).in1 - calls.begin());
        for (std::size_t i = std::max<std::size_t>(1, known); i < calls.size(); ++i)
            m_callers[calls[i]].insert(calls[i - 1]);
        previous = calls;
    }
}

FrameRoles PartFinder::rolesWithin(AllocId block, std::size_t depth) const {
    FrameRoles roles;
    const std::span<const FrameId> calls = callsOf(m_history, block);
    for (std::size_t i = depth + 1; i < calls.size(); ++i) roles.add(m_history.stacks[calls[i]]);
    return roles;
}

/// The size of its result. A layer that a failure cuts short has none of its own.
Bytes PartFinder::widthOf(const Layer& layer) {
    if (m_history.traitsOf(layer.blocks.last()).roles.has(FrameRole::Compiled)) return widthOfCompiled(layer);
    AllocId result = layer.blocks.last();
    while (result != layer.blocks.first && m_sizes[result] * 8 < m_sizes[before(result)]) result = before(result);
    if (!m_hidden) m_hidden = m_sizes[result];
    const bool isWhole = m_sizes[result] * 64 > *m_hidden && m_history.blocks().ids().last() != layer.blocks.last();
    return isWhole ? m_sizes[result] : *m_hidden;
}

/// The compiler fuses a layer's last sum with the next layer's norm. Under autocast, that sum is twice a product's
/// size.
Bytes PartFinder::widthOfCompiled(const Layer& layer) {
    std::vector<Bytes> sizes;
    bool autocasts = false;
    for (const AllocId block : layer.blocks) {
        autocasts = autocasts || m_facts[block].use == Use::WeightCopy;
        if (m_facts[block].use == Use::Batch && !m_history.isTrial(block)) sizes.push_back(m_sizes[block]);
    }
    if (!m_hidden) m_hidden = commonestLargeSize(sizes) * (autocasts ? 2 : 1);
    return *m_hidden;
}

std::vector<PartFinder::Unit> PartFinder::unitsOf(const Layer& layer) const {
    std::vector<Unit> units;
    std::optional<FrameId> line;
    for (const AllocId block : layer.blocks) {
        const std::span<const FrameId> calls = callsOf(m_history, block);
        if (at(block) == ModelPart::Norm || calls.size() <= layer.depth + 1 || isWorkspaceOfProduct(m_history, block))
            continue;
        if (std::exchange(line, calls[layer.depth]) != calls[layer.depth]) units.emplace_back();
        units.back().push_back(block);
    }
    return units;
}

void PartFinder::divideLayer(const Layer& layer) {
    const Bytes hidden = widthOf(layer);
    for (const AllocId block : layer.blocks)
        if (at(block) != ModelPart::Norm) at(block) = ModelPart::RestOfLayer;
    markNorms(layer, hidden);

    bool attends = false;
    for (const Unit& unit : unitsOf(layer)) {
        FrameRoles roles;
        for (const AllocId block : unit) roles.add(rolesWithin(block, layer.depth));
        const bool feedsForward = roles.has(FrameRole::Mlp) || roles.has(FrameRole::Experts);
        const bool attention = roles.has(FrameRole::Attention) || (!feedsForward && projectsThreeTimes(unit, hidden));
        const bool widens =
            unit.size() > 2 && std::ranges::any_of(unit, [&](AllocId block) { return m_sizes[block] > hidden; });
        if (!attention && !feedsForward && !(attends && widens)) continue;
        for (const AllocId block : unit) at(block) = attention ? ModelPart::Attention : ModelPart::Mlp;
        if (attention) markScores(unit, hidden);
        attends = attends || attention;
    }
    m_attends = m_attends || attends;
}

/// A norm is a module that several lines call first or last, and that calls no other. It makes a small tensor of
/// statistics, and none wider than its input.
void PartFinder::markNorms(const Layer& layer, Bytes hidden) {
    const auto isShared = [&](AllocId block) {
        const std::span<const FrameId> calls = callsOf(m_history, block);
        return calls.size() > layer.depth + 1 && m_history.stacks[calls[layer.depth + 1]].isUserCode() &&
               m_callers[calls[layer.depth + 1]].size() > 1 &&
               !rolesWithin(block, layer.depth + 1).has(FrameRole::Forward) && m_sizes[block] <= hidden * 2;
    };
    // Whether the layer goes on to another of its lines before this block.
    const auto beginsLine = [&](AllocId block) {
        if (block == layer.blocks.first || block == layer.blocks.limit) return true;
        const std::span<const FrameId> calls = callsOf(m_history, block);
        const std::span<const FrameId> earlier = callsOf(m_history, before(block));
        return std::min(calls.size(), earlier.size()) <= layer.depth || calls[layer.depth] != earlier[layer.depth];
    };
    for (AllocRange run{layer.blocks.first, layer.blocks.first}; run.first != layer.blocks.limit;
         run.first = run.limit) {
        bool statistics = false;
        for (; run.limit != layer.blocks.limit && isShared(run.limit); run.limit = after(run.limit))
            statistics = statistics || m_sizes[run.limit] * threshold::resultOverStatistics <= hidden;
        for (const AllocId block : statistics && (beginsLine(run.first) || beginsLine(run.limit)) ? run : AllocRange())
            if (!rolesWithin(block, layer.depth).has(FrameRole::Attention)) at(block) = ModelPart::Norm;
        if (run.empty()) run.limit = after(run.limit);
    }
}

/// Queries, keys and values come from three calls, or in one tensor of three times the width. An MLP widens at once.
bool PartFinder::projectsThreeTimes(const Unit& unit, Bytes hidden) const {
    std::set<StackId> projections;
    for (std::size_t i = 0; i < unit.size(); ++i) {
        const Bytes size = m_sizes[unit[i]];
        const auto stackAt = [&](std::size_t index) { return m_history.stackOf(unit[index]); };
        const bool threeOnOneLine = i + 4 < unit.size() && stackAt(i + 1) == stackAt(i) &&
                                    stackAt(i + 2) == stackAt(i) && m_sizes[unit[i + 1]] == m_sizes[unit[i + 2]];
        if (threeOnOneLine && projections.empty() && (size == hidden || size * 2 == hidden) &&
            !callsOf(m_history, unit[i]).empty() &&
            m_history.traitsOf(unit[i]).site != callsOf(m_history, unit[i]).back())
            return true;
        // Only a line's last request is its result.
        if (i + 1 == unit.size() || m_history.stackOf(unit[i + 1]) == m_history.stackOf(unit[i])) continue;
        if (size == hidden * 3 || size * 2 == hidden * 3) return projections.empty() && m_sizes[unit[i + 1]] != size;
        if (size > hidden * 2) break;
        const bool ofModule = m_history.stacks[callsOf(m_history, unit[i]).back()].has(FrameRole::Forward) &&
                              !m_history.traitsOf(unit[i]).innerRoles.has(FrameRole::Norm);
        if (ofModule && size * threshold::resultOverStatistics > hidden) projections.insert(m_history.stackOf(unit[i]));
        if (projections.size() == 3) return unit.size() > i + 2;
    }
    return false;
}

/// Scores are far larger than the queries, and are made more than once: by the product and by the softmax.
void PartFinder::markScores(const Unit& attention, Bytes hidden) {
    std::map<Bytes, int> counts;
    std::optional<Bytes> queries;
    for (const AllocId block : attention) {
        if (m_history.categories[block] == Category::Temporaries &&
            m_history.blocks().freedAt[block] > m_history.blocks().allocatedAt[attention.back()])
            continue; // a weight's copy
        if (!queries && m_sizes[block] >= hidden / 2) queries = m_sizes[block] == hidden * 3 ? hidden : m_sizes[block];
        ++counts[m_sizes[block]];
    }
    // Keys and values from a long encoder are as large, but a linear layer makes them, as it does an MLP's results.
    for (const AllocId block : attention)
        if (m_history.traitsOf(block).innerRoles.has(FrameRole::Linear) ||
            m_history.traitsOf(block).innerRoles.has(FrameRole::Mlp))
            counts.erase(m_sizes[block]);
    const Bytes widest = std::max(hidden, queries.value_or(hidden)) * 2; // in float32
    for (const AllocId block : attention) {
        const Bytes size = m_sizes[block];
        if (m_history.categories[block] == Category::KvCache) continue;
        if (size > widest && size != hidden * 3 && counts[size] > 0 &&
            counts[size] + counts[size * 2] + counts[size / 2] * (size / 2 > widest ? 1 : 0) > 1)
            at(block) = ModelPart::AttentionScores;
    }
}

/// The largest result of a softmax within attention, and what has its size just before and after.
void PartFinder::markScoresByOperator(AllocRange blocks) {
    constexpr std::size_t reach = 12;
    const auto makesScores = [&](AllocId block) {
        const FrameRoles roles = m_history.traitsOf(block).roles;
        return roles.has(FrameRole::Softmax) &&
               (at(block) == ModelPart::Attention || at(block) == ModelPart::AttentionScores ||
                roles.has(FrameRole::MathAttention) ||
                (roles.has(FrameRole::Attention) && !m_history.traitsOf(block).computesLoss));
    };
    for (const AllocId block : blocks) {
        if (!makesScores(block)) continue;
        const AllocRange around{idAt<AllocId>(indexOf(block) - std::min(reach, indexOf(block) - indexOf(blocks.first))),
                                std::min(blocks.limit, idAt<AllocId>(indexOf(block) + reach))};
        bool largest = true;
        for (const AllocId other : around)
            largest = largest && !(makesScores(other) && m_sizes[other] > m_sizes[block] * 2);
        if (!largest) continue;
        at(block) = ModelPart::AttentionScores;
        // Where the length equals a head's width, the size tells nothing.
        for (const AllocId other :
             m_hidden && (m_sizes[block] == *m_hidden || m_sizes[block] * 2 == *m_hidden) ? AllocRange() : around)
            if (m_sizes[other] == m_sizes[block] &&
                (at(other) == ModelPart::Attention || at(other) == ModelPart::Other))
                at(other) = ModelPart::AttentionScores;
    }
}

} // namespace

std::optional<Bytes> markParts(const History& history, AllocRange blocks, std::span<const Layer> layers,
                               StepFacts& facts) {
    return PartFinder(history, facts).run(blocks, layers);
}

} // namespace hw
