#include "core/analysis/changes/search.h"
#include "core/analysis/diagnosis/advice/advice.h"
#include "core/analysis/diagnosis/step_rows.h"

#include <algorithm>

namespace hw {
namespace {

/// Of the samples that the run has shown. Where only each step's longest is known, the others are taken to be shorter.
double shareOver(const Analysis& analysis, std::span<const StepRow> rows, Tokens cap) {
    const DeviceDigest* device = analysis.device();
    const StepHabits habits = device != nullptr && device->remedies ? device->remedies->habits : StepHabits();
    const std::int64_t ofStep = habits.samples.value_or(1) * std::max<std::int64_t>(1, habits.microBatches);
    std::int64_t over = 0;
    std::int64_t all = 0;
    for (const StepRow& row : rows)
        if (row.logged != nullptr && !row.logged->samples.empty()) {
            over += std::ranges::count_if(row.logged->samples, [cap](const Sample& each) { return each.tokens > cap; });
            all += std::ssize(row.logged->samples);
        } else if (row.longest) {
            over += row.longest > cap ? 1 : 0;
            all += ofStep;
        }
    // A cap below most steps' longest cuts more than that one.
    const auto cutSteps = std::ranges::count_if(rows, [cap](const StepRow& row) { return row.longest > cap; });
    return over == 0 || 2 * cutSteps > std::ssize(rows) ? 1 : static_cast<double>(over) / static_cast<double>(all);
}

double reachOf(const Analysis& analysis, std::span<const StepRow> rows, const Advice& advice) {
    if (const auto cap = std::ranges::find(advice.changes, Change::Kind::LengthCap, &Change::kind);
        cap != advice.changes.end())
        return shareOver(analysis, rows, Tokens(cap->amount));
    if (!includes(advice.changes, Change::Kind::SplitLongBatch) || rows.empty()) return 1;
    const auto failed = std::ranges::count_if(rows, [](const StepRow& row) { return row.failure != nullptr; });
    return static_cast<double>(failed) / static_cast<double>(rows.size());
}

} // namespace

void rankByCost(const Analysis& analysis, std::vector<Advice>& advice) {
    const auto isRanked = [](const Advice& each) {
        return !each.changes.empty() && (each.outcome.peak || each.outcome.fits == Fits::No) && !each.values["also"];
    };
    std::vector<Advice> ranked;
    std::ranges::copy_if(advice, std::back_inserter(ranked), isRanked);
    if (ranked.empty()) return;
    const std::vector<StepRow> rows = stepRows(analysis, analysis.device());
    for (Advice& each : ranked) each.reach = reachOf(analysis, rows, each);
    std::ranges::stable_sort(ranked, {}, [](const Advice& each) {
        const bool fits = each.outcome.fits == Fits::Yes;
        return std::pair(!fits, fits ? priceOf(each.changes, each.cost, each.slowdown, each.reach) : 0);
    });
    auto next = ranked.begin();
    for (Advice& each : advice)
        if (isRanked(each)) each = std::move(*next++);
}

} // namespace hw
