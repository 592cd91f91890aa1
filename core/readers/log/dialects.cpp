#include "core/readers/log/dialects.h"

namespace hw {

// In a group's name, a suffix such as _mb gives the unit of a bare number. Every "GB" in these logs is a GiB.
std::span<const Dialect> dialects() {
    using enum LineKind;
    constexpr bool identifies = true;
    // clang-format off
    static const std::vector<Dialect> table{
        {"slime", {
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
        }, {{"train_one_step", "actor_train"}, {"update_weights", "update_weights"}}, "rollout"},

        {"verl", {
            {StepEnds, R"((?:^|\s)step:(\d+) - [\w/@.\-]+:)", identifies},
            {Bar, R"(Training Progress: .*\| *(\d+)/(\d+))", identifies},
            {SettingsTree, R"(^\s*()\{'actor_rollout_ref':)", identifies},
            {PhaseOpens, R"(Before ([\w ]+), memory allocated \(GB\))", identifies},
            {PhaseCloses, R"(After ([\w ]+), memory allocated \(GB\))", identifies},
            {Figures, R"(device memory used/total \(GB\): (?P<device_used_gb>[\d.]+)/(?P<device_capacity_gb>[\d.]+))"},
        }, {{"update_actor", "update_actor"}, {"update_policy", "update_actor"}, {"update_critic", "update_critic"},
            {"compute_ref_log_prob", "ref"}, {"compute_log_prob", "old_log_prob"}, {"generate_sequences", "gen"}}},

        {"OpenRLHF", {
            {StepEnds, R"(Global step (\d+): \{)", identifies},
            {PhaseBegins, R"(^(Generate samples|forward|make_experience|Train epoch)(?: \[\d+/\d+\])?: +\d+%)"},
            {Signature, R"(^Episode \[\d+/\d+\]: +\d+%|^Train step of epoch \d+: +\d+%)", identifies},
            {SettingsTree, R"(^\s*()[Nn]amespace\(.*\b(?:zero_stage|ring_attn_size)=)", identifies},
        }},

        {"NeMo-RL", {
            {EpochStepStarts, R"(={10,} Step (\d+)/\d+ ={10,})", identifies},
            {StepResults, R"(Training Results:)"},
            {PhaseBegins, R"(^\S{1,9} (Preparing batch|Generating responses|Processing rewards|Computing (?:logprobs|advantages)|Training policy|Taking a training step|Starting validation))"},
            {Readings, R"(Mean Generation Length: (?P<mean_generation_length>[\d.]+)|Total step time: (?P<total_step_time>[\d.]+)s|^\s*\S+ Loss: (?P<loss>\S+))"},
            {Readings, R"(GPU Memory (?:before|after) [\w ]+: (?P<allocated_gb>[\d.]+)GB allocated, (?P<reserved_gb>[\d.]+)GB reserved)"},
            {PhaseTime, R"(^\s*\S+ ([\w/]+): ([\d.]+)s \([\d.]+%\))"},
            {SettingsTree, R"(Final config:())", identifies},
        }},

        {"Megatron-LM", {
            {StepEnds, R"(\biteration +(\d+)/ *\d+ \| consumed samples)", identifies},
            {Readings, R"(elapsed time per iteration \(ms\): (?P<step_time_ms>[\d.]+))"},
            {Readings, R"(memory \(MB\) \| allocated: (?P<allocated_mb>[\d.]+) \| max allocated: (?P<max_allocated_since_start_mb>[\d.]+) \| reserved: (?P<reserved_mb>[\d.]+) \| max reserved: (?P<max_reserved_since_start_mb>[\d.]+))", identifies},
            // The fastest rank's time, and the slowest's.
            {PhaseTime, R"(^\s*([a-z][\w\-]+) \.{2,}: \([\d.]+, (?P<ms>[\d.]+)\))"},
            {Signature, R"(-{3,} (?:end of )?arguments -{3,})", identifies},
        }, {}, "iteration"},

        {"torchtitan", {
            {NoStep, R"(validate step: *\d+)"},
            {StepEnds, R"(\bstep: *(\d+) +loss: +\S+.* memory: +[\d.]+GiB\()", identifies},
            {Readings, R"(step: *\d+ .*memory: +(?P<peak_reserved_gb>[\d.]+)GiB\()"},
            {Readings, R"((?P<allocation_retries>\d+) \w+ memory allocation retries)"},
            {Figures, R"(\w+ capacity: .* with (?P<device_capacity>[\d.]+GiB) memory)", identifies},
            {Setting, R"(Trainer is initialized with local batch size (?P<local_batch_size>\d+).* sequence length (?P<seq_len>\d+))", identifies},
        }},

        {"torchtune", {
            {StepEnds, R"(Step (\d+) \| loss:\S)", identifies},
            {Bar, R"(^\d+\|(\d+)\|Loss: .*?\d/(\d+))", identifies},
            {Figures, R"(GPU peak memory allocation: (?P<after_model_init>[\d.]+ GiB))"},
            {Signature, R"(Running \w+ with resolved config:)", identifies},
        }},

        // With TRL, which adds metrics.
        {"Hugging Face Trainer", {
            {NoStep, R"(\{'(?:eval_\w+|train_runtime)': )", identifies},
            {StepEndsAtBar, R"(\{'loss': .*'epoch': )", identifies},
            {Setting, R"(Instantaneous batch size per device = (?P<per_device_train_batch_size>[\d,]+))", identifies},
            {Setting, R"(Gradient Accumulation steps = (?P<gradient_accumulation_steps>\d+))"},
            {PhaseBegins, R"(\*{5} Running (Evaluation) \*{5})"},
            {Signature, R"(\*{5} Running training \*{5}|/transformers/trainer\.py", line)", identifies},
        }},

        {"Lightning", {
            {EpochBar, R"(^Epoch (\d+): +\d+%\|.*\| *(\d+)/(\d+))"},
            {PhaseBegins, R"(^(Validation|Sanity Checking)(?: DataLoader \d+)?: )"},
            {Figures, R"((?P<model_megabytes>[\d.,]+) +Total estimated model params size \(MB\))", identifies},
            {Signature, R"(^GPU available: (?:True|False)|^LOCAL_RANK: \d+ - CUDA_VISIBLE_DEVICES|^Epoch \d+: .*v_num=)", identifies},
        }},

        {"DeepSpeed", {
            {StepEnds, R"(\[Rank \d+\] step=(\d+), skipped=)", identifies},
            {StepEnds, R"(/global_step=(\d+), RunningAvgSamplesPerSec)", identifies},
            {Readings, R"(\bMA (?P<allocated_gb>[\d.]+) GB\s+Max_MA (?P<peak_allocated_gb>[\d.]+) GB\s+CA (?P<reserved_gb>[\d.]+) GB)", identifies},
            {Readings, R"((?P<cache_flushes>\d+) pytorch allocator cache flushes)", identifies},
            {Readings, R"(time \(ms\) \| (?:fwd|forward): (?P<timer_forward_ms>[\d.]+) \| (?:bwd|backward): (?P<timer_backward_ms>[\d.]+) .*\bstep: (?P<timer_optimizer_ms>[\d.]+))"},
            {PhaseBegins, R"(see_memory_usage\] (?:[Bb]efore (.+)|[Aa]fter ))", identifies},
            {SettingsTree, R"(\bjson = ()\{)"},
            {Signature, R"(DeepSpeedEngine configuration:)", identifies},
        }},

        {"JAX", {
            {Bar, R"(Progress on:train (\d+)it/(\d*))", identifies},
            {Figures, R"(by rematerialization; only reduced to (?P<after_rematerialization>[\d.]+[KMGT]iB))", identifies},
            {Signature, R"(\b(?:Xla|Jax)RuntimeError|memory space hbm|_bfc\) ran out)", identifies},
        }},

        {"vLLM", {
            {SettingsTree, R"(non-default args: ()\{)", identifies},
            {Setting, R"(LLM engine .* with config: .*\bmax_seq_len=(?P<max_seq_len>\d+).*\btensor_parallel_size=(?P<tensor_parallel_size>\d+))", identifies},
            {Setting, R"(x gpu_memory_utilization \((?P<gpu_memory_utilization>[\d.]+)\))", identifies},
            {Figures, R"((?:Model loading|Loading model weights) took (?P<weights>[\d.]+ ?Gi?B))", identifies},
            {Figures, R"(total_gpu_memory \((?P<device_capacity>[\d.]+GiB)\))"},
            {Figures, R"(non_torch_memory takes (?P<outside_allocator>[\d.]+GiB); PyTorch activation peak memory takes (?P<activation_peak>[\d.]+GiB))"},
            {Figures, R"((?:Available KV cache memory:|reserved for KV Cache is) (?P<kv_cache>[\d.]+ ?GiB))", identifies},
            {Figures, R"(\w+ KV cache size: (?P<kv_cache_tokens>[\d,]+) tokens|# \w+ blocks: (?P<kv_cache_blocks>\d+), # CPU blocks)", identifies},
            {Figures, R"(Graph capturing finished in \d+ secs, took (?P<cuda_graphs>[\d.]+ GiB))"},
            {Figures, R"(Sleep mode freed (?P<freed_by_sleep>[\d.]+ GiB) memory, (?P<in_use_asleep>[\d.]+ GiB))", identifies},
            {Figures, R"((?:Preemptions: |total_num_cumulative_preemption=)(?P<preemptions>\d+))"},
            {Figures, R"(GPU KV cache usage: (?P<kv_cache_usage_percent>[\d.]+)%)", identifies},
        }},

        {"SGLang", {
            {SettingsTree, R"(server_args=(?:ServerArgs)?()[({])", identifies},
            {Figures, R"(Load weight end\..*mem usage=(?P<weights>[\d.]+ GB))", identifies},
            {Figures, R"(KV Cache is allocated\..*(?:K size: (?P<key_cache>[\d.]+ GB), V size: (?P<value_cache>[\d.]+ GB)|KV size: (?P<kv_cache>[\d.]+ GB)))", identifies},
            {Figures, R"(max_total_num_tokens=(?P<kv_cache_tokens>\d+))", identifies},
            {Figures, R"(#retracted_reqs: (?P<preemptions>\d+))", identifies},
        }},

        {"", {
            // Highwater's recorder names no framework, since it runs inside any. Its steps follow the general rules.
            {StepMetrics, R"(^highwater: (?:after|leave) \w+ \|)"},
            {PhaseOpens, R"(^highwater: enter (\w+))"},
            {PhaseCloses, R"(^highwater: leave (\w+))"},
            {Figures, R"(^highwater: the job has (?P<ranks>\d+) ranks)"},
            {Figures, R"( highwater: (?:card .* \| capacity_bytes (?P<device_capacity_bytes>\d+)|failure \| device_used_bytes (?P<device_used_bytes>\d+)))"},

            {NoStep, R"((?i)\b(?:eval\w*|val|valid\w*|test|sav(?:e|ed|ing)|resum\w+|micro|warm-?up)\b[^|=]{0,40}\b(?:step|iter)\w*\W{1,3}\d)"},
            {StepStarts, R"((?i)\b(?:start|starting|begin|beginning) (?:of )?(?:step|iteration)[ :=#]+(\d[\d,]*)|\b(?:step|iteration)[ :=#]+(\d+)\W+(?:start|begin))"},
            {StepEnds, R"((?i)(?:^|[^\w/])(?:train(?:ing)?/)?global[_ ]step['"]?\s*[:=\s#]\s*['"\[]?(\d+(?:,\d\d\d\b)*))"},
            {StepEnds, R"((?i)(?:^|[^\w/])(?:train(?:ing)?[_/])?(?:step|iter|iteration)['"]?\s*[:=\s#]\s*['"\[]?(\d+(?:,\d\d\d\b)*))"},
            {StepEnds, R"(\bIter\(train\) +\[ *(\d+)/\d+\])"},
            {Bar, R"(^\s*(?:(?i:train(?:ing)?|steps?): +)?\d+%\|.*?\| *(\d+)/(\d+) \[)"},
            // Megatron's dotted table, YAML, and one assignment a line.
            {Setting, R"(^\s*([a-z]\w+)(?: \.{2,} |: | ?= ?)([\w.\-/:]+),?\s*$)"},
            {Setting, R"(\b(PYTORCH_\w*ALLOC_CONF)=['"]?([\w:,.]+)['"]?\s*$)"},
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
