#include "core/analysis/digest/digest.h"

#include <algorithm>

namespace hw {
namespace {

/// Where no log numbers them, the later steps and their failures go on counting.
void appendSteps(DeviceDigest& device, DeviceDigest& later) {
    std::vector<StepSummary>& steps = device.steps;
    // A later dump of the same process repeats what its ring still holds.
    std::erase_if(later.steps, [&](const StepSummary& step) {
        return step.events.first == startOfRecording && step.start && step.start <= device.end;
    });
    if (later.steps.empty()) return;
    const StepSummary& first = later.steps.front();
    const auto repeated =
        std::ranges::find_if(steps, [&](const StepSummary& step) { return first.start && step.start >= first.start; });
    if (!later.numbering.isLogs() && !steps.empty() && first.number <= steps.front().number) {
        const StepNumber shift = (repeated == steps.end() ? steps.back().number + 1 : repeated->number) - first.number;
        for (StepSummary& step : later.steps) step.number += shift;
        for (TracedFailure& failure : later.failures)
            if (failure.step) *failure.step += shift;
    }
    steps.erase(repeated, steps.end());
    steps.insert(steps.end(), later.steps.begin(), later.steps.end());
}

/// The recorder dumps at a failure before it can know that the pass will go on. The next dump then opens with a smaller
/// request at the same site, and the same memory in use. If its ring has lost that, the halving that led up to the
/// failure shows a search.
bool goesOnAfterFailure(const DeviceDigest& device, const DeviceDigest& later) {
    if (device.failures.empty() || !later.opening || device.failures.back().time < device.end) return false;
    const TracedFailure& last = device.failures.back();
    if (last.phase != Phase::Forward && last.phase != Phase::Backward) return false;
    return (later.opening->site == last.site && later.opening->requested < last.requested &&
            later.opening->allocated == last.state.allocated) ||
           (!device.caught.empty() && device.caught.back().requested / 2 == last.requested);
}

void takeLastFailureAsCaught(DeviceDigest& device, DeviceDigest& later) {
    device.caught.push_back({device.failures.back().requested, device.failures.back().deviceFree});
    device.failures.pop_back();
    if (device.steps.empty() || later.steps.empty()) return;
    if (later.steps.front().events.first == startOfRecording) {
        later.steps.front().peaks.raiseTo(device.steps.back().peaks);
        device.steps.pop_back();
    } else {
        device.steps.back().failedAt.reset();
    }
}

} // namespace

const StepSummary* DeviceDigest::findStep(std::optional<StepNumber> number) const {
    const auto found =
        std::find_if(steps.rbegin(), steps.rend(), [&](const StepSummary& step) { return step.number == number; });
    return found == steps.rend() ? nullptr : &*found;
}

std::optional<Bytes> DeviceDigest::finalGrowthPerStep() const {
    const std::size_t looked = threshold::stepsToSeeALeak.count() - 1;
    if (steps.size() <= looked + 1) return std::nullopt;
    for (std::size_t i = steps.size() - looked; i < steps.size(); ++i)
        if (steps[i].heldAtStart <= steps[i - 1].heldAtStart) return std::nullopt;
    const Bytes growth =
        (steps.back().heldAtStart - steps[steps.size() - looked - 1].heldAtStart) / static_cast<std::int64_t>(looked);
    return growth >= threshold::leastKept.bytes() ? std::optional(growth) : std::nullopt;
}

const TracedFailure* DeviceDigest::decidingFailure() const {
    if (failures.empty()) return nullptr;
    const TracedFailure& last = failures.back();
    const StepSummary* step = findStep(last.step);
    const auto first = std::ranges::find_if(failures, [&](const TracedFailure& each) {
        return step != nullptr && step->failedAt &&
               each.state.moment == Moment{last.state.moment.recording, *step->failedAt};
    });
    return first == failures.end() ? &last : &*first;
}

bool DeviceDigest::limitsLengths() const {
    const TracedFailure* failure = decidingFailure();
    return has.end && !growthPerStep() &&
           (failure == nullptr ||
            (failure->trials && failure->trials->reproduced && failure->trials->ending == Ending::Modelled));
}

void DeviceDigest::append(DeviceDigest later) {
    const bool goesOn = goesOnAfterFailure(*this, later);
    if (goesOn) takeLastFailureAsCaught(*this, later);
    appendSteps(*this, later);
    if (!later.failures.empty() || (failures.empty() && (goesOn || later.peaks.allocated >= peaks.allocated))) {
        sites = std::move(later.sites);
        if (later.model) model = std::move(later.model);
        if (later.remedies) remedies = std::move(later.remedies);
    }
    std::erase_if(failures, [&](const TracedFailure& known) {
        return known.time && std::ranges::any_of(later.failures,
                                                 [&](const TracedFailure& again) { return again.time == known.time; });
    });
    failures.insert(failures.end(), later.failures.begin(), later.failures.end());
    if (later.caught.size() < caught.size() || later.startsLate)
        later.caught.insert(later.caught.begin(), caught.begin(), caught.end());
    caught = std::move(later.caught);
    if (later.graphPools) graphPools = later.graphPools;
    siteSummary.append(std::move(later.siteSummary), later.peaks.allocated >= peaks.allocated);
    if (later.peaks.allocated >= peaks.allocated) atPeak = later.atPeak;
    peaks.raiseTo(later.peaks);
    recordings.insert(recordings.end(), later.recordings.begin(), later.recordings.end());
    if (later.events > events) has = later.has;
    events += later.events;
    end = std::max(end, later.end);
    capacity = std::max(capacity, later.capacity);
    hasSleepingPools = hasSleepingPools || later.hasSleepingPools;
    hasTrials = hasTrials || later.hasTrials;
    finalAllocated = later.finalAllocated;
    finalReserved = later.finalReserved;
    if (later.leak) leak = later.leak;
    if (later.shape.scalePerToken) shape = later.shape;

    if (!later.settingTrials.empty()) settingTrials = later.settingTrials;
    const bool ambiguous = numbering.ambiguous || later.numbering.ambiguous;
    if (stepsFoundBy == StepEvidence::None || (!numbering.isLogs() && later.numbering.isLogs()))
        numbering = later.numbering;
    numbering.ambiguous = ambiguous;
    if (stepsFoundBy == StepEvidence::None) stepsFoundBy = later.stepsFoundBy;
}

} // namespace hw
