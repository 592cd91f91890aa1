#include "core/frameworks/framework.h"

namespace hw {

// In a group's name, a suffix such as _mb gives the unit of a bare number. Every "GB" in these logs is a GiB.
std::span<const Framework> frameworks() {
    using enum LineKind;
    using enum Setting;
    constexpr bool identifies = true;
    constexpr bool fewWords = true;
    constexpr std::string_view recompute =
        "--recompute-granularity full --recompute-method uniform --recompute-num-layers 1";
    constexpr std::string_view recomputeSome =
        "--recompute-granularity full --recompute-method block --recompute-num-layers";
    constexpr std::string_view offload =
        "--optimizer-cpu-offload --use-precision-aware-optimizer --use-distributed-optimizer";
    constexpr std::string_view moreGpus =
        "a larger job (it uses all its GPUs unless data_parallel_shard_degree is set)";
    // clang-format off
    static const std::vector<Framework> table{
        {.name = "slime", .dialect = {
            // The rollout manager prints `perf N` before training on N, and the train actor another after it.
            {StepStarts, R"(\bperf (\d+): \{.*'(?:rollout/|perf/rollout_time))", identifies},
            {StepEnds, R"(\bperf (\d+): \{'perf/)", identifies},
            {StepGoesOn, R"(\brollout (\d+): \{'rollout/)", identifies},
            // `step S` counts optimizer steps, of which a rollout may have several.
            {StepMetrics, R"(\bstep \d+: \{'train/)"},
            {Figures, R"(\] Memory-Usage [\w ]+: \{.*'total_GB': (?P<device_capacity_gb>[\d.]+))", identifies},
            {Figures, R"(\] Memory-Usage [\w ]+: \{.*'used_GB': (?P<device_used_gb>[\d.]+), 'allocated_GB': (?P<allocated_gb>[\d.]+), 'reserved_GB': (?P<reserved_gb>[\d.]+))"},
            {StepMetrics, R"(\] Memory-Usage [\w ]+: \{)"},
            {PhaseOpens, R"( - Timer (\w+) start)", identifies},
            {PhaseCloses, R"( - Timer (\w+) end)", identifies},
            {PhaseTime, R"( - Timer (\w+) end \(elapsed: ([\d.]+)s\))"},
         }, .phases = {
            {"actor_train", Phase::Unknown, "train_one_step"},
            {"update_weights", Phase::WeightSync, "update_weights"}, {"wake_up", Phase::Waiting},
            {"sleep", Phase::Waiting}, {"train_wait", Phase::Waiting},
         }, .settings = {
            {MicroBatch, "--max-tokens-per-gpu or --micro-batch-size"}, {LossInChunks, "--log-probs-chunk-size"},
            {Checkpointing, recompute}, {SomeCheckpointing, recomputeSome}, {GlobalBatch, "--global-batch-size"},
            {ContextParallel, "--context-parallel-size"},
            {Offload, offload}, {PartialSharding, "--tensor-model-parallel-size"},
            {Attention, "--attention-backend flash"}, {LengthCap, "--rollout-max-context-len"},
            {Experts, "--moe-expert-capacity-factor"}, {EngineShare, "--sglang-mem-fraction-static"},
            {SyncBucket, "--update-weight-buffer-size"}, {Environment, "--train-env-vars"},
         }, .stepNoun = "rollout", .paths = "/slime/(?:backends|ray|utils)/", .colocatesEngine = true, .drivesSglang = true,
         .memorySaverSettings = "colocate|^offload(?:_train)?$", .tokenBudget = "max_tokens_per_gpu",
         .capMissesToolOutput = true},
        {.name = "verl", .dialect = {
            {StepEnds, R"((?:^|\s)step:(\d+) - [\w/@.\-]+:)", identifies},
            {Bar, R"(Training Progress: .*\| *(\d+)/(\d+))", identifies},
            {Plan, R"(Training Progress: .*\| *\d+/(\d+))"},
            {SettingsTree, R"(^\s*()\{'actor_rollout_ref':)", identifies},
            {PhaseOpens, R"(Before ([\w ]+), memory allocated \(GB\))", identifies},
            {PhaseCloses, R"(After ([\w ]+), memory allocated \(GB\))", identifies},
            {Figures, R"(device memory used/total \(GB\): (?P<device_used_gb>[\d.]+)/(?P<device_capacity_gb>[\d.]+))"},
         }, .phases = {
            {"update_actor", Phase::Unknown, "update_actor"}, {"update_actor", Phase::Unknown, "update_policy"},
            {"update_critic", Phase::Unknown, "update_critic"}, {"ref", Phase::Unknown, "compute_ref_log_prob"},
            {"old_log_prob", Phase::Unknown, "compute_log_prob"}, {"gen", Phase::Generation, "generate_sequences"},
         }, .settings = {
            {Packing, "model.use_remove_padding"},
            {MicroBatch, "actor.ppo_micro_batch_size_per_gpu or actor.ppo_max_token_len_per_gpu"},
            {LogProbBatch, "log_prob_micro_batch_size_per_gpu or log_prob_max_token_len_per_gpu, under rollout and ref"},
            {FusedLoss, "model.use_fused_kernels"}, {Entropy, "actor.entropy_from_logits_with_chunking"},
            {Checkpointing, "model.enable_gradient_checkpointing"}, {GlobalBatch, "actor.ppo_mini_batch_size"},
            {CheckpointingOnMegatron, "recompute_granularity=full, recompute_method=uniform and recompute_num_layers=1 in actor.megatron.override_transformer_config"},
            {ContextParallel, "actor.fsdp_config.ulysses_sequence_parallel_size or actor.megatron.context_parallel_size"},
            {Offload, "actor.fsdp_config.offload_policy (FSDP2 only)"},
            {Sharding, "trainer.n_gpus_per_node and trainer.nnodes (FSDP uses all GPUs unless fsdp_size is set)"},
            {Attention, "model.override_config.attn_implementation"},
            {LengthCap, "data.max_response_length"},
            {EngineShare, "rollout.gpu_memory_utilization"}, {SyncBucket, "update_weights_bucket_megabytes"},
            {Environment, "ray_kwargs.ray_init.runtime_env.env_vars"},
         }, .paths = "/verl/(?:workers|trainer|utils|single_controller|models)/", .setsAllocator = true, .colocatesEngine = true},
        {.name = "OpenRLHF", .dialect = {
            {StepEnds, R"(Global step (\d+): \{)", identifies},
            {PhaseBegins, R"(^(Generate samples|forward|make_experience|Train epoch)(?: \[\d+/\d+\])?: +\d+%)"},
            {Signature, R"(^Episode \[\d+/\d+\]: +\d+%|^Train step of epoch \d+: +\d+%)", identifies},
            {SettingsTree, R"(^\s*()[Nn]amespace\(.*\b(?:zero_stage|ring_attn_size)=)", identifies},
         }, .settings = {
            {Packing, "--ds.packing_samples"},
            {MicroBatch, "--train.micro_batch_size (--train.max_tokens_per_gpu with dynamic batches)"},
            {Checkpointing, "--actor.gradient_checkpointing_enable (--model. in SFT, DPO and RM)"},
            {ContextParallel, "--ds.ring_attn_size"},
            {Offload, "--ds.adam_offload"}, {Sharding, "--ds.zero_stage 3"}, {Attention, "--ds.attn_implementation"},
            {LengthCap, "--data.max_len"}, {Balancing, "--actor.aux_loss_coef (--model. in SFT, DPO and RM)"},
            {EngineShare, "--vllm.gpu_memory_utilization"}, {Environment, "ray job submit --runtime-env-json"},
         }, .paths = "/openrlhf/", .colocatesEngine = true},
        {.name = "NeMo-RL", .dialect = {
            {EpochStepStarts, R"(={10,} Step (\d+)/\d+ ={10,})", identifies},
            {StepResults, R"(Training Results:)"},
            {PhaseBegins, R"(^\S{1,9} (Preparing batch|Generating responses|Processing rewards|Computing (?:logprobs|advantages)|Training policy|Taking a training step|Starting validation))"},
            {Readings, R"(Mean Generation Length: (?P<mean_generation_length>[\d.]+)|Total step time: (?P<total_step_time>[\d.]+)s|^\s*\S+ Loss: (?P<loss>\S+))"},
            {Readings, R"(GPU Memory (?:before|after) [\w ]+: (?P<allocated_gb>[\d.]+)GB allocated, (?P<reserved_gb>[\d.]+)GB reserved)"},
            {PhaseTime, R"(^\s*\S+ ([\w/]+): ([\d.]+)s \([\d.]+%\))"},
            {SettingsTree, R"(Final config:())", identifies},
         }, .phases = {
            {"Starting validation", Phase::Evaluation},
         }, .settings = {
            {Packing, "policy.sequence_packing.enabled"},
            {MicroBatch, "policy.train_micro_batch_size or train_mb_tokens"},
            {LossInChunks, "policy.logprob_chunk_size, on Megatron with megatron_cfg.defer_fp32_logits,"},
            {Checkpointing, "activation_checkpointing"},
            {ContextParallel, "context_parallel_size"},
            {Offload, "dtensor_cfg.cpu_offload or optimizer_cpu_offload"}, {PartialSharding, "tensor_parallel_size"},
            {LengthCap, "policy.max_total_sequence_length"}, {Evaluation, "grpo.val_batch_size"},
            {Balancing, "moe_router_load_balancing_type"}, {EngineShare, "vllm_cfg.gpu_memory_utilization"},
            {SyncBucket, "policy.refit_buffer_size_gb"},
            {Environment, "the env_vars of dtensor_cfg or megatron_cfg"},
         }, .paths = "/nemo_rl/", .colocatesEngine = true},
        // These three print the Hugging Face Trainer's lines, so only their frames tell them from it.
        {.name = "Axolotl", .settings = {
            {Packing, "sample_packing"}, {MicroBatch, "micro_batch_size"},
            {FusedLoss, "liger_fused_linear_cross_entropy and the Liger plugin"}, {LossInChunks, "chunked_cross_entropy"},
            {Checkpointing, "gradient_checkpointing"}, {Attention, "attn_implementation"}, {LengthCap, "sequence_len"},
            {Evaluation, "eval_batch_size"}, {Pixels, "image_size"},
         }, .paths = "/axolotl/(?:cli|core|train|utils|loaders|monkeypatch)"},
        {.name = "LLaMA-Factory", .settings = {
            {Packing, "packing"}, {MicroBatch, "per_device_train_batch_size"}, {FusedLoss, "enable_liger_kernel"},
            {Checkpointing, "disable_gradient_checkpointing: false"}, {Attention, "flash_attn: fa2"},
            {LengthCap, "cutoff_len"}, {Evaluation, "per_device_eval_batch_size"},
            {Pixels, "image_max_pixels and video_max_pixels"},
         }, .paths = "/llamafactory/"},
        {.name = "ms-swift", .settings = {
            {Packing, "--packing or --padding_free"}, {MicroBatch, "--per_device_train_batch_size"},
            {FusedLoss, "--use_liger_kernel true"}, {Checkpointing, "--gradient_checkpointing true"},
            {Attention, "--attn_impl flash_attn"}, {LengthCap, "--max_length"},
            {Evaluation, "--per_device_eval_batch_size"}, {Pixels, "--max_pixels"},
         }, .paths = "/swift/(?:trainers|llm|pipelines|rlhf_trainers)/"},
        {.name = "Megatron-LM", .dialect = {
            {StepEnds, R"(\biteration +(\d+)/ *\d+ \| consumed samples)", identifies},
            {Plan, R"(\biteration +\d+/ *(\d+) \| consumed samples)"},
            {Readings, R"(elapsed time per iteration \(ms\): (?P<step_time_ms>[\d.]+))"},
            {Readings, R"(memory \(MB\) \| allocated: (?P<allocated_mb>[\d.]+) \| max allocated: (?P<max_allocated_since_start_mb>[\d.]+) \| reserved: (?P<reserved_mb>[\d.]+) \| max reserved: (?P<max_reserved_since_start_mb>[\d.]+))", identifies},
            // The fastest rank's time, and the slowest's.
            {PhaseTime, R"(^\s*([a-z][\w\-]+) \.{2,}: \([\d.]+, (?P<ms>[\d.]+)\))"},
            {Signature, R"(-{3,} (?:end of )?arguments -{3,})", identifies},
         }, .settings = {
            {MicroBatch, "--micro-batch-size"}, {LossInChunks, "--cross-entropy-loss-fusion"},
            {Checkpointing, recompute}, {SomeCheckpointing, recomputeSome}, {GlobalBatch, "--global-batch-size"},
            {ContextParallel, "--context-parallel-size"},
            {Offload, offload},
            {PartialSharding, "--use-distributed-optimizer or --tensor-model-parallel-size"},
            {Attention, "--attention-backend flash"}, {LengthCap, "--seq-length"},
            {Evaluation, "--eval-micro-batch-size"}, {Experts, "--moe-expert-capacity-factor"},
         }, .stepNoun = "iteration", .paths = "/megatron/training", .hasFixedShapes = true},
        {.name = "torchtitan", .dialect = {
            {NoStep, R"(validate step: *\d+)"},
            {StepEnds, R"(\bstep: *(\d+) +loss: +\S+.* memory: +[\d.]+GiB\()", identifies},
            {Readings, R"(step: *\d+ .*memory: +(?P<peak_reserved_gb>[\d.]+)GiB\()"},
            {Readings, R"((?P<allocation_retries>\d+) \w+ memory allocation retries)"},
            {Figures, R"(\w+ capacity: .* with (?P<device_capacity>[\d.]+GiB) memory)", identifies},
            {SettingValue, R"(Trainer is initialized with local batch size (?P<local_batch_size>\d+).* sequence length (?P<seq_len>\d+))", identifies},
            {SettingValue, R"(Trainer is initialized with \d+ tokens per DP rank.* context length (?P<max_context_length>\d+))", identifies},
         }, .settings = {
            {MicroBatch, "training.num_tokens_per_microbatch_per_dp_rank"}, {FusedLoss, "loss.num_chunks"},
            {Checkpointing, "activation-checkpoint:full"}, {ContextParallel, "parallelism.context_parallel_degree"},
            {Offload, "training.enable_cpu_offload"}, {Sharding, moreGpus},
            {GlobalBatch, "training.num_tokens_per_train_step"},
            {LengthCap, "training.max_context_length"}, {Balancing, "load_balance_coeff"},
         }, .paths = "/torchtitan/", .hasFixedShapes = true, .countsBatchInTokens = true},
        // Before August 2026.
        {.name = "torchtitan", .settings = {
            {MicroBatch, "training.local_batch_size"}, {FusedLoss, "loss.num_chunks"},
            {Checkpointing, "activation_checkpoint.mode=full"}, {ContextParallel, "parallelism.context_parallel_degree"},
            {Offload, "training.enable_cpu_offload"}, {Sharding, moreGpus},
            {GlobalBatch, "training.global_batch_size"},
            {LengthCap, "training.seq_len"}, {Evaluation, "validation.local_batch_size"},
            {Balancing, "load_balance_coeff"},
         }, .version = "^local_batch_size$", .hasFixedShapes = true},
        {.name = "torchtune", .dialect = {
            {StepEnds, R"(Step (\d+) \| loss:\S)", identifies},
            {Bar, R"(^\d+\|(\d+)\|Loss: .*?\d/(\d+))", identifies},
            {Figures, R"(GPU peak memory allocation: (?P<after_model_init>[\d.]+ GiB))"},
            {Signature, R"(Running \w+ with resolved config:)", identifies},
         }, .settings = {
            {Packing, "dataset.packed"}, {MicroBatch, "batch_size"}, {FusedLoss, "LinearCrossEntropyLoss"},
            {Checkpointing, "enable_activation_checkpointing"}, {ContextParallel, "context_parallel_dim"},
            {Offload, "fsdp_cpu_offload"}, {Sharding, "data_parallel_shard_dim"},
            {LengthCap, "tokenizer.max_seq_len"}, {Evaluation, "batch_size_val"},
         }, .paths = "/torchtune/"},
        // With TRL, which adds metrics.
        {.name = "Hugging Face Trainer", .dialect = {
            {NoStep, R"(\{'(?:eval_\w+|train_runtime)': )", identifies},
            {StepEndsAtBar, R"(\{'loss': .*'epoch': )", identifies},
            {SettingValue, R"(Instantaneous batch size per device = (?P<per_device_train_batch_size>[\d,]+))", identifies},
            {SettingValue, R"(Gradient Accumulation steps = (?P<gradient_accumulation_steps>\d+))"},
            {PhaseBegins, R"(\*{5} Running (Evaluation) \*{5})"},
            {Signature, R"(\*{5} Running training \*{5}|/transformers/trainer\.py", line)", identifies},
         }, .settings = {
            {Packing, "DataCollatorWithFlattening, or padding_free in TRL's SFTConfig"}, {MicroBatch, "per_device_train_batch_size"},
            {FusedLoss, "use_liger_kernel"}, {Checkpointing, "gradient_checkpointing"},
            {ContextParallel, "cp_size in parallelism_config (TRL's GRPO and RLOO refuse it)"},
            {Sharding, R"(fsdp="full_shard auto_wrap" (fsdp=True since transformers 5.17) or DeepSpeed's stage 3)"},
            {Attention, "attn_implementation"}, {LengthCap, "the tokenizer's or TRL's max_length (max_completion_length in GRPO)"},
            {Evaluation, "per_device_eval_batch_size"}, {Balancing, "router_aux_loss_coef and output_router_logits=True"},
            {EngineShare, "vllm_gpu_memory_utilization"}, {Autocast, "bf16=True"}, {Compile, "torch_compile=True"},
         }, .paths = R"(/transformers/trainer|/trl/|/Unsloth\w+Trainer)"},
        {.name = "Lightning", .dialect = {
            {EpochBar, R"(^Epoch (\d+): +\d+%\|.*\| *(\d+)/(\d+))"},
            {EpochBar, R"(^Epoch (\d+)/-?\d+ \D*(\d+)/(\d+) \d+:\d\d:\d\d)"}, // Rich's
            {PhaseBegins, R"(^(Validation|Sanity Checking)(?: DataLoader \d+)?: )"},
            {Figures, R"((?P<model_megabytes>[\d.,]+) +Total estimated model params size \(MB\))", identifies},
            {Figures, R"(Total estimated model params size \(MB\): (?P<model_megabytes>[\d.,]+))", identifies},
            {Signature, R"(^GPU available: (?:True|False)|^LOCAL_RANK: \d+ - CUDA_VISIBLE_DEVICES|^Epoch \d+: .*v_num=)", identifies},
         }, .phases = {
            {"Sanity Checking", Phase::Evaluation},
         }, .settings = {
            {Sharding, "FSDPStrategy(auto_wrap_policy={YourLayer}), which cannot clip gradients by norm"},
            {Autocast, R"(precision="bf16-mixed")"}, {Bf16, R"(precision="bf16-true")"},
         }, .paths = "/(?:pytorch_lightning|lightning/pytorch)/"},
        {.name = "DeepSpeed", .dialect = {
            {StepEnds, R"(\[Rank \d+\] step=(\d+), skipped=)", identifies},
            {StepEnds, R"(/global_step=(\d+), RunningAvgSamplesPerSec)", identifies},
            {Readings, R"(\bMA (?P<allocated_gb>[\d.]+) GB\s+Max_MA (?P<peak_allocated_gb>[\d.]+) GB\s+CA (?P<reserved_gb>[\d.]+) GB)", identifies},
            {Readings, R"((?P<cache_flushes>\d+) pytorch allocator cache flushes)", identifies},
            {Readings, R"(time \(ms\) \| (?:fwd|forward): (?P<timer_forward_ms>[\d.]+) \| (?:bwd|backward): (?P<timer_backward_ms>[\d.]+) .*\bstep: (?P<timer_optimizer_ms>[\d.]+))"},
            {PhaseBegins, R"(see_memory_usage\] (?:[Bb]efore (.+)|[Aa]fter ))", identifies},
            {PhaseAbove, R"(^MA [\d.]+ GB\s+Max_MA)"}, // since 0.18.3, without the logger's prefix
            {SettingsTree, R"(\bjson = ()\{)"},
            {Signature, R"(DeepSpeedEngine configuration:)", identifies},
         }, .phases = {
            {"initializing optimizer states", Phase::Init},
         }, .settings = {
            {MicroBatch, "train_micro_batch_size_per_gpu"}, {FusedLoss, "TiledFusedLogitsLoss"},
            {Offload, "zero_optimization.offload_optimizer (an optimizer that the script passes must be DeepSpeedCPUAdam)"},
            {Sharding, "zero_optimization.stage=3"},
            {Experts, "capacity_factor"}, {Environment, ".deepspeed_env"},
         }, .paths = "/deepspeed/runtime/"},
        {.name = "Ultralytics", .dialect = {
            {Signature, R"(^(?:Ultralytics (?:YOLOv)?\d|YOLOv5 .* torch-))", identifies},
            {SettingValue, R"(^engine.trainer: .*\bbatch=(?P<batch_size>\d+),)"},
         }, .settings = {{MicroBatch, "batch"}}, .paths = "/ultralytics/"},
        {.name = "TensorFlow", .dialect = {
            {Signature, R"(OOM when allocating tensor|\bResourceExhaustedError|: [IWE] tensorflow/\S+ (?:Allocator \(|failed to allocate))", identifies},
         }, .settings = {{MicroBatch, "batch_size"}}, .paths = "/tensorflow/python/", .usesPyTorch = false},
        {.name = "JAX", .dialect = {
            {Bar, R"(Progress on:train (\d+)it/(\d*))", identifies},
            {Figures, R"(by rematerialization; only reduced to (?P<after_rematerialization>[\d.]+[KMGT]iB))", identifies},
            {Signature, R"(\b(?:Xla|Jax)RuntimeError|memory space hbm|_bfc\) ran out|BufferAssignment )", identifies},
            {Figures, R"(^\s*(?:parameter allocation: +(?P<arguments>[\d.]+\w+)|preallocated temp allocation: +(?P<temporaries>[\d.]+\w+)))"},
            {Figures, R"(^\s*(?:arguments +(?P<arguments>[\d.]+[KMGT])|program +(?P<temporaries>[\d.]+[KMGT]))\b)"},
            {BufferListing, R"(^\s*(?:Peak buffers:|Largest program allocations in hbm|(?:\d+\. )?Size: [\d.]+[KMGT]|(?:Shape|Entry Parameter Subshape): \w+\[))"},
         }, .paths = "/(?:jax/_src|flax)/", .usesPyTorch = false, .usesJax = true, .hasFixedShapes = true},
        {.name = "PaddlePaddle", .paths = "/paddle/(?:base|fluid|nn)/", .usesPyTorch = false},
        {.name = "vLLM", .dialect = {
            {SettingsTree, R"(non-default args: ()\{)", identifies},
            {SettingValue, R"(LLM engine .* with config: .*\bmax_seq_len=(?P<max_seq_len>\d+).*\btensor_parallel_size=(?P<tensor_parallel_size>\d+))", identifies},
            {SettingValue, R"(x gpu_memory_utilization \((?P<gpu_memory_utilization>[\d.]+)\))", identifies},
            {SettingValue, R"((?:Desired GPU memory utilization is \(|The current --gpu-memory-utilization=)(?P<gpu_memory_utilization>[\d.]*\d))", identifies},
            {Figures, R"(Free memory on device \([\d.]+/(?P<device_capacity_gb>[\d.]+) GiB\) on startup\. Desired)", identifies},
            {Figures, R"(LLM engine \(v0\.(?P<vllm_minor_version>\d+))"},
            {Figures, R"(CUDA graph memory profiling is enabled.*?utilization=(?P<share_with_graphs>[\d.]*\d))", identifies},
            {Figures, R"((?:Model loading|Loading model weights) took (?P<weights>[\d.]+ ?Gi?B))", identifies},
            {Figures, R"(total_gpu_memory \((?P<device_capacity>[\d.]+GiB)\))"},
            {Figures, R"(non_torch_memory takes (?P<outside_allocator>[\d.]+GiB); PyTorch activation peak memory takes (?P<activation_peak>[\d.]+GiB))"},
            {Figures, R"((?:Available KV cache memory:|reserved for KV Cache is) (?P<kv_cache>[\d.]+ ?GiB))", identifies},
            {Figures, R"(\w+ KV cache size: (?P<kv_cache_tokens>[\d,]+) tokens|# \w+ blocks: (?P<kv_cache_blocks>\d+), # CPU blocks)", identifies},
            {Figures, R"(Graph capturing finished in \d+ secs, took (?P<cuda_graphs>[\d.]+ GiB))"},
            {Figures, R"(Sleep mode freed (?P<freed_by_sleep>[\d.]+ GiB) memory, (?P<in_use_asleep>[\d.]+ GiB))", identifies},
            {Figures, R"((?:Preemptions: |total_num_cumulative_preemption=)(?P<preemptions>\d+))"},
            {Figures, R"(GPU KV cache usage: (?P<kv_cache_usage_percent>[\d.]+)%)", identifies},
         }, .settings = {
            {EngineShare, "gpu_memory_utilization"}, {PartialSharding, "tensor_parallel_size"},
            {LengthCap, "max_model_len"}, {EngineBatch, "max_num_batched_tokens"}, {EngineSequences, "max_num_seqs"},
            {Graphs, "enforce_eager"}, {Pixels, "limit_mm_per_prompt and max_pixels in mm_processor_kwargs"},
         }, .paths = "/vllm/", .isEngine = true},
        {.name = "SGLang", .dialect = {
            {SettingsTree, R"(server_args=(?:ServerArgs)?()[({])", identifies},
            {Figures, R"(Load weight end\..*mem usage=(?P<weights>[\d.]+ GB))", identifies},
            {Figures, R"(KV Cache is allocated\..*(?:K size: (?P<key_cache>[\d.]+ GB), V size: (?P<value_cache>[\d.]+ GB)|KV size: (?P<kv_cache>[\d.]+ GB)))", identifies},
            {Figures, R"(max_total_num_tokens=(?P<kv_cache_tokens>\d+))", identifies},
            {Figures, R"(#retracted_reqs: (?P<preemptions>\d+))", identifies},
            {Figures, R"(^Try to allocate (?P<slots_wanted>\d+) tokens|^Available (?:full )?tokens: (?P<slots_available>\d+))", identifies},
         }, .settings = {
            {EngineShare, "--mem-fraction-static"}, {LengthCap, "--context-length"},
            {EngineBatch, "--chunked-prefill-size"}, {EngineSequences, "--max-running-requests"},
            {Graphs, "--cuda-graph-max-bs-decode (--cuda-graph-max-bs before 0.5.15)"}, {PartialSharding, "--tp-size"},
         }, .paths = "/sglang/srt/", .isEngine = true, .drivesSglang = true},
        {.name = "", .dialect = {
            // Highwater's recorder names no framework, since it runs inside any. Its steps follow the general rules.
            {StepMetrics, R"(^highwater: (?:after|leave) \w+ \|)"},
            {PhaseOpens, R"(^highwater: enter (\w+))"},
            {PhaseCloses, R"(^highwater: leave (\w+))"},
            {Figures, R"(^highwater: the job has (?P<ranks>\d+) ranks)"},
            {Figures, R"(^highwater: .*\| unavailable_bytes (?P<unavailable_bytes>\d+))"},
            {Plan, R"(^highwater: the job plans (\d+) steps)"},
            {Figures, R"(^highwater: the job is stopped by signal (?P<stopped_by_signal>\d+))"},
            {StepsCounted, R"(^highwater: the optimizer's steps are counted)"},
            {StepsNumbered, R"(^highwater: the script numbers its steps)"},
            {Figures, R"( highwater: (?:card .* \| capacity_bytes (?P<device_capacity_bytes>\d+)|failure \| device_used_bytes (?P<device_used_bytes>\d+)))"},

            {NoStep, R"((?i)\b(?:eval\w*|val|valid\w*|test|sav(?:e|ed|ing)|resum\w+|micro|warm-?up)\b[^|=]{0,40}\b(?:(?:step|iter)\w*|batch)\W{1,3}\d)"},
            {StepStarts, R"((?i)\b(?:start|starting|begin|beginning) (?:of )?(?:step|iteration)[ :=#]+(\d[\d,]*)|\b(?:step|iteration)[ :=#]+(\d+)\W+(?:start|begin))"},
            {EpochStepEnds, R"(\bEpoch(?:\(train\))?:? *\[(\d+)\] *\[ *(\d+)/ *(\d+)\])"},
            {StepEnds, R"((?i)(?:^|[^\w/])(?:train(?:ing)?/)?(?:(?:global[_ ]|train )step|num_updates)['"]?\s*[:=\s#]\s*['"\[]?(\d+(?:,\d\d\d\b)*))"},
            {StepEnds, R"((?i)(?:^|[^\w/])(?:train(?:ing)?[_/])?(?:step|iter|iteration)['"]?\s*[:=\s#]\s*['"\[]?(\d+(?:,\d\d\d\b)*))"},
            {EpochStepEnds, R"(\| epoch +(\d+) \| +(\d+)/ *(\d+) batches)"},
            {StepEnds, R"(\bIter(?:\(train\))? +\[ *(\d+)/\d+\])"},
            {BatchEnds, R"(^[Bb]atch (\d+)(?:/\d+)?: |(?i:(?:^|[^\w\s] *|\d +)batch(?:[_ ]idx)?[ :=#\[]+(\d+)\b.*loss\W{1,3}\d))"},
            {TableHeading, R"((?i)^[\s|]*(?:epoch|step|iter|iteration)[\s|]+[a-z_][^\d:=,.]*(?:mem|vram|loss)[^:=,]*$)"},
            // MMEngine, and mmcv before it.
            {Readings, R"(\b(?:Iter|Epoch)\(train\) .* memory: (?P<peak_allocated_mb>\d+))"},
            {Readings, R"(\b(?:Iter|Epoch) \[.* data_time: [\d.]+, memory: (?P<max_allocated_since_start_mb>\d+))"},
            {MemoryMetrics, R"((?i)(?:memory|vram|alloc|reserved|[ _/]mem)[\w ]{0,20}(?:[(\[]\w+[)\]])?['"]? *[:=] *['"]?\d)"},
            {FreeMemory, R"((?i)(\d[\d.]* ?[MG]i?B) free (?:out of|of|/) \d|\bfree (?:GPU |CUDA )(?:memory|mem):? (\d[\d.]* ?[MG]i?B))"},
            {Launch, R"(\*{5} Running training \*{5}|Training starts at step|^GPU available: |Setting OMP_NUM_THREADS environment variable for each|-{3,} arguments -{3,}|Started a local Ray instance|^Starting training for \d+ epochs)"},
            {Finish, R"(highwater: the job ended|\{'train_runtime': |`Trainer\.fit` stopped: |\[after training is done\]|(?i:(?:^|[:|\]\-] |INFO )(?:training (?:is |has )?(?:completed?|finished|done)|(?:finished|done) training)(?:[.!]|\s*$| in \d)))"},
            {ModelName, R"((?i)(?:model\w*['"]?[=: ]+['"]?[\w./\-]*?|\w(?:/|--))((?:qwen|llama|gemma|mistral|mixtral|deepseek|phi-\d|glm-\d|gpt-oss|kimi|olmo|smollm|pythia)[\d.]*(?:-[a-z]*\d|-[a-z]+-\d)[\w.\-]*))"},
            {Bar, R"(^\s*(?:(?i:train(?:ing)?(?: progress| steps?)?|steps?|iter(?:ation)?s?): +)?\d+%\|.*?\| *(\d+)/(\d+) \[)"},
            {AnyEpochBar, R"((?i)^\s*(?:train(?:ing)?[ :]+)?epoch[ :\[]+(\d+)(?:/\d+)?\]?(?:[ ,|\-(\[]+(?:train|loss).*?)?: +\d+%\|.*?\| *(\d+)/(\d+) \[)"},
            {OtherBar, R"(\S: +\d+%\|.*?\| *\d+/(\d+) \[)"},
            {GpuListing, R"(\| NVIDIA-SMI \d|\| *[\dA-F]*0000:[\dA-F]{2}:[\dA-F]{2}\.\d|\dMiB *\|)"},
            {Figures, R"(CUDA:\d+ \([^,]+, (?P<device_capacity>[\d.]+Mi?B)\)|VRAM Total:\** (?P<device_capacity_bytes>\d{9,}))"},
            // The machine's RAM, by Kubernetes, the kernel and Ray.
            {PodListing, R"(^\s+(?:(?:[Ll]imits|[Rr]equests):|memory: +"?[\d.]+[KMGT]i?"?)\s*$)"},
            {Figures, R"(memory: usage \d+kB, limit (?P<host_limit>\d{1,12}kB)|Memory on the node .* was [\d.]+GB / (?P<host_limit>[\d.]+GB))"},
            {SettingValue, R"(--(per_device_train_batch_size|micro_batch_size)[ =](\d+)\b)"},
            {SettingValue, R"(Batch size per device = (?P<per_device_train_batch_size>\d+))"},
            // Megatron's dotted table, YAML, and one assignment a line.
            {SettingValue, R"(^\s*([a-z]\w+)(?: \.{2,} |: | ?= ?)([\w.\-/:]+),?\s*$)", !identifies, fewWords},
            {SettingValue, R"(\b(PYTORCH_\w*ALLOC_CONF)=['"]?([\w:,.]+)['"]?\s*$)"},
            // torch.cuda.memory_summary()
            {Figures, R"(CUDA OOMs: (?P<ooms>\d+) +\| +cudaMalloc retries: (?P<allocation_retries>\d+))"},
            {Readings, R"(\| Allocated memory +\| +(?P<allocated>\d+ \w*B) +\| +(?P<max_allocated_since_start>\d+ \w*B) +\|)"},
            {Readings, R"(\| GPU reserved memory +\| +(?P<reserved>\d+ \w*B) +\| +(?P<max_reserved_since_start>\d+ \w*B) +\|)"},
            {Readings, R"(\| Non-releasable memory +\| +(?P<non_releasable>\d+ \w*B) +\|)"},
         }},
    };
    // clang-format on
    return table;
}

} // namespace hw
