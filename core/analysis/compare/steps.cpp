#include "core/analysis/compare/parts.h"
#include "core/analysis/diagnosis/step_rows.h"

namespace hw::comparing {
namespace {

std::vector<StepRow> rowsOf(const Side& side) {
    return stepRows(side.analysis, side.isTraced() ? side.device : nullptr);
}

bool isComplete(const StepRow& row) {
    if (row.failure != nullptr) return false;
    return row.traced != nullptr ? row.traced->complete : row.logged != nullptr && row.logged->finished;
}

Difference<double> secondsIn(const Side& base, const StepRow& a, const Side& head, const StepRow& b) {
    const auto logged = [](const StepRow& row) { return row.logged != nullptr ? row.logged->seconds : std::nullopt; };
    const auto traced = [](const Side& side, const StepRow& row) {
        return row.traced != nullptr ? secondsOf(*side.device, *row.traced) : std::nullopt;
    };
    if (logged(a) || logged(b)) return {logged(a), logged(b)};
    return {traced(base, a), traced(head, b)};
}

void doubtNumbers(Comparison& result, const Side& side) {
    if (!side.isTraced() || side.device->steps.empty()) return;
    const StepSummary& first = side.device->steps.front();
    const bool countedFromItsStart =
        !side.device->numbering.isLogs() && first.number == 1 && first.events.first == startOfRecording;
    if (side.device->numbering.ambiguous || countedFromItsStart)
        result.caveats.push_back({CaveatKind::NumbersGuessed, {{"head", side.isHead}}});
}

} // namespace

void addSteps(Comparison& result, const Side& base, const Side& head) {
    const std::vector<StepRow> baseRows = rowsOf(base);
    const std::vector<StepRow> headRows = rowsOf(head);
    bool sinceStart = false;
    for (const StepRow& a : baseRows) {
        const auto b = std::ranges::lower_bound(headRows, a.number + result.offset, {}, &StepRow::number);
        if (b == headRows.end() || b->number != a.number + result.offset) continue;
        StepChange step{{a.number, b->number},
                        isComplete(a) && isComplete(*b),
                        {a.peakAllocated, b->peakAllocated},
                        {a.peakReserved, b->peakReserved},
                        {a.longest, b->longest},
                        secondsIn(base, a, head, *b)};
        if (a.peaksSinceStart() && !b->peaksSinceStart())
            step.peakAllocated.base = step.peakReserved.base = std::nullopt;
        if (!a.peaksSinceStart() && b->peaksSinceStart())
            step.peakAllocated.head = step.peakReserved.head = std::nullopt;
        sinceStart = sinceStart || (a.peaksSinceStart() && b->peaksSinceStart());
        result.steps.push_back(step);
    }
    if (sinceStart) result.caveats.push_back({CaveatKind::PeaksNeverReset, {}});
    if (!result.steps.empty()) {
        doubtNumbers(result, base);
        doubtNumbers(result, head);
    }
    const auto otherSamples = std::ranges::count_if(result.steps, [](const StepChange& step) {
        return step.complete && deltaOf(step.peakAllocated) && deltaOf(step.longest).value_or(Tokens()) != Tokens();
    });
    if (otherSamples > 0) result.caveats.push_back({CaveatKind::OtherSamples, {{"count", otherSamples}}});
    if (baseRows.empty() || headRows.empty() || 2 * result.steps.size() >= std::max(baseRows.size(), headRows.size()))
        return;
    result.caveats.push_back({result.steps.empty() ? CaveatKind::NoCommonSteps : CaveatKind::FewCommonSteps,
                              {{"base_first", baseRows.front().number},
                               {"base_last", baseRows.back().number},
                               {"head_first", headRows.front().number},
                               {"head_last", headRows.back().number},
                               {"offset", headRows.front().number - baseRows.front().number}}});
}

} // namespace hw::comparing
