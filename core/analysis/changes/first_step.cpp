#include "core/analysis/changes/complete.h"
#include "core/analysis/trace/categories.h"
#include "core/analysis/trace/thresholds.h"

#include <algorithm>
#include <numeric>

namespace hw {
namespace {

/// Layers are built one after the other, so their parameters' sizes repeat.
std::int64_t repeatsInOrder(const History& history, std::span<const AllocId> parameters) {
    std::vector<Bytes> sizes(parameters.size());
    std::ranges::transform(parameters, sizes.begin(), [&](AllocId block) { return history.sizeOf(block); });
    constexpr std::size_t mostPerLayer = 1024;
    std::size_t longest = 0;
    std::size_t repeats = 0;
    for (std::size_t period = 1; period <= mostPerLayer && 2 * period <= sizes.size(); ++period)
        for (std::size_t i = 0, run = 0; i + period < sizes.size(); ++i) {
            run = sizes[i] == sizes[i + period] ? run + 1 : 0;
            if (run < period || run <= longest) continue;
            longest = run;
            repeats = run / period + 1;
        }
    // Else they are those of one stage among others.
    return 2 * longest * repeats >= sizes.size() * (repeats - 1) ? static_cast<std::int64_t>(repeats) : 0;
}

/// Parameters that are older than the trace are in no order, but each matrix comes once or more in every layer.
std::int64_t repeatsByCount(const std::map<Bytes, std::int64_t>& counts, std::int64_t least) {
    std::int64_t layers = 0;
    for (const auto& [size, count] : counts)
        if (count >= std::max<std::int64_t>(least, 3) && size >= threshold::smallestMatrix.bytes())
            layers = std::gcd(layers, count);
    return layers;
}

/// Old blocks may be a trained model's with the optimizer's state, unless the largest comes only once or twice.
bool mayHoldState(const History& history, std::span<const AllocId> parameters) {
    std::map<Bytes, std::int64_t> counts;
    for (const AllocId block : parameters)
        if (isOldWithoutStack(history, block) && tensorIn(history, block) == nullptr) ++counts[history.sizeOf(block)];
    return !counts.empty() && counts.rbegin()->second > 2;
}

Bytes trainableOf(const History& history, std::span<const AllocId> parameters, Bytes all, FirstStep& first) {
    Bytes trainable;
    for (const NamedTensor& tensor : history.recording.tensors)
        if (tensor.trainable && tensor.category == Category::Parameters) trainable += tensor.size;
    if (trainable > Bytes()) return trainable;
    for (const AllocId block : parameters)
        if (history.traitsOf(block).roles.has(FrameRole::Adapter) &&
            history.traitsOf(block).roles.has(FrameRole::Construction))
            trainable += history.sizeOf(block);
    const bool adapts = trainable > Bytes() && trainable * 2 < all;
    first.assumptions.push_back(adapts ? Assumption::AdaptersTrainable : Assumption::AllTrainable);
    return adapts ? trainable : all;
}

/// Whether the layers' weights grow from stage to stage, as where an image shrinks on its way through the model.
bool areStages(std::span<const Bytes> weights) {
    const auto falls = [](Bytes earlier, Bytes later) { return later * 2 < earlier; };
    return !weights.empty() && weights.back() >= weights.front() * 4 &&
           std::ranges::adjacent_find(weights, falls) == weights.end();
}

/// The layers that a forward pass has still to go through, and its logits.
void completePass(const History& history, const Pass& pass, std::span<const AllocId> parameters, FirstStep& first) {
    const Allocations& blocks = history.blocks();
    SizeCounts counts;
    for (const AllocId block : parameters) ++counts[blocks.requested[block]];
    if (pass.failedLayer) {
        const bool ordered = blocks.allocatedAt[parameters.back()] != startOfRecording;
        std::vector<Bytes> named = ordered ? weightsOfNamedLayers(history, pass.end) : std::vector<Bytes>();
        std::int64_t layers = ordered ? repeatsInOrder(history, parameters) : repeatsByCount(counts, pass.layerCount());
        const bool areAlike = !named.empty() && std::ranges::count(named, named.front()) == std::ssize(named);
        if (areAlike || areStages(named)) layers = std::ssize(named);
        if (areStages(named)) first.layerWeights = std::move(named);
        first.layers = layers >= *pass.failedLayer ? std::optional(layers) : std::nullopt;
        first.assumptions.push_back(!first.layers                ? Assumption::RestUnknown
                                    : first.layerWeights.empty() ? Assumption::LayersAlike
                                                                 : Assumption::LaterStagesSmaller);
    }
    if (!pass.dimensions || !pass.dimensions->vocabulary) return;
    first.logits = (pass.dimensions->tokens * *pass.dimensions->vocabulary).count;
    first.assumptions.push_back(Assumption::Logits);
}

/// Null unless the model alone has to tell how the failed step would go on.
const Pass* passToComplete(const StepTable& table) {
    const History& history = table.history;
    const Pass* pass = table.passBefore(*table.failure);
    if (table.state.lastUpdate != nullptr || pass == nullptr || pass->lacksStart || !isTraining(history, *pass) ||
        history.phaseAt(*table.failure) == Phase::Evaluation)
        return nullptr;
    // An earlier pass that trained is a micro-batch of this step only in a run's first one.
    const Pass* trained = table.trainingPassBefore(*table.failure);
    const bool inFirstStep = stepHolding(table.steps, *table.failure).value_or(0) == 0 && !history.startsLate();
    return trained == nullptr || trained == pass || inFirstStep ? pass : nullptr;
}

/// Only in a run that has not trained. An earlier call, which a full ring may show, has the number of layers.
std::optional<FirstStep> firstPrefillOf(const StepTable& table, const Pass& pass) {
    const History& history = table.history;
    const std::vector<AllocId> parameters = parametersAt(history, *table.failure);
    if (parameters.empty() || !pass.cutShort || !history.optimizer.spans.empty()) return std::nullopt;
    const Pass* earlier = table.passBefore(before(history.blocks().allocatedAt[pass.blocks.first]));
    if (earlier != nullptr ? table.stepAt(earlier->end) == table.stepAt(pass.end)
                           : history.blocks().allocatedAt[parameters.back()] == startOfRecording)
        return std::nullopt;
    const std::int64_t layers = earlier != nullptr ? earlier->layerCount() : repeatsInOrder(history, parameters);
    if (layers < 2) return std::nullopt;
    return FirstStep{.layers = layers, .assumptions = {Assumption::PrefillAlone}, .generates = true};
}

} // namespace

std::optional<FirstStep> firstStepOf(const StepTable& table) {
    const History& history = table.history;
    if (const Pass* last = table.passBefore(*table.failure); last != nullptr && last->kind == PassKind::Generation)
        if (std::optional<FirstStep> prefill = firstPrefillOf(table, *last); prefill && !buildsGraph(history, *last))
            return prefill;
    const Pass* pass = passToComplete(table);
    const std::vector<AllocId> parameters = parametersAt(history, *table.failure);
    if (pass == nullptr || parameters.empty() || mayHoldState(history, parameters)) return std::nullopt;
    FirstStep first{.failedLayer = pass->failedLayer, .gradients = table.state.gradients};
    if (!pass->trains()) completePass(history, *pass, parameters, first);

    // An earlier micro-batch has made them all.
    const bool accumulates =
        history.categoryBytesAt(history.blocks().allocatedAt[pass->forward.first])[Category::Gradients] > Bytes();
    if (history.phaseAt(*table.failure) != Phase::Optimizer && !accumulates)
        first.gradients = std::max(first.gradients, trainableOf(history, parameters, table.state.parameters, first));
    const std::optional<std::int64_t> states = statesOfOptimizer(history.recording);
    if (!states) first.assumptions.push_back(Assumption::Adam);
    first.optimizerState = std::max(table.state.optimizerState, first.gradients * states.value_or(2));
    return first;
}

} // namespace hw
