#include "core/readers/profiler/profile.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace hw::profiler {
namespace {

/// Gives the scopes that enclose a moment on a thread. Moments must be asked for in order.
class ScopeSweep {
public:
    explicit ScopeSweep(Profile& profile) : m_scopes(profile.scopes), m_stacks(*profile.stacks) {}

    StackId stackAt(ThreadId thread, double time) {
        for (; m_next < m_scopes.size() && m_scopes[m_next].start <= time; ++m_next) {
            const Profile::Scope& scope = m_scopes[m_next];
            if (scope.end < time) continue;
            constexpr std::size_t deepest = 500;
            if (closeEnded(scope.thread, time).size() < deepest) m_open[scope.thread].push_back(&scope);
        }
        m_frames.clear();
        for (const Profile::Scope* scope : closeEnded(thread, time)) m_frames.push_back(scope->frame);
        std::ranges::reverse(m_frames);
        return m_stacks.intern(m_frames);
    }

private:
    std::vector<const Profile::Scope*>& closeEnded(ThreadId thread, double time) {
        std::vector<const Profile::Scope*>& open = m_open[thread];
        std::erase_if(open, [time](const Profile::Scope* scope) { return scope->end < time; });
        return open;
    }

    const std::vector<Profile::Scope>& m_scopes;
    Stacks& m_stacks;
    std::size_t m_next = 0;
    std::map<ThreadId, std::vector<const Profile::Scope*>> m_open;
    std::vector<FrameId> m_frames;
};

/// Old profiles have no addresses. A free is then taken for the latest block of its size.
class AddressInventor {
public:
    Address addressOf(const Profile::MemoryEvent& event) {
        if (event.address) return *event.address;
        std::vector<Address>& live = m_liveBySize[std::max(event.bytes, Bytes() - event.bytes)];
        if (event.bytes > Bytes()) return live.emplace_back(fresh());
        if (live.empty()) return fresh();
        const Address address = live.back();
        live.pop_back();
        return address;
    }
    /// No real block has an odd address.
    Address fresh() { return Address{m_last += 2}; }

private:
    std::map<Bytes, std::vector<Address>> m_liveBySize;
    std::uint64_t m_last = 1;
};

/// What was allocated before the profile began and stayed so becomes one block, so that all bytes have an owner.
void addOlderBytes(Recording& recording, Address address) {
    const Events& events = recording.events;
    Bytes older = recording.statedAllocated.front();
    std::unordered_map<Address, bool> seen;
    for (const EventId id : events.ids())
        if (events.action[id] == Action::Alloc || events.action[id] == Action::FreeCompleted)
            if (seen.try_emplace(events.address[id]).second && events.action[id] != Action::Alloc)
                older -= events.size[id];
    if (older > Bytes()) recording.finalBlocks.push_back({address, older, older});
}

class Converter {
public:
    Converter(Profile& profile, std::vector<Warning>& warnings) : m_profile(profile), m_warnings(warnings) {}

    [[nodiscard]] Time timeOf(double microseconds) const {
        return m_profile.base + Time(std::llround(std::floor(microseconds)));
    }

    Recording convert(int device, std::vector<Profile::MemoryEvent>& events) {
        std::ranges::stable_sort(events, {}, &Profile::MemoryEvent::time); // the file groups them by thread
        Recording recording;
        recording.device = device;
        recording.rank = m_profile.rank;
        if (m_profile.capacities.contains(device)) recording.capacity = m_profile.capacities[device];
        recording.stacks = m_profile.stacks;
        recording.has = {.times = true,
                         .stacks = !m_profile.scopes.empty(),
                         .pythonStacks = false,
                         .segments = false,
                         .requestedSizes = false,
                         .totals = std::ranges::all_of(events, [](const Profile::MemoryEvent& event) {
                             return event.totalAllocated.has_value();
                         })};

        ScopeSweep scopes(m_profile);
        AddressInventor addresses;
        for (const Profile::MemoryEvent& event : events) {
            const bool frees = event.bytes < Bytes();
            recording.events.add({.action = event.failed ? Action::OutOfMemory
                                            : frees      ? Action::FreeCompleted
                                                         : Action::Alloc,
                                  .address = event.failed ? Address{} : addresses.addressOf(event),
                                  .size = frees ? Bytes() - event.bytes : event.bytes,
                                  .time = timeOf(event.time),
                                  .stack = scopes.stackAt(event.thread, event.time)});
        }
        if (recording.has.totals) {
            addTotals(recording, events);
            addOlderBytes(recording, addresses.fresh());
        } else {
            m_warnings.push_back({WarningKind::ProfileWithoutTotals, {}});
        }
        return recording;
    }

private:
    void addTotals(Recording& recording, const std::vector<Profile::MemoryEvent>& events) {
        const auto changeOf = [](const Profile::MemoryEvent& event) { return event.failed ? Bytes() : event.bytes; };
        recording.statedAllocated = {std::max(Bytes(), *events.front().totalAllocated - changeOf(events.front()))};
        recording.statedReserved = {events.front().totalReserved};
        std::size_t gaps = 0;
        for (const Profile::MemoryEvent& event : events) {
            if (recording.statedAllocated.back() + changeOf(event) != event.totalAllocated) ++gaps;
            recording.statedAllocated.push_back(*event.totalAllocated);
            recording.statedReserved.push_back(event.totalReserved);
        }
        if (gaps > 0) m_warnings.push_back({WarningKind::ProfileWithGaps, {{"count", gaps}}});
    }

    Profile& m_profile;
    std::vector<Warning>& m_warnings;
};

} // namespace

std::vector<Recording> recordingsOf(Profile profile, std::vector<Warning>& warnings) {
    const auto outerFirst = [](const auto& scope) { return std::pair(scope.start, -scope.end); };
    std::ranges::stable_sort(profile.scopes, {}, outerFirst);
    std::ranges::stable_sort(profile.annotations, {}, outerFirst);
    Converter converter(profile, warnings);
    const auto annotations = std::make_shared<std::vector<Annotation>>();
    for (Profile::NamedScope& scope : profile.annotations)
        annotations->push_back({std::move(scope.name), converter.timeOf(scope.start), converter.timeOf(scope.end)});

    std::vector<Recording> recordings;
    for (auto& [device, events] : profile.devices) {
        recordings.push_back(converter.convert(device, events));
        recordings.back().annotations = annotations;
    }
    return recordings;
}

} // namespace hw::profiler
