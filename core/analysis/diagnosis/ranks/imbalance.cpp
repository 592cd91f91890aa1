#include "core/analysis/diagnosis/ranks/parts.h"
#include "core/analysis/trace/statistics.h"

#include <cmath>

namespace hw::ranks {
namespace {

/// A gap under this share of the peak is no imbalance.
constexpr double evenWithin = 0.02;
constexpr std::size_t stepsToSeeAPattern = 3;

/// By step, then by member. Null where a member's trace lacks the step.
using StepTable = std::map<StepNumber, std::vector<const StepSummary*>>;
/// By whole step, then by member.
using Matrix = std::vector<std::vector<double>>;

/// Rings wrap at different steps, and each then counts from the first that it holds.
bool numberStepsAlike(const Members& members) {
    const DeviceDigest& first = *members.front();
    const auto all = [&](auto holds) { return std::ranges::all_of(members, holds); };
    return all([](const DeviceDigest* each) { return each->numbering.isSurelyLogs(); }) ||
           all([&](const DeviceDigest* each) { return each->steps.back().number == first.steps.back().number; }) ||
           all([&](const DeviceDigest* each) {
               return each->steps.front().events.first != startOfRecording &&
                      each->steps.front().number == first.steps.front().number;
           });
}

/// The lower of the middle two, so that of two ranks the heavier stands out.
double typicalOf(std::vector<double> values) {
    const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

RankStep summarize(StepNumber number, const std::vector<const StepSummary*>& row, const Members& members) {
    RankStep step{.number = number, .complete = true};
    std::vector<Bytes> peaks;
    for (std::size_t i = 0; i < row.size(); ++i) {
        step.complete = step.complete && row[i] != nullptr && row[i]->complete;
        if (row[i] == nullptr) continue;
        if (peaks.empty() || row[i]->peaks.allocated > step.most) {
            step.most = row[i]->peaks.allocated;
            step.heaviest = members[i]->rank;
        }
        peaks.push_back(row[i]->peaks.allocated);
    }
    std::ranges::sort(peaks);
    step.ranks = peaks.size();
    step.least = peaks.front();
    step.median = peaks[(peaks.size() - 1) / 2];
    return step;
}

/// For each member, what it has over the typical one, if that is about the same in most steps. Else 0.
std::vector<double> steadyExcess(const Matrix& values) {
    std::vector<double> typical;
    for (const std::vector<double>& row : values) typical.push_back(typicalOf(row));
    std::vector<double> result(values.front().size());
    std::vector<double> excess(values.size());
    for (std::size_t member = 0; member < result.size(); ++member) {
        for (std::size_t step = 0; step < values.size(); ++step) excess[step] = values[step][member] - typical[step];
        std::ranges::sort(excess);
        const std::size_t outliers = excess.size() / 5;
        const double middle = excess[excess.size() / 2];
        if (excess[excess.size() - 1 - outliers] - excess[outliers] <= 0.1 * std::abs(middle)) result[member] = middle;
    }
    return result;
}

struct Spread {
    double medianGap = 0;
    std::size_t leaders = 0; ///< members that are the highest in some step
};

Spread spreadOf(const Matrix& values) {
    std::vector<double> gaps;
    std::set<std::ptrdiff_t> leaders;
    for (const std::vector<double>& row : values) {
        const auto [least, most] = std::ranges::minmax_element(row);
        gaps.push_back(*most - *least);
        if (gaps.back() > mebibyte.real()) leaders.insert(most - row.begin());
    }
    return {median(gaps), leaders.size()};
}

void judge(RankRole& role, const Members& members, Matrix peaks, const Matrix& held) {
    std::vector<double> typical;
    for (const std::vector<double>& row : peaks) typical.push_back(typicalOf(row));
    const double tolerance = evenWithin * median(typical);

    Matrix needs = peaks;
    for (std::size_t step = 0; step < needs.size(); ++step)
        std::ranges::transform(peaks[step], held[step], needs[step].begin(), std::minus());
    const Spread working = spreadOf(needs);

    // What is held between steps shows a constant excess even where the data hides it in the peaks.
    std::vector<double> constant(members.size());
    const auto takeOut = [&](const std::vector<double>& excess) {
        for (std::size_t member = 0; member < excess.size(); ++member) {
            constant[member] += excess[member];
            for (std::vector<double>& row : peaks) row[member] -= excess[member];
        }
    };
    if (peaks.size() >= stepsToSeeAPattern) {
        takeOut(steadyExcess(held));
        takeOut(steadyExcess(peaks));
    }
    const Spread rest = spreadOf(peaks);
    const bool varies = rest.medianGap > tolerance;
    if (varies && peaks.size() < stepsToSeeAPattern) return;

    const auto [lowest, highest] = std::ranges::minmax(constant);
    const bool isConstant = highest - lowest > tolerance;
    role.constantGap = Bytes::from(highest - lowest);
    role.varyingGap = Bytes::from(rest.medianGap);
    for (std::size_t member = 0; isConstant && member < members.size(); ++member)
        if (highest - constant[member] <= tolerance / 2) role.constantlyHeavier.push_back(members[member]->rank);
    // Data changes what a step needs on top of what it starts with, and favours no rank. A leak does neither.
    if (varies && (working.medianGap <= tolerance || working.leaders < 2))
        role.imbalance = Imbalance::Unknown;
    else if (varies)
        role.imbalance = isConstant ? Imbalance::Both : Imbalance::Data;
    else
        role.imbalance = isConstant ? Imbalance::Constant : Imbalance::None;
}

} // namespace

RankRole compareWithin(const Group& group) {
    RankRole role{.name = group.name};
    for (const DeviceDigest* member : group.members) role.ranks.push_back(member->rank);
    const DeviceDigest* fullest =
        std::ranges::max(group.members, {}, [](const DeviceDigest* each) { return each->peaks.allocated; });
    role.fullest = fullest->rank;
    role.peakAllocated = fullest->peaks.allocated;

    // A rank without steps would leave none that is whole on all.
    Members members = group.members;
    std::erase_if(members, [](const DeviceDigest* each) { return each->steps.empty(); });
    if (members.size() < 2) return role;
    role.stepsAligned = numberStepsAlike(members);
    if (!role.stepsAligned) return role;

    StepTable table;
    for (std::size_t i = 0; i < members.size(); ++i)
        for (const StepSummary& step : members[i]->steps)
            table.try_emplace(step.number, members.size()).first->second[i] = &step;
    Matrix peaks;
    Matrix held;
    for (const auto& [number, row] : table) {
        role.steps.push_back(summarize(number, row, members));
        if (!role.steps.back().complete) continue;
        peaks.emplace_back();
        held.emplace_back();
        for (const StepSummary* step : row) {
            peaks.back().push_back(step->peaks.allocated.real());
            held.back().push_back(step->heldAtStart.real());
        }
    }
    if (!peaks.empty()) judge(role, members, std::move(peaks), held);
    return role;
}

} // namespace hw::ranks
