#include "core/output/wording/verdict_phrases.h"

namespace hw {

const char* const expandableConflict =
    "[{?memory_saver} This run uses torch_memory_saver, which refuses expandable segments.|{?sets_allocator} Recent "
    "releases of verl turn it on by themselves for training, and reset other settings; then this changes "
    "nothing.|{?sleep_mode} Set it for "
    "the trainer alone: vLLM's sleep mode refuses it before version 0.20.1.|{?colocated} If the engine shares the GPU, "
    "check first: torch_memory_saver refuses it, and so does vLLM's sleep mode before 0.20.1.|"
    "{?kv_connector} With a KV connector, vLLM refuses it unless sleep mode is on.]";

Phrase phraseOf(AdviceKind kind) {
    const std::string saving = "[: that saves at least {saves:1}] ({basis}).";
    const std::string conflict = expandableConflict;
    using enum AdviceKind;
    switch (kind) {
    // A change is worded without its end, which is what it does together with others.
    case Pack:
        return {"pack", "Pack the samples instead of padding them[, with {setting}|: one row for FlashAttention, with "
                        "position_ids that restart at each]"};
    case FuseAttention:
        return {
            "fuse_attention",
            "{?math}Make SDPA use a fused kernel[ at {site:at}]: within sdpa_kernel(SDPBackend.FLASH_ATTENTION) it "
            "says why it does not|"
            "{?own}Use a model or a version whose attention is fused: this one computes its own[ at {site:at}], and "
            "may have no setting for that|"
            "Use SDPA or FlashAttention[ at {site:at}][, with {setting}|, with F.scaled_dot_product_attention]"};
    case SplitBatch:
        return {"split_batch",
                "{?infers}[Run {samples:sample} at a time instead of {before}|Split each batch into [{amount}|smaller] "
                "parts, "
                "if it holds several samples]|"
                "{?in_tokens}[Divide {setting} by {amount}|Lower {setting}], if a micro-batch holds several samples, "
                "and set {global_batch} to the tokens that a step has now|"
                "[{?samples}Use micro-batches of [{?pairs}{samples:pair}|{samples:sample}] instead of "
                "{before}|Divide the micro-batch by {amount}|Use a smaller micro-batch]"
                "[, with {setting}][{?samples}|, if it holds several samples][, and keep the global batch as it is, "
                "with {global_batch}|{?trains}, and multiply the gradient accumulation steps by {amount}]"};
    case SplitLongBatch:
        return {"split_long_batch", "Split only a batch that would not fit, with highwater_recorder.split[, here into "
                                    "{amount} parts]"};
    case SplitEvaluation:
        return {"split_evaluation", "[Evaluate in batches of {samples} instead of {before}|Divide the evaluation batch "
                                    "by {amount}|Evaluate in smaller batches][, with {setting}]"};
    case SetBatchSize:
        return {"set_batch_size",
                "Use micro-batches of [{?pairs}{amount:pair}|{amount:sample}][ instead of {before}][, with {setting}]"};
    case ChunkLoss:
        return {"chunk_loss", "[Compute the logits and the loss in {amount} chunks[, or fused, with {setting}|, each "
                              "within torch.utils.checkpoint]|"
                              "Fuse the logits and the loss, with {setting}|Compute the logits and the loss in chunks, "
                              "each within torch.utils.checkpoint, or fused, as F.linear_cross_entropy with options "
                              "can since PyTorch 2.13]"
                              "[ ({partly} keeps the logits, so it saves less)]"};
    case Checkpoint:
        return {"checkpoint", "Checkpoint the first {amount} of the {layers} layers, with {some} {amount:n}|"
                              "Checkpoint the first {amount} of the {layers} layers, with torch.utils.checkpoint[ "
                              "({setting} does all, and saves more)]|"
                              "Checkpoint every layer[, with {setting}|, with torch.utils.checkpoint]"};
    case StopCheckpointing:
        return {"stop_checkpointing", "Turn checkpointing off[ in the last {amount} of the {layers} layers]"};
    case ContextParallel:
        return {"context_parallel",
                "Split each sample over [{amount}|several] GPUs by context parallelism[, with {setting}]"};
    case Offload:
        return {"offload",
                "Offload the optimizer's state to the CPU[, with {setting}|{?ranks}, as FSDP's CPUOffloadPolicy and "
                "DeepSpeed's offload_optimizer do]"};
    case Shard:
        return {"shard", "Shard the model and its state over [{amount}|more] GPUs[, with {setting}|{?amount}, with "
                         "fully_shard on each layer|, with {partly}]"
                         "[{?amount} ({partly} works otherwise, and may save less)]"};
    case UseNoGrad:
        return {"use_no_grad", "Run the pass[ at {site:at}] in torch.no_grad(), as no backward pass follows"};
    case DropOutputs: return {"drop_outputs", "Delete the previous output before the next pass[, not at {site:at}]"};
    case ZeroGradEarlier: return {"zero_grad_earlier", "Call zero_grad() before the forward pass[, not at {site:at}]"};
    case FuseOptimizer:
        return {"fuse_optimizer",
                "{?cannot_fuse}Create the optimizer with foreach=False, as it has no fused kernel|"
                "[{?lightning}Set fused=True in the optimizer's param_groups|Create the optimizer with fused=True]"
                "[{?fuses}| if it is Adam, AdamW or SGD, and else use foreach=False]"
                "[{?lightning}{?clips} (as an argument, it stops Lightning from clipping in 16-mixed)]"};
    case UseAutocast:
        return {"use_autocast", "Compute in bfloat16, with [{setting}|torch.autocast around the forward pass]"};
    case Compile: return {"compile", "Compile the model, with [{setting}|torch.compile]"};
    case UseLora:
        return {"use_lora",
                "Train only LoRA adapters[ of rank {amount}] on the layers' linear maps, and freeze the rest"};
    case OffloadActivations:
        return {"offload_activations",
                "Keep the activations on the CPU until the backward pass, with torch.autograd.graph.save_on_cpu"};
    case ChangeOptimizer:
        return {"change_optimizer",
                "Train with [{?adamw}AdamW|{?adamw8bit}8-bit AdamW|{?adafactor}Adafactor|{?sgd}SGD with momentum|"
                "{?muon}Muon for the layers' matrices and AdamW for the rest|another optimizer]"};
    case UseBf16:
        return {"use_bf16", "Keep the weights[{?trains} and the optimizer's state] in bfloat16, with "
                            "[{setting}|model.to(torch.bfloat16)]"};
    case AddAllocatorSetting:
        return {"add_allocator_setting", "Set PYTORCH_CUDA_ALLOC_CONF={conf}[ through {setting}]"};
    case CapLengthsAt: return {"cap_lengths_at", "Cap lengths at {amount}[, with {setting}]"};
    case ChangeNothing: return {"change_nothing", "Change nothing"};
    case CapLengths:
        return {"cap_lengths",
                "[Cap lengths at {amount}, safely below {longest}, the longest that fits (simulated)|"
                "Cap lengths below {longest}, the longest that fits (simulated)|Cap the samples' lengths, so that a "
                "micro-batch stays below {batch} (simulated)|Cap the samples' size below {share} of this batch's "
                "(simulated)|Cap the samples' lengths][{?tool_output}, tool output included, in the generate function: "
                "rollout_max_response_len does not count tool output, and rollout_max_context_len holds only where "
                "that function enforces it|, with {setting}]. This loses data."};
    case SetAllocator:
        return {"set_allocator",
                "[{?second}Or {conf}|Set PYTORCH_CUDA_ALLOC_CONF={conf}[ through {setting}]][: the run then gets "
                "through this [{?fits}step|request], reserving {reserved:1} with {retries:retry/retries}] ({basis})." +
                    conflict};
    case SetAllocatorAgainstRetries:
        return {"set_allocator_against_retries",
                "PYTORCH_CUDA_ALLOC_CONF={conf} cuts the retries to {retries}, and reserves {reserved:1} (simulated)." +
                    conflict};
    case ExpandableRefused:
        return {"expandable_refused", "This run uses torch_memory_saver, which refuses expandable segments."};
    case UseOneStream:
        return {"use_one_stream",
                "Allocate on one stream, or on fewer: each stream's cache serves that stream alone (untested)."};
    case RaiseCap:
        return {"raise_cap", "Raise or remove set_per_process_memory_fraction, or per_process_memory_fraction in "
                             "PYTORCH_CUDA_ALLOC_CONF[: {fraction} gets this step through (simulated)]."};
    case EmptyCache:
        return {"empty_cache", "Call torch.cuda.empty_cache() before that call: PyTorch gives its cache back only to "
                               "its own requests[. It frees up to {saves:1}] ({basis})."};
    case LeaveMemoryForLibraries:
        return {
            "leave_memory_for_libraries",
            "Or leave memory for libraries: add per_process_memory_fraction:0.9 to PYTORCH_CUDA_ALLOC_CONF, or create "
            "the communicators at start-up (untested)."};
    case BalanceRouter:
        return {
            "balance_router",
            "Log the tokens of each expert, and strengthen the router's load balancing[, with {setting}] (untested)."};
    case LimitExperts: return {"limit_experts", "Limit each expert's tokens[, with {setting}]. This drops tokens."};
    case FindKeeper:
        return {"find_keeper", "Find the list, dict or running sum that keeps [{?graph}a result, such as a loss, "
                               "computed through {site:at}|the tensors from {site:at}|each step's tensors], and keep "
                               ".item() or .detach().cpu() instead[: that saves {each} a {noun}]."};
    case BreakCycle:
        return {"break_cycle", "Break the reference cycle: torch.utils.viz._cycles.warn_tensor_cycles() shows it. Call "
                               "that in a run without the recorder, whose settings it replaces."};
    case CollectGarbage: return {"collect_garbage", "Until then, call gc.collect() after each {noun}."};
    case DropException:
        return {"drop_exception", "Drop the caught exception, whose traceback holds the failed step's tensors: keep "
                                  "only its text, and retry after the except block rather than in it (untested)."};
    case RetryAfterExcept:
        return {"retry_after_except", "Retry after the except block rather than in it: until that ends, the exception "
                                      "holds the first try's tensors (untested)."};
    case CleanUpAfterFailure:
        return {"clean_up_after_failure",
                "After a failure, delete the outputs and the loss, and call zero_grad() (untested)."};
    case ReduceInLoop:
        return {"reduce_in_loop",
                "Reduce each result, or move it to the CPU, inside the loop[ at {loop:at}]. For a loss that is trained "
                "on, call backward() there; validate under torch.no_grad(). That saves {saves:1} (estimated)."};
    case MoveEvaluationOutputs:
        return {"move_evaluation_outputs",
                "Set eval_accumulation_steps=1, which moves each batch's outputs to the CPU (untested)."};
    case ReduceLogits:
        return {"reduce_logits",
                "Or reduce the logits with preprocess_logits_for_metrics, or set prediction_loss_only (untested)."};
    case DeleteCopy: return {"delete_copy", "Delete that copy once it has been used, or make it on the CPU" + saving};
    case LoadToCpu:
        return {"load_to_cpu",
                "Load to the CPU (map_location=\"cpu\", mmap=True), and let load_state_dict copy in place" + saving};
    case SaveFromCpu:
        return {"save_from_cpu", "Move each tensor to the CPU before it is converted or gathered" + saving};
    case SyncInPieces:
        return {"sync_in_pieces", "Copy a few tensors at a time, or to the CPU[, with {setting}]" + saving};
    case FindChange:
        return {"find_change", "Find what the code does differently from this {noun} on, such as layers that begin to "
                               "train, a new loss term, or checkpointing that is switched off."};
    case CheckShapes:
        return {"check_shapes",
                "Check the shapes there: an accidental broadcast, or a count that overflowed or was never set."};
    case RebuildExtension:
        return {"rebuild_extension",
                "If an extension computes the size, rebuild it for this GPU, and rerun with CUDA_LAUNCH_BLOCKING=1."};
    case PlanForGrowth:
        return {"plan_for_growth", "Size the fix for the [{?rows}batch sizes|lengths] still to come: one that just "
                                   "fits this step will fail a few steps later."};
    case GuardBatches:
        return {"guard_batches", "Split only the batches that would not fit, with highwater_recorder.split (untested). "
                                 "This keeps the gradients as they are, unless the model has BatchNorm or a loss "
                                 "across the batch."};
    case CapBeforeLimit:
        return {"cap_before_limit",
                "Cap [lengths at {amount} (estimated)|the samples' lengths][, with {setting}]. This loses data."};
    case ExpandAgainstPieces:
        return {"expand_against_pieces",
                "Set PYTORCH_CUDA_ALLOC_CONF={conf}, which lets the allocator join the pieces (untested)." + conflict};
    case PinLess:
        return {"pin_less",
                "Set pin_memory=False: this is the host's pinned memory, of which WSL allows little (untested)."};
    case GatherToCpu:
        return {"gather_to_cpu",
                "Gather the weights on the CPU, with FullStateDictConfig(offload_to_cpu=True, rank0_only=True) "
                "or StateDictOptions(cpu_offload=True), or save a sharded state dict (untested)."};
    case ShardWhileLoading:
        return {"shard_while_loading",
                "To train it, shard the model over the GPUs[, with {setting}], and build it in "
                "deepspeed.zero.Init or on the meta device, so that no GPU holds it whole (untested)."};
    case LoadSmaller:
        return {"load_smaller", "Load the weights in 16 bits[{?other_library}| (torch.bfloat16)], or quantize them to "
                                "8 or 4 bits (untested). "
                                "This changes the numerics."};
    case SpreadModel:
        return {"spread_model",
                "For inference, spread the model over the GPUs and the CPU, with [{?quantized}a device_map and "
                "llm_int8_enable_fp32_cpu_offload=True|device_map=\"auto\" or enable_model_cpu_offload()] (untested)."};
    case ShrinkOptimizer:
        return {"shrink_optimizer", "Make the optimizer's state smaller: use an 8-bit optimizer, or train fewer "
                                    "parameters, as LoRA does (untested)."};
    case TileVae:
        return {"tile_vae", "Let the VAE work in tiles, and on one image at a time: vae.enable_tiling() and "
                            "vae.enable_slicing(), or a tiled node in ComfyUI (untested)."};
    case FewerPixels:
        return {"fewer_pixels", "Give the vision tower fewer pixels, images or frames, with [{setting}|the processor's "
                                "max_pixels] (untested). This loses detail."};
    case ChunkEntropy:
        return {"chunk_entropy",
                "Compute the entropy in chunks[, with {setting}], or skip it if no loss uses it (untested)."};
    case SplitLogProbs:
        return {"split_log_probs",
                "Compute the log-probabilities in smaller micro-batches[, with {setting}] (untested)."};
    case KeepFewerLogits:
        return {"keep_fewer_logits",
                "Compute only the logits that are needed (logits_to_keep), or a chunk at a time (untested)."};
    case MatchFewerBoxes:
        return {"match_fewer_boxes",
                "Limit the boxes of one image, or match them on the CPU[{?mmdetection} (gpu_assign_thr in "
                "MMDetection)]: every box is compared with every anchor (untested)."};
    case OffloadPipeline:
        return {"offload_pipeline",
                "Keep only the running model on the GPU: enable_model_cpu_offload() in diffusers, or "
                "--lowvram in ComfyUI (untested). It is slower."};
    case TurnGradientsOff:
        return {"turn_gradients_off",
                "[{?inference}Run it|If this part is not trained, run it] in torch.no_grad() or "
                "torch.inference_mode(), unless it already is: model.eval() alone keeps every activation (untested)."};
    case LeaveDataParallel:
        return {"leave_data_parallel", "Start it with torchrun, for DistributedDataParallel or FSDP: DataParallel puts "
                                       "extra work on the first GPU, and cannot shard the model (untested)."};
    case SmallerInput:
        return {"smaller_input", "Use [{?batches}smaller batches, or ][{?pictures}smaller images, fewer frames or "
                                 "tiles|{?text}shorter sequences|"
                                 "smaller inputs, such as shorter sequences or smaller images] (untested).[ The length "
                                 "is set by {setting}.][{?inference}| This may lose data.]"};
    case MergeOnCpu:
        return {"merge_on_cpu",
                "Merge on the CPU: load the base model with device_map=\"cpu\", or start the script with "
                "CUDA_VISIBLE_DEVICES=\"\" (untested). It needs that much RAM."};
    case SkipUpcast:
        return {"skip_upcast",
                "Leave the weights in 16 bits (untested). prepare_model_for_kbit_training casts all that are not "
                "quantized to float32: check that the model was loaded quantized, or call "
                "gradient_checkpointing_enable() and enable_input_require_grads() in its place."};
    case ChooseSmallerModel:
        return {"choose_smaller_model",
                "Use a smaller model, a larger GPU, or more GPUs with device_map=\"auto\" (untested)."};
    case CompileBlockMask:
        return {
            "compile_block_mask",
            "Build the mask with torch.compile(create_block_mask), and with B=None and H=None if it is the same for "
            "all: uncompiled, it makes an element for every pair of positions (untested)."};
    case SuppressFewerBoxes:
        return {"suppress_fewer_boxes", "Give NMS fewer boxes: raise the confidence threshold (conf), or keep only the "
                                        "best few thousand. It compares every box with every other (untested)."};
    case TuneLess:
        return {"tune_less", "Compile without autotuning, which allocates inputs of its own: leave out "
                             "mode=\"max-autotune\", and set TORCHINDUCTOR_SHAPE_PADDING=0 (untested). The kernels "
                             "may be slower."};
    case ComputeInPieces:
        return {"compute_in_pieces", "Compute that line a slice at a time, and keep on the CPU what is not needed yet "
                                     "(untested). The traceback shows no model."};
    case UseOwnGpu:
        return {"use_own_gpu", "Call torch.cuda.set_device(local_rank) before anything is loaded, and name that device "
                               "rather than cuda:0 (untested)."};
    case ShardArrays:
        return {"shard_arrays", "Shard the weights and the optimizer's state over more devices, with "
                                "jax.sharding.NamedSharding (untested)."};
    case ShrinkArrays:
        return {"shrink_arrays",
                "Let the step reuse its arguments' memory, with donate_argnums in jax.jit. Or keep the "
                "weights in bfloat16, or train fewer of them (untested)."};
    case Rematerialize:
        return {"rematerialize", "Recompute each layer in the backward pass, with jax.checkpoint (remat) (untested)."};
    case RaiseXlaShare:
        return {"raise_xla_share",
                "On a GPU, set XLA_PYTHON_CLIENT_MEM_FRACTION=0.95: by default JAX takes only 75% of "
                "it (untested)."};
    case ServeFewer:
        return {"serve_fewer", "Let the engine run fewer sequences at once[: lower {setting}] (untested)."};
    case ServeShorter:
        return {"serve_shorter", "Lower the longest length that it serves[, with {setting}] (untested)."};
    case SplitServedModel:
        return {"split_served_model", "Split the model over more GPUs[, with {setting}] (untested)."};
    case CaptureFewerGraphs:
        return {"capture_fewer_graphs",
                "Capture fewer CUDA graphs, or none[, with {setting}|, or let them share one pool] "
                "(untested). Their memory serves nothing else."};
    case UpdateEngine:
        return {"update_engine",
                "Update the engine, or report this to its makers. A larger share of the GPU will not help."};
    case FindHiddenLimit:
        return {"find_hidden_limit",
                "Check the machine's RAM and its page file: under Windows and WSL, they back the "
                "GPU's memory. Then look for a limit on this process, as on a shared or virtual GPU."};
    case LowerEngineShare:
        return {"lower_engine_share",
                "Lower [{setting}|the engine's share (gpu_memory_utilization, mem_fraction_static)][ from "
                "{now}][{?or_sequences} or max_num_seqs] (untested)."};
    case LowerEngineBatch:
        return {"lower_engine_batch", "Let the engine take fewer tokens at once[: lower {setting}] (untested)."};
    case RaiseEngineShare:
        return {"raise_engine_share",
                "Raise [{setting}|the engine's share (gpu_memory_utilization, mem_fraction_static)], lower the longest "
                "length that it serves, or shard the model further (untested)."};
    case OffloadBeforeWaking:
        return {"offload_before_waking",
                "Offload the trainer and call torch.cuda.empty_cache() before the engine wakes (untested)."};
    case LetEngineSleep:
        return {"let_engine_sleep",
                "If it is the inference engine, let it sleep during training, or lower {setting} (untested)."};
    case GenerateFewer:
        return {"generate_fewer", "Generate fewer sequences at once: the cache shrinks in proportion (estimated)."};
    case OffloadCache:
        return {"offload_cache",
                "Offload or quantize the KV cache[{?inference}, with cache_implementation in generate()] (untested)."};
    case GenerateShorter: return {"generate_shorter", "Lower the number of new tokens. This cuts outputs short."};
    case FindProcesses:
        return {"find_processes",
                "Stop process {pid:n} if it is yours and left over, or choose a free GPU with CUDA_VISIBLE_DEVICES.|"
                "{?check}Check with nvidia-smi that the GPU is empty: the loader counts only what is free.|"
                "Find the other processes with nvidia-smi: another job, a worker left over from an "
                "earlier run, or sibling ranks that touch this GPU before torch.cuda.set_device."};
    case MoreSharedMemory:
        return {"more_shared_memory", "Give the container more shared memory (--shm-size), or use fewer data workers."};
    case MoreRam:
        return {
            "more_ram",
            "Give the job more RAM[ than {limit}], or use fewer data workers and less offloading. A GPU snapshot will "
            "not explain this."};
    case ExpandableWillNotHelp:
        return {"expandable_will_not_help", "expandable_segments alone will not help[: with no waste at all, the "
                                            "[{?full}step|request] is still {excess:1} over| (simulated)]."};
    case SmallerBatchWillNotHelp:
        return {"smaller_batch_will_not_help",
                "{?least}The micro-batch cannot be made smaller: the log shows that it is 1 already.|"
                "A smaller batch alone will not help: [{?loop}the loop would keep as much, in "
                "more passes|{?state}the model's state alone is too large|no batch is held at this point]."};
    case TokenBudgetWillNotHelp:
        return {"token_budget_will_not_help",
                "Lowering {setting} will not help: this sample would still get a micro-batch of its own."};
    case OnlyPutsItOff:
        return {"only_puts_it_off", "{?generation}An allocator setting will only delay the failure by a few tokens.|A "
                                    "smaller batch, a larger GPU or expandable_segments will only delay the failure."};
    case NothingElseHelps:
        return {"nothing_else_helps", "No smaller batch, allocator setting or larger GPU will help."};
    case RecordSnapshot:
        return {"record_snapshot",
                "Record a snapshot: start the script with Highwater's recorder (python -m highwater_recorder "
                "train.py). Or call torch.cuda.memory._record_memory_history(stacks=\"python\") at the start, and "
                "torch.cuda.memory._dump_snapshot(\"snapshot.pickle\") where the error is caught."};
    case RecordMoreEntries:
        return {"record_more_entries",
                "Record with a larger max_entries: the trace holds no whole step to compare the failing one with."};
    case RecordLengths:
        return {"record_lengths",
                "Before each step, call highwater_recorder.step() with its ids and lengths, or write them to a file, a "
                "line each: \\{\"step\": 7, \"sample_id\": \"a1\", \"seq_len\": 812}."};
    case RecordLeak: return {"record_leak", "Record a snapshot of ten steps, which will name the line that leaks."};
    case LogMemoryFigures:
        return {"log_memory_figures", "To tell the cause, log torch.cuda.memory_allocated(), memory_reserved() and "
                                      "mem_get_info() just before that call."};
    case OpenOtherRanks:
        return {"open_other_ranks",
                "If other ranks have logs of their own, open them too: the first error on any rank is the cause."};
    case OpenWithRun: return {"open_with_run", "Open it together with the run's snapshot or its training log."};
    case NameSteps:
        return {"name_steps", "No step was found in the log. If it has steps, name them with --step-column or "
                              "--pattern, or under File › Steps and columns."};
    case LookAtSites:
        return {"look_at_sites",
                "No single sample stands out as the cause. The largest sites at the failure show what to shrink."};
    }
    return {};
}

} // namespace hw
