#include "core/allocator/place_table.h"

#include "core/base/parallel.h"

#include <absl/container/flat_hash_map.h>
#include <algorithm>

namespace hw {
namespace {

/// An address within one part of the trace, where they are numbered as they turn up.
struct Sighting {
    Address address{};
    EventId event{};
    std::uint32_t number = 0;
};

bool comesFirst(const Sighting& a, const Sighting& b) {
    return a.address != b.address ? a.address < b.address : a.event < b.event;
}

/// Returns them in address order.
std::vector<Sighting> numberAddresses(const Events& events, EventRange part, Column<EventId, AllocId>& numberOfEvent,
                                      const Progress& progress) {
    std::vector<Sighting> sightings;
    absl::flat_hash_map<Address, std::uint32_t> numbers;
    // Most addresses come again soon, and are then found without a trip to main memory.
    constexpr unsigned recentBits = 12;
    std::vector<Sighting> recent(std::size_t{1} << recentBits);
    for (const EventId id : part) {
        progress.count(indexOf(id));
        if (!concernsBlock(events.action[id])) continue;
        const Address address = events.address[id];
        Sighting& known = recent[static_cast<std::uint64_t>(address) * 0x9E3779B97F4A7C15 >> (64 - recentBits)];
        if (known.address != address || known.event == startOfRecording) {
            const auto [entry, isNew] = numbers.try_emplace(address, static_cast<std::uint32_t>(sightings.size()));
            known = {address, id, entry->second};
            if (isNew) sightings.push_back(known);
        }
        numberOfEvent[id] = AllocId{known.number};
    }
    std::ranges::sort(sightings, {}, &Sighting::address);
    return sightings;
}

} // namespace

Place PlaceTable::of(Address address) const {
    return idAt<Place>(
        static_cast<std::size_t>(std::ranges::lower_bound(addresses.values, address) - addresses.values.begin()));
}

PlaceTable findPlaces(const Recording& recording, Column<EventId, AllocId>& placeOfEvent, const Progress& progress) {
    const Events& events = recording.events;
    const std::vector<EventRange> parts = partsOf(events.ids(), partsFor(events.ids().size()));
    std::vector<std::vector<Sighting>> ofPart(parts.size());
    forEachPart(parts.size(),
                [&](std::size_t part) { ofPart[part] = numberAddresses(events, parts[part], placeOfEvent, progress); });

    std::vector<Sighting> all;
    all.reserve(recording.finalBlocks.size());
    for (const LiveBlock& block : recording.finalBlocks) all.push_back({block.address, never});
    std::ranges::sort(all, comesFirst);
    for (const std::vector<Sighting>& sightings : ofPart) {
        const auto added = all.insert(all.end(), sightings.begin(), sightings.end());
        std::ranges::inplace_merge(all, added, comesFirst);
    }
    PlaceTable places;
    for (const Sighting& each : all) {
        if (!places.addresses.values.empty() && places.addresses.values.back() == each.address) continue;
        places.addresses.add(each.address);
        places.firstEvent.add(each.event);
    }

    forEachPart(parts.size(), [&](std::size_t part) {
        std::vector<Place> placeOfNumber(ofPart[part].size());
        Place place{};
        for (const Sighting& each : ofPart[part]) {
            while (places.addresses[place] != each.address) place = after(place);
            placeOfNumber[each.number] = place;
        }
        for (const EventId id : parts[part]) {
            progress.count(indexOf(id));
            if (concernsBlock(events.action[id]))
                placeOfEvent[id] = idAt<AllocId>(indexOf(placeOfNumber[indexOf(placeOfEvent[id])]));
        }
    });
    return places;
}

} // namespace hw
