#pragma once

#include "core/model/category.h"
#include "core/model/packed_column.h"
#include "core/model/stacks.h"
#include "core/model/units.h"

#include <array>
#include <memory>
#include <span>

namespace hw {

enum class Action : std::uint8_t {
    Marker, ///< changes nothing
    Alloc,
    FreeRequested,
    FreeCompleted,
    SegmentAlloc,
    SegmentFree,
    SegmentMap,
    SegmentUnmap,
    OutOfMemory,
    CaughtOutOfMemory, ///< after which the same pass went on; a history tells it from the others
};

constexpr bool concernsBlock(Action action) { return action >= Action::Alloc && action <= Action::FreeCompleted; }
constexpr bool grows(Action action) { return action == Action::SegmentAlloc || action == Action::SegmentMap; }
constexpr bool shrinks(Action action) { return action == Action::SegmentFree || action == Action::SegmentUnmap; }

struct Event {
    Action action = Action::Marker;
    Address address{}; ///< of an OutOfMemory event: the driver's free bytes
    Bytes size;
    Time time{};
    StackId stack = emptyStack;
    StreamId stream{};
};

/// What newer versions of PyTorch say of some events.
struct EventNote {
    std::string label; ///< from `_set_memory_metadata`
    PoolId pool = defaultPool;
    StackId forwardStack = emptyStack; ///< of the call whose gradient is being computed, in anomaly mode

    bool operator==(const EventNote&) const = default;
};

/// One row an event, in the order in which they happened.
class Events {
public:
    Column<EventId, Action> action;
    PackedColumn<EventId, Address> address;
    PackedColumn<EventId, Bytes> size;
    /// Never falls, whatever the clock did. The start of the recording has the time of the first event.
    PackedColumn<EventId, Time> time;
    PackedColumn<EventId, StackId> stack;
    PackedColumn<EventId, StreamId> stream;

    std::vector<std::pair<EventRange, EventNote>> notes; ///< in order

    Events() { addRows(std::array{Event()}); }

    void add(std::span<const Event> events);
    EventId add(const Event& event) { return add({&event, 1}), ids().last(); }
    /// For the last event.
    void addNote(EventNote note);
    [[nodiscard]] const EventNote& noteOf(EventId id) const;
    [[nodiscard]] Event at(EventId id) const;
    [[nodiscard]] EventRange ids() const { return action.ids(); }
    [[nodiscard]] std::size_t recordedCount() const { return action.size() - 1; }

    /// Those that are no block's: segments' events, failures and markers.
    [[nodiscard]] std::span<const EventId> rareIn(EventRange range) const;
    [[nodiscard]] std::vector<EventId> failures() const;
    /// The first event at or after a time, or the limit of the ids.
    [[nodiscard]] EventId firstFrom(Time moment) const;

private:
    void addRows(std::span<const Event> events);

    std::vector<EventId> m_rare;
    Time m_latest{};
};

/// A block in use when the snapshot was taken.
struct LiveBlock {
    Address address{};
    Bytes size;
    Bytes requested;
    bool pendingFree = false;
    StackId stack = emptyStack;
};

/// One allocation from the driver, or one mapped stretch of an expandable segment.
struct Segment {
    Address address{};
    Bytes size;
    StreamId stream{};
    bool small = false;
    bool expandable = false;

    PoolId pool = defaultPool;

    [[nodiscard]] Address end() const { return address + size; }
    [[nodiscard]] bool isPrivate() const { return pool != defaultPool; }
};

/// A `record_function` scope. An edge is missing if it fell outside the recording.
struct Annotation {
    std::string name;
    std::optional<Time> start;
    std::optional<Time> end;
};

/// A tensor that was in use when Highwater's recorder took the snapshot.
struct NamedTensor {
    Address address{}; ///< of its storage
    Bytes size;
    Category category = Category::Unknown;
    bool trainable = false;
    std::string name;
    std::vector<std::int64_t> shape;
    std::string type;
};

struct AllocatorSettings {
    std::optional<Bytes> maxSplitSize;
    bool expandableSegments = false;
    /// For requests from 2^i MiB up to twice that. 0 is off.
    std::array<int, 16> roundupDivisions{};
    /// Added to each request before it is rounded, as torch_npu does.
    Bytes padding;
    /// How much larger than an oversize request its block may be.
    Bytes maxRounding = mebibyte * 20;
    /// The segment that mid-sized requests share, and a page of an expandable segment in the large pool.
    Bytes largeSegment = mebibyte * 20;
    double collectionThreshold = 0; ///< 0 is off
    /// Only as the settings string gives it: `set_per_process_memory_fraction()` leaves no mark.
    double fraction = 1;

    bool operator==(const AllocatorSettings&) const = default;
    /// Else the file does not say, and these are only the defaults.
    bool stated = false;
};

/// What a recording can tell. Analyses and views ask this, never the format.
struct Capabilities {
    bool times = false;
    bool stacks = false;
    /// Its stacks are Python's, which the backward thread lacks, rather than a profiler's scopes.
    bool pythonStacks = true;
    bool segments = true;
    /// Else its sizes are those of blocks, and what was asked for is unknown.
    bool requestedSizes = true;
    /// Else only the change since its first event is known, and nothing of the reserved bytes.
    bool totals = true;
    /// Else the file was cut off: the trace lacks its end, and any blocks from before it that it never frees.
    bool end = true;
};

struct StatedFacts;

/// What one file says about one device.
struct Recording {
    int device = 0;
    std::optional<int> rank;
    std::optional<Bytes> capacity;
    Capabilities has;
    Events events;
    std::vector<Segment> finalSegments;        ///< in address order
    std::vector<LiveBlock> finalBlocks;        ///< in address order
    std::vector<NamedTensor> tensors;          ///< in address order
    std::string layerClass;                    ///< as the recorder states it
    std::shared_ptr<const StatedFacts> stated; ///< null unless the recorder wrote the file
    /// The counters after each event, where the file states them in place of segments.
    std::vector<Bytes> statedAllocated;
    std::vector<Bytes> statedReserved;
    std::shared_ptr<const std::vector<Annotation>> annotations = std::make_shared<std::vector<Annotation>>();
    AllocatorSettings settings;
    std::shared_ptr<const Stacks> stacks = std::make_shared<Stacks>();

    [[nodiscard]] std::optional<Bytes> deviceFreeAt(EventId failure) const {
        return has.segments ? std::optional(events.address[failure] - Address{}) : std::nullopt;
    }
};

} // namespace hw
