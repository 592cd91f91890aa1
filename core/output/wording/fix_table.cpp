#include "core/output/wording/fix_table.h"

#include "core/analysis/changes/rewrites.h"
#include "core/analysis/diagnosis/memory_need.h"
#include "core/model/format.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <fmt/format.h>

namespace hw {
namespace {

struct ChangeWords {
    Change::Kind kind;
    const char* name;
    const char* cost = "";
};

ChangeWords wordsOfChange(Change::Kind kind) {
    using enum Change::Kind;
    static constexpr auto table = std::to_array<ChangeWords>({
        {Packing, "Pack the samples, without padding"},
        {FusedAttention, "Use a fused attention"},
        {FusedOptimizer, "Use a fused optimizer"},
        {EarlyZeroGrad, "Call zero_grad() earlier"},
        {FreeOutputs, "Delete the previous output"},
        {NoGrad, "Run the pass in no_grad()"},
        {SplitBatch, "Split each batch[ into {amount}]", "more passes"},
        {SplitLongBatch, "Split only the long batches", "those steps are slower"},
        {SplitEvaluation, "Split the evaluation batch[ into {amount}]", "more passes"},
        {BatchSize, "[Use batches of {amount}|Change the batch size]", "another batch size"},
        {ChunkedLoss, "Compute the loss in [{amount} ]chunks", "recomputes the logits"},
        {Checkpointing, "Checkpoint [{amount:layer}|the layers]", "recomputes layers"},
        {NoCheckpointing, "Turn checkpointing off[ in {amount:layer}]"},
        {OffloadOptimizer, "Offload the optimizer", "updates on the CPU"},
        {OffloadActivations, "Offload the activations", "copies to the CPU"},
        {Bf16, "Keep the weights in bfloat16", "other numerics"},
        {Autocast, "Use autocast", "other numerics"},
        {Shard, "Shard over [{amount}|more] GPUs", "more GPUs"},
        {ContextParallel, "Split samples over [{amount}|more] GPUs", "more GPUs"},
        {AllocatorConf, "{?expandable}Use expandable segments|Set {conf}"},
        {LengthCap, "Cap lengths[ at {length}]"},
        {Compile, "Compile the model"},
        {Lora, "Train LoRA adapters[ of rank {amount}]", "learns differently"},
        {Optimizer, "[Train with {choice}|Change the optimizer]", "learns differently"},
    });
    const auto* found = std::ranges::find(table, kind, &ChangeWords::kind);
    return found != table.end() ? *found : ChangeWords{kind, "Change nothing"};
}

bool isRemark(const Advice& advice) {
    using enum AdviceKind;
    constexpr std::array kinds{ExpandableWillNotHelp, SmallerBatchWillNotHelp, TokenBudgetWillNotHelp, OnlyPutsItOff,
                               NothingElseHelps,      ExpandableRefused,       PlanForGrowth};
    return std::ranges::count(kinds, advice.kind) > 0;
}

/// Advice that is no simulated change goes by the first clause of its sentence.
std::string nameOfFix(const Advice& advice, const std::string& sentence, const Wording& wording) {
    static const Pattern clause = R"(^(?:Fix the other cause too\. |Or )?(.*?)(?:[:;.] | \(|\.?$))";
    const auto lacksValue = [](const Change& change) { return change.losesData() && change.amount == 0; };
    if (advice.changes.empty() || std::ranges::any_of(advice.changes, lacksValue) ||
        advice.outcome.basis == Basis::Untested)
        return capitalized(std::string(clause.capture(sentence).value_or(sentence)));
    std::string name;
    for (const Change& change : advice.changes) {
        std::string next = plainNameOf(change, wording);
        if (!name.empty()) next.replace(0, 1, " + " + lowercase(next.substr(0, 1)));
        name += next;
    }
    return name;
}

FixTable::Row rowOfFix(const Advice& advice, const std::string& sentence, const Wording& wording, bool failed) {
    // An allocator's setting changes what is reserved, and not what is allocated.
    const Value& reserved = advice.values["reserved"];
    const std::optional<Bytes> needed = reserved.type == Value::Type::Size ? reserved.bytes() : advice.outcome.peak;
    const Fits fits = advice.outcome.fits;
    return {nameOfFix(advice, sentence, wording),
            needed,
            needed ? (advice.values["partial"] ? "over " : "") + formatBytes(*needed, 1) + (reserved ? " reserved" : "")
                   : "",
            fits,
            !failed                     ? ""
            : fits == Fits::Yes         ? (advice.outcome.basis == Basis::Simulated ? "fits" : "probably fits")
            : fits == Fits::No          ? "not enough"
            : advice.values["probably"] ? "probably fits"
            : needed                    ? "may fit"
            : advice.outcome.saves      ? "helps"
                                        : "untested",
            costOf(advice),
            std::nullopt};
}

FixTable::Row rowAsItIs(const Analysis& analysis, MemoryNeed need) {
    const Failure* failure = analysis.failure();
    // A step that would fit without any waste needs, as it is, what the allocator holds too.
    const bool countsCache = failure != nullptr && !need.isLowerBound && need.bytes && need.bytes <= need.available &&
                             failure->figures.reserved() && failure->figures.requested;
    if (countsCache) need.bytes = std::max(*need.bytes, *failure->figures.reserved() + *failure->figures.requested);
    return {"As it is",
            need.bytes,
            need.bytes
                ? (need.isLowerBound ? "over " : "") + formatBytes(*need.bytes, 1) + (countsCache ? " reserved" : "")
                : "",
            failure != nullptr ? Fits::No : Fits::Unknown,
            failure != nullptr ? "fails" : "",
            {},
            std::nullopt};
}

} // namespace

std::string plainNameOf(const Change& change, const Wording& wording, bool withAmount) {
    const bool hasAmount = withAmount && change.amount > 0;
    const Rewrite* rewrite = rewriteOf(change.kind);
    const bool isChoice = hasAmount && rewrite != nullptr && rewrite->choices != nullptr;
    return fill(
        wordsOfChange(change.kind).name,
        {{"amount", hasAmount ? Value(change.amount) : Value()},
         {"length", hasAmount ? Value(Tokens(change.amount)) : Value()},
         {"choice", Value::term(isChoice ? rewrite->choices()[static_cast<std::size_t>(change.amount - 1)] : "")},
         {"expandable", change.conf == expandableConf},
         {"conf", Value::term(change.conf)}},
        wording);
}

std::string costOf(const Advice& advice) {
    std::vector<std::string> costs;
    if (advice.losesData)
        costs.push_back(advice.reach > 0 && advice.reach <= 0.5
                            ? "cuts 1 sample in " + formatCount(std::llround(1 / advice.reach))
                            : "loses data");
    for (const Change& change : advice.changes)
        if (const std::string cost = wordsOfChange(change.kind).cost;
            !cost.empty() && std::ranges::count(costs, cost) == 0)
            costs.push_back(cost);
    return costs.empty() && !advice.changes.empty() ? "none" : fmt::format("{}", fmt::join(costs, ", "));
}

FixTable::FixTable(const Analysis& analysis, const VerdictText& text) {
    const std::vector<Advice>& advice = analysis.verdict.advice;
    // Where memory keeps growing, the figures of one step say nothing about the end.
    const bool grows = analysis.verdict.cause == cause::leak;
    if (grows || std::ranges::none_of(advice, [](const Advice& each) {
            return !isRemark(each) && (each.outcome.peak || each.values["reserved"]);
        }))
        return;
    const MemoryNeed need = memoryNeedOf(analysis);
    available = need.available;
    title = analysis.failure() != nullptr || analysis.isAtRisk() ? "Fix" : "To save memory";
    rows.push_back(rowAsItIs(analysis, need));
    for (std::size_t i = 0; i < advice.size(); ++i)
        if (isRemark(advice[i])) {
            remarks.push_back(text.advice[i]);
        } else {
            rows.push_back(rowOfFix(advice[i], text.advice[i], Wording(analysis.facts), analysis.failure() != nullptr));
            rows.back().advice = i;
        }
}

} // namespace hw
