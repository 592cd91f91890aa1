#include "core/analysis/diagnosis/ranks/ranks.h"

#include "core/analysis/diagnosis/ranks/parts.h"

namespace hw {
namespace {

using ranks::Members;

Members ownGpus(const std::vector<DeviceDigest>& devices) {
    Members members;
    for (const DeviceDigest& device : devices) {
        if (members.empty() || members.back()->rank != device.rank) members.push_back(&device);
        if (device.peaks.allocated > members.back()->peaks.allocated) members.back() = &device;
    }
    return members;
}

/// Keeps those that no other is known to precede. A measure that some failure lacks tells nothing.
template <class Earliest, class Latest>
void keepEarliest(std::vector<const Failure*>& failures, Earliest earliest, Latest latest) {
    if (!std::ranges::all_of(failures, [&](const Failure* each) { return earliest(each).has_value(); })) return;
    const auto bound = latest(std::ranges::min(failures, {}, latest));
    std::erase_if(failures, [&](const Failure* each) { return earliest(each) > bound; });
}

/// The order of the list will not do: between the logs of two ranks, it is only the order of the files.
std::optional<FirstFailure> firstFailureOf(const Analysis& analysis) {
    std::vector<const Failure*> failures;
    std::set<int> failed;
    for (const Failure& failure : analysis.failures) {
        if (!failure.rank) continue;
        failures.push_back(&failure);
        failed.insert(*failure.rank);
    }
    if (failures.empty() || !analysis.hasSeveralRanks()) return std::nullopt;
    FirstFailure first{.failedRanks = failed.size(), .othersLackRank = failures.size() < analysis.failures.size()};

    const auto step = [&](const Failure* each) {
        const DeviceDigest* device = each->digest ? &analysis.devices[*each->digest] : nullptr;
        return device == nullptr || device->numbering.isSurelyLogs() ? each->step : std::nullopt;
    };
    const auto latestStep = [](const Failure* each) { return std::max(each->step, each->latestStep); };
    const auto tracedTime = [](const Failure* each) { return each->traced ? each->traced->time : std::nullopt; };
    const auto loggedTime = [](const Failure* each) { return each->time; };
    keepEarliest(failures, step, latestStep);
    keepEarliest(failures, tracedTime, tracedTime);
    keepEarliest(failures, loggedTime, loggedTime);

    std::set<int> earliest;
    for (const Failure* failure : failures) earliest.insert(*failure->rank);
    first.ranks.assign(earliest.begin(), earliest.end());
    const std::optional<StepNumber> number = failures.front()->step;
    if (std::ranges::all_of(failures,
                            [&](const Failure* each) { return each->step == number && latestStep(each) == number; }))
        first.step = number;
    return first;
}

void addStraySegments(std::vector<SharedGpu>& gpus, const std::vector<DeviceDigest>& devices, const Members& own) {
    std::map<int, int> gpuOfRank;
    for (const DeviceDigest* member : own) gpuOfRank[member->rank] = member->device;
    std::set<int> owned;
    for (const DeviceDigest* member : own) owned.insert(member->device);

    std::map<int, SharedGpu> byGpu;
    for (const DeviceDigest& device : devices) {
        if (device.device == gpuOfRank[device.rank] || device.rankInferred || device.peaks.reserved == Bytes())
            continue;
        SharedGpu& gpu = byGpu[device.device];
        gpu.device = device.device;
        gpu.ranks.push_back(device.rank);
        gpu.processes = gpu.ranks.size();
        gpu.largest = std::max(gpu.largest, device.peaks.reserved);
    }
    // A second GPU that only one rank uses is that rank's.
    for (auto& [number, gpu] : byGpu)
        if (owned.contains(number) || gpu.ranks.size() > 1) gpus.push_back(std::move(gpu));
}

void addSameNumber(std::vector<SharedGpu>& gpus, const Members& own, std::optional<Bytes> capacity) {
    SharedGpu gpu{SharedGpu::Sign::SameNumber, own.front()->device, {}, own.size()};
    double together = 0;
    for (const DeviceDigest* member : own) {
        if (member->device != gpu.device) return;
        gpu.ranks.push_back(member->rank);
        gpu.largest = std::max(gpu.largest, member->peaks.reserved);
        together += member->finalReserved.real();
    }
    if (!capacity || together <= capacity->real()) gpus.push_back(std::move(gpu));
}

void addContexts(std::vector<SharedGpu>& gpus, const std::vector<Failure>& failures) {
    constexpr Bytes smallestContext = mebibyte * 200;
    constexpr Bytes largestContext = mebibyte * 1280;
    std::map<std::optional<int>, SharedGpu> byGpu;
    for (const Failure& failure : failures) {
        SharedGpu gpu{SharedGpu::Sign::Contexts, failure.device};
        for (const Bytes size : failure.figures.listedProcesses) {
            if (size < smallestContext || size > largestContext) continue;
            ++gpu.processes;
            gpu.largest = std::max(gpu.largest, size);
        }
        if (gpu.processes > 1) byGpu[failure.device] = std::move(gpu);
    }
    for (auto& [number, gpu] : byGpu) gpus.push_back(std::move(gpu));
}

} // namespace

Ranks ranksOf(const Analysis& analysis) {
    Ranks result;
    result.firstFailure = firstFailureOf(analysis);
    Members own = ownGpus(analysis.devices);
    addStraySegments(result.sharedGpus, analysis.devices, own);
    if (own.size() > 1) addSameNumber(result.sharedGpus, own, analysis.budget.capacity);
    addContexts(result.sharedGpus, analysis.failures);

    std::erase_if(own, [](const DeviceDigest* member) { return !member->has.totals; });
    if (own.size() > 1)
        for (const ranks::Group& group : ranks::groupByRole(own)) result.roles.push_back(ranks::compareWithin(group));
    return result;
}

} // namespace hw
