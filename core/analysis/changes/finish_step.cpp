#include "core/analysis/changes/complete.h"
#include "core/analysis/changes/rewrites.h"
#include "core/analysis/trace/thresholds.h"

#include <algorithm>
#include <cmath>

namespace hw {
namespace {

class StepFinisher {
public:
    StepFinisher(Program& program, const FirstStep& model)
        : m_program(program),
          m_tensors(program.tensors),
          m_pass(program.passes.back()),
          m_model(model),
          m_failed(m_tensors.back()),
          m_accumulates(!program.countOf(Use::Gradient).empty()),
          m_compiled(isCompiledWhole(program, m_pass)) {
        for (const auto& [size, count] : program.countOf(Use::Weights))
            m_weights.insert(m_weights.end(), static_cast<std::size_t>(count), size);
        for (const Bytes size : m_weights) m_allWeights += size;
    }

    void run() {
        const bool backwardIsDone = m_failed.work == Work::Optimizer;
        const bool forwardIsDone = m_pass.backward < m_pass.limit;
        if (backwardIsDone) {
            cutAt(m_pass.limit);
        } else {
            const Bytes recorded = m_program.demand();
            if (forwardIsDone)
                cutAt(m_pass.backward);
            else
                m_tensors.back().dies = endless;
            if (m_model.failedLayer) addLayers();
            if (!forwardIsDone) addLoss();
            addBackward();
            m_program.settle();
            // What the failed backward pass really held beyond this sketch of it.
            if (const Bytes more = recorded - m_program.demand(); more > Bytes() && forwardIsDone)
                m_program.settle(
                    std::array{made(more, Use::Batch, Work::Backward).during(m_pass.backward + 0.5, m_pass.limit)});
        }
        m_program.laterMicroBatches = backwardIsDone || m_accumulates ? Program::Later::None : laterMicroBatches();
        addOptimizer();
        m_pass.kind = PassKind::Training;
        m_pass.layers = m_model.layers.value_or(m_pass.layers);
        m_program.hasWholeSteps = true;
        m_program.settle();
    }

private:
    [[nodiscard]] Tick now() const { return static_cast<Tick>(m_tensors.size()); }

    /// The log may list more samples for the step than its first micro-batch has.
    [[nodiscard]] Program::Later laterMicroBatches() const {
        if (!m_pass.samplesOfStep || !m_pass.samples) return Program::Later::Possible;
        return m_pass.samplesOfStep > m_pass.samples ? Program::Later::Certain : Program::Later::None;
    }

    /// Forgets all from a tick on.
    void cutAt(Tick tick) {
        m_tensors.resize(static_cast<std::size_t>(tick));
        for (Tensor& tensor : m_tensors)
            if (tensor.dies > tick) tensor.dies = endless;
    }

    [[nodiscard]] Tensor made(Bytes size, Use use, Work work, ModelPart part = ModelPart::Other) const {
        Tensor tensor{size, now(), endless, use, work, part, use == Use::Batch ? std::uint8_t{1} : std::uint8_t{0}};
        tensor.pass = work == Work::Optimizer ? Tensor::none : static_cast<std::int32_t>(m_program.passes.size()) - 1;
        tensor.request = {.event = m_failed.request.event};
        return tensor;
    }
    std::size_t add(const Tensor& tensor) {
        m_tensors.push_back(tensor.during(now(), tensor.dies));
        return m_tensors.size() - 1;
    }
    void free(std::size_t index) { m_tensors[index].dies = now(); }

    /// A stage that doubles its width has four times the weights and half the activations. Its first layer still works
    /// on the input of the stage before.
    [[nodiscard]] double weightsOver(std::size_t layer, std::size_t other) const {
        const std::vector<Bytes>& weights = m_model.layerWeights;
        const auto of = [&](std::size_t index) {
            return std::min(weights[index], weights[index - std::min<std::size_t>(index, 1)]);
        };
        return layer < weights.size() ? of(layer) / of(other) : 1;
    }

    /// The layers from the failing one on are like the last whole one.
    void addLayers() {
        const std::vector<std::span<Tensor>> layers = m_program.layersOf(m_pass);
        const auto whole = std::min(layers.size(), static_cast<std::size_t>(*m_model.failedLayer - 1));
        std::vector<Tensor> model(layers[whole - 1].begin(), layers[whole - 1].end());
        // The failing layer's first requests can look like the end of the one before.
        if (whole > 1 && model.size() > layers[whole - 2].size() &&
            std::ranges::equal(layers[whole - 2], std::span(model).first(layers[whole - 2].size()), {}, &Tensor::stack,
                               &Tensor::stack))
            model.resize(layers[whole - 2].size());
        const Tick end = model.back().born + 1;
        const Tick length = end - model.front().born;
        // What a layer hands on ends within the next, as that of the layer before it did.
        std::vector<Tick> ends;
        for (const Tensor& tensor : model) {
            const Tick back = end - tensor.born;
            const bool hasTwin = whole > 1 && back <= static_cast<Tick>(layers[whole - 2].size());
            const Tensor& twin = hasTwin ? layers[whole - 2].end()[-static_cast<std::ptrdiff_t>(back)] : tensor;
            ends.push_back(tensor.dies <= end                               ? tensor.dies
                           : twin.stack == tensor.stack && twin.dies <= end ? twin.dies + length
                                                                            : endless);
        }
        cutAt(end);
        for (std::size_t i = 0; i < model.size(); ++i)
            m_tensors[static_cast<std::size_t>(model[i].born)].dies = ends[i];
        for (std::int64_t more = 1; more <= *m_model.layers - static_cast<std::int64_t>(whole); ++more)
            for (std::size_t i = 0; i < model.size(); ++i) {
                Tensor copy = model[i].during(0, ends[i] + length * static_cast<Tick>(more));
                copy.layer += static_cast<std::int32_t>(more);
                const double weights = weightsOver(whole - 1 + static_cast<std::size_t>(more), whole - 1);
                copy.resize(copy.use == Use::WeightCopy ? weights : 1 / std::sqrt(weights));
                add(copy);
            }
        for (Tensor& tensor : m_tensors)
            if (tensor.dies != endless) tensor.dies = std::min(tensor.dies, now() + 1);
        m_program.settle();
    }

    /// As Hugging Face's models do it: the logits, their copy in float32, and the saved log-probabilities.
    void addLoss() {
        if (!m_model.logits) return;
        const bool autocasts = m_program.has(Use::WeightCopy);
        const Bytes wide = Bytes(*m_model.logits) * 4;
        const auto isLogits = [&](const Tensor& tensor) {
            return tensor.isForward() && tensor.layer == Tensor::none &&
                   tensor.size > wide * threshold::narrowestLogits;
        };
        const std::span<Tensor> forward = m_program.of(m_pass);
        const auto first = std::ranges::find_if(forward, isLogits);
        // A loss of its own kind has more of them, and is left as far as it got.
        if (std::ranges::count_if(forward, isLogits) > 3) return;
        if (first != forward.end()) {
            cutAt(first->born);
        } else {
            const std::vector<std::span<Tensor>> layers = m_program.layersOf(m_pass);
            const Bytes size = hiddenOf(m_program, layers.back());
            for (const Bytes each : {size, size}) add(made(each, Use::Batch, Work::Forward, ModelPart::Norm));
            if (autocasts) add(made(m_weights.back() / 2, Use::WeightCopy, Work::Forward));
        }
        const auto logits = [&](Bytes size) {
            return add(made(size, Use::Batch, Work::Forward, ModelPart::LogitsAndLoss));
        };
        const std::size_t narrow = logits(autocasts || m_program.halfPrecision != false ? wide / 2 : Bytes());
        // The compiler makes no copy in float32.
        if (m_compiled) {
            if (m_tensors[narrow].size == Bytes()) logits(wide);
            return;
        }
        const std::size_t copy = logits(wide);
        logits(wide);
        free(copy);
        free(narrow);
    }

    /// Each saved tensor's operation makes a gradient of its size, beside the one that it gets. A softmax gets one of
    /// that size too, and a compiled loss works in place.
    void undo(std::size_t saved) {
        Tensor gradient = m_tensors[saved].during(0, endless);
        gradient.work = Work::Backward;
        gradient.layer = Tensor::none;
        const bool isLogits = gradient.part == ModelPart::LogitsAndLoss;
        const bool isStatistics =
            m_received && gradient.size * threshold::resultOverStatistics < m_tensors[*m_received].size;
        if (gradient.use == Use::Batch && (isLogits || gradient.part == ModelPart::AttentionScores)) {
            gradient.dies = now() + 2;
            for (int i = 0; i < 2 && !(m_compiled && isLogits); ++i) add(gradient);
        } else if (gradient.use == Use::Batch && !isStatistics) {
            const std::size_t next = add(gradient);
            if (m_received) free(*m_received);
            m_received = next;
        }
        free(saved);
    }

    /// For each layer, its tensors if it is checkpointed.
    [[nodiscard]] std::vector<std::vector<Tensor>> checkpointedLayers() const {
        std::vector<std::vector<Tensor>> layers;
        for (const std::span<Tensor> layer : m_program.layersOf(m_pass))
            layers.push_back(isCheckpointed(m_program, layer) ? std::vector(layer.begin(), layer.end())
                                                              : std::vector<Tensor>());
        return layers;
    }

    void addGradient(std::size_t weight) {
        Tensor gradient = made(m_weights[weight], m_accumulates ? Use::GradientPiece : Use::Gradient, Work::Backward);
        gradient.resize(m_model.gradients / m_allWeights);
        if (m_accumulates) gradient.dies = now() + 1;
        add(gradient);
    }

    void addBackward() {
        m_program.settle();
        const std::vector<std::vector<Tensor>> again = checkpointedLayers();
        const auto layers = std::max<std::size_t>(1, again.size());
        // The largest weight is the head's, and one more like it the embedding's.
        const std::size_t largest =
            m_model.logits ? static_cast<std::size_t>(std::ranges::count(m_weights, m_weights.back())) : 0;
        const std::size_t ofLayers = m_weights.size() - std::min<std::size_t>(largest, 2);
        add(made(Bytes(4), Use::Other, Work::Backward).during(0, now() + 1));
        std::size_t done = 0;
        std::int32_t current = Tensor::none;
        const auto finishLayer = [&] {
            for (std::size_t i = done; i < ofLayers && done < layers; i += layers) addGradient(i);
            ++done;
        };
        bool hasHead = largest == 0;
        for (std::size_t i = m_tensors.size() - 1; i-- > static_cast<std::size_t>(m_pass.first);) {
            const Tensor tensor = m_tensors[i];
            if (tensor.dies != endless || (tensor.use != Use::Batch && tensor.use != Use::WeightCopy)) continue;
            if (tensor.part != ModelPart::LogitsAndLoss && !std::exchange(hasHead, true))
                addGradient(m_weights.size() - 1);
            if (tensor.layer != current && current != Tensor::none) finishLayer();
            if (tensor.layer != current && tensor.layer != Tensor::none && done < again.size())
                recompute(again[again.size() - 1 - done]);
            current = tensor.layer;
            undo(i);
        }
        while (done < layers) finishLayer();
        if (m_received) free(*m_received);
        if (largest > 1) addGradient(m_weights.size() - 1);
    }

    /// Nothing says which of its tensors a checkpointed layer will save, so all are taken to be.
    void recompute(std::span<const Tensor> layer) {
        const std::size_t first = m_tensors.size();
        for (Tensor tensor : layer) {
            tensor.work = Work::Recompute;
            tensor.layer = Tensor::none;
            add(tensor.during(0, endless));
        }
        for (std::size_t i = m_tensors.size(); i-- > first;) undo(i);
    }

    /// PyTorch's Adam works on all parameters at once, and for that makes one more tensor for each.
    void addOptimizer() {
        std::vector<std::size_t> gradients;
        Bytes state;
        for (std::size_t i = 0; i < m_tensors.size(); ++i) {
            if (m_tensors[i].use == Use::Gradient && m_tensors[i].dies == endless) gradients.push_back(i);
            if (m_tensors[i].use == Use::State && m_tensors[i].dies == endless) state += m_tensors[i].size;
        }
        const std::int64_t states =
            m_model.gradients > Bytes() ? std::llround(m_model.optimizerState / m_model.gradients) : 0;
        for (const std::size_t gradient : gradients)
            for (std::int64_t i = 0; i < std::min<std::int64_t>(states, 4) && state * 2 < m_model.optimizerState; ++i)
                add(made(m_tensors[gradient].size, Use::State, Work::Optimizer));
        const Tick end = now() + static_cast<Tick>(gradients.size());
        for (const std::size_t gradient : gradients) {
            Tensor scratch = states >= 2 ? made(m_tensors[gradient].size, Use::Scratch, Work::Optimizer)
                                         : made(Bytes(1), Use::Other, Work::Optimizer);
            if (m_failed.work == Work::Optimizer) scratch.stack = m_failed.stack;
            add(scratch.during(0, end));
            m_tensors[gradient].dies = end;
        }
    }

    Program& m_program;
    LargeVector<Tensor>& m_tensors;
    BatchPass& m_pass;
    const FirstStep& m_model;
    const Tensor m_failed;
    const bool m_accumulates; ///< an earlier micro-batch has made the gradients
    const bool m_compiled;
    std::optional<std::size_t> m_received; ///< the gradient that the next operation of the backward pass gets
    Bytes m_allWeights;
    std::vector<Bytes> m_weights; ///< the smallest first
};

} // namespace

bool finishFirstStep(Program& program, const FirstStep& model) {
    if (program.passes.empty() || program.countOf(Use::Weights).empty()) return false;
    const std::size_t layers = program.layersOf(program.passes.back()).size();
    const bool inForward = program.passes.back().backward == program.passes.back().limit;
    if (inForward && (layers < 2 || (model.failedLayer && (!model.layers || *model.failedLayer < 2)))) return false;
    StepFinisher(program, model).run();
    return true;
}

} // namespace hw
