#include "core/output/wording/activities.h"

namespace hw {

Phrase phraseOf(Activity activity) {
    using enum Activity;
    switch (activity) {
    case PinningMemory: return {"pinning_memory", "while pinning host memory"};
    case GatheringState: return {"gathering_state_dict", "while gathering a state dict"};
    case MergingAdapter: return {"merging_adapter", "while merging an adapter"};
    case Upcasting: return {"upcasting", "while casting the weights to float32"};
    case LoadingCheckpoint: return {"loading_checkpoint", "while loading a checkpoint"};
    case LoadingModel: return {"loading_model", "while putting the model on the GPU"};
    case OptimizerTemporaries: return {"optimizer_foreach", "in the optimizer's foreach step"};
    case OptimizerStep: return {"optimizer", "in the optimizer"};
    case Tuning: return {"tuning", "while the compiler timed its kernels"};
    case BlockMask: return {"block_mask", "while building FlexAttention's mask"};
    case GraphCapture: return {"graph_capture", "while capturing CUDA graphs"};
    case Vae: return {"vae", "in the VAE"};
    case VisionTower: return {"vision_tower", "in the vision tower"};
    case Sampler: return {"sampler", "in the inference engine's sampler"};
    case EngineProfiling: return {"engine_profiling", "in the inference engine's trial run"};
    case Entropy: return {"entropy", "while computing the entropy from the logits"};
    case Logits: return {"logits", "in the logits or the loss"};
    case UnfusedAttention: return {"unfused_attention", "in unfused attention"};
    case Sdpa: return {"sdpa", "in scaled_dot_product_attention"};
    case SuppressingBoxes: return {"nms", "in non-maximum suppression"};
    case MatchingBoxes: return {"matching_boxes", "while matching boxes"};
    case LogProbs: return {"log_probs", "while computing log-probabilities"};
    case Generation: return {"generation", "during generation"};
    case Pipeline: return {"diffusion_pipeline", "in a diffusion pipeline"};
    case Evaluation: return {"evaluation", "during evaluation"};
    case DataParallel: return {"data_parallel", "under DataParallel"};
    }
    return {};
}

} // namespace hw
