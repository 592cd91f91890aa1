#include "core/readers/snapshot/event_opcodes.h"

#include "core/readers/pickle/opcodes.h"

namespace hw::snapshot {

using pickle::Opcode;

bool EventOpcodes::decodeStack(std::string_view& bytes, Value& stack) {
    m_frames.clear();
    while (bytes.size() > sizeof(std::uint64_t)) {
        const auto opcode = static_cast<Opcode>(bytes.front());
        bytes.remove_prefix(1);
        if (opcode == Opcode::Appends) return stack = m_store.finish(m_frames), true;
        const bool wide = opcode == Opcode::LongBinGet;
        const std::size_t slot = Spelling::wordAt(bytes.begin()) & (wide ? UINT32_MAX : UINT8_MAX);
        if ((!wide && opcode != Opcode::BinGet) || slot >= m_builder.memo.size() ||
            !Store::isFrame(m_builder.memo[slot]))
            break;
        m_store.add(m_frames, m_builder.memo[slot]);
        bytes.remove_prefix(wide ? 4 : 1);
    }
    return false;
}

EventOpcodes::KnownStack EventOpcodes::findStack(std::string_view bytes) {
    // A stack is its event's last value. The two opcodes that end both may also turn up within a slot's number: then
    // these bytes are no known stack's, as only whole ones are remembered.
    const std::array ending{static_cast<char>(Opcode::Appends), static_cast<char>(Opcode::SetItems)};
    constexpr std::size_t longest = 4096;
    const std::size_t length = bytes.substr(0, longest).find(ending.data(), 0, ending.size()) + 1;
    auto known = m_stacksByBytes.find(bytes.substr(0, length));
    if (known != m_stacksByBytes.end()) return {known->first, known->second};

    constexpr std::size_t mostRemembered = std::size_t{32} << 20;
    std::string_view rest = bytes;
    Value stack;
    if (m_rememberedBytes > mostRemembered || !decodeStack(rest, stack)) return {};
    const std::string_view whole(bytes.begin(), rest.begin());
    known = m_stacksByBytes.find(whole);
    if (known == m_stacksByBytes.end()) {
        known = m_stacksByBytes.emplace(m_stackBytes.emplace_back(whole), stack).first;
        m_rememberedBytes += whole.size();
    }
    return {known->first, stack};
}

inline bool EventOpcodes::readStack(std::string_view& bytes, Value& stack) {
    KnownStack& known = m_successors[m_lastStacks];
    if (known.bytes.empty() || !bytes.starts_with(known.bytes)) known = findStack(bytes);
    if (known.bytes.empty()) return decodeStack(bytes, stack);
    stack = known.value;
    bytes.remove_prefix(known.bytes.size());
    m_lastStacks = (m_lastStacks << 3U ^ stack.payload()) & (m_successors.size() - 1);
    __builtin_prefetch(&m_successors[m_lastStacks]);
    return true;
}

inline const Spelling* EventOpcodes::spellingOf(std::string_view bytes, bool startsEvent) {
    if (bytes.size() < Spelling::room) return nullptr;
    std::vector<Spelling>& known = m_spellings[startsEvent ? 1 : 0];
    for (Spelling& spelling : known)
        if (spelling.matches(bytes.begin())) {
            ++spelling.uses;
            return &spelling;
        }
    std::optional<Spelling> learnt = learnSpelling(bytes, startsEvent, m_builder, m_store);
    std::ranges::sort(known, std::greater(), &Spelling::uses);
    if (!learnt) return nullptr;
    constexpr std::size_t mostKnown = 24;
    if (known.size() == mostKnown) known.clear();
    return &known.emplace_back(std::move(*learnt));
}

[[gnu::always_inline]] inline bool EventOpcodes::readStretch(const Spelling& spelling, std::string_view& bytes) {
    pickle::Memo& memo = m_builder.memo;
    const char* const start = bytes.begin();
    std::size_t nextSlot = memo.size() + m_storedCount;
    for (const Spelling::Gap gap : spelling.slots)
        if (static_cast<std::size_t>(gap.numberIn(start)) != nextSlot++) return false;
    if (m_storedCount + spelling.stored.size() > m_stored.size()) return false;
    for (const Value value : spelling.stored) m_stored[m_storedCount++] = value;

    for (const Spelling::Gap gap : spelling.fetches) {
        const auto slot = static_cast<std::size_t>(gap.numberIn(start));
        if (slot >= memo.size() || memo[slot].isOpen()) return false;
        if (gap.key != Key::Unknown) m_record.set(gap.key, memo[slot]);
    }
    for (const Spelling::Gap gap : spelling.numbers)
        if (gap.key != Key::Unknown) m_record.set(gap.key, m_builder.integer(gap.numberIn(start)));
    for (const auto& [key, value] : spelling.constants) m_record.set(key, value);
    bytes.remove_prefix(spelling.length);
    return true;
}

inline bool EventOpcodes::readEvent(std::string_view& bytes) {
    // Another core wrote these bytes.
    constexpr std::size_t cacheLine = 64;
    for (std::size_t ahead = 8 * cacheLine; ahead < 11 * cacheLine && ahead < bytes.size(); ahead += cacheLine)
        __builtin_prefetch(&bytes[ahead]);
    m_record.clear();
    m_storedCount = 0;
    for (bool first = true;; first = false) {
        const Spelling* spelling = spellingOf(bytes, first);
        if (spelling == nullptr || !readStretch(*spelling, bytes)) return false;
        if (!spelling->stackKey) return Store::isEvent(m_record);
        Value& stack = m_stored[m_storedCount - 1];
        if (!readStack(bytes, stack)) return false;
        if (spelling->stackKey != Key::Unknown) m_record.set(*spelling->stackKey, stack);
    }
}

void EventOpcodes::read(Store::List& trace, std::string_view& bytes) {
    m_successors.resize(std::size_t{1} << 14);
    for (std::string_view rest = bytes; readEvent(rest); bytes = rest) {
        m_stored.front() = m_store.addEvent(trace, m_record);
        for (const Value value : std::span(m_stored).first(m_storedCount)) m_builder.memo.add(value);
    }
}

} // namespace hw::snapshot
