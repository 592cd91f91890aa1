#include "core/analysis/diagnosis/advice/advice.h"
#include "core/analysis/diagnosis/advice/script.h"
#include "core/analysis/diagnosis/judge.h"
#include "core/frameworks/optimizers.h"

#include <algorithm>

namespace hw {
namespace {

struct Way {
    Change::Kind change{};
    AdviceKind advice{};
    std::optional<Setting> setting = {};
    /// One that does only a part of the change, for a framework that lacks the other.
    std::optional<Setting> partly = {};
};

constexpr auto ways = std::to_array<Way>({
    {Change::Kind::Packing, AdviceKind::Pack, Setting::Packing},
    {Change::Kind::FusedAttention, AdviceKind::FuseAttention, Setting::Attention},
    {Change::Kind::FusedOptimizer, AdviceKind::FuseOptimizer},
    {Change::Kind::EarlyZeroGrad, AdviceKind::ZeroGradEarlier},
    {Change::Kind::FreeOutputs, AdviceKind::DropOutputs},
    {Change::Kind::NoGrad, AdviceKind::UseNoGrad},
    {Change::Kind::SplitBatch, AdviceKind::SplitBatch, Setting::MicroBatch},
    {Change::Kind::SplitLongBatch, AdviceKind::SplitLongBatch},
    {Change::Kind::SplitEvaluation, AdviceKind::SplitEvaluation, Setting::Evaluation},
    {Change::Kind::BatchSize, AdviceKind::SetBatchSize, Setting::MicroBatch},
    {Change::Kind::ChunkedLoss, AdviceKind::ChunkLoss, Setting::FusedLoss, Setting::LossInChunks},
    {Change::Kind::Checkpointing, AdviceKind::Checkpoint, Setting::Checkpointing},
    {Change::Kind::NoCheckpointing, AdviceKind::StopCheckpointing},
    {Change::Kind::OffloadOptimizer, AdviceKind::Offload, Setting::Offload},
    {Change::Kind::Bf16, AdviceKind::UseBf16, Setting::Bf16},
    {Change::Kind::Autocast, AdviceKind::UseAutocast, Setting::Autocast},
    {Change::Kind::Compile, AdviceKind::Compile, Setting::Compile},
    {Change::Kind::Lora, AdviceKind::UseLora},
    {Change::Kind::OffloadActivations, AdviceKind::OffloadActivations},
    {Change::Kind::Optimizer, AdviceKind::ChangeOptimizer},
    {Change::Kind::Shard, AdviceKind::Shard, Setting::Sharding, Setting::PartialSharding},
    {Change::Kind::ContextParallel, AdviceKind::ContextParallel, Setting::ContextParallel},
    {Change::Kind::AllocatorConf, AdviceKind::AddAllocatorSetting, Setting::Environment},
    {Change::Kind::LengthCap, AdviceKind::CapLengthsAt, Setting::LengthCap},
});

/// In verl, the engine decides which settings count.
std::string_view settingOf(const Script& script, Setting setting) {
    const std::string_view onMegatron = script.framework->nameOf(Setting::CheckpointingOnMegatron);
    if (setting == Setting::Checkpointing && script.onMegatron && !onMegatron.empty()) return onMegatron;
    return script.framework->nameOf(setting);
}

void addScript(const Script& script, const Change& change, Values& values) {
    values.add("trains", script.trains);
    values.add("infers", script.infers);
    values.add("ranks", script.severalRanks || script.shards);
    values.add("fuses", script.optimizerFuses == true);
    values.add("cannot_fuse", script.optimizerFuses == false);
    values.add("lightning", script.framework->name == "Lightning");
    values.add("global_batch", Value::term(script.framework->nameOf(Setting::GlobalBatch)));
    values.add("in_tokens", script.framework->countsBatchInTokens);
    if (change.kind == Change::Kind::Checkpointing)
        values.add("some", Value::term(script.framework->nameOf(Setting::SomeCheckpointing)));
    if (change.kind == Change::Kind::SplitBatch && script.accumulation && change.amount > 0)
        values.add("accumulation", *script.accumulation * change.amount);
    if (change.kind == Change::Kind::Optimizer) values.add(optimizerKeyOf(change.amount), true);
}

void addAmounts(const StepHabits& habits, const Change& change, std::span<const Change> all, Values& values) {
    const bool evaluates = change.kind == Change::Kind::SplitEvaluation;
    std::optional<std::int64_t> samples = evaluates ? habits.evaluationSamples : habits.samples;
    const auto resized = std::ranges::find(all, Change::Kind::BatchSize, &Change::kind);
    if (change.kind == Change::Kind::SplitBatch && resized != all.end()) samples = resized->amount;
    values.add("before", samples);
    values.add("pairs", habits.pairs && !evaluates);
    values.add("clips", habits.clipsGradients);
    if (samples && change.amount > 0 && (evaluates || change.kind == Change::Kind::SplitBatch))
        values.add("samples", (*samples - 1) / change.amount + 1);
    if (habits.layers > 0) values.add("layers", habits.layers);
}

Advice adviceOnOne(const Analysis& analysis, const DeviceDigest* device, const Script& script, const Change& change,
                   std::span<const Change> all) {
    const auto* way = std::ranges::find(ways, change.kind, &Way::change);
    if (way == ways.end()) return {AdviceKind::ChangeNothing};
    Advice advice{.kind = way->advice, .changes = {change}, .losesData = change.losesData()};
    if (way->setting) advice.setting = settingOf(script, *way->setting);
    if (way->partly && advice.setting.empty())
        advice.values.add("partly", Value::term(settingOf(script, *way->partly)));
    if (change.amount > 0)
        advice.values.add("amount", change.losesData() ? Value(Tokens(change.amount)) : Value(change.amount));
    advice.values.add("conf", Value::term(change.conf));
    if (change.conf == expandableConf) addExpandableConflict(analysis, advice.values);
    addScript(script, change, advice.values);
    if (device != nullptr && device->remedies) addAmounts(device->remedies->habits, change, all, advice.values);
    for (const Waste& waste :
         device != nullptr && device->model ? std::span(device->model->waste) : std::span<const Waste>()) {
        if (cureOf(waste.kind) != change.kind) continue;
        advice.values.add("math", waste.fallsBack);
        const FrameRoles roles = rolesOf(waste.site);
        advice.values.add("own", roles.has(FrameRole::ModelLibrary) && !roles.has(FrameRole::SwitchableAttention));
        if (!waste.site.file.empty()) advice.values.add("site", waste.site);
    }
    return advice;
}

} // namespace

std::vector<Change::Kind> changesRuledOut(const Analysis& analysis, const DeviceDigest* device) {
    using enum Change::Kind;
    const Script script(analysis, device);
    std::vector<Change::Kind> kinds;
    if (script.infers)
        kinds = {Checkpointing, NoCheckpointing,    ChunkedLoss, FusedOptimizer, OffloadOptimizer, EarlyZeroGrad,
                 Lora,          OffloadActivations, Optimizer,   Shard,          ContextParallel,  Autocast};
    if (device != nullptr && device->remedies && device->remedies->habits.compiled) kinds.push_back(OffloadActivations);
    if (!canSplitBatches(analysis, device)) kinds.push_back(SplitLongBatch);
    if (!script.canPack) kinds.push_back(Packing);
    if (refusesExpandable(analysis)) kinds.push_back(AllocatorConf);
    return kinds;
}

bool isRuledOut(const Changes& changes, std::span<const Change::Kind> kinds) {
    // Inductor's backward pass refuses the layout in which saved tensors come back from the CPU.
    if (includes(changes, Change::Kind::Compile) && includes(changes, Change::Kind::OffloadActivations)) return true;
    return std::ranges::any_of(kinds, [&](Change::Kind kind) { return includes(changes, kind); });
}

Advice adviceFor(const Analysis& analysis, const DeviceDigest* device, const Change& change) {
    return adviceForAll(analysis, device, {change});
}

Advice adviceForAll(const Analysis& analysis, const DeviceDigest* device, const Changes& changes) {
    if (changes.empty()) return {AdviceKind::ChangeNothing};
    const Script script(analysis, device);
    Advice advice = adviceOnOne(analysis, device, script, changes.front(), changes);
    for (const Change& change : std::span(changes).subspan(1))
        advice.together.push_back(adviceOnOne(analysis, device, script, change, changes));
    advice.changes = changes;
    advice.losesData = std::ranges::any_of(changes, &Change::losesData);
    return advice;
}

Advice adviceFor(const Analysis& analysis, const DeviceDigest& device, const Remedies& remedies,
                 const Prediction& option) {
    Advice advice = adviceForAll(analysis, &device, option.changes);
    advice.outcome = {option.fits, option.estimated ? Basis::Estimated : Basis::Simulated, option.demand};
    if (option.demand < remedies.demand) advice.outcome.saves = remedies.demand - option.demand;
    advice.values.add("probably", option.probablyFits);
    advice.values.add("partial", !remedies.wholeStep);
    advice.cost = option.cost;
    advice.slowdown = option.slowdown;
    return advice;
}

void addSavings(const Analysis& analysis, Verdict& verdict) {
    const DeviceDigest* device = analysis.device();
    if (device == nullptr || !device->remedies) return;
    constexpr std::size_t most = 4;
    const std::vector<Change::Kind> ruledOut = changesRuledOut(analysis, device);
    std::vector<Prediction> options = device->remedies->options;
    std::erase_if(options, [&](const Prediction& option) { return isRuledOut(option.changes, ruledOut); });
    for (const Prediction& option : std::span(options).first(std::min(most, options.size())))
        verdict.advice.push_back(adviceFor(analysis, *device, *device->remedies, option));
}

void addWaste(const Analysis& analysis, Verdict& verdict) {
    const DeviceDigest* device = analysis.device();
    if (device == nullptr || !device->model) return;
    for (const Waste& waste : device->model->waste) {
        verdict.add(EvidenceKind::Wasted, valuesOf(waste), Basis::Inferred);
        const Change cure{cureOf(waste.kind)};
        if (std::ranges::any_of(verdict.advice,
                                [&](const Advice& each) { return std::ranges::count(each.changes, cure) > 0; }))
            continue;
        Advice advice = adviceFor(analysis, device, cure);
        advice.outcome = savingOf(waste.bytes);
        verdict.advice.insert(std::ranges::find_if_not(verdict.advice, isFix, &Advice::kind), std::move(advice));
    }
}

} // namespace hw
