#include "core/analysis/structure/size_model.h"

#include <algorithm>

namespace hw {
namespace {

/// The size of the first keys that some requests put in a KV cache.
std::optional<Bytes> firstKeysIn(const History& history, AllocRange blocks) {
    for (const AllocId block : blocks)
        if (history.categories[block] == Category::KvCache &&
            history.sizeOf(block) >= threshold::smallestTensor.bytes())
            return history.sizeOf(block);
    return std::nullopt;
}

/// A ring that decoding has filled has lost the earlier prefills, but their caches are at least as large as they were.
std::vector<double> scalesByCaches(const SizeModel& sizes, const Batch& batch) {
    std::vector<double> scales;
    const std::optional<Bytes> own = firstKeysIn(sizes.history, batch.blocks);
    for (const StepSpan& step : std::span(sizes.steps).first(own ? batch.step : 0))
        if (const auto keys = firstKeysIn(sizes.history, sizes.history.blocks().madeIn(step.events)))
            scales.push_back(batch.scale * (*keys / *own));
    return scales;
}

} // namespace

SizeModel::SizeModel(const History& recorded, std::vector<StepSpan> spans)
    : history(recorded), steps(std::move(spans)), batches(history, steps) {
    const Allocations& blocks = history.blocks();
    for (const AllocId block : history.replay.activeAt(history.events().ids().last()))
        if (history.categories[block] == Category::Parameters) m_parameterSizes.insert(blocks.requested[block]);
    std::map<StackId, std::vector<const Batch*>> kinds;
    for (const Batch& batch : batches.all())
        if (steps[batch.step].complete) kinds[batch.kind].push_back(&batch);
    // Where whole steps show too few sizes, what a failed one got through has to teach too.
    std::set<StackId> known;
    for (const auto& [kind, ofKind] : kinds)
        if (std::ranges::adjacent_find(ofKind, std::not_equal_to(), &Batch::scale) != ofKind.end()) known.insert(kind);
    for (const Batch& batch : batches.all())
        if (!steps[batch.step].complete && !known.contains(batch.kind)) kinds[batch.kind].push_back(&batch);
    for (auto& [kind, ofKind] : kinds) learn(std::move(ofKind));
}

void SizeModel::learn(std::vector<const Batch*> ofOneKind) {
    constexpr std::size_t mostSamples = 6;
    std::ranges::stable_sort(ofOneKind, std::greater(), &Batch::scale);
    ofOneKind.erase(std::ranges::unique(ofOneKind, {}, &Batch::scale).begin(), ofOneKind.end());
    const std::size_t count = std::min(mostSamples, ofOneKind.size());
    if (count < 2) return;
    std::vector<SizeLaw::Sample> samples(count);
    for (std::size_t i = 0; i < count; ++i) {
        const Batch& batch = *ofOneKind[i * (ofOneKind.size() - 1) / (count - 1)];
        samples[i].scale = batch.scale;
        for (const AllocId block : batch.blocks)
            samples[i].sizes[indexOf(history.stackOf(block))].insert(history.sizeOf(block));
    }
    m_law.learn(samples);
}

SizeModel::Resized SizeModel::resize(StackId stack, Category category, Bytes size, double from, double to) const {
    const auto times = [size](double ratio) {
        return std::max(Bytes(1), Bytes::from(size.real() * ratio).value_or(size));
    };
    if (category == Category::Parameters || category == Category::OptimizerState) return {size, 0, true};
    if (const SizeLaw::Rule* rule = m_law.ruleFor(indexOf(stack), size, from))
        return {times(rule->at(to) / rule->at(from)), rule->power, true, rule->offset};
    // A gradient is as large as its parameter, or as its activation.
    if (history.stacks[stack].path.empty() && category != Category::Gradients) {
        if (const SizeLaw::Rule* rule = m_law.growingRuleFor(size, from))
            return {times(rule->at(to) / rule->at(from)), rule->power, true, rule->offset};
        if (m_parameterSizes.contains(size)) return {size, 0, true};
    }
    const bool followsBatch = category == Category::Activations || category == Category::LogitsAndLoss ||
                              (category == Category::Temporaries && history.stacks[stack].phase != Phase::Optimizer) ||
                              (category == Category::KvCache && history.stacks[stack].roles.has(FrameRole::Forward));
    return {followsBatch ? times(to / from) : size, followsBatch ? 1 : 0,
            category == Category::Gradients || history.stacks[stack].phase == Phase::Optimizer};
}

Growth SizeModel::growthOf(StackId stack, Category category, Bytes size, const Batch* batch) const {
    if (category == Category::Parameters || category == Category::OptimizerState || category == Category::Gradients)
        return Growth::Constant;
    if (batch == nullptr) return Growth::Unknown;
    const Resized resized = resize(stack, category, size, batch->scale, batch->scale);
    return resized.byRule ? std::array{Growth::Constant, Growth::Linear, Growth::Quadratic}.at(
                                static_cast<std::size_t>(resized.power))
                          : Growth::Unknown;
}

const Batch* SizeModel::batchAt(EventId event) const {
    const std::optional<std::size_t> step = stepHolding(steps, event);
    return step ? batches.underWay(*step, history.blocks().madeIn({event, event}).first) : nullptr;
}

std::vector<double> SizeModel::scalesBefore(const Batch& batch) const {
    std::map<std::size_t, double> largestOfStep;
    std::vector<double> all;
    for (const Batch& earlier : std::span(batches.all().data(), &batch)) {
        // The batch of a step that failed was no usual one.
        const bool failed = !steps[earlier.step].complete && earlier.step > 0 && earlier.step != batch.step;
        if (earlier.kind != batch.kind || failed) continue;
        all.push_back(earlier.scale);
        if (earlier.step != batch.step)
            largestOfStep[earlier.step] = std::max(largestOfStep[earlier.step], earlier.scale);
    }
    if (all.empty()) return scalesByCaches(*this, batch);
    if (largestOfStep.size() < threshold::fewNeighbours) return all;
    std::vector<double> scales(largestOfStep.size());
    std::ranges::transform(largestOfStep, scales.begin(), [](const auto& entry) { return entry.second; });
    return scales;
}

std::optional<BatchComparison> SizeModel::compare(const Batch& batch) const {
    const std::vector<double> earlier = scalesBefore(batch);
    if (earlier.empty()) return std::nullopt;
    BatchComparison result{outlierScoreOf(batch.scale, earlier)};
    std::vector<Bytes> rises;
    const Curve& allocated = history.replay.allocated;
    for (const StepSpan& step :
         std::span(steps).first(batch.step).last(std::min(batch.step, threshold::neighbourSteps.count())))
        // Measured from the step's end, so that the optimizer's state, which the first step makes, is left out.
        if (step.complete)
            rises.push_back(allocated.peak(step.events) -
                            std::max(allocated[before(step.events.first)], allocated[step.events.last()]));
    if (!rises.empty()) result.usualRise = median(rises);
    return result;
}

} // namespace hw
