#pragma once

#include "core/readers/pickle/opcodes.h"
#include "core/readers/snapshot/store.h"

namespace hw::snapshot {

/// The fast way through a trace. It knows only the opcodes in which Python spells an event whose keys and frames it
/// has spelled before, and stops at anything else, which the machine then reads. It recognises a stack by its bytes.
class EventOpcodes {
public:
    EventOpcodes(pickle::Builder& builder, Store& store) : m_builder(builder), m_store(store) {}

    /// As `Builder::appendFromOpcodes`.
    void read(Store::List& trace, std::string_view& bytes);

private:
    class Cursor;

    // Each returns whether it knew what it met.
    bool readEvent(Cursor& cursor);
    bool readValue(Cursor& cursor, Value& value);
    bool readString(Cursor& cursor, std::size_t length, Value& value);
    bool readStack(Cursor& cursor, Value& stack);
    bool decodeStack(Cursor& cursor, Value& stack);
    bool fetch(Cursor& cursor, Value& value);
    /// Takes the opcode that stores a value in the next slot, and notes the value for when the event is whole.
    bool store(Cursor& cursor, Value value);

    pickle::Builder& m_builder;
    Store& m_store;
    Record m_record;
    std::array<Value, 16> m_stored;
    std::size_t m_storedCount = 0;
    std::pair<std::string, std::optional<Value>> m_lastString;
    Store::List m_frames;
    absl::flat_hash_map<std::string, Value> m_stacksByBytes;
    std::size_t m_rememberedBytes = 0;
};

} // namespace hw::snapshot
