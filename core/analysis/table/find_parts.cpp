#include "core/analysis/table/recognisers.h"
#include "core/analysis/table/step_table.h"
#include "core/analysis/trace/thresholds.h"

#include <algorithm>

namespace hw {
namespace {

/// Whatever a loss begins with, if it is about as large, is the logits.
void markLogitsBeforeLoss(const History& history, const Pass& pass, StepFacts& facts) {
    const Column<AllocId, Bytes>& sizes = history.blocks().requested;
    for (const AllocId loss : AllocRange{after(pass.forward.first), pass.forward.limit}) {
        if (!history.traitsOf(loss).computesLoss || sizes[loss] < threshold::smallestLogits.bytes()) continue;
        AllocId made = before(loss);
        while (made != pass.forward.first && sizes[made] * threshold::resultOverStatistics < sizes[loss])
            made = before(made);
        if (pass.layerOf(made) == nullptr && facts[made].use == Use::Batch &&
            sizes[made] > sizes[loss] * threshold::narrowestLogits)
            facts[made].part = ModelPart::LogitsAndLoss;
    }
}

/// Each model's call goes on up to the next that has layers.
void markPartsOf(const History& history, Pass& pass, StepFacts& facts) {
    std::span<const Layer> rest = pass.layers;
    AllocId first = pass.forward.first;
    do {
        AllocId limit = pass.forward.limit;
        auto others = rest.end();
        if (!rest.empty()) {
            const auto own = std::ranges::upper_bound(pass.calls, rest.front().blocks.first, {}, &AllocRange::limit);
            others = std::ranges::find_if(rest, [&](const Layer& layer) { return layer.blocks.first >= own->limit; });
        }
        if (others != rest.end())
            limit = std::ranges::upper_bound(pass.calls, others->blocks.first, {}, &AllocRange::limit)->first;
        const std::span<const Layer> layers(rest.begin(), others);
        const std::optional<Bytes> hidden = markParts(history, {std::exchange(first, limit), limit}, layers, facts);
        if (hidden > Bytes() && !pass.dimensions)
            pass.dimensions = dimensionsOf(facts.weights, *hidden, std::ssize(layers));
        rest = {others, rest.end()};
    } while (!rest.empty());
    markLogitsBeforeLoss(history, pass, facts);
}

} // namespace

void findParts(const StepTable& table, StepFacts& facts) {
    const History& history = table.history;
    if (facts.passes.empty()) return;
    for (const AllocId block : parametersAt(history, history.blocks().allocatedAt[facts.passes.back().blocks.first]))
        ++facts.weights[history.sizeOf(block)];

    std::map<StackId, ModelPart> ofGeneration; // its passes that were not looked into run the same code
    for (Pass& pass : facts.passes) {
        const bool generates = pass.kind == PassKind::Generation;
        if (!generates || !pass.layers.empty() || ofGeneration.empty()) markPartsOf(history, pass, facts);
        for (const AllocId block : pass.forward) {
            BlockFacts& row = facts[block];
            if (generates && !pass.layers.empty()) ofGeneration[history.stackOf(block)] = row.part;
            if (generates) row.part = ofGeneration.try_emplace(history.stackOf(block), row.part).first->second;
            if (row.part == ModelPart::AttentionScores && !row.rule.measured) row.rule.power = 2;
        }
    }
}

} // namespace hw
