#pragma once

#include "core/model/stated_facts.h"
#include "core/readers/pickle/builder.h"
#include "core/readers/snapshot/parts.h"
#include "core/readers/snapshot/record.h"

#include <absl/container/flat_hash_map.h>
#include <deque>

namespace hw::snapshot {

using pickle::Value;

/// Turns each finished dict and list of a snapshot into rows, told by its content alone.
class Store {
public:
    /// A list being filled. Events go straight into columns; frames and other values wait for its end.
    struct List {
        std::vector<FrameId> frames;
        std::vector<Value> values;
        std::optional<std::size_t> trace;

        void clear() {
            frames.clear();
            values.clear();
            trace.reset();
        }
    };

    explicit Store(const pickle::Builder& numbers) : m_numbers(numbers) {}

    Value intern(std::string_view text);
    [[nodiscard]] Key keyOf(Value text) const { return m_meanings[text.payload()].key; }
    [[nodiscard]] std::optional<Action> actionOf(Value name) const;
    static StackId stackOf(Value value) { return value.is(stackKind) ? idAt<StackId>(value.payload()) : emptyStack; }
    StreamId streamOf(std::int64_t handle) { return handle == 0 ? StreamId{} : otherStream(handle); }
    void setField(Record& record, Value key, Value value) const;

    static bool isFrame(Value value) { return value.is(frameKind); }
    static bool isEvent(const Record& record) { return record.has(Key::Action); }
    Value addEvent(List& list, const Record& record);
    /// The value that the list's next event will have. Those after it count on from there.
    Value nextEventOf(List& list);
    void addEvents(List& list, std::span<const Event> events);
    void add(List& list, Value item);

    Value finish(const Record& record);
    Value finish(const List& list);

    /// Throws BadInput if the root is no snapshot. The parts refer to this store's strings.
    Parts takeParts(Value root, Cut cut);

private:
    static constexpr Value::Kind frameKind = Value::ownKind(0);
    static constexpr Value::Kind stackKind = Value::ownKind(1);
    static constexpr Value::Kind eventKind = Value::ownKind(2);
    static constexpr Value::Kind traceKind = Value::ownKind(3);
    static constexpr Value::Kind listKind = Value::ownKind(4);
    static constexpr Value::Kind blockKind = Value::ownKind(5);
    static constexpr Value::Kind segmentKind = Value::ownKind(6);
    static constexpr Value::Kind annotationKind = Value::ownKind(7);
    static constexpr Value::Kind recordKind = Value::ownKind(8);
    static constexpr Value::Kind tensorKind = Value::ownKind(9);

    /// What a string means as a key or an action, looked up once.
    struct Meaning {
        Key key = Key::Unknown;
        std::optional<Action> action;
        std::uint32_t number = 0;
    };

    [[nodiscard]] std::string_view textOf(Value value) const;
    [[nodiscard]] Bytes sizeOf(Value value) const;
    [[nodiscard]] Address addressOf(Value value) const;
    [[nodiscard]] Time timeOf(Value value) const;
    [[nodiscard]] std::span<const Value> itemsOf(Value list) const;
    [[nodiscard]] const Record& recordOf(Value value) const;
    [[nodiscard]] AllocatorSettings settingsOf(const Record& record, std::vector<std::string>& unknown) const;
    StreamId streamOf(Value value) { return streamOf(m_numbers.integerOf(value).value_or(0)); }
    StreamId otherStream(std::int64_t handle);
    Value addEvent(List& list, const Event& event);
    std::vector<Value> takeItems(Value list);

    [[nodiscard]] PoolId poolOf(Value pair) const;
    /// The frames in the text of a Python traceback, which runs outermost first, put before `frames`.
    void addTraceback(std::string_view text, std::vector<FrameId>& frames);
    EventNote noteOf(const Record& event);
    Value finishTensor(const Record& record);
    void takeNames(const Record& names, Parts& parts);
    std::shared_ptr<const StatedFacts> takeFacts(const Record& facts);
    StatedCall takeCall(const Record& pass);
    StatedLines takeLines(Value list);

    Value finishFrame(const Record& record);
    Value finishBlock(const Record& record);
    Value finishSegment(const Record& record);

    const pickle::Builder& m_numbers;
    std::deque<std::string> m_texts;
    std::vector<Meaning> m_meanings;
    absl::flat_hash_map<std::string_view, std::size_t> m_textIndexes;
    std::map<std::int64_t, StreamId> m_streams{{0, StreamId{}}};
    std::shared_ptr<Stacks> m_stacks = std::make_shared<Stacks>();
    std::map<std::tuple<std::uint64_t, std::uint64_t, std::int64_t>, FrameId> m_framesByFields;
    std::vector<Events> m_traces;
    std::vector<std::vector<Value>> m_lists;
    std::vector<BlockPart> m_blocks;
    std::vector<SegmentPart> m_segments;
    std::vector<AnnotationEdge> m_annotations;
    std::vector<Record> m_records;
    std::vector<TensorPart> m_tensors;
    /// For a line of generated code, the model's own frames.
    std::map<FrameId, std::vector<FrameId>> m_originals;
    std::size_t m_skipped = 0;
};

} // namespace hw::snapshot
