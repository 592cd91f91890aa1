#include "core/analysis/diagnosis/causes/causes.h"
#include "core/analysis/diagnosis/judge.h"
#include "core/analysis/diagnosis/risk/assess.h"
#include "core/analysis/diagnosis/risk/polls.h"

#include <algorithm>

namespace hw {
namespace {

/// For inputs without steps: an engine's log, a memory summary, polls of the GPUs.
Explanation healthByFacts(const RunFacts& facts) {
    Explanation result{
        .reason = {ReasonKind::NoFailure, {{"allocated", figureOf<Bytes>(facts, "max_allocated_since_start_bytes")}}},
        .advice = {{AdviceKind::OpenWithRun}}};
    const auto fullest =
        std::ranges::max_element(facts.polledDevices, {}, [](const auto& entry) { return entry.second.peak(); });
    const bool polled = fullest != facts.polledDevices.end();
    if (polled)
        result.reason = {
            ReasonKind::Polled,
            {{"used", fullest->second.peak()}, {"capacity", fullest->second.capacity}, {"device", fullest->first}}};
    result.add(polled ? DoubtKind::FromPolls : DoubtKind::NoSteps);
    if (const auto ooms = facts.figures.find("ooms"); ooms != facts.figures.end() && ooms->second > 0) {
        result.cause = cause::undetermined;
        result.reason = {ReasonKind::SummaryCountsFailures, {{"count", ooms->second}}};
    }
    return result;
}

/// `peak` is a trace's, if there is one.
Reason noFailureInLog(const Analysis& analysis, std::optional<Bytes> peak) {
    std::int64_t finished = analysis.facts.droppedSteps;
    for (const auto& [number, step] : analysis.logged.steps) {
        finished += step.finished ? 1 : 0;
        peak = std::max(peak, step.peakAllocated);
    }
    return {ReasonKind::NoFailure, {{"logged_steps", finished > 0 ? Value(finished) : Value()}, {"allocated", peak}}};
}

Explanation healthByLog(const Analysis& analysis) {
    const Reason reason = noFailureInLog(analysis, std::nullopt);
    if (!reason.values["logged_steps"]) return healthByFacts(analysis.facts);
    Explanation result{.reason = reason, .doubts = {{DoubtKind::FromLogAlone, {}}}};
    addPolledUse(analysis.facts, result);
    return result;
}

void explainPeak(const DeviceDigest& device, Explanation& result) {
    if (!device.model) return;
    const Phase phase = device.siteSummary.phaseOfPeak;
    if (phase != Phase::Unknown)
        result.add(EvidenceKind::PeakPlace,
                   {{"phase", phase},
                    {"pass", phase == Phase::Forward || phase == Phase::Backward},
                    {"optimizer", phase == Phase::Optimizer},
                    {"layer", device.model->layerOfPeak},
                    {"layers", device.model->layers}},
                   Basis::Inferred);
    const CategoryBytes& held = device.atPeak.categories;
    const auto ifLarge = [&](Category category) {
        return held[category] >= held.total() * threshold::leastWaste && held[category] > Bytes()
                   ? Value(held[category])
                   : Value();
    };
    std::vector<Value> shares;
    for (const CategoryName& each : categories)
        if (ifLarge(each.category))
            shares.emplace_back(std::vector<Value>{each.category, held[each.category]}).type = Value::Type::Holding;
    std::ranges::stable_sort(shares, std::greater(), [](const Value& share) { return share.items[1].whole; });
    const std::vector<Bytes>& layers = device.model->savedByLayer;
    const bool saves = device.model->savesForBackward && !layers.empty();
    if (!shares.empty())
        result.add(EvidenceKind::PeakMadeOf,
                   {{"parts", shares},
                    {"layers", layers.size()},
                    {"each", saves ? Value(median(layers)) : Value()},
                    {"asleep", device.atPeak.sleeping > Bytes() ? Value(device.atPeak.sleeping) : Value()}},
                   Basis::Inferred);
}

Explanation healthByTrace(const Analysis& analysis, const DeviceDigest& device) {
    const std::size_t steps = device.steps.size();
    const bool hasHistory = device.events > 1;
    Explanation result{.reason = {hasHistory ? ReasonKind::NoFailure : ReasonKind::NoHistory,
                                  {{"steps", steps > 0 ? Value(steps) : Value()},
                                   {"allocated", device.peaks.allocated},
                                   {"reserved", device.peaks.reserved},
                                   {"at_least", !device.has.totals}}}};
    if (hasHistory && analysis.outlastsTrace(device)) result.reason = noFailureInLog(analysis, device.peaks.allocated);
    const auto highest =
        std::ranges::max_element(device.steps, {}, [](const StepSummary& step) { return step.peaks.allocated; });
    if (steps > 1 && highest->peaks.allocated == result.reason.values["allocated"].bytes())
        result.add(EvidenceKind::PeakStep, {{"step", Value::step(highest->number)},
                                            {"rank", analysis.hasSeveralRanks() ? Value(device.rank) : Value()},
                                            {"length", highest->longest}});
    explainPeak(device, result);
    if (!hasHistory) {
        result.cause = cause::cannotTell;
        result.advice.push_back({AdviceKind::RecordSnapshot});
    }
    // The user asks about a GPU that is smaller than the one on which the run was recorded.
    const std::optional<Bytes> gpuSize = analysis.budget.capacity;
    if (const Bytes need = device.peaks.allocated - device.atPeak.sleeping; hasHistory && gpuSize && need > *gpuSize)
        result.reason = {ReasonKind::ExceedsGpu, {{"need", need}, {"capacity", gpuSize}, {"over", need - *gpuSize}}};
    if (steps >= threshold::stepsToSeeALeak)
        result.add(EvidenceKind::NothingPilesUp);
    else
        result.add(hasHistory ? DoubtKind::TooShortForLeak : DoubtKind::NoHistory, {{"healthy", true}});
    return result;
}

/// The lowest rank that has no trace, unless a log of the whole job would show its failure.
std::optional<int> firstUnseenRank(const Analysis& analysis) {
    // Only the recorder states this figure, and each of its logs is about one rank.
    const auto ranks = analysis.facts.figures.find("ranks");
    const bool stated = ranks != analysis.facts.figures.end();
    if (!stated && !analysis.logged.steps.empty()) return std::nullopt;
    int next = 0;
    for (const DeviceDigest& device : analysis.devices) {
        if (device.rankInferred) continue;
        if (device.rank > next) return next;
        next = device.rank + 1;
    }
    return stated && next > 0 && next < ranks->second ? std::optional(next) : std::nullopt;
}

} // namespace

std::pair<Verdict, std::optional<Risk>> healthOf(const Analysis& analysis) {
    const MemoryTrend trend = trendOf(analysis);
    const std::optional<Explanation> leaking = leakAhead(analysis, trend);
    Verdict verdict{leaking                        ? *leaking
                    : analysis.device() != nullptr ? healthByTrace(analysis, *analysis.device())
                                                   : healthByLog(analysis)};
    if (const std::optional<int> rank = firstUnseenRank(analysis); rank && !leaking)
        verdict.add(DoubtKind::RankMissing, {{"rank", rank}});
    addSavings(analysis, verdict);
    addWaste(analysis, verdict);
    std::optional<Risk> risk = assessRisk(analysis, trend, verdict);
    if (trend.points.empty() && analysis.devices.empty()) risk = riskByPolls(analysis, verdict);
    if (analysis.doubts.lacksEnd) verdict.add(DoubtKind::InputCutOff);
    addDoubtsOfInputs(analysis, verdict);
    verdict.confidence = confidenceOf({Fits::Yes, Basis::Recorded}, nullptr, verdict.doubts);
    return {std::move(verdict), std::move(risk)};
}

} // namespace hw
