#include "core/analysis/diagnosis/advice/advice.h"
#include "core/analysis/diagnosis/judge.h"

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
    {Change::Kind::SplitEvaluation, AdviceKind::SplitEvaluation, Setting::Evaluation},
    {Change::Kind::BatchSize, AdviceKind::SetBatchSize, Setting::MicroBatch},
    {Change::Kind::ChunkedLoss, AdviceKind::ChunkLoss, Setting::FusedLoss, Setting::LossInChunks},
    {Change::Kind::Checkpointing, AdviceKind::Checkpoint, Setting::Checkpointing},
    {Change::Kind::NoCheckpointing, AdviceKind::StopCheckpointing},
    {Change::Kind::OffloadOptimizer, AdviceKind::Offload, Setting::Offload},
    {Change::Kind::Bf16, AdviceKind::UseBf16},
    {Change::Kind::Shard, AdviceKind::Shard, Setting::Sharding, Setting::PartialSharding},
    {Change::Kind::ContextParallel, AdviceKind::ContextParallel, Setting::ContextParallel},
    {Change::Kind::AllocatorConf, AdviceKind::AddAllocatorSetting, Setting::Environment},
    {Change::Kind::LengthCap, AdviceKind::CapLengthsAt, Setting::LengthCap},
});

void addAmounts(const StepHabits& habits, const Change& change, Values& values) {
    const bool evaluates = change.kind == Change::Kind::SplitEvaluation;
    const std::optional<std::int64_t> samples = evaluates ? habits.evaluationSamples : habits.samples;
    values.add("trains", habits.microBatches > 0);
    values.add("before", samples);
    values.add("pairs", habits.pairs && !evaluates);
    if (samples && change.amount > 0 && (evaluates || change.kind == Change::Kind::SplitBatch))
        values.add("samples", (*samples - 1) / change.amount + 1);
    if (habits.layers > 0) values.add("layers", habits.layers);
}

/// The others say what will not help, or what to record.
bool isFix(AdviceKind kind) {
    using enum AdviceKind;
    constexpr std::array others{ExpandableWillNotHelp,
                                SmallerBatchWillNotHelp,
                                TokenBudgetWillNotHelp,
                                OnlyPutsItOff,
                                NothingElseHelps,
                                RecordSnapshot,
                                RecordMoreEntries,
                                RecordLengths,
                                RecordLeak,
                                LogMemoryFigures,
                                OpenOtherRanks,
                                OpenWithRun,
                                NameSteps,
                                LookAtSites};
    return std::ranges::count(others, kind) == 0;
}

} // namespace

Advice adviceFor(const Analysis& analysis, const DeviceDigest* device, const Change& change) {
    const auto* way = std::ranges::find(ways, change.kind, &Way::change);
    if (way == ways.end()) return {AdviceKind::ChangeNothing};
    const Framework& framework = frameworkOf(analysis.facts);
    Advice advice{.kind = way->advice, .changes = {change}, .losesData = change.losesData()};
    if (way->setting) advice.setting = framework.nameOf(*way->setting);
    if (way->partly && advice.setting.empty()) advice.values.add("partly", Value::term(framework.nameOf(*way->partly)));
    if (change.amount > 0)
        advice.values.add("amount", change.losesData() ? Value(Tokens(change.amount)) : Value(change.amount));
    advice.values.add("conf", Value::term(change.conf));
    if (change.conf == expandableConf) addExpandableConflict(analysis, advice.values);
    if (device != nullptr && device->remedies) addAmounts(device->remedies->habits, change, advice.values);
    for (const Waste& waste :
         device != nullptr && device->model ? std::span(device->model->waste) : std::span<const Waste>()) {
        if (cureOf(waste.kind) != change.kind) continue;
        advice.values.add("math", waste.fallsBack);
        if (!waste.site.file.empty()) advice.values.add("site", waste.site);
    }
    return advice;
}

Advice adviceFor(const Analysis& analysis, const DeviceDigest& device, const Remedies& remedies,
                 const Prediction& option) {
    Advice advice = adviceFor(analysis, &device, option.changes.empty() ? Change() : option.changes.front());
    for (const Change& change : std::span(option.changes).subspan(advice.changes.size()))
        advice.together.push_back(adviceFor(analysis, &device, change));
    advice.changes = option.changes;
    advice.losesData = std::ranges::any_of(option.changes, &Change::losesData);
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
    const std::vector<Prediction>& options = device->remedies->options;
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
