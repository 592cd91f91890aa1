#include "core/analysis/whatif/what_if_machine.h"

#include "core/analysis/advice/advice.h"
#include "core/analysis/cards.h"
#include "core/io/text.h"
#include "core/model/allocator_conf.h"
#include "core/model/format.h"

#include <fmt/core.h>

namespace hw {
namespace {

std::optional<Bytes> cardOf(const Analysis& analysis, const DeviceDigest& device) {
    for (const Failure& failure : analysis.failures)
        if (failure.figures.capacity) return failure.figures.capacity;
    return device.capacity ? device.capacity : analysis.logged.capacity;
}

} // namespace

Machine recordedMachine(const Analysis& analysis, const DeviceDigest& device) {
    if (!device.failures.empty() && device.failures.back().trials) return device.failures.back().trials->machine;
    Machine machine{device.outline.settings, roomOf(analysis, &device), std::nullopt, cardOf(analysis, device)};
    // Another rank's failure tells the card, but this one has shown what it could hold.
    if (machine.room) machine.room = std::max(*machine.room, device.peaks.reserved);
    if (const std::optional<Bytes> card = cardOf(analysis, device); card && machine.settings.fraction < 1)
        machine.cap = Bytes::from(card->real() * machine.settings.fraction);
    return machine;
}

Machine machineFor(const Analysis& analysis, const DeviceDigest& device, const WhatIf& change,
                   std::vector<std::string>& notes) {
    const Machine recorded = recordedMachine(analysis, device);
    const std::optional<Bytes> recordedCard = cardOf(analysis, device);
    const bool knowsOutside =
        recordedCard &&
        std::ranges::any_of(analysis.failures, [](const Failure& each) { return each.usable().has_value(); }) &&
        recorded.room;
    const Bytes outside = knowsOutside ? std::max(Bytes(), *recordedCard - *recorded.room) : assumedOutsideAllocator;
    Machine machine = recorded;
    if (change.room) machine = {recorded.settings, change.room, recorded.cap, *change.room + outside};
    if (change.card) {
        machine.card = change.card;
        machine.room = std::max(Bytes(), *change.card - outside);
        if (machine.cap && recordedCard > Bytes())
            machine.cap = Bytes::from(*machine.cap / *recordedCard * change.card->real());
    }
    if (change.card || (!change.room && machine.room && recordedCard && !knowsOutside))
        notes.push_back(fmt::format("{} of the card is {} outside the allocator{}.", formatBytes(outside),
                                    knowsOutside ? "left to what lay" : "assumed to lie",
                                    knowsOutside ? " at the failure, other processes included"
                                                 : "; --capacity sets the room itself"));
    else if (!change.room && machine.room && !recordedCard && analysis.failures.empty())
        notes.emplace_back("The room is inferred from the run's retries, as the most that it reserved.");

    if (change.conf) machine.settings = reconfigured(recorded.settings, *change.conf);
    if (contains(change.conf.value_or(""), "per_process_memory_fraction") ||
        (recorded.settings.fraction < 1 && machine.card)) {
        const std::optional<Bytes> card = machine.card;
        if (!card && machine.settings.fraction < 1)
            throw BadInput("a memory fraction needs the card's size: add --card");
        machine.cap =
            machine.settings.fraction < 1 ? Bytes::from(card->real() * machine.settings.fraction) : std::nullopt;
    } else if (machine.cap) {
        notes.push_back(fmt::format(
            "The run's memory fraction still limits it to {}; --conf per_process_memory_fraction:1 lifts that.",
            formatBytes(*machine.cap)));
    }
    if (machine.settings.collectionThreshold > 0 && !machine.cap)
        notes.emplace_back("garbage_collection_threshold does nothing without a memory fraction below 1.");
    if (const std::string caveat = expandableCaveat(analysis);
        machine.settings.expandableSegments && !recorded.settings.expandableSegments && !caveat.empty())
        notes.push_back("About expandable_segments: " + caveat);
    return machine;
}

} // namespace hw
