#include "core/output/code/recipes.h"

#include "core/output/code/snippets.h"

namespace hw {
namespace {

std::vector<Piece> operator+(std::vector<Piece> pieces, const std::vector<Piece>& more) {
    pieces.insert(pieces.end(), more.begin(), more.end());
    return pieces;
}

} // namespace

// Each does what the rewrite of its change assumes. tests/rig/paste_fixes.py runs those for Python.
std::span<const Recipe> recipes() {
    using enum Spot;
    using Fix = AdviceKind;
    using Pieces = std::vector<Piece>;
    // clang-format off
    static const Pieces layers{{Model, snippet::layersByClass, "class"}, {Model, snippet::layersByShape, "!class"},
        {Model, snippet::layersOfStages, "!class layers"}};
    static const Pieces inner{{Imports, "import transformers", "transformers"}, {Model, snippet::innerModel, "transformers"}};
    static const Pieces noCache = inner + Pieces{{Model, "lm.config.use_cache = False", "transformers"}};
    static const Pieces checkpoints = layers + noCache + Pieces{
        {Imports, "from functools import partial\nimport torch.utils.checkpoint"}, {Model, snippet::checkpoint}};
    static const Pieces trainersOptimizer{{Optimizer, "optimizer = trainer.create_optimizer()", "Trainer !optimizer"}};
    static const Pieces newOptimizer{{Optimizer, "trainer.optimizer = optimizer", "Trainer"}};
    static const Pieces slicing{{Imports, "from torch.utils._pytree import tree_leaves, tree_map_only"}};
    static const Pieces inContexts{{Forward, "with $contexts:\n    loss = compute_loss(batch)", "!split_batch"}};
    static const Pieces lossOfPart{{Step, "    with $contexts:\n        loss = compute_loss(part)", "contexts"},
        {Step, "    loss = compute_loss(part)", "!contexts"},
        {Step, "    # With a GradScaler or Accelerate, pass the scaled loss to it as before.", "autocasts"}};
    static const Pieces recorder{{Imports, "import highwater_recorder"},
        {Start, "highwater_recorder.start()  # unless the script has that; it needs the package highwater too"}};
    static const Piece treeMap{Imports, "from torch.utils._pytree import tree_map_only", "!slices"};

    static const std::vector<Recipe> table{
        {Fix::AddAllocatorSetting, "python", {{Environment, "import os\nos.environ[\"PYTORCH_CUDA_ALLOC_CONF\"] = \"$conf\""}}},
        {Fix::AddAllocatorSetting, "slime", {{Flags, R"(--train-env-vars '{"PYTORCH_CUDA_ALLOC_CONF": "$conf"}')"}}},
        {Fix::AddAllocatorSetting, "!ray", {{Shell, "export PYTORCH_CUDA_ALLOC_CONF='$conf'"}}},

        // The model, in the order in which its changes must be made.
        {Fix::FuseAttention, "python math", {{Start, "torch.backends.cuda.enable_math_sdp(False)  # SDPA then says why no fused kernel runs"}}},
        {Fix::FuseAttention, "python transformers !own", inner + Pieces{{Model, R"(lm.set_attn_implementation("sdpa"))"}}},
        {Fix::FuseAttention, "python traced !own", {{Attention, "y = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)  # or your attn_mask", "!packing"}}},
        {Fix::FuseAttention, "megatron", {{Flags, "--attention-backend flash"}}},
        {Fix::FuseAttention, "LLaMA-Factory", {{Config, "flash_attn: fa2"}}},
        {Fix::FuseAttention, "ms-swift", {{Flags, "--attn_impl flash_attn"}}},

        {Fix::UseBf16, "Lightning", {{Trainer, R"(precision="bf16-true",)"}}},
        {Fix::UseBf16, "python", {
            {Model, "for weight in model.parameters():  # buffers, such as rotary frequencies, keep their precision\n    weight.data = weight.data.bfloat16()", "transformers"},
            {Model, "model.to(torch.bfloat16)", "!transformers"}, treeMap, {Model, snippet::halfInputs},
            {Model, "# Leave out any GradScaler, which bfloat16 does not need.", "autocasts !Trainer"},
            {Arguments, "fp16=False,", "Trainer"}}},

        {Fix::UseLora, "python", layers + Pieces{{Imports, "import peft\nimport transformers"}, {Model, snippet::lora}}},

        {Fix::ChunkLoss, "Trainer trl", {{Arguments, "use_liger_kernel=True,  # needs liger-kernel"}}},
        {Fix::ChunkLoss, "python causal_loss !trl !infers", inner + Pieces{{Imports, "import torch.utils.checkpoint"}, {Model, snippet::chunkedCausalLoss}}},
        {Fix::ChunkLoss, "python !Trainer !infers", {{Imports, "import torch.utils.checkpoint"}, {Logits, snippet::chunkedLoss}}},
        {Fix::ChunkLoss, "verl", {{Flags, "actor_rollout_ref.model.use_fused_kernels=True"}}},
        {Fix::ChunkLoss, "LLaMA-Factory", {{Config, "enable_liger_kernel: true"}}},
        {Fix::ChunkLoss, "ms-swift", {{Flags, "--use_liger_kernel true"}}},

        {Fix::StopCheckpointing, "python transformers !amount", inner + Pieces{
            {Model, "lm.gradient_checkpointing_disable()"}, {Arguments, "gradient_checkpointing=False,", "Trainer"}}},
        {Fix::StopCheckpointing, "python transformers slice", inner + Pieces{
            {Model, "lm.gradient_checkpointing_disable()"}, {Arguments, "gradient_checkpointing=False,", "Trainer"}} + checkpoints},

        {Fix::Checkpoint, "Trainer !amount", {{Arguments, "gradient_checkpointing=True,\ngradient_checkpointing_kwargs={\"use_reentrant\": False},"}}},
        {Fix::Checkpoint, "python", checkpoints},
        {Fix::Checkpoint, "megatron amount", {{Flags, "--recompute-granularity full --recompute-method block --recompute-num-layers $amount"}}},
        {Fix::Checkpoint, "megatron", {{Flags, "--recompute-granularity full --recompute-method uniform --recompute-num-layers 1"}}},
        {Fix::Checkpoint, "verl on_megatron !amount", {{Flags,
            "++actor_rollout_ref.actor.megatron.override_transformer_config.recompute_granularity=full\n"
            "++actor_rollout_ref.actor.megatron.override_transformer_config.recompute_method=uniform\n"
            "++actor_rollout_ref.actor.megatron.override_transformer_config.recompute_num_layers=1"}}},
        {Fix::Checkpoint, "verl !amount", {{Flags, "actor_rollout_ref.model.enable_gradient_checkpointing=True"}}},
        {Fix::Checkpoint, "Axolotl !amount", {{Config, "gradient_checkpointing: true"}}},
        {Fix::Checkpoint, "LLaMA-Factory !amount", {{Config, "disable_gradient_checkpointing: false"}}},
        {Fix::Checkpoint, "ms-swift !amount", {{Flags, "--gradient_checkpointing true"}}},
        {Fix::Checkpoint, "torchtune !amount", {{Config, "enable_activation_checkpointing: True"}}},

        {Fix::UseAutocast, "Trainer", {{Arguments, "bf16=True,"}}},
        {Fix::UseAutocast, "Lightning", {{Trainer, R"(precision="bf16-mixed",)", "!bf16"}}},
        {Fix::UseAutocast, "plain infers", {{Model, R"(model.forward = torch.autocast("cuda", torch.bfloat16)(model.forward))"}}},
        {Fix::UseAutocast, "plain", Pieces{{Context, R"(torch.autocast("cuda", torch.bfloat16))"}} + inContexts},

        {Fix::OffloadActivations, "plain !compile !compiled", Pieces{{Context, "torch.autograd.graph.save_on_cpu(pin_memory=True)"}} + inContexts},
        {Fix::OffloadActivations, "python !compile !compiled", {{Imports, "import contextlib"}, {Model, snippet::savingOnCpu},
            {Model, "model.training_step = saving_on_cpu()(model.training_step)", "Lightning"},
            {Model, "model.forward = saving_on_cpu()(model.forward)", "!Lightning"}}},

        {Fix::Shard, "plain amount !infers", layers + Pieces{
            {Imports, "import os\nfrom torch.distributed.fsdp import CPUOffloadPolicy, fully_shard", "offload_optimizer"},
            {Imports, "import os\nfrom torch.distributed.fsdp import fully_shard", "!offload_optimizer"},
            {Start, R"(torch.cuda.set_device(int(os.environ["LOCAL_RANK"])))"},
            {Model, "for part in (*layers, model):  # in place of DistributedDataParallel"},
            {Model, "    fully_shard(part)", "!offload_optimizer"},
            {Model, "    fully_shard(part, offload_policy=CPUOffloadPolicy())", "offload_optimizer"},
            {Shell, "# torchrun --nproc-per-node $amount SCRIPT"}}},
        {Fix::Shard, "Trainer amount", {{Imports, "import transformers\nfrom packaging.version import Version"},
            {Arguments, R"(fsdp=Version(transformers.__version__) >= Version("5.17") or "full_shard auto_wrap",)"},
            {Arguments, R"(fsdp_config={"version": 2},)"}, {Shell, "# torchrun --nproc-per-node $amount SCRIPT"}}},
        {Fix::Shard, "Lightning amount", layers + Pieces{{Imports, "from $lightning.strategies import FSDPStrategy"},
            {Trainer, "strategy=FSDPStrategy(auto_wrap_policy=lambda module, recurse, **_: recurse or module in layers),", "!offload_optimizer"},
            {Trainer, "strategy=FSDPStrategy(\n    auto_wrap_policy=lambda module, recurse, **_: recurse or module in layers, cpu_offload=True),", "offload_optimizer"},
            {Trainer, "devices=$amount,"}, {Trainer, "gradient_clip_algorithm=\"value\",  # this strategy cannot clip by norm", "clips"}}},

        {Fix::ContextParallel, "megatron amount", {{Flags, "--context-parallel-size $amount"}}},

        {Fix::Compile, "Trainer", {{Arguments, "torch_compile=True,"}}},
        {Fix::Compile, "Lightning", {{Model, "model.training_step = torch.compile(model.training_step)"}}},
        {Fix::Compile, "python", {{Model, "model.compile()"}}},

        // The optimizer.
        {Fix::ChangeOptimizer, "python adamw", Pieces{{NewOptimizer, "optimizer = torch.optim.AdamW($model.parameters(), lr=$lr)"}} + newOptimizer},
        {Fix::ChangeOptimizer, "Trainer adamw8bit", {{Arguments, "optim=\"adamw_bnb_8bit\",  # needs bitsandbytes"},
            {Optimizer, "optimizer = trainer.create_optimizer()", "offload_optimizer"}}},
        {Fix::ChangeOptimizer, "python adamw8bit", {{Imports, "import bitsandbytes"},
            {NewOptimizer, "optimizer = bitsandbytes.optim.AdamW8bit($model.parameters(), lr=$lr)"}}},
        {Fix::ChangeOptimizer, "python adafactor", Pieces{{NewOptimizer, "optimizer = torch.optim.Adafactor($model.parameters(), lr=1e-2)  # tune the rate anew"}} + newOptimizer},
        {Fix::ChangeOptimizer, "python sgd", Pieces{{NewOptimizer, "optimizer = torch.optim.SGD($model.parameters(), lr=1e-2, momentum=0.9)  # tune the rate anew"}} + newOptimizer},
        {Fix::ChangeOptimizer, "Lightning muon", {{NewOptimizer, "model = self"}, {NewOptimizer, snippet::layersByClass, "class"},
            {NewOptimizer, snippet::layersByShape, "!class"}, {NewOptimizer, snippet::layersOfStages, "!class layers"},
            {NewOptimizer, snippet::muon}}},
        {Fix::ChangeOptimizer, "python muon", layers + Pieces{{NewOptimizer, snippet::muon}} + newOptimizer},

        // Set afterwards, the flag keeps the script's other arguments, and Lightning's clipping in 16-mixed.
        {Fix::FuseOptimizer, "Trainer !optimizer !cannot_fuse adam", {{Arguments, R"(optim="adamw_torch_fused",)"}}},
        {Fix::FuseOptimizer, "python", trainersOptimizer + Pieces{{Optimizer, "for group in optimizer.param_groups:"},
            {Optimizer, "    group.update(fused=True, foreach=False)", "fuses !optimizer"},
            {Optimizer, "    group.update(foreach=False)", "cannot_fuse !optimizer"},
            {Optimizer, "    group.update(fused=type(optimizer).__name__ in (\"Adam\", \"AdamW\", \"SGD\"), foreach=False)", "unsure_optimizer"}}},

        {Fix::Offload, "plain shard", {}},
        {Fix::Offload, "Lightning shard", {}},
        {Fix::Offload, "python !zero !shard !sharded !muon !adamw8bit", trainersOptimizer + Pieces{{Imports, "import types"}, treeMap, {Optimizer, snippet::stepOnCpu}}},
        {Fix::Offload, "megatron", {{Flags, "--optimizer-cpu-offload --use-precision-aware-optimizer --use-distributed-optimizer"}}},
        {Fix::Offload, "python zero", {{Zero, R"("offload_optimizer": {"device": "cpu"},)"}}},
        {Fix::Offload, "plain fully_shard", {{Imports, "from torch.distributed.fsdp import CPUOffloadPolicy"}, {Sharding, "offload_policy=CPUOffloadPolicy(),"}}},

        // The batches.
        {Fix::Pack, "Trainer trl", {{Arguments, "padding_free=True,  # TRL asks for FlashAttention with it"}}},
        {Fix::Pack, "python transformers", noCache + Pieces{
            {Trainer, "data_collator=transformers.DataCollatorWithFlattening(),", "Trainer"},
            {Start, "pack = transformers.DataCollatorWithFlattening()", "!Trainer"}, {Loader, "collate_fn=pack,", "!Trainer"}}},
        {Fix::Pack, "python !Trainer", {{Start, snippet::packedRow}, {Loader, "collate_fn=pack,"}, {Attention, snippet::packedAttention}}},
        {Fix::Pack, "verl", {{Flags, "actor_rollout_ref.model.use_remove_padding=True"}}},
        {Fix::Pack, "ms-swift", {{Flags, "--padding_free true"}}},

        {Fix::SetBatchSize, "Trainer", {{Arguments, "per_device_train_batch_size=$amount,"}}},
        {Fix::SetBatchSize, "python", {{Loader, "batch_size=$amount,"}}},
        {Fix::SetBatchSize, "Megatron-LM", {{Flags, "--micro-batch-size $amount", "!split_batch"}}},

        {Fix::SplitBatch, "plain infers", slicing + Pieces{{Inference, "outputs = []"}, {Inference, snippet::slices},
            {Inference, "    outputs.append(infer(part))"}}},
        {Fix::SplitBatch, "Trainer !infers samples accumulation", {{Arguments, "per_device_train_batch_size=$samples,\ngradient_accumulation_steps=$accumulation,"}}},
        {Fix::SplitBatch, "Trainer !infers", {{AfterArguments, "args.per_device_train_batch_size = max(1, args.per_device_train_batch_size // $parts)\nargs.gradient_accumulation_steps *= $parts"}}},
        {Fix::SplitBatch, "Lightning", {{Loader, "batch_size=$samples,", "samples"}, {Loader, "batch_size=max(1, batch_size // $parts),", "!samples"},
            {Trainer, "accumulate_grad_batches=$accumulation,", "accumulation !infers"},
            {AfterTrainer, "trainer.accumulate_grad_batches *= $parts", "!accumulation !infers"}}},
        // A packed row cannot be sliced, so the loader makes the parts.
        {Fix::SplitBatch, "plain packing", Pieces{
            {Loader, "collate_fn=lambda samples: [pack(samples[i:i + $samples]) for i in range(0, len(samples), $samples)],"},
            {Step, "for part in batch:"}} + lossOfPart + Pieces{{Step, "    (loss / len(batch)).backward()"}}},
        {Fix::SplitBatch, "plain", slicing + Pieces{{Step, "# This loop is the gradient accumulation, so change no other setting."}, {Step, snippet::slices}} + lossOfPart + Pieces{
            {Step, "    (loss * min(part_rows, batch_rows - row) / batch_rows).backward()"}}},
        {Fix::SplitBatch, "DeepSpeed samples accumulation", {{Config, "\"train_micro_batch_size_per_gpu\": $samples,\n\"gradient_accumulation_steps\": $accumulation,"}}},
        {Fix::SplitBatch, "Megatron-LM samples", {{Flags, "--micro-batch-size $samples"}}},
        {Fix::SplitBatch, "Axolotl samples accumulation", {{Config, "micro_batch_size: $samples\ngradient_accumulation_steps: $accumulation"}}},
        {Fix::SplitBatch, "LLaMA-Factory samples accumulation", {{Config, "per_device_train_batch_size: $samples\ngradient_accumulation_steps: $accumulation"}}},
        {Fix::SplitBatch, "ms-swift samples accumulation", {{Flags, "--per_device_train_batch_size $samples --gradient_accumulation_steps $accumulation"}}},
        {Fix::SplitBatch, "torchtune samples accumulation", {{Config, "batch_size: $samples\ngradient_accumulation_steps: $accumulation"}}},

        {Fix::SplitLongBatch, "Trainer !trl", recorder + Pieces{{AfterTrainer, snippet::guardedTrainingStep}}},
        {Fix::SplitLongBatch, "plain !infers", recorder + Pieces{{Step, snippet::guardedRows, "transformers padded"},
            {Step, snippet::guardedSamples, "!transformers"}, {Step, snippet::guardedSamples, "transformers !padded"}} + lossOfPart + Pieces{
            {Step, "    (loss * rows.share).backward()"}}},

        {Fix::SplitEvaluation, "Trainer samples", {{Arguments, "per_device_eval_batch_size=$samples,"}}},
        {Fix::SplitEvaluation, "Trainer", {{AfterArguments, "args.per_device_eval_batch_size = max(1, args.per_device_eval_batch_size // $parts)"}}},
        {Fix::SplitEvaluation, "python", {{EvaluationLoader, "batch_size=$samples,", "samples"}, {EvaluationLoader, "batch_size=max(1, batch_size // $parts),", "!samples"}}},

        {Fix::CapLengthsAt, "Trainer trl packs amount tokens", {{Arguments, "max_length=$amount,"}}},
        {Fix::CapLengthsAt, "python transformers !trl amount tokens", {{Tokenizer, "truncation=True,\nmax_length=$amount,"}}},
        {Fix::CapLengthsAt, "python !trl amount tokens", {{Dataset, "sample = sample[:$amount]"}}},
        {Fix::CapLengthsAt, "Axolotl amount", {{Config, "sequence_len: $amount"}}},
        {Fix::CapLengthsAt, "LLaMA-Factory amount", {{Config, "cutoff_len: $amount"}}},
        {Fix::CapLengthsAt, "ms-swift amount", {{Flags, "--max_length $amount"}}},
        {Fix::CapLengthsAt, "Megatron-LM amount", {{Flags, "--seq-length $amount"}}},

        // The loop.
        {Fix::UseNoGrad, "python", {{Scoring, "with torch.no_grad():\n    output = model(batch)"}}},
        {Fix::ZeroGradEarlier, "plain", {{BeforeForward, "optimizer.zero_grad(set_to_none=True)"}}},
        {Fix::ZeroGradEarlier, "Lightning", {{Imports, "import types"}, {Optimizer, snippet::stepAndZero}}},
        {Fix::DropOutputs, "plain", {{EndOfStep, "output = loss = None  # and any other name for the model's results"}}},

        // Advice that is no change of the step.
        {Fix::RaiseCap, "python fraction", {{Start, "torch.cuda.set_per_process_memory_fraction($fraction)  # remove any other such call"}}},
        {Fix::LeaveMemoryForLibraries, "python", {{Start, "torch.cuda.set_per_process_memory_fraction(0.9)"}}},
        {Fix::EmptyCache, "python", {{BeforeCall, "torch.cuda.empty_cache()"}}},
        {Fix::BreakCycle, "python", {{Imports, "from torch.utils.viz._cycles import warn_tensor_cycles"},
            {Start, "warn_tensor_cycles()  # in a run without Highwater's recorder"}}},
        {Fix::CollectGarbage, "plain", {{Imports, "import gc"}, {EndOfStep, "gc.collect()"}}},
        {Fix::MoveEvaluationOutputs, "Trainer", {{Arguments, "eval_accumulation_steps=1,"}}},
        {Fix::ReduceLogits, "Trainer", {{Trainer, "preprocess_logits_for_metrics=lambda out, _: (out[0] if isinstance(out, tuple) else out).argmax(-1),"}}},
        {Fix::LoadToCpu, "python", {{Load, R"(state = torch.load(path, map_location="cpu", mmap=True))"}}},
        {Fix::PinLess, "Trainer", {{Arguments, "dataloader_pin_memory=False,"}}},
        {Fix::PinLess, "python", {{Loader, "pin_memory=False,"}}},
        {Fix::TurnGradientsOff, "python", {{Scoring, "with torch.no_grad():\n    output = model(batch)"}}},
        {Fix::GenerateFewer, "plain", slicing + Pieces{{Inference, "outputs = []"}, {Inference, snippet::slices},
            {Inference, "    outputs.append(infer(part))"}}},
        {Fix::OffloadCache, "python transformers", {{Generate, R"(cache_implementation="offloaded",)"}}},
        {Fix::TileVae, "python", {{Pipeline, "pipe.vae.enable_tiling()\npipe.vae.enable_slicing()"}}},
        {Fix::OffloadPipeline, "python", {{Pipeline, R"(pipe.enable_model_cpu_offload()  # in place of pipe.to("cuda"))"}}},
        {Fix::CaptureFewerGraphs, "vLLM", {{Flags, "--enforce-eager"}}},
    };
    // clang-format on
    return table;
}

std::string_view commentOn(Spot spot) {
    using enum Spot;
    switch (spot) {
    case Context: break;
    case Environment: return "At the very top of the script:";
    case Imports: return "With the imports:";
    case Start: return "After the imports:";
    case Attention: return "In place of the attention's scores, softmax and product with v:";
    case Logits: return "In place of the logits and the loss, where the last layer `head` takes `hidden`:";
    case Dataset: return "Where the dataset returns a sample:";
    case Tokenizer: return "In the call of the tokenizer:";
    case Loader: return "In DataLoader(...):";
    case EvaluationLoader: return "In the DataLoader(...) for evaluation:";
    case Model: return "After `model` is built, before an optimizer, a trainer, DDP, FSDP or torch.compile gets it:";
    case Sharding: return "In each fully_shard(...):";
    case Load: return "In place of the call of torch.load:";
    case NewOptimizer: return "In place of the line that creates the optimizer:";
    case Optimizer: return "After `optimizer` is created, before a scheduler gets it:";
    case Arguments: return "In TrainingArguments(...), or in TRL's config:";
    case AfterArguments: return "After the TrainingArguments `args` are created, before the trainer:";
    case Trainer: return "In Trainer(...):";
    case AfterTrainer: return "After `trainer` is created, before it starts:";
    case BeforeForward: return "Before the step's first forward pass, in place of the later call:";
    case Forward: return "In place of the forward pass and the loss; compute_loss stands for them:";
    case Step: return "In place of the forward and backward pass; compute_loss stands for your model and loss:";
    case Inference: return "In place of the call of the model or of generate; infer stands for that call:";
    case Scoring: return "Around the pass that no backward pass follows:";
    case EndOfStep: return "At the end of the loop's body:";
    case BeforeCall: return "Before the call that failed:";
    case Generate: return "In generate(...):";
    case Pipeline: return "After the pipeline `pipe` is loaded:";
    case Shell: return "In the shell that starts the job:";
    case Flags: return "On the job's command line:";
    case Config: return "In the job's config file:";
    case Zero: return R"(In DeepSpeed's "zero_optimization"; an optimizer of your own must be DeepSpeedCPUAdam:)";
    }
    return {};
}

} // namespace hw
