#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace hw {

/// An event, and the moment just after it. Event 0 stands for the state in which a recording starts.
enum class EventId : std::uint32_t {};
enum class AllocId : std::uint32_t {};
enum class FrameId : std::uint32_t {};
enum class StackId : std::uint32_t {};
enum class StreamId : std::uint16_t {};
/// Any but the default pool is private: a CUDA graph's, or a `MemPool`.
enum class PoolId : std::uint32_t {};
/// One device's part of one file, within a run.
enum class RecordingId : std::uint32_t {};

constexpr EventId startOfRecording{0};
constexpr EventId never{std::numeric_limits<std::uint32_t>::max()};
constexpr AllocId noAllocation{std::numeric_limits<std::uint32_t>::max()};
constexpr StackId emptyStack{0};
constexpr PoolId defaultPool{0};

/// A point in one of a run's recordings.
struct Moment {
    RecordingId recording{};
    EventId event{};

    bool operator==(const Moment&) const = default;
};

template <class Id> constexpr std::size_t indexOf(Id id) { return static_cast<std::size_t>(id); }
template <class Id> constexpr Id idAt(std::size_t index) { return static_cast<Id>(index); }
template <class Id> constexpr Id after(Id id) { return idAt<Id>(indexOf(id) + 1); }
template <class Id> constexpr Id before(Id id) { return idAt<Id>(indexOf(id) - 1); }

/// The ids from `first` up to, and without, `limit`.
template <class Id> struct IdRange {
    Id first{};
    Id limit{};

    struct Iterator {
        Id id;
        Id operator*() const { return id; }
        void operator++() { id = after(id); }
        bool operator!=(const Iterator& other) const { return id < other.id; }
    };
    [[nodiscard]] Iterator begin() const { return {first}; }
    [[nodiscard]] Iterator end() const { return {limit}; }
    [[nodiscard]] Id last() const { return before(limit); }
    [[nodiscard]] bool empty() const { return limit <= first; }
    [[nodiscard]] std::size_t size() const { return empty() ? 0 : indexOf(limit) - indexOf(first); }
    [[nodiscard]] bool contains(Id id) const { return first <= id && id < limit; }
    bool operator==(const IdRange&) const = default;
};

/// The range in so many pieces of about one size.
template <class Id> std::vector<IdRange<Id>> partsOf(IdRange<Id> range, std::size_t count) {
    const auto edge = [&](std::size_t part) { return idAt<Id>(indexOf(range.first) + range.size() * part / count); };
    std::vector<IdRange<Id>> parts(count);
    for (std::size_t part = 0; part < count; ++part) parts[part] = {edge(part), edge(part + 1)};
    return parts;
}

using EventRange = IdRange<EventId>;
using AllocRange = IdRange<AllocId>;

/// Values that only one kind of id can look up.
template <class Id, class T> struct Column {
    std::vector<T> values;

    const T& operator[](Id id) const { return values[indexOf(id)]; }
    T& operator[](Id id) { return values[indexOf(id)]; }
    [[nodiscard]] std::size_t size() const { return values.size(); }
    [[nodiscard]] IdRange<Id> ids() const { return {Id{}, idAt<Id>(values.size())}; }
    Id add(T value) {
        values.push_back(std::move(value));
        return idAt<Id>(values.size() - 1);
    }
};

} // namespace hw
