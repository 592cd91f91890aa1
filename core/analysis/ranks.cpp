#include "core/analysis/ranks.h"

#include "core/analysis/ranks/parts.h"

namespace hw {
namespace {

using ranks::Members;

Members ownCards(const std::vector<DeviceDigest>& devices) {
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
        return device == nullptr || (device->numberedByLog && !device->numbersAmbiguous) ? each->step : std::nullopt;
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

void addStraySegments(std::vector<SharedCard>& cards, const std::vector<DeviceDigest>& devices, const Members& own) {
    std::map<int, int> cardOfRank;
    for (const DeviceDigest* member : own) cardOfRank[member->rank] = member->device;
    std::set<int> owned;
    for (const DeviceDigest* member : own) owned.insert(member->device);

    std::map<int, SharedCard> byCard;
    for (const DeviceDigest& device : devices) {
        if (device.device == cardOfRank[device.rank] || device.rankInferred || device.peaks.reserved == Bytes())
            continue;
        SharedCard& card = byCard[device.device];
        card.device = device.device;
        card.ranks.push_back(device.rank);
        card.processes = card.ranks.size();
        card.largest = std::max(card.largest, device.peaks.reserved);
    }
    // A second card that only one rank uses is that rank's.
    for (auto& [number, card] : byCard)
        if (owned.contains(number) || card.ranks.size() > 1) cards.push_back(std::move(card));
}

void addSameNumber(std::vector<SharedCard>& cards, const Members& own, std::optional<Bytes> capacity) {
    SharedCard card{SharedCard::Sign::SameNumber, own.front()->device, {}, own.size()};
    double together = 0;
    for (const DeviceDigest* member : own) {
        if (member->device != card.device) return;
        card.ranks.push_back(member->rank);
        card.largest = std::max(card.largest, member->peaks.reserved);
        together += member->finalReserved.real();
    }
    if (!capacity || together <= capacity->real()) cards.push_back(std::move(card));
}

void addContexts(std::vector<SharedCard>& cards, const std::vector<Failure>& failures) {
    constexpr Bytes smallestContext = mebibyte * 200;
    constexpr Bytes largestContext = mebibyte * 1280;
    std::map<std::optional<int>, SharedCard> byCard;
    for (const Failure& failure : failures) {
        SharedCard card{SharedCard::Sign::Contexts, failure.device};
        for (const Bytes size : failure.figures.listedProcesses) {
            if (size < smallestContext || size > largestContext) continue;
            ++card.processes;
            card.largest = std::max(card.largest, size);
        }
        if (card.processes > 1) byCard[failure.device] = std::move(card);
    }
    for (auto& [number, card] : byCard) cards.push_back(std::move(card));
}

} // namespace

Ranks ranksOf(const Analysis& analysis) {
    Ranks result;
    result.firstFailure = firstFailureOf(analysis);
    Members own = ownCards(analysis.devices);
    addStraySegments(result.sharedCards, analysis.devices, own);
    if (own.size() > 1) addSameNumber(result.sharedCards, own, analysis.budget.capacity);
    addContexts(result.sharedCards, analysis.failures);

    std::erase_if(own, [](const DeviceDigest* member) { return !member->has.totals; });
    if (own.size() > 1)
        for (const ranks::Group& group : ranks::groupByRole(own)) result.roles.push_back(ranks::compareWithin(group));
    result.findings = ranks::describe(result, analysis);
    return result;
}

} // namespace hw
