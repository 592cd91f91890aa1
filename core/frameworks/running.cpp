#include "core/frameworks/running.h"

#include "core/frameworks/frame_roles.h"
#include "core/text/pattern.h"

#include <set>

namespace hw {
namespace {

/// A rule is about the code that made the request, or about any call that it was within.
enum class Reach : std::uint8_t { Here, Within };

struct ActivityRule {
    Activity activity;
    Reach reach;
    Pattern pattern; ///< on "file|function|source line"
};

const std::vector<ActivityRule>& activityRules() {
    using enum Activity;
    using enum Reach;
    // clang-format off
    static const std::vector<ActivityRule> rules{
        {PinningMemory, Here, R"(\|_?pin_memory\w*\||\.pin_memory\()"},
        {GatheringState, Within, R"(\|\w*(?:full_|consolidated_\w+_|get_(?:model_|optimizer_)?|_post_|_pre_)state_dict\w*\||\|state_dict\||fsdp[^|]*\|\|.*state_dict)"},
        {MergingAdapter, Within, R"(\|(?:merge_and_unload|_unload_and_optionally_merge|merge_adapter|\w*merge_lora\w*|fuse_lora)\||\.(?:merge_and_unload|fuse_lora)\()"},
        {Upcasting, Within, R"(\bprepare_model_for_(?:kbit|int8)_training[|(])"},
        {Upcasting, Here, R"(\.data = \w+\.data\.(?:to\(torch\.float32|float\())"},
        {LoadingCheckpoint, Within, R"(/torch/serialization\.py\|\w*(?:load|restore_location|deserialize)\||optim[^|]*\|load_state_dict\||\|_?load_(?:from_checkpoint|optimizer\w*)\|)"},
        {LoadingCheckpoint, Here, R"(\btorch\.load\()"},
        {LoadingModel, Within, R"(\|(?:from_pretrained|_load_pretrained_model|_load_state_dict_into_meta_model|load_checkpoint_(?:in_model|and_dispatch)|_move_model_to_device|create_weights|_?initialize_model)\|)"},
        {LoadingModel, Here, R"(/nn/modules/module\.py\|(?:_apply|convert)\||\|set_module_tensor_to_device\||/nn/modules/[^|]*\|__init__\||/model_loader/|\b(?:model|module|net|pipe\w*)(?: = [\w.]+)?\.(?:to|cuda)\()"},
        {OptimizerTemporaries, Here, R"(optim[^|]*\|_multi_tensor_\w+\||torch\._foreach_)"},
        {OptimizerStep, Here, R"((?:optim|adam)[^|]*\|(?:step|_init_group|init_state|_(?:single|multi)_tensor_\w+)\||\bexp_avg|\boptim\w*\.step\(\))"},
        {OptimizerStep, Within, R"(\|(?:initialize_optimizer_states|_configure_zero_optimizer)\|)"},
        {Tuning, Within, R"(/_inductor/(?:select_algorithm|autotune_process|runtime/benchmarking|fx_passes/pad_mm)\.py\||\|(?:autotune_to_one_config|benchmark_all_configs)\|)"},
        {BlockMask, Within, R"(\bcreate_block_mask\w*[|(]|flex_attention\.py\|create_mask\|)"},
        {GraphCapture, Within, R"(\|(?:capture_model|_capture_cudagraphs|init_(?:cuda|device)_graphs)\||cuda_graph_runner\.py\|(?:__init__|capture))"},
        {Vae, Within, R"((?i)(?:autoencoder|/vae)[^|]*\||\b(?:vae|first_stage_model)(?:\.\w*(?:de|en)code\w*)?\(|\|(?:de|en)code_(?:first_stage|latents)\|)"},
        {VisionTower, Within, R"(\b(?:visual|vision_tower|vision_model|vision_encoder|image_encoder|vpm)\(|\|(?:get_(?:image|video)_features?|_process_(?:image|video)_input|encode_images|extract_feature|_execute_mm_encoder)\||vit\.py\|.*\|.*\battention_qkvpacked)"},
        {Sampler, Within, R"(/vllm/[^|]*sampler\.py\||/sglang/[^|]*(?:sampler|logits_processor)\.py\||\|_dummy_sampler_run\|)"},
        {EngineProfiling, Within, R"(\|(?:profile_run|determine_available_memory|determine_num_available_blocks)\|)"},
        {Entropy, Here, R"(\|\w*entropy_from_logits\w*\||\|compute_entropy\||\|\s*entropy = )"},
        {Logits, Here, R"((?i)\|\w*(?:cross_?entropy|log_?softmax|logits|logps|causallmloss|_convert_to_fp32)\w*\|)"},
        {Logits, Here, R"(\b(?:lm_head|output_layer|loss_fct|\w*cross_entropy\w*|log_softmax|logsumexp)\(|logits(?:\.\w+\(|\[| [*/] )|\(\w*logits\b)"},
        {UnfusedAttention, Here, R"(\|(?:eager_attention\w*|get_attention_scores|_attn|multi_head_attention_forward|attention_basic)\|)"},
        {UnfusedAttention, Here, R"(\b(?:attn(?:_weights|_probs|_scores)?|att|attention_(?:scores|probs)|scores|sim|dots)\b.*(?:softmax|matmul|einsum|bmm| @ |masked_fill|dropout|\+ \w*(?:mask|bias))|\bq(?:uery\w*)? @ |(?:matmul|bmm)\(q(?:uery\w*)?,)"},
        {Sdpa, Here, R"(\bscaled_dot_product_attention\(|\|sdpa_attention_forward\|)"},
        {SuppressingBoxes, Within, R"(\|(?:non_max_suppression\w*|(?:\w+_)?nms(?:_\w+)?)\||\b(?:batched_)?nms\()"},
        {MatchingBoxes, Here, R"(/assigners/|/tal\.py\||\|(?:bbox_overlaps|box_iou|pairwise_iou|batch_probiou)\|)"},
        {LogProbs, Within, R"(\|compute_(?:ref_)?log_prob\|)"},
        {Generation, Within, R"(/transformers/(?:generation|cache_utils)|\|generate\||\.generate\(|\|\w*kv_cache\w*\||past_key_value\w*\[\d\])"},
        {Pipeline, Within, R"(/diffusers/pipelines/[^|]*\|__call__\||/comfy/(?:samplers|sample)\.py\|)"},
        {Evaluation, Within, R"(\|_?(?:run_|do_)?(?:eval|evaluate|evaluation|validate|validation|valid|val|test|prediction)(?:_(?:loop|step|epoch|model|one_epoch))?\|)"},
        {DataParallel, Within, R"(/nn/parallel/(?:data_parallel|parallel_apply)\.py\|)"},
    };
    // clang-format on
    return rules;
}

/// How many frames, from the innermost, belong to the call that made the request: up to a module's own forward, or
/// the caller of a helper.
std::size_t framesOfRequest(const std::vector<Frame>& traceback) {
    int ofUser = 0;
    for (std::size_t i = 0; i < traceback.size(); ++i) {
        const FrameRoles roles = rolesOf(traceback[i]);
        if (!roles.isUserCode() || roles.has(FrameRole::Wrapper) || roles.has(FrameRole::Adapter)) continue;
        if (roles.has(FrameRole::Forward) || ++ofUser == 2) return i + 1;
    }
    return std::max<std::size_t>(1, traceback.size());
}

std::vector<std::string> describedFrames(const LoggedFailure& failure) {
    std::vector<std::string> texts(std::max(failure.traceback.size(), failure.sourceLines.size()), "||");
    for (std::size_t i = 0; i < texts.size(); ++i) {
        if (i < failure.traceback.size())
            texts[i] = "/" + failure.traceback[i].file + "|" + failure.traceback[i].function + "|";
        std::ranges::replace(texts[i], '\\', '/');
        if (i < failure.sourceLines.size()) texts[i] += failure.sourceLines[i];
    }
    return texts;
}

bool anyHas(const std::vector<std::string>& frames, const Pattern& pattern) {
    return std::ranges::any_of(frames, [&](const std::string& frame) { return pattern.foundIn(frame); });
}

/// Only a traceback that reaches from the script into no model can show that none was running.
bool showsNoModel(const LoggedFailure& failure, const std::vector<std::string>& frames) {
    static const Pattern ofModel =
        R"((?i)forward|_call_impl|__call__|model|net\b|loss|logits|batch|grad|layer|/torch/(?:nn|_dynamo|_inductor)/|/(?:jax\w*|flax|tensorflow|keras|paddle)/)";
    const auto isShown = [](const std::string& line) { return !line.empty(); };
    return !failure.traceback.empty() && failure.traceback.back().function == "<module>" &&
           std::ranges::all_of(failure.sourceLines, isShown) && !anyHas(frames, ofModel);
}

Running::Work workOf(const LoggedFailure& failure, const Running& running, const std::vector<std::string>& frames) {
    using enum Running::Work;
    static const Pattern infers =
        R"((?i)\|\w*(?:infer|predict|transcribe|detect|upscale|enhance)\w*\||/(?:\w*(?:infer|predict|demo)\w*|test\w*)\.py\||/(?:comfy\w*|gradio|pipelines)/)";
    const auto inEngine = [](const Frame& frame) { return rolesOf(frame).has(FrameRole::InferenceEngine); };
    if (std::ranges::any_of(failure.traceback, inEngine)) return Serving;
    for (const Activity each : {Activity::Evaluation, Activity::Generation, Activity::Pipeline})
        if (running.has(each)) return Inference;
    if (failure.phase.kind == Phase::Evaluation || failure.phase.kind == Phase::Generation) return Inference;
    if (running.withinTraining) return Training;
    if (running.withoutGradients || anyHas(frames, infers)) return Inference;
    return running.activities.empty() && running.mayBePyTorch && showsNoModel(failure, frames) ? WithoutModel : Unknown;
}

} // namespace

Phase Running::phase() const {
    using enum Activity;
    if (inBackward) return Phase::Backward;
    if (has(GatheringState)) return Phase::Save;
    if (has(LoadingCheckpoint)) return Phase::Load;
    if (has(LoadingModel) || has(Upcasting)) return Phase::Init;
    if (has(OptimizerStep) || has(OptimizerTemporaries)) return Phase::Optimizer;
    return has(Logits) || has(Entropy) || has(UnfusedAttention) || has(VisionTower) ? Phase::Forward : Phase::Unknown;
}

Running runningAt(const LoggedFailure& failure, bool logsSteps) {
    static const Pattern turnsGradientsOff =
        R"(\|decorate_context\||/transformers/(?:trainer\.py\|(?:evaluation_loop|prediction_step)|pipelines/|generation/)|lightning/[^|]*evaluation_loop|/(?:comfy\w*|ComfyUI|diffusers/pipelines)/|/sentence_transformers/[^|]*\|encode\|)";
    static const Pattern trains =
        R"((?i)\|\w*(?:train(?:[^e|]\w*|er\w*)?\||(?:finetun|backward|compute_loss|log_prob|update_(?:actor|policy|critic))\w*\|)|\|fit\||\.backward\(|/(?:\w*train\w*|finetun\w*)\.py\||/optim/)";
    static const Pattern quantizes =
        R"(/quantizers/|/bitsandbytes/(?:nn|autograd)/|load_in_[48]bit ?= ?True|_for_(?:kbit|int8)_training)";
    static const Pattern callsBackward = R"(\.backward\()";
    static const Pattern ofPyTorch = R"(torch|/transformers/)";
    const std::vector<std::string> frames = describedFrames(failure);
    const std::size_t here = framesOfRequest(failure.traceback);
    Running running;
    std::set<Activity> found;
    for (std::size_t i = 0; i < frames.size(); ++i) {
        for (const ActivityRule& rule : activityRules())
            if ((rule.reach == Reach::Within || i < here) && rule.pattern.foundIn(frames[i]))
                found.insert(rule.activity);
        running.withoutGradients = running.withoutGradients || turnsGradientsOff.foundIn(frames[i]);
    }
    if (failure.symptom == Symptom::ModelDoesNotFit) found.insert(Activity::LoadingModel);
    // It compares boxes with each other, by the functions that otherwise match them with anchors.
    if (found.contains(Activity::SuppressingBoxes)) found.erase(Activity::MatchingBoxes);
    running.activities.assign(found.begin(), found.end());
    running.withinTraining = logsSteps || anyHas(frames, trains);
    running.inBackward = !frames.empty() && callsBackward.foundIn(frames.front());
    // The decorator that turns gradients off has the same frame as the one that turns them on.
    running.withoutGradients = running.withoutGradients && !anyHas(frames, callsBackward);
    running.quantized = failure.symptom == Symptom::ModelDoesNotFit || anyHas(frames, quantizes);
    running.mayBePyTorch = !isVague(failure.symptom) || anyHas(frames, ofPyTorch);
    running.work = workOf(failure, running, frames);
    return running;
}

} // namespace hw
