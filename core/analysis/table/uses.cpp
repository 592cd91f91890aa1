#include "core/analysis/table/recognisers.h"
#include "core/analysis/trace/categories.h"

#include <algorithm>

namespace hw {
namespace {

Work workOf(const StackTraits& traits, Phase phase) {
    if (phase == Phase::Backward) return traits.runsModel ? Work::Recompute : Work::Backward;
    if (phase == Phase::Optimizer) return Work::Optimizer;
    return traits.roles.has(FrameRole::Forward) || traits.computesLoss ? Work::Forward : Work::Other;
}

Use useOf(Category category, const StackTraits& traits, Work work) {
    switch (category) {
    case Category::Parameters:
        return traits.innerRoles.has(FrameRole::GatheredWeights) ? Use::GatheredWeights : Use::Weights;
    case Category::OptimizerState: return Use::State;
    case Category::Gradients: return Use::Gradient;
    case Category::Communication: return Use::Communication;
    case Category::Activations:
    case Category::LogitsAndLoss: return Use::Batch;
    default:
        if (work == Work::Optimizer) return traits.roles.has(FrameRole::OptimizerStep) ? Use::Scratch : Use::Other;
        return work == Work::Other ? Use::Other : Use::Batch;
    }
}

/// `batch` is null for a request that follows none.
BlockFacts factsOf(const SizeModel& sizes, StackId stack, Category category, Phase phase, Bytes size,
                   const Batch* batch) {
    const StackTraits& traits = sizes.history.stacks[stack];
    BlockFacts facts{.source = category == Category::Unknown ? FactSource::Unknown : FactSource::Inferred,
                     .work = workOf(traits, phase)};
    facts.use = useOf(category, traits, facts.work);
    if (category == Category::LogitsAndLoss) facts.part = ModelPart::LogitsAndLoss;
    facts.rule.measured = true;
    if (batch != nullptr && !batch->fixed) {
        const SizeModel::Resized rule = sizes.resize(stack, category, size, batch->scale, batch->scale);
        facts.rule = {static_cast<std::uint8_t>(rule.power), rule.byRule, static_cast<float>(rule.fixedBytes)};
    }
    if (!sizes.history.recording.has.stacks) {
        if (facts.use == Use::Gradient) facts.work = Work::Backward;
        if (facts.use == Use::Batch) facts.use = Use::Other;
    }
    if (facts.use == Use::Other && facts.rule.power > 0) facts.use = Use::Batch;
    return facts;
}

BlockFacts factsOf(const SizeModel& sizes, AllocId block, const Batch* batch) {
    const History& history = sizes.history;
    const Bytes size = history.sizeOf(block);
    const Category category = history.categories[block];
    BlockFacts facts = factsOf(sizes, history.stackOf(block), category, history.phaseOfBlock(block), size, batch);
    const bool isCopy = history.weightCopies[indexOf(block)];
    if (tensorIn(history, block) != nullptr)
        facts.source = FactSource::Stated;
    else if (isCopy || isWorkspaceOfProduct(history, block) ||
             (category == Category::Temporaries && history.lasts(block) && isWorkspace(size) &&
              block != history.blocks().ids().last()))
        facts = {isCopy ? Use::WeightCopy : Use::Other, FactSource::Inferred, facts.work, facts.part, {0, true}};
    return facts;
}

/// In the backward pass, an activation's gradient has the activation's size, and a weight's the weight's.
void findGradientsOf(const History& history, const Pass& pass, const SizeCounts& weights, StepFacts& facts) {
    const Allocations& blocks = history.blocks();
    std::map<Bytes, BlockFacts> forward;
    for (const AllocId block : AllocRange{pass.blocks.first, pass.backward})
        if (facts[block].use == Use::Batch) forward.try_emplace(blocks.requested[block], facts[block]);
    const EventId last = blocks.allocatedAt[pass.blocks.last()];
    for (const AllocId block : AllocRange{pass.backward, pass.blocks.limit}) {
        BlockFacts& row = facts[block];
        const Bytes size = blocks.requested[block];
        const bool passing = row.use == Use::Gradient && blocks.freedAt[block] < last;
        if (row.use != Use::Batch && !passing) continue;
        if (const auto like = forward.find(size); like != forward.end()) {
            row.use = Use::Batch;
            row.rule = like->second.rule;
            if (like->second.part == ModelPart::LogitsAndLoss) row.part = ModelPart::LogitsAndLoss;
        } else if (passing || (row.work == Work::Backward && (weights.contains(size) || weights.contains(size * 2)))) {
            row.use = Use::GradientPiece;
            row.rule = {0, true};
        } else if (const auto wide = forward.find(size * 2);
                   wide != forward.end() && wide->second.part == ModelPart::LogitsAndLoss) {
            row.part = ModelPart::LogitsAndLoss; // cast back to half precision
        }
    }
}

} // namespace

BlockFacts StepTable::factsOfBlockAlone(AllocId block) const { return factsOf(sizes, block, nullptr); }

BlockFacts StepTable::factsOfFailure(EventId request) const {
    const Event event = history.events().at(request);
    BlockFacts facts = factsOf(sizes, event.stack, categoryOfRequest(history, request), history.phaseAt(request),
                               event.size, sizes.batchAt(request));
    const FrameRoles roles = history.stacks[event.stack].roles;
    if (roles.has(FrameRole::Attention) && (roles.has(FrameRole::MathAttention) || roles.has(FrameRole::Softmax)))
        facts.part = ModelPart::AttentionScores;
    return facts;
}

void findUses(const StepTable& table, StepFacts& facts) {
    facts.rows.reserve(facts.blocks.size());
    const Batch* batch = nullptr;
    for (const AllocId block : facts.blocks) {
        if (batch == nullptr || !batch->blocks.contains(block)) batch = table.sizes.batches.holding(block);
        facts.rows.push_back(factsOf(table.sizes, block, batch));
    }
}

void findGradients(const StepTable& table, StepFacts& facts) {
    if (!table.history.recording.has.stacks) return;
    SizeCounts weights = facts.weights;
    for (const AllocId block : facts.blocks)
        if (facts[block].use == Use::GatheredWeights) ++weights[table.history.sizeOf(block)];
    for (const Pass& pass : facts.passes)
        if (pass.trains()) findGradientsOf(table.history, pass, weights, facts);
}

void findPrecision(const StepTable& table, StepFacts& facts) {
    const std::vector<NamedTensor>& named = table.history.recording.tensors;
    const auto largest = std::ranges::max_element(named, {}, [](const NamedTensor& tensor) {
        return tensor.category == Category::Parameters ? tensor.size : Bytes();
    });
    if (largest != named.end() && largest->category == Category::Parameters)
        facts.halfPrecision.state(largest->type != "float32");
    for (const Pass& pass : facts.passes)
        if (pass.dimensions && pass.dimensions->elementBytes)
            facts.halfPrecision.infer(pass.dimensions->elementBytes == 2);
    if (std::ranges::count(facts.rows, Use::WeightCopy, &BlockFacts::use) > 0) facts.halfPrecision.infer(false);
    // The norms of the gradients, which clipping computes, have the weights' type.
    SizeCounts scalars;
    for (const AllocId block : facts.blocks)
        if (table.history.traitsOf(block).roles.has(FrameRole::GradientWork)) ++scalars[table.history.sizeOf(block)];
    const Bytes half(2);
    if (scalars[half] != scalars[half * 2]) facts.halfPrecision.infer(scalars[half] > 0);
}

} // namespace hw
