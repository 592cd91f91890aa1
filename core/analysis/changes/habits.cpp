#include "core/analysis/changes/deciding_steps.h"
#include "core/analysis/changes/rewrites.h"
#include "core/frameworks/optimizers.h"

#include <algorithm>

namespace hw {
namespace {

void addPass(Program& program, const BatchPass& pass, StepHabits& habits) {
    habits.samples = pass.samples;
    habits.layers = pass.layers;
    habits.pairs = pass.rows && pass.samples && *pass.rows == 2 * *pass.samples;
    habits.padded = pass.rows > 1;
    habits.packed = !habits.padded && pass.tokens && pass.largestSample > 0 && pass.samples != 1;
    std::set<Bytes> results;
    for (const std::span<Tensor> layer : program.layersOf(pass)) {
        if (const Tensor* result = resultOf(layer)) results.insert(result->size);
        if (pass.kind == PassKind::Training && layer.front().layer < Tensor::ofOtherModel &&
            isCheckpointed(program, layer))
            ++habits.checkpointedLayers;
    }
    habits.unevenLayers = results.size() > 2;
    habits.chunksLoss = std::ranges::any_of(program.forwardOf(pass), [&](const Tensor& tensor) {
        return tensor.part == ModelPart::LogitsAndLoss && program.traitsOf(tensor).roles.has(FrameRole::Checkpoint);
    });
}

} // namespace

StepHabits habitsOf(std::span<Program> steps) {
    using enum PassKind;
    StepHabits habits;
    Program& program = steps.front();
    const auto weight = [&](const BatchPass& pass) {
        return std::tuple(pass.kind == Training, pass.kind == Scoring, !program.layersOf(pass).empty(), pass.scale);
    };
    if (const auto main = std::ranges::max_element(program.passes, {}, weight); main != program.passes.end()) {
        addPass(program, *main, habits);
        // A step that was completed is there twice.
        const auto limit =
            std::find_if(program.tensors.begin() + static_cast<std::ptrdiff_t>(main->first), program.tensors.end(),
                         [](const Tensor& tensor) { return tensor.work == Work::Optimizer; });
        habits.microBatches = std::ranges::count_if(program.passes, [&](const BatchPass& pass) {
            return pass.kind == Training && pass.step == main->step &&
                   (limit == program.tensors.end() || pass.first < limit->born);
        });
        if (main->samplesOfStep && main->samples > 0 && main->step->failedAt && habits.microBatches > 0)
            habits.microBatches = std::max(habits.microBatches, *main->samplesOfStep / *main->samples);
    }
    for (const Program& each : steps)
        for (const BatchPass& pass : each.passes)
            if (pass.kind == Evaluation) habits.evaluationSamples = std::max(habits.evaluationSamples, pass.samples);
    for (const auto& [size, count] : program.countOf(Use::Weights)) habits.weights += size * count;
    for (const Tensor& tensor : program.tensors)
        if (tensor.use == Use::State && tensor.dies == endless) habits.state += tensor.size;
    habits.halfPrecision = program.halfPrecision == true;
    habits.gathersWeights = program.has(Use::GatheredWeights);
    habits.autocasts = program.has(Use::WeightCopy);
    FrameRoles roles;
    for (const Tensor& tensor : program.tensors) roles.add(program.traitsOf(tensor).roles);
    habits.compiled = roles.has(FrameRole::Compiled);
    habits.generates = roles.has(FrameRole::Generation);
    habits.clipsGradients = roles.has(FrameRole::Clipping);
    habits.mixesSamples = roles.has(FrameRole::MixesSamples);
    habits.optimizers = optimizerClassesOf(program.history->recording);
    for (const Rewrite& rewrite : rewrites()) {
        if (rewrite.amount != Rewrite::Amount::Absent) continue;
        if (Program copy = program; rewrite.apply(copy, 0)) habits.openTo.push_back(rewrite.kind);
    }
    return habits;
}

} // namespace hw
