#include "core/analysis/diagnosis/advice/advice.h"
#include "core/analysis/diagnosis/judge.h"
#include "core/analysis/diagnosis/step_rows.h"

#include <algorithm>

namespace hw {
namespace {

/// A step that came close to the available memory or, where that is unknown, one that took far more than the others.
void addNearMisses(const Analysis& analysis, Verdict& verdict) {
    std::vector<StepRow> rows = stepRows(analysis, analysis.device());
    std::erase_if(
        rows, [](const StepRow& row) { return !row.peakAllocated || row.failure != nullptr || row.peaksSinceStart(); });
    if (rows.empty()) return;
    const StepRow& highest = *std::ranges::max_element(rows, {}, &StepRow::peakAllocated);
    Values values{{"step", Value::step(highest.number)}, {"peak", highest.peakAllocated}, {"length", highest.longest}};
    if (const std::optional<Bytes> available = availableMemoryOf(analysis, analysis.device())) {
        const auto count = std::ranges::count_if(rows, &StepRow::nearMiss);
        values.add("share", Value::share(*highest.peakAllocated / *available));
        values.add("margin", Value::share(threshold::nearMiss.value));
        if (count > 1) values.add("count", count);
        if (count > 0 && verdict.reason.kind != ReasonKind::ExceedsGpu)
            verdict.cautions.push_back({CautionKind::NearMiss, values});
        return;
    }
    std::vector<Bytes> peaks(rows.size());
    std::ranges::transform(rows, peaks.begin(), [](const StepRow& row) { return *row.peakAllocated; });
    const double times = *highest.peakAllocated / median(peaks);
    values.add("times", Value::times(times));
    if (rows.size() > threshold::fewNeighbours && times >= threshold::outlierOverMedian)
        verdict.cautions.push_back({CautionKind::PossibleNearMiss, values});
}

void addRetries(const Analysis& analysis, Verdict& verdict) {
    const auto retriesOf = [](const DeviceDigest& device) {
        std::pair<int, std::size_t> counts; // and the steps with any
        for (const StepSummary& step : device.steps) {
            if (step.failedAt || step.retries == 0 || !device.has.segments) continue;
            counts.first += step.retries;
            ++counts.second;
        }
        return counts;
    };
    const auto worst = std::ranges::max_element(analysis.devices, {}, retriesOf);
    if (worst == analysis.devices.end() || retriesOf(*worst).first == 0) {
        if (analysis.logged.pace.retries > 0)
            verdict.cautions.push_back({CautionKind::Retries, {{"count", analysis.logged.pace.retries}}});
        return;
    }
    const auto [retries, steps] = retriesOf(*worst);
    if (analysis.failure() != nullptr && steps < threshold::fewNeighbours)
        return; // a failure's forerunners are no news
    verdict.cautions.push_back(
        {CautionKind::Retries,
         {{"count", retries}, {"steps", steps}, {"rank", analysis.hasSeveralRanks() ? Value(worst->rank) : Value()}}});

    const auto best = std::ranges::min_element(
        worst->settingTrials, {}, [](const Prediction& trial) { return std::pair(!trial.finishes, trial.retries); });
    if (best == worst->settingTrials.end() || !best->finishes || best->retries >= retries) return;
    Advice& advice = verdict.advice.emplace_back(Advice{AdviceKind::SetAllocatorAgainstRetries,
                                                        {{"conf", Value::term(best->changes.front().conf)},
                                                         {"retries", best->retries},
                                                         {"reserved", best->peakReserved}},
                                                        {},
                                                        best->changes,
                                                        {best->fits, Basis::Simulated}});
    if (best->changes.front().conf == expandableConf) addExpandableConflict(analysis, advice.values);
}

void addCautionsOfDevice(const DeviceDigest& device, Verdict& verdict) {
    if (!device.caught.empty())
        verdict.cautions.push_back({CautionKind::CaughtFailures, {{"count", device.caught.size()}}});
    const std::optional<Bytes> need =
        device.model && device.failures.empty() ? std::optional(device.model->demand) : std::nullopt;
    if (const std::optional<GraphPools>& pools = device.graphPools;
        pools && (pools->growth > 1 || need > device.peaks.allocated)) {
        Values values{{"first", pools->firstSize}, {"size", pools->size}, {"need", need}};
        // The second step makes its graph beside the first one's warm-up.
        if (pools->growth > 1) values.add("steps", pools->growth);
        verdict.cautions.push_back({CautionKind::GraphPool, values});
    }
    if (need && device.hasTrials && device.peaks.allocated - *need > *need * threshold::leastWaste)
        verdict.cautions.push_back({CautionKind::PeakOfTrials, {{"peak", device.peaks.allocated}, {"need", need}}});
}

} // namespace

void addCautions(const Analysis& analysis, Verdict& verdict) {
    // Where memory ran out for good, that earlier steps came close is a part of the cause.
    if (analysis.failure() == nullptr || !isAboutMemory(analysis.failure()->kind) ||
        verdict.cause == cause::outlierSample)
        addNearMisses(analysis, verdict);
    addRetries(analysis, verdict);
    if (analysis.device() != nullptr) addCautionsOfDevice(*analysis.device(), verdict);
}

} // namespace hw
