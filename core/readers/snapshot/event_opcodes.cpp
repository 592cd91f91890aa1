#include "core/readers/snapshot/event_opcodes.h"

#include <cstring>

namespace hw::snapshot {

using pickle::Opcode;

/// It checks no bounds itself: a field is read only while `hasRoom`.
class EventOpcodes::Cursor {
public:
    explicit Cursor(std::string_view bytes) : m_next(bytes.begin()), m_end(bytes.end()) {}

    /// For so many bytes, and then for a key, a number and the opcodes around them.
    [[nodiscard]] bool hasRoom(std::size_t bytes = 0) const { return rest().size() >= bytes + 48; }
    [[nodiscard]] std::string_view rest() const { return {m_next, m_end}; }
    void skip(std::size_t bytes) { m_next += bytes; }

    bool take(Opcode opcode) {
        if (static_cast<Opcode>(*m_next) != opcode) return false;
        ++m_next;
        return true;
    }
    template <class Integer> Integer read() {
        Integer value;
        std::memcpy(&value, m_next, sizeof value);
        m_next += sizeof value;
        return value;
    }
    /// Of one to eight bytes, with a sign.
    std::int64_t readLong(std::size_t length) {
        const auto unused = static_cast<unsigned>(64 - 8 * length);
        const auto bits = read<std::uint64_t>();
        m_next -= 8 - length;
        return static_cast<std::int64_t>(bits << unused) >> unused;
    }

private:
    const char* m_next;
    const char* m_end;
};

inline bool EventOpcodes::fetch(Cursor& cursor, Value& value) {
    const std::size_t slot = cursor.take(Opcode::LongBinGet) ? cursor.read<std::uint32_t>()
                             : cursor.take(Opcode::BinGet)   ? cursor.read<std::uint8_t>()
                                                             : SIZE_MAX;
    if (slot >= m_builder.memo.size()) return false;
    value = m_builder.memo[slot];
    return !value.isOpen();
}

inline bool EventOpcodes::store(Cursor& cursor, Value value) {
    const bool inNextSlot =
        cursor.take(Opcode::Memoize) ||
        (cursor.take(Opcode::LongBinPut) && cursor.read<std::uint32_t>() == m_builder.memo.size() + m_storedCount);
    if (!inNextSlot || m_storedCount == m_stored.size()) return false;
    m_stored[m_storedCount++] = value;
    return true;
}

inline bool EventOpcodes::readString(Cursor& cursor, std::size_t length, Value& value) {
    if (!cursor.hasRoom(length)) return false;
    // PyTorch 2.10 spells "N/A" out in every event.
    if (const std::string_view text = cursor.rest().substr(0, length);
        !m_lastString.second || text != m_lastString.first)
        m_lastString = {std::string(text), m_store.intern(text)};
    value = *m_lastString.second;
    cursor.skip(length);
    return store(cursor, value);
}

bool EventOpcodes::decodeStack(Cursor& cursor, Value& stack) {
    m_frames.clear();
    for (Value frame; cursor.hasRoom() && !cursor.take(Opcode::Appends); m_store.add(m_frames, frame))
        if (!fetch(cursor, frame) || !Store::isFrame(frame)) return false;
    if (!cursor.hasRoom()) return false;
    stack = m_store.finish(m_frames);
    return true;
}

inline bool EventOpcodes::readStack(Cursor& cursor, Value& stack) {
    if (!cursor.take(Opcode::Mark)) { // it is empty, or else what follows is no key and the event is given up
        m_frames.clear();
        stack = m_store.finish(m_frames);
        return true;
    }
    // A stack is its event's last value. The two opcodes that end both may also turn up within a slot's number: then
    // these bytes are no known stack's, as only whole ones are remembered.
    const std::string_view rest = cursor.rest();
    const std::array ending{static_cast<char>(Opcode::Appends), static_cast<char>(Opcode::SetItems)};
    constexpr std::size_t longest = 4096;
    const std::size_t end = rest.substr(0, longest).find(ending.data(), 0, ending.size());
    const std::string_view bytes = rest.substr(0, end + 1);
    if (const auto known = m_stacksByBytes.find(absl::string_view(bytes.data(), bytes.size()));
        known != m_stacksByBytes.end()) {
        stack = known->second;
        cursor.skip(bytes.size());
        return cursor.hasRoom();
    }
    if (!decodeStack(cursor, stack)) return false;
    constexpr std::size_t mostRemembered = std::size_t{32} << 20;
    if (cursor.rest().begin() == bytes.end() && m_rememberedBytes < mostRemembered) {
        m_stacksByBytes.emplace(std::string(bytes), stack);
        m_rememberedBytes += bytes.size();
    }
    return true;
}

inline bool EventOpcodes::readValue(Cursor& cursor, Value& value) {
    Cursor atOpcode = cursor;
    switch (cursor.read<Opcode>()) {
    case Opcode::BinInt1: return value = Value::integer(cursor.read<std::uint8_t>()), true;
    case Opcode::BinInt2: return value = Value::integer(cursor.read<std::uint16_t>()), true;
    case Opcode::BinInt: return value = Value::integer(cursor.read<std::int32_t>()), true;
    case Opcode::Long1: {
        const std::size_t length = cursor.read<std::uint8_t>();
        if (length == 0 || length > 8) return false;
        return value = m_builder.integer(cursor.readLong(length)), true;
    }
    case Opcode::ShortBinUnicode: return readString(cursor, cursor.read<std::uint8_t>(), value);
    case Opcode::BinUnicode: return readString(cursor, cursor.read<std::uint32_t>(), value);
    case Opcode::EmptyList: {
        const std::size_t place = m_storedCount;
        if (!store(cursor, {}) || !readStack(cursor, value)) return false;
        return m_stored[place] = value, true;
    }
    case Opcode::BinGet:
    case Opcode::LongBinGet: return cursor = atOpcode, fetch(cursor, value);
    default: return false;
    }
}

inline bool EventOpcodes::readEvent(Cursor& cursor) {
    m_record.clear();
    m_storedCount = 0;
    if (!cursor.hasRoom() || !store(cursor, {}) || !cursor.take(Opcode::Mark)) return false;
    while (!cursor.take(Opcode::SetItems)) {
        Value key;
        Value value;
        if (!cursor.hasRoom() || !fetch(cursor, key) || !key.is(Value::Kind::String) || !readValue(cursor, value))
            return false;
        if (const Key known = m_store.keyOf(key); known != Key::Unknown) m_record.set(known, value);
    }
    return cursor.take(Opcode::EmptyDict) && Store::isEvent(m_record);
}

void EventOpcodes::read(Store::List& trace, std::string_view& bytes) {
    for (Cursor cursor(bytes); readEvent(cursor); bytes = cursor.rest()) {
        m_stored.front() = m_store.addEvent(trace, m_record);
        for (const Value value : std::span(m_stored).first(m_storedCount)) m_builder.memo.add(value);
    }
}

} // namespace hw::snapshot
