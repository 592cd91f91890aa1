#include "core/analysis/diagnosis/risk/polls.h"

#include "core/analysis/diagnosis/risk/memory_trend.h"

#include <algorithm>

namespace hw {
namespace {

using Poll = PolledDevice::Poll;

std::span<const Poll> latestOf(const PolledDevice& device) {
    return std::span(device.polls).last(std::min(stepsOfTrend, device.polls.size()));
}

/// By the polls' order. They count PyTorch's cache, which grows in a few jumps and then stays, so a rise must go on.
std::optional<Rise> riseOf(const PolledDevice& device) {
    StepSeries used;
    for (const Poll& poll : latestOf(device)) used.add(std::ssize(used.steps), poll.used.real());
    if (used.steps.size() < threshold::stepsToSeeATail || lateChangesIn(used) < threshold::risesOfRunningPeak)
        return std::nullopt;
    const std::optional<Rise> rise = steadyRiseIn(used);
    return rise && rise->total() >= rise->level * threshold::significantShare ? rise : std::nullopt;
}

std::optional<double> secondsPerPoll(const PolledDevice& device) {
    std::vector<double> gaps;
    const std::span<const Poll> polls = latestOf(device);
    for (std::size_t i = 1; i < polls.size(); ++i)
        if (polls[i - 1].time && polls[i].time > polls[i - 1].time)
            gaps.push_back(std::chrono::duration<double>(*polls[i].time).count() -
                           std::chrono::duration<double>(*polls[i - 1].time).count());
    return exactMedian(gaps);
}

} // namespace

void addPolledUse(const RunFacts& facts, Explanation& explanation) {
    const auto fullest =
        std::ranges::max_element(facts.polledDevices, {}, [](const auto& entry) { return entry.second.peak(); });
    if (fullest == facts.polledDevices.end() || fullest->second.polls.size() < 2) return;
    const std::optional<Rise> rise = riseOf(fullest->second);
    explanation.add(EvidenceKind::PolledUse, {{"used", fullest->second.peak()},
                                              {"capacity", fullest->second.capacity},
                                              {"device", fullest->first},
                                              {"rose", rise ? Bytes::from(rise->total()) : std::nullopt}});
}

std::optional<Risk> riskByPolls(const Analysis& analysis, Explanation& health) {
    std::optional<Risk> risk;
    double soonest = 0; // in polls
    for (const auto& [index, device] : analysis.facts.polledDevices) {
        const std::optional<Bytes> capacity = device.capacity ? device.capacity : analysis.logged.capacity;
        if (!capacity || device.polls.size() < threshold::stepsToSeeALeak) continue;
        if (!risk) risk = Risk{.available = *capacity, .lastStep = analysis.lastStep().value_or(0), .byPolls = true};
        const std::optional<Rise> rise = riseOf(device);
        if (!rise || analysis.hasEnded()) continue;
        const double left = std::max(0.0, capacity->real() - rise->level) / rise->slope;
        if (left > (rise->now - rise->since) * threshold::horizonOfLeak || (risk->atRisk && left >= soonest)) continue;
        soonest = left;
        *risk = {
            .atRisk = true, .available = *capacity, .lastStep = risk->lastStep, .cause = cause::leak, .byPolls = true};
        // A request fails before the GPU is quite full, and the cache that is given back then may last a while.
        constexpr double early = 0.7;
        constexpr double late = 1.5;
        if (const std::optional<double> pace = secondsPerPoll(device)) {
            risk->earliestSeconds = *pace * left * early;
            risk->latestSeconds = *pace * std::max(1.0, left) * late;
        }
        health.reason = {ReasonKind::GpuFillsUp,
                         {{"device", index},
                          {"rose", Bytes::from(rise->total())},
                          {"used", device.polls.back().used},
                          {"capacity", capacity}}};
    }
    if (!risk || !risk->atRisk) return risk;
    if (std::ranges::count(health.doubts, DoubtKind::FromPolls, &Doubt::kind) == 0) health.add(DoubtKind::FromPolls);
    health.add(DoubtKind::LengthsWouldLookTheSame);
    health.advice.insert(health.advice.begin(), {{AdviceKind::RecordLeak}, {AdviceKind::FindKeeper}});
    return risk;
}

} // namespace hw
