#pragma once

#include "core/model/stacks.h"

namespace hw {

/// What a frame's names say about the code that it runs.
enum class FrameRole : std::uint8_t {
    Python, ///< or a scope in a profile: what is not C++

    Internal, ///< PyTorch's own code, or generated code
    Wrapper,  ///< only passes a call on
    Forward,
    Container, ///< nn.Sequential
    DataParallel,
    Backward,
    ZeroGrad,
    OptimizerStep,
    Closure, ///< through which an optimizer calls the training step
    OptimizerSetUp,
    GradientWork,
    Construction,
    Weights,
    Load,
    Evaluation,
    Save,
    WeightSync,
    Loss,
    Embedding,
    Experts,
    Attention,
    Softmax,
    MathAttention,       ///< what SDPA falls back to
    SdpaCall,            ///< transformers' call of it
    SwitchableAttention, ///< transformers' eager one, which a setting replaces
    FlashAttention,      ///< the library, which takes packed samples without a mask
    Mlp,
    Norm,
    WideNorm, ///< one that autocast runs in float32
    Linear,
    Adapter,    ///< LoRA's
    Checkpoint, ///< torch.utils.checkpoint, and its like
    Operator,   ///< in a profile
    InferenceEngine,
    Generation,
    ModelLibrary, ///< a model's code that its user does not edit
    Clipping,
    MixesSamples, ///< BatchNorm, or a loss across the batch
    UpcastsLogits,
    Convolution,
    Recurrent,
    Compiled,     ///< the code that Inductor writes, which makes every buffer of a compiled graph
    CompiledCall, ///< PyTorch's code that runs it
    Compiler,     ///< at work, as when it tries kernels

    // What the blocks that it makes are for.
    KvCache,
    Communication,
    GradientReduction, ///< makes both buffers and the reduced gradients
    GradientBuffer,    ///< Megatron's, which may come with one for the parameters
    GatheredWeights,

    OptimizerState,
    Scratch,
};

class FrameRoles {
public:
    [[nodiscard]] bool has(FrameRole role) const { return (m_bits & bit(role)) != 0; }
    void add(FrameRole role) { m_bits |= bit(role); }
    void remove(FrameRole role) { m_bits &= ~bit(role); }
    void add(FrameRoles other) { m_bits |= other.m_bits; }

    /// Code that the user wrote or chose.
    [[nodiscard]] bool isUserCode() const { return has(FrameRole::Python) && !has(FrameRole::Internal); }

private:
    static constexpr std::uint64_t bit(FrameRole role) { return std::uint64_t{1} << static_cast<unsigned>(role); }
    std::uint64_t m_bits = 0;
};

FrameRoles rolesOf(const Frame& frame);

} // namespace hw
