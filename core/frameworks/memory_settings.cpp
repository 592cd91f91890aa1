#include "core/frameworks/memory_settings.h"

#include "core/base/error.h"
#include "core/model/allocator_conf.h"
#include "core/model/numbers.h"
#include "core/text/pattern.h"

namespace hw {
namespace {

bool isAllocatorsOwn(std::string_view entry) {
    try {
        if (entry != "backend:cudaMallocAsync") parseAllocatorConf(entry);
        return true;
    } catch (const BadInput&) {
        return false;
    }
}

} // namespace

bool bearsOnMemory(std::string_view settingPath) {
    static const Pattern names =
        R"((?i)batch_size|_mb_tokens|max_\w*(?:len|length|tokens|seqs)(?:_per_gpu)?$|seq(?:uence)?_len(?:gth)?$|context_len|parallel_size|ring_attn|)"
        R"(checkpointing|recompute|offload|zero_\w*\.?stage|distributed_optimizer|accumulation|packing|packed|padding_free|remove_padding|dynamic_b|)"
        R"(chunk_size|chunked_prefill|fused_kernels|liger|fp32_logits|vocab_size|mem(?:ory)?_(?:util|fraction|saver)|kv_cache|cache_engine|sleep|)"
        R"(^highwater_splits_batches$|colocate|enforce_eager|load_in_4bit$|num_generations|vllm_mode|alloc_conf|(?:^|\.)(?:bf16|fp16|dtype|precision|logging_steps)(?:\.enabled)?$)";
    return names.foundIn(settingPath);
}

bool shapesMemory(std::string_view settingPath) {
    static const Pattern ofModelOrTrainer =
        R"((?i)(?:hidden|intermediate|embed\w*|image|img|block|bucket|world)_(?:size|dim)$|(?:^|[._])(?:layers|n_layer|heads|n_head|n_embd|d_model|head_dim|experts|bs|bsz|dtype)$|)"
        R"(experts_per_tok|position_embeddings|sliding_window|use_cache|tie_word|attn_impl|attention_impl|flash_att|model_type|architectures|)"
        R"(lora_(?:r|rank)$|target_modules|load_in_\dbit|quant_\w+$|(?:^|\.)(?:optim|optimizer|strategy|compile|distributed_type|mixed_precision)(?:\.(?:type|name|_target_|_component_))?$|)"
        R"(zero_optimization|fsdp|sharding|micro_?batch|accumulate_grad|grad_accum)";
    return bearsOnMemory(settingPath) || ofModelOrTrainer.foundIn(settingPath);
}

std::optional<std::string> plainValueOf(std::string_view settingPath, std::string_view value) {
    static const Pattern ofAllocator = "(?i)alloc_conf$";
    static const Pattern aSwitch =
        R"((?i)^(?:true|false|yes|no|on|off|null|none|auto|full|selective|uniform|block|unsloth|cpu|nvme|cuda|colocate|server)$)";
    static const Pattern hasChoices =
        R"((?i)(?:^|[._])(?:dtype|precision|attn_impl\w*|attention_impl\w*|model_type|architectures|target_modules|quant_(?:type|method)|optim|optimizer|strategy|distributed_type|wrap_policy|state_dict_type|backward_prefetch|fsdp)(?:\.(?:type|name|_target_|_component_|\d+))?$)";
    // Names from code are made of short words: "torch.bfloat16", "fp8_e4m3".
    static const Pattern aChoice = R"(^(?:[A-Za-z\d]{1,32}(?:[._\-+, ]+|$)){1,12}$)";
    constexpr std::size_t longestNumber = 24;
    if ((value.size() <= longestNumber && wholeNumber(value)) || aSwitch.foundIn(value) ||
        (hasChoices.foundIn(settingPath) && aChoice.foundIn(value)))
        return std::string(value);
    return ofAllocator.foundIn(settingPath) ? plainAllocatorConf(value) : std::nullopt;
}

std::optional<std::string> plainAllocatorConf(std::string_view conf) {
    static const Pattern entry = R"(\w+:(?:True|False|native|cudaMallocAsync|[\d.]+|\[[\d:,>]+\]))";
    std::string kept;
    while (const auto match = entry.find(conf)) {
        if (isAllocatorsOwn(match->front())) kept.append(kept.empty() ? "" : ",").append(match->front());
        conf = {match->front().end(), conf.end()};
    }
    return kept.empty() ? std::nullopt : std::optional(kept);
}

} // namespace hw
