#include "core/analysis/plan/engine_plan.h"

#include "core/frameworks/framework.h"
#include "core/frameworks/gpu_models.h"
#include "core/model/numbers.h"

#include <cmath>

namespace hw {
namespace {

void readBudget(const RunFacts& facts, EnginePlan& plan) {
    const auto size = [&](const char* name) { return figureOf<Bytes>(facts, name); };
    const std::optional<Bytes> cache = size("key_cache_bytes")
                                           ? *size("key_cache_bytes") + size("value_cache_bytes").value_or(Bytes())
                                           : size("kv_cache_bytes");
    if (!(cache > Bytes()) || !size("weights_bytes")) throw NoAnswer(RemarkKind::NeedsEngineLog);
    plan.weights = *size("weights_bytes");
    plan.kvCache = *cache;
    plan.kvTokens = figureOf<Tokens>(facts, "kv_cache_tokens");
    if (const auto blocks = figureOf<Tokens>(facts, "kv_cache_blocks"); blocks && !plan.kvTokens) {
        constexpr std::int64_t tokensPerBlock = 16;
        plan.kvTokens = *blocks * tokensPerBlock;
        plan.warnings.push_back({RemarkKind::BlocksAssumed, {}});
    }
    if (size("activation_peak_bytes"))
        plan.activations = *size("activation_peak_bytes") + size("outside_allocator_bytes").value_or(Bytes());

    const bool isSglang = size("key_cache_bytes") || frameworkOf(facts).drivesSglang;
    plan.setting = isSglang ? "mem_fraction_static" : "gpu_memory_utilization";
    const std::optional<double> share =
        wholeNumber(loggedSetting(facts, isSglang ? "mem_fraction_static$" : "gpu_memory_utilization$").value_or(""));
    const auto version = facts.figures.find("vllm_minor_version");
    const double vllmDefault = version != facts.figures.end() && version->second < 20 ? 0.9 : 0.92;
    if (share ? !(*share > 0 && *share <= 1) : isSglang)
        throw NoAnswer(RemarkKind::NeedsShare, {{"setting", Value::term(plan.setting)}});
    if (!share) plan.warnings.push_back({RemarkKind::ShareAssumed, {{"share", vllmDefault}}});
    plan.share = share.value_or(vllmDefault);
}

Bytes findGpuSize(const Analysis& analysis, EnginePlan& plan) {
    if (analysis.logged.capacity) return *analysis.logged.capacity;
    const Bytes least =
        Bytes::from((plan.weights + plan.kvCache + plan.activations.value_or(Bytes())).real() / plan.share)
            .value_or(Bytes());
    if (plan.activations) return least;
    const std::optional<GpuModel> model = smallestUsualGpu(least);
    if (!model || least / model->capacity < 0.75) throw NoAnswer(RemarkKind::NeedsGpuSize, {{"engine", true}});
    plan.warnings.push_back({RemarkKind::GpuSizeInferred, {{"capacity", model->capacity}}});
    return model->capacity;
}

/// The least that the trainer is logged to hold, which is after it has offloaded.
std::optional<Bytes> loggedTrainer(const Analysis& analysis) {
    std::optional<Bytes> least = figureOf<Bytes>(analysis.facts, "reserved_bytes");
    for (const auto& [number, step] : analysis.logged.steps)
        if (step.reserved) least = std::min(*step.reserved, least.value_or(*step.reserved));
    return least ? std::optional(*least + threshold::usualContext.bytes()) : std::nullopt;
}

} // namespace

EnginePlan planEngine(const Analysis& analysis, const EngineQuestion& question) {
    EnginePlan plan;
    readBudget(analysis.facts, plan);
    plan.gpuSize = question.gpuSize ? *question.gpuSize : findGpuSize(analysis, plan);
    const auto shareOfGpu = [&](double share) { return Bytes::from(plan.gpuSize.real() * share).value_or(Bytes()); };
    const Bytes rest = shareOfGpu(plan.share) - plan.weights - plan.kvCache;
    if (rest + gibibyte < Bytes())
        throw NoAnswer(RemarkKind::EngineOverItsShare, {{"share", plan.share}, {"capacity", plan.gpuSize}});
    if (!plan.activations && plan.setting == "gpu_memory_utilization") plan.activations = std::max(Bytes(), rest);

    // Since vLLM 0.21, its graphs are a part of its share.
    const Bytes graphs = analysis.facts.figures.contains("share_with_graphs")
                             ? Bytes()
                             : figureOf<Bytes>(analysis.facts, "cuda_graphs_bytes").value_or(Bytes());
    const auto optionAt = [&](double share) {
        const Bytes cache = std::max(Bytes(), plan.kvCache + shareOfGpu(share) - shareOfGpu(plan.share));
        return EnginePlan::Option{
            share, cache, plan.kvTokens ? Tokens::from(plan.kvTokens->real() * (cache / plan.kvCache)) : std::nullopt,
            std::max(Bytes(), plan.gpuSize - shareOfGpu(share) - graphs)};
    };
    const auto inPercent = [](double share) { return std::llround(share * 100); };
    std::set<long long> percents{inPercent(plan.share)};
    for (long long percent = 95; percent > 0 && percent + 10 >= inPercent(plan.share) &&
                                 optionAt(static_cast<double>(percent) / 100).kvCache > Bytes();
         percent -= 5)
        percents.insert(percent);
    for (const long long percent : percents)
        plan.options.push_back(
            optionAt(percent == inPercent(plan.share) ? plan.share : static_cast<double>(percent) / 100));
    if (question.share) plan.asked = optionAt(*question.share);

    plan.trainer = question.trainer ? question.trainer : loggedTrainer(analysis);
    if (plan.trainer) {
        const double highest =
            std::floor((1 - question.headroom - (*plan.trainer + graphs) / plan.gpuSize) * 100) / 100;
        if (highest > 0 && optionAt(highest).kvCache > Bytes()) plan.highest = optionAt(highest);
        if (!question.trainer) plan.warnings.push_back({RemarkKind::TrainerInferred, {}});
    } else {
        plan.warnings.push_back({RemarkKind::TrainerUnknown, {}});
    }
    if (plan.setting == "mem_fraction_static") plan.warnings.push_back({RemarkKind::ActivationsOutsideShare, {}});
    return plan;
}

} // namespace hw
