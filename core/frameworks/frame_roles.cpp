#include "core/frameworks/frame_roles.h"

#include "core/text/pattern.h"
#include "core/text/text.h"

#include <algorithm>

namespace hw {
namespace {

/// Patterns on "file|function". The file starts with a slash and has lost the path to its site-packages.
const std::vector<std::pair<FrameRole, Pattern>>& roleRules() {
    using enum FrameRole;
    static const std::vector<std::pair<FrameRole, Pattern>> rules{
        {Python, R"(\.pyx?\||^/<[^|]*\|)"},
        {Internal,
         R"(^/(?:torch|torch_npu|triton|functorch)/|/torch/(?:_\w|(?:nn|autograd|optim|utils|distributed|cuda|amp|fx|jit)/|(?:functional|overrides|serialization|storage)\.py))"},
        {Internal, R"(torchinductor|^/<(?:eval_with_key|string|frozen)|/(?:contextlib|runpy)\.py\|)"},
        {Internal, R"(/highwater_recorder(?:/\w+)?\.py\|)"},
        {Internal,
         R"(^/(?:einops|einx|opt_einsum|jaxtyping|beartype|typeguard|nvtx)/|/einops/(?:einops|_backends)\.py\|)"},
        {Wrapper,
         R"(\|(?:_call_impl|_wrapped_call_impl|__call__|inner|wrap(?:per|ped)\w*|decorate_\w+|_fn|new_forward)$)"},
        {Wrapper,
         R"(\|(?:__torch_function__|handle_torch_function|custom_forward)$|/contextlib\.py\||checkpoint\.py\|)"},
        {Wrapper,
         R"(/torch/_(?:dynamo|functorch|inductor)/|/torch/(?:_ops|_compile|autograd/function)\.py\||^/<torchinductor>)"},
        {Container, R"(/nn/modules/container\.py\|)"},
        {DataParallel, R"(/nn/parallel/distributed\.py\|forward$)"},
        {ZeroGrad, R"(\|_?zero_grad$)"},
        {Forward, R"(\|(?:forward|_call_impl|_wrapped_call_impl)$)"},
        {Forward, R"(/distributed/utils\.py\|_to_kwargs$)"}, // DDP and FSDP move the model's inputs
        {Backward, R"(/fsdp/[^|]*\|_?(?:root_)?(?:pre|post)_backward\w*$|/_aot_autograd/[^|]*\|_backward_impl$)"},
        {Backward,
         R"(\|(?:backward|_engine_run_backward)$|schedules\.py\|backward_step$|\|torch::autograd::(?:Engine|Node)::)"},
        {Backward, R"(checkpoint\.py\|(?:unpack_hook|recompute_fn)$)"},
        {OptimizerStep,
         R"((?:optim|adam|sgd|muon)[^|]*\|(?:step|_init_group|step_with_ready_grads)$|/optim/optimizer\.py\|wrapper$)"},
        {Closure, R"(\|(?:closure|_wrap_closure)$)"},
        {OptimizerSetUp, R"((?:/optim/|optimizer)[^|]*\|(?:__init__|load_state_dict|init_state_fn)$)"},
        {OptimizerSetUp, R"(\|load_(?:fsdp|megatron)_optimizer$)"}, // verl brings it back from the host
        {GradientWork, R"(clip_grad|grad_buffer|grad_scaler|\|_copy_model_grads_to_main_grads$)"},
        {Construction, R"(\|(?:__init__|from_config|_?(?:build|create|init|setup)_model\w*)$)"},
        {Weights,
         R"((?:/nn/|model|layers)[^|]*\|(?:__init__|_apply|to_empty)$|\|(?:from_pretrained|_?from_config|_init_weights|reset_parameters)$)"},
        {Weights, R"(/fsdp/[^|]*\|(?:__init__|fully_shard|reset_sharded_param|flat_param_to)$|\|create_weights$)"},
        {Load,
         R"(\|(?:from_pretrained|_?load_(?:from_)?(?:state|checkpoint|ckpt|weights|model|optimizer)\w*|_?(?:resume|restore)(?:_(?:from|checkpoint|ckpt|state|model)\w*)?)$|serialization\.py\|_?load$)"},
        {Evaluation,
         R"(\|_?(?:run_|do_)?(?:eval|evaluate|evaluation|validate|validation|predict|prediction)(?:_(?:loop|step|epoch|model|one_epoch))?$)"},
        {Save, R"(\|_?save(?:_(?:checkpoint|ckpt|model|pretrained|state)\w*)?$)"},
        {WeightSync, R"(\|(?:update_weights|sync_weights|broadcast_to_vllm|refit)\w*$)"},
        {Loss, R"((?i)(?:/loss\w*\.py\||\|.*(?:loss|entropy|log_?softmax|logits|log_?prob|logps|lm_head)))"},
        {Embedding, R"(\|embedding$|\|at::_ops::embedding::call)"},
        {Experts,
         R"((?i)\|.*(?:expert|moe)|(?:expert|moe)[^/]*\||modeling_(?:mixtral|dbrx|gpt_oss|deepseek_v|switch))"},
        {Attention, R"((?i)\|.*att(?:entio)?n)"},
        {Attention, R"((?i)att(?:entio)?n[^/]*\|forward$|\|_sa_block$|\|_mha_block$|rotary|(?:\||/|_)rope)"},
        {Softmax, R"((?i)\|(?:\w*_)?softmax$|::(?:_safe)?_?softmax\b)"},
        {MathAttention, R"(_scaled_dot_product_attention_math)"},
        {SdpaCall, R"(\|sdpa_attention_forward$)"},
        {SwitchableAttention, R"(\|eager_attention_forward$)"},
        {FlashAttention, R"(/flash_attn\w*/|/flash_attention\.py\||/transformer_engine/.*attention)"},
        {Mlp, R"((?i)(?:mlp|ffn|feed_?forward|swiglu|_ff_block|gelu|silu|/activations\.py)[^/]*$)"},
        {Norm, R"((?i)(?:layer|rms|batch|group|instance)_?norm[^/]*$|/normalization\.py\|)"},
        {WideNorm, R"(\|(?:layer|group)_norm$)"},
        {Linear, R"(/nn/modules/linear\.py\|forward$)"},
        {Adapter, R"((?i)[/_|]lora)"},

        {Checkpoint, R"(checkpoint\.py\|)"},
        {InferenceEngine, R"(/vllm/(?:v1|worker|model_executor|engine|executor|entrypoints)/|/sglang/srt/)"},
        {Generation, R"(\|_?generate\w*$)"},
        {UpcastsLogits, R"(/transformers/loss/|/torchtitan/|/torchtune/|/megatron/|/trl/)"},
        {ModelLibrary, R"(^/(?:transformers/models|timm|torchvision)/)"},
        {Clipping, R"(clip_grad)"},
        {MixesSamples,
         R"((?i)(?:batch_?norm|contrast|info_?nce|nt_?xent|clip_?loss|siglip_?loss|triplet|negatives|in_batch_(?:loss|neg)|barlow|vicreg|cosent)[^/]*$)"},
        {Compiled, R"(torchinductor[^|]*\|(?:call|partition_\d+)$|/c[a-z2-7]{51}\.py\|(?:call|partition_\d+)$)"},
        {Compiler,
         R"(/triton/testing\.py\||/_inductor/(?:select_algorithm|runtime/benchmarking)\.py\||/_dynamo/convert_frame\.py\|)"},
        {Compiler, R"(/_inductor/compile_fx\.py\|\w*(?:compile|codegen)\w*$|\|autotune_to_one_config$)"},
        {CompiledCall, R"(/torch/_inductor/output_code\.py\||/torch/_functorch/)"},
        {Convolution, R"(/nn/modules/conv\.py\||^/\|aten::\w*conv)"},
        {Recurrent, R"(/nn/modules/rnn\.py\|forward$)"},
        // vLLM; SGLang; Hugging Face; models that bring their own.
        {KvCache, R"(\|(?:_?allocate_\w*kv_cache\w*|initialize_kv_cache(?:_tensors)?)$)"},
        {KvCache, R"(/mem_cache/[^|]*\|(?:__init__|_create_buffers)$)"},
        {KvCache, R"(/transformers/(?:cache_utils|generation/continuous_batching/cache)\.py\|)"},
        {KvCache, R"(/kv_?cache\.py\|(?:__init__|update)$)"},
        // Collectives; DDP's buckets; FSDP 2 and 1; Megatron's pipeline.
        {Communication,
         R"(/distributed/(?:distributed_c10d\.py\||algorithms/ddp_comm_hooks/)|\|c10d::Reducer::initialize_buckets)"},
        {Communication,
         R"(/nn/parallel/distributed\.py\|(?:_ddp_init_helper|_pre_forward|_distributed_broadcast_coalesced)$)"},
        {Communication, R"(/distributed/utils\.py\|_sync_params_and_buffers$)"},
        {Communication, R"(/fsdp/[^|]*\|(?:foreach_all_gather|_use_low_precision_shard)$)"},
        {Communication, R"(/p2p_communication\.py\|)"},
        {GradientReduction, R"(/fsdp/[^|]*\|(?:foreach_reduce|_reduce_grad\w*)$)"},
        {GradientBuffer, R"(/param_and_grad_buffer\.py\|__init__$)"},
        {GatheredWeights,
         R"(/fsdp/[^|]*\|(?:(?:init|alloc)_all_gather_outputs|to_sharded_post_forward|_alloc_padded_unsharded_flat_param|init_flat_param_attributes)$)"},
        {OptimizerState, R"(optim[^|]*\|(?:_init_group|init_state_fn)$)"},
        // SGD is missing because it makes its momentum there.
        {Scratch, R"(/optim/[^|]*\|_(?:multi|single)_tensor_(?:\w?ada\w+|rmsprop)$)"},
        {Scratch, R"(/clip_grads?\.py\||\|clip_grad_norm_?$)"},
        // A profile's scopes.
        {Operator, R"(^/\|aten::)"},
        {Internal, R"(^/\|(?:aten::(?:empty|resize_|new_empty|_to_copy)|<built-in|ProfilerStep|autograd::engine::))"},
        {Forward, R"(^/\|nn\.Module: )"},
        {Backward, R"(^/\|autograd::engine::|^/\|\w+Backward\d*$)"},
        {OptimizerStep, R"(^/\|Optimizer\.step#)"},
        {Embedding, R"(^/\|aten::embedding$)"},
    };
    return rules;
}

std::string matchedText(const Frame& frame) {
    std::string file = "/" + frame.file;
    std::ranges::replace(file, '\\', '/');
    constexpr std::string_view packages = "-packages/";
    if (const std::size_t found = file.rfind(packages); found != std::string::npos)
        file.erase(0, found + packages.size() - 1);
    return file + "|" + frame.function;
}

} // namespace

FrameRoles rolesOf(const Frame& frame) {
    static const PatternSet patterns = [] {
        std::vector<Pattern> all;
        for (const auto& rule : roleRules()) all.push_back(rule.second);
        return PatternSet(all);
    }();
    std::vector<int> hits;
    patterns.find(matchedText(frame), hits);
    FrameRoles roles;
    if (frame.scope) roles.add(FrameRole::Python);
    for (const int hit : hits) roles.add(roleRules()[static_cast<std::size_t>(hit)].first);
    return roles;
}

} // namespace hw
