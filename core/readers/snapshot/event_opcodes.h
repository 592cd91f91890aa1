#pragma once

#include "core/readers/snapshot/opcode_template.h"

namespace hw::snapshot {

/// The fast way through a trace. It knows an event by the few ways in which Python spells one, and a stack by its
/// bytes. It stops at anything else, such as a frame that is new, which the machine then reads.
class EventOpcodes {
public:
    EventOpcodes(pickle::Builder& builder, Store& store) : m_builder(builder), m_store(store) {}

    /// As `Builder::appendFromOpcodes`.
    void read(Store::List& trace, std::string_view& bytes);

private:
    struct KnownStack {
        std::string_view bytes; ///< empty if it is not known
        Value value;
    };

    struct Guess {
        KnownStack stack;
        std::array<std::uint8_t, 2> templates{};
    };

    /// An event as far as it has been read.
    struct Draft {
        std::int64_t address = 0;
        std::int64_t size = 0;
        std::int64_t stream = 0;
        std::int64_t time = 0;
        Value stack;
    };

    // Each takes what it knows off the bytes, or else fails.
    bool readEvent(std::string_view& bytes, Value id, Event& event);
    bool readStretch(const OpcodeTemplate& opcodes, std::size_t firstSlot, std::string_view& bytes, Draft& draft);
    bool readStack(std::string_view& bytes, Value& stack);
    bool decodeStack(std::string_view& bytes, Value& stack);

    const OpcodeTemplate* templateOf(std::string_view bytes, bool startsEvent);
    const OpcodeTemplate* findTemplate(std::string_view bytes, bool startsEvent);
    const OpcodeTemplate* learn(std::string_view bytes, bool startsEvent);
    KnownStack findStack(std::string_view bytes);

    pickle::Builder& m_builder;
    Store& m_store;
    /// Of the stretches that follow a stack, and of those that start an event.
    std::array<std::vector<OpcodeTemplate>, 2> m_templates;

    Store::List m_frames;
    std::deque<std::string> m_stackBytes;
    absl::flat_hash_map<std::string_view, Value> m_stacksByBytes;
    std::size_t m_rememberedBytes = 0;
    /// Training repeats itself, so the last few events tell the next. By a hash of those.
    std::vector<Guess> m_guesses;
    std::size_t m_lastEvents = 0;
    std::array<Event, 256> m_batch;
};

} // namespace hw::snapshot
