#include "core/analysis/changes/rewrites.h"

#include <algorithm>

namespace hw {
namespace {

/// Under autocast, some activations are float32 and are cast for each product. Without it they are bfloat16 at once.
class AutocastRemover {
public:
    AutocastRemover(Program& program, const BatchPass& pass)
        : m_program(program), m_pass(pass), m_made(program.of(pass)), m_halved(m_made.size()) {}

    void run() {
        markResiduals();
        for (std::size_t i = 0; i < m_made.size(); ++i)
            if (computes(m_made[i]) && i + 1 < m_made.size() && m_program.sharesLineWithNext(m_made[i]))
                m_program.traitsOf(m_made[i]).innerRoles.has(FrameRole::Norm) ? removeIfWidens(i) : removeIfNarrows(i);
        keepOwnUpcasts();
        // A gradient has its tensor's type, so it is halved if all the tensors of its size are.
        std::map<Bytes, bool> allHalved;
        for (std::size_t i = 0; i < m_made.size(); ++i)
            if (m_made[i].isForward()) allHalved.try_emplace(m_made[i].size, true).first->second &= m_halved[i] != 0;
        for (std::size_t i = 0; i < m_made.size(); ++i) {
            const auto like = allHalved.find(m_made[i].size);
            const bool isGradient = m_made[i].use == Use::Batch && m_made[i].work == Work::Backward;
            if (m_halved[i] != 0 || (isGradient && like != allHalved.end() && like->second)) m_made[i].resize(0.5);
        }
    }

private:
    static bool computes(const Tensor& tensor) {
        return tensor.use == Use::Batch && tensor.size >= threshold::smallestTensor.bytes() &&
               (tensor.work == Work::Forward || tensor.work == Work::Recompute);
    }

    /// The layers' sum stays in float32 if it begins with an embedding or goes through a norm.
    void markResiduals() {
        std::set<Bytes> results;
        for (const std::span<Tensor> layer : m_program.layersOf(m_pass)) {
            const Tensor* result = resultOf(layer);
            const auto isHalf = [&](const Tensor& each) { return each.isForward() && each.size * 2 == result->size; };
            const auto isDouble = [&](const Tensor& each) {
                return each.part == ModelPart::Norm && each.size == result->size * 2;
            };
            if (result != nullptr && std::ranges::any_of(layer, isHalf) && std::ranges::none_of(layer, isDouble))
                results.insert(result->size);
        }
        for (std::size_t i = 0; i < m_made.size(); ++i) {
            const ModelPart part = m_made[i].part;
            const bool inner =
                part == ModelPart::Mlp || part == ModelPart::AttentionScores || part == ModelPart::LogitsAndLoss;
            if (computes(m_made[i]) && !inner && results.contains(m_made[i].size)) m_halved[i] = 1;
        }
    }

    /// The latest tensor of a size that is in use when another is made, or that other.
    [[nodiscard]] std::size_t sourceOf(std::size_t index, Bytes size) const {
        constexpr std::size_t reach = 24;
        for (std::size_t i = index; i-- > index - std::min(index, reach);)
            if (computes(m_made[i]) && m_made[i].size == size && m_made[i].dies > m_made[index].born) return i;
        return index;
    }

    [[nodiscard]] bool isUserLine(const Tensor& tensor) const {
        const std::vector<FrameId>& path = m_program.traitsOf(tensor).path;
        return !path.empty() && m_program.history->stacks[path.back()].isUserCode();
    }

    /// PyTorch's norms run in float32, and what is computed from their result is float32 too.
    void removeIfWidens(std::size_t index) {
        Tensor& cast = m_made[index];
        const std::size_t source = sourceOf(index, cast.size / 2);
        if (source == index || isUserLine(cast) || m_made[index + 1].size * threshold::resultOverStatistics < cast.size)
            return;
        const Bytes wide = std::exchange(cast.size, {});
        m_made[source].dies = std::max(m_made[source].dies, cast.dies);
        for (std::size_t i = index + 1;
             i < m_made.size() && (m_made[i].size == wide || m_made[i].size * threshold::resultOverStatistics < wide);
             ++i)
            m_halved[i] = m_made[i].size == wide ? 1 : 0;
    }

    /// A product saves the cast of its operand, which follows the weight's in a linear layer.
    void removeIfNarrows(std::size_t index) {
        Tensor& cast = m_made[index];
        const bool ofLinear = index > 0 && m_made[index - 1].use == Use::WeightCopy;
        const bool isSaved = cast.dies > m_pass.backward && (cast.work == Work::Forward || cast.dies > cast.born + 3);
        const std::size_t source = sourceOf(index, cast.size * 2);
        if (source == index || (!ofLinear && !isSaved) || m_program.traitsOf(cast).computesLoss) return;
        const bool isScores = m_program.traitsOf(m_made[source]).innerRoles.has(FrameRole::Softmax);
        // Code that asks for a float32 softmax casts it back to the queries' type. If that is float32, as after rotary
        // embeddings, it leaves no trace, and may be there.
        if (isScores && m_queriesAreWide) return;
        // The source may stand for another operand already, or be the layer's input and no operand at all.
        if (!ofLinear && !isScores && (m_made[source].dies > m_pass.backward || m_made[source].part != cast.part))
            return;
        if (!ofLinear && m_made[index + 1].size == cast.size * 2) return; // dropout's mask
        if (!ofLinear && m_made[source].part == ModelPart::Attention) m_queriesAreWide = true;
        m_made[source].dies = std::max(m_made[source].dies, cast.dies);
        // So are the steps that led to it.
        for (std::size_t i = source + 1; i-- > 0;) {
            if (m_made[i].size != m_made[source].size || m_made[i].part != m_made[source].part) break;
            m_halved[i] = 1;
        }
        cast.size = {};
    }

    /// A norm that is written in Python computes in float32 whatever it is given, and saves that copy.
    void keepOwnUpcasts() {
        for (std::size_t i = 1; i < m_made.size(); ++i) {
            const Tensor& tensor = m_made[i];
            if (m_halved[i] == 0 || tensor.part != ModelPart::Norm || m_made[i - 1].part == ModelPart::Norm ||
                !isUserLine(tensor))
                continue;
            // The input, which the norm saved as it was, stands for the copy.
            if (const std::size_t input = sourceOf(i, tensor.size); input != i) m_halved[input] = 0;
        }
    }

    Program& m_program;
    const BatchPass& m_pass;
    std::span<Tensor> m_made;
    std::vector<char> m_halved;
    bool m_queriesAreWide = false;
};

/// The compiler has fused the casts away, and saves only the layers' sum in float32.
void narrowCompiled(Program& program, const BatchPass& pass) {
    const std::vector<std::span<Tensor>> layers = program.layersOf(pass);
    const Bytes wide = layers.empty() ? Bytes() : hiddenOf(program, layers[layers.size() / 2]);
    for (Tensor& tensor : program.of(pass))
        if (tensor.use == Use::Batch && tensor.size == wide && program.isCompiled(tensor)) tensor.resize(0.5);
}

/// PyTorch's loss functions work in the type that they are given. Hugging Face's models, and many scripts, first cast
/// the logits to float32. Under autocast that shows as a request on their own line, and in a float32 run it does not
/// show.
void narrowLoss(Program& program, const BatchPass& pass, bool autocasts) {
    const auto isLogits = [](const Tensor& each) {
        return each.use == Use::Batch && each.part == ModelPart::LogitsAndLoss;
    };
    Bytes wide;
    for (const Tensor& tensor : program.forwardOf(pass))
        if (isLogits(tensor)) wide = std::max(wide, tensor.size);
    const auto isWide = [&](const Tensor& each) { return isLogits(each) && each.size * 4 > wide * 3; };
    for (const Tensor& tensor : program.forwardOf(pass)) {
        const StackTraits& traits = program.traitsOf(tensor);
        const bool castsItself = autocasts && (traits.calls.empty() || traits.calls.back() == traits.site);
        if (isWide(tensor) && (castsItself || traits.roles.has(FrameRole::UpcastsLogits))) return;
    }
    const auto first = std::ranges::find_if(program.forwardOf(pass), [&](const Tensor& each) {
        return isLogits(each) && each.size > wide * threshold::narrowestLogits;
    });
    if (wide == Bytes() || (autocasts && isWide(*first))) return;
    for (Tensor& tensor : program.of(pass))
        if (isWide(tensor)) tensor.resize(0.5);
    // The saved result and two gradients.
    if (!autocasts) program.atRisk = std::max(program.atRisk, wide.times(1.5));
}

} // namespace

bool useBf16(Program& program, std::int64_t /*amount*/) {
    if (program.halfPrecision == true) return false;
    using enum Use;
    const bool autocasts = program.has(WeightCopy);
    for (const BatchPass& pass : program.passes) {
        const bool compiled =
            std::ranges::any_of(program.forwardOf(pass), [&](const Tensor& each) { return program.isCompiled(each); });
        if (autocasts) compiled ? narrowCompiled(program, pass) : AutocastRemover(program, pass).run();
        narrowLoss(program, pass, autocasts);
    }
    for (Tensor& tensor : program.tensors) {
        // The loss has been seen to, and indices are no floats.
        const bool staysWide = tensor.part == ModelPart::LogitsAndLoss || tensor.work == Work::Other;
        if (tensor.use == WeightCopy || (autocasts && tensor.use == GradientPiece))
            tensor.size = {};
        else if (tensor.use == Batch ? !autocasts && !staysWide : tensor.use != Other && tensor.use != EmptyCache)
            tensor.resize(0.5);
    }
    program.halfPrecision = true;
    program.segments.clear();
    program.settle();
    return true;
}

} // namespace hw
