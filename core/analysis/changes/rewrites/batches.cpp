#include "core/analysis/changes/rewrites.h"

#include <algorithm>

namespace hw {
namespace {

/// Adds the pass that stands for all but the first. Its gradients are added to those that are there, and freed.
void addLaterPass(Program& program, const BatchPass& pass, std::int64_t parts, std::map<Bytes, std::int64_t>& weights,
                  std::vector<Tensor>& added) {
    const std::span<Tensor> made = program.of(pass);
    const std::vector<Tensor> copies = repeatedBefore(made, pass.limit);
    added.insert(added.end(), copies.begin(), copies.end());
    const std::span<Tensor> later = std::span(added).last(made.size());
    const bool compiled = isCompiledWhole(program, pass);
    std::map<Bytes, std::size_t> lastPiece;
    for (std::size_t i = 0; i < made.size(); ++i)
        if (made[i].use == Use::GradientPiece) lastPiece[made[i].size] = i;
    for (std::size_t i = 0; i < made.size(); ++i) {
        Tensor& copy = later[i];
        copy.times *= static_cast<float>(parts - 1);
        if (made[i].dies == pass.limit) made[i].dies -= 0.75;
        if (made[i].dies <= pass.limit || copy.use == Use::Batch) continue;
        if (copy.use != Use::Gradient) copy.size = {};
        copy.use = Use::GradientPiece;
        // A weight that is used several times, as a chunked head is, gets the sum once that is complete.
        std::size_t last = i;
        if (const auto piece = lastPiece.find(copy.size); piece != lastPiece.end() && weights[copy.size] <= 2)
            last = std::max(i, piece->second);
        // A compiled graph hands over all its gradients at its end.
        copy.dies = last + 2 < made.size() && !compiled ? later[last + 2].born : pass.limit;
    }
}

/// The longest sample is taken to be in a later part, where the gradients are there.
template <class Chosen> bool splitPasses(Program& program, std::int64_t amount, Chosen isChosen) {
    std::vector<Tensor> added;
    std::map<Bytes, std::int64_t> weights = program.countOf(Use::Weights);
    bool changed = false;
    for (BatchPass& pass : program.passes) {
        const double share = largestPartOf(pass, amount);
        if (!pass.takesSamples() || share >= 1 || !isChosen(pass)) continue;
        changed = true;
        resizeRows(program, pass, share);
        const std::int64_t parts = std::min(amount, pass.samples.value_or(amount));
        if (pass.kind == PassKind::Training)
            addLaterPass(program, pass, parts, weights, added);
        else
            for (Tensor& tensor : program.of(pass)) tensor.times *= static_cast<float>(parts);
    }
    if (!changed) return false;
    program.settle(added);
    program.laterMicroBatches = Program::Later::None;
    return true;
}

} // namespace

/// The amount is the number of parts.
bool splitBatch(Program& program, std::int64_t amount) {
    return splitPasses(program, amount, [](const BatchPass&) { return true; });
}

/// The same for the steps that failed, and no others, as highwater_recorder.split does it.
bool splitLongBatch(Program& program, std::int64_t amount) {
    return splitPasses(program, amount, [](const BatchPass& pass) {
        return pass.step != nullptr && pass.step->failedAt && !pass.ofPrompts;
    });
}

void addLaterMicroBatch(Program& program) {
    std::vector<Tensor> added;
    std::map<Bytes, std::int64_t> weights = program.countOf(Use::Weights);
    for (const BatchPass& pass : program.passes) {
        const std::size_t first = added.size();
        if (pass.kind == PassKind::Training) addLaterPass(program, pass, 2, weights, added);
        for (Tensor& tensor : std::span(added).subspan(first)) tensor.times = 0; // no change makes it
    }
    program.settle(added);
    program.laterMicroBatches = Program::Later::None;
}

/// The amount is the number of parts. What the loop keeps of its batches stays as large.
bool splitEvaluation(Program& program, std::int64_t amount) {
    bool changed = false;
    for (BatchPass& pass : program.passes) {
        const double share = largestPartOf(pass, amount);
        // What a loop fetches or logs after its step calls no model.
        if (pass.kind != PassKind::Evaluation || share >= 1 ||
            std::ranges::none_of(program.of(pass), &Tensor::isForward))
            continue;
        const Tick next = &pass == &program.passes.back() ? endless : (&pass + 1)->limit;
        for (Tensor& tensor : program.of(pass)) {
            if (tensor.use != Use::Batch || tensor.dies > next) continue;
            tensor.resize(share);
            tensor.times *= static_cast<float>(amount);
        }
        changed = true;
    }
    return changed;
}

/// The amount is the number of samples in a micro-batch. More of them are taken to be like those that it has.
bool setBatchSize(Program& program, std::int64_t amount) {
    bool changed = false;
    for (BatchPass& pass : program.passes) {
        if (!pass.takesSamples() || !pass.samples) continue;
        const double ratio = static_cast<double>(amount) / static_cast<double>(*pass.samples);
        const double share = ratio >= 1 || pass.largestSample == 0
                                 ? ratio
                                 : pass.largestSample + (1 - pass.largestSample) * static_cast<double>(amount - 1) /
                                                            static_cast<double>(*pass.samples - 1);
        for (Tensor& tensor : program.between(0, changed ? 0 : pass.first))
            if (isLeftover(program, tensor)) tensor.resize(share);
        resizeRows(program, pass, share);
        pass.largestSample /= share;
        if (pass.rows) pass.rows = *pass.rows / *pass.samples * amount;
        pass.samples = amount;
        changed = true;
    }
    return changed;
}

} // namespace hw
